"""Pictures of splats from the reference rasteriser, which shares no code with Octant."""

import importlib

import common  # noqa: F401 (it makes both importable)
import numpy as np

from octant.core.pictures import halved
from octant.core.splats import packing, palette
from octant.core.view import Projection, View

reference = importlib.import_module("reference_render")


def as_reference(stored, rows):
    attributes, layout = stored.attributes, stored.layout
    if layout.encoding == "PALETTE":
        attributes = palette.expand(attributes, layout)
    splats = packing.unpack({k: v[rows] for k, v in attributes.items()}, layout)
    parts = splats.position.T, np.exp(splats.log_scale.T), splats.unit_rotation.T, splats.opacity
    return reference.Splats(*(p.astype(float) for p in parts), splats.sh.transpose(2, 0, 1))


def view_from(camera, size=(320, 320)):
    """With a focal length of the frame's width."""
    half = np.array(size) / size[0] / 2
    return View(camera, Projection.PERSPECTIVE, -half, half, 0.01, 1e4, size)


def picture(splats, camera, height=640):
    """As detail PSNR defines it: drawn 640 px wide with no blur, then averaged down to 320."""
    return halved(reference.render(splats, camera, 640, (640, height), blur_px2=0))
