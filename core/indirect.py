"""Boxes that reach the picture without being in it: by their shadow, or in a mirror."""

from dataclasses import dataclass

import numpy as np

from . import boxes as box
from .arrays import Floats, Mask
from .shapes import Convex
from .view import View

_MOST_LAMPS = 64
_FLAT = 0.1  # a mirror thinner than this share of its width counts as a plane


@dataclass(frozen=True)
class Sun:
    direction: Floats  # the way its light travels, of unit length
    spread: float  # the tangent of its angular radius

    def drift(self, region: Convex, depths: Floats) -> Floats:
        return (region.planes[:, :3] @ self.direction + self.spread)[:, None]


@dataclass(frozen=True)
class Lamp:
    """A point, spot or area light, or a glowing object, as a sphere that shines every way."""

    position: Floats
    radius: float

    def drift(self, region: Convex, depths: Floats) -> Floats:
        own_depth = region.planes[:, :3] @ self.position + region.planes[:, 3]
        return depths - (own_depth - self.radius)[:, None]


def lamps_around(boxes: Floats) -> list[Lamp]:
    """One lamp for each box, or for each cluster of them where they are many."""
    if len(boxes) > _MOST_LAMPS:
        cells = round(_MOST_LAMPS ** (1 / 3))
        centres = box.centres(boxes)
        place = (centres - centres.min(axis=0)) / (np.ptp(centres, axis=0).max() * 1.001 + 1e-9)
        cluster = (place * cells).astype(int) @ cells ** np.arange(3)
        boxes = np.array([box.union(boxes[cluster == k]) for k in np.unique(cluster)])
    return list(map(Lamp, box.centres(boxes), box.radii(boxes)))


def shades(boxes: Floats, lights: list[Sun | Lamp], region: Convex) -> Mask:
    """Whether each box's shadow, penumbra included, can fall into `region`.

    Along the shadow, the depth inside each plane changes at a steady drift. The shadow reaches
    the region if at some distance it is inside all planes at once.
    """
    found = np.zeros(len(boxes), bool)
    depths = region.depths(boxes)
    for light in lights:
        drift = light.drift(region, depths)
        with np.errstate(divide="ignore", invalid="ignore"):
            crossing = -depths / drift
        enters = np.where(depths >= 0, 0, np.where(drift > 0, crossing, np.inf)).max(
            axis=0, initial=0
        )
        leaves = np.where(drift < 0, crossing, np.inf).min(axis=0, initial=np.inf)
        found |= np.isfinite(enters) & (enters <= leaves)
    return found


def mirrored_region(view: View, local: Floats, matrix: Floats) -> Convex | None:
    """What a flat mirror with this local box shows to the view; None if it is not flat."""
    size = box.extents(local) * np.linalg.norm(matrix[:3, :3], axis=0)
    thin = int(size.argmin())
    if size[thin] > _FLAT * np.median(size):
        return None
    normal = np.cross(*np.delete(matrix[:3, :3].T, thin, axis=0))
    if not normal.any():
        return None
    normal /= np.linalg.norm(normal)
    centre = matrix[:3, :3] @ box.centres(local) + matrix[:3, 3]
    reflection = np.eye(4)
    reflection[:3] -= 2 * np.outer(normal, [*normal, -normal @ centre])
    # A tenth more of the frame allows for bumps and a little roughness.
    return Convex(view.with_margin(0.1).frustum().planes @ reflection).grown(2 * size[thin])


def seen_in_curved_mirror(boxes: Floats, mirror: Floats, mirror_pixels: float) -> Mask:
    """The boxes that would fill a pixel of a curved mirror, which shows all around it."""
    gap = box.distances(boxes, box.centres(mirror)) - box.radii(mirror)
    return box.radii(boxes) * mirror_pixels / 2 >= gap
