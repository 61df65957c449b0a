"""What a budget buys on the orbit of `sorted_viewport`: plainly spent, and on what is seen."""

from functools import partial
from types import SimpleNamespace

import numpy as np
from common import seconds, table
from judging import reference, view_from
from solid import Solid
from splat_frames import VIEWPORT, scene_with

from octant.core.pictures import psnr
from octant.core.splats.packing import POSITION

AS_MANY = 435_000  # the budget that draws about what a plain cut of 500,000 has in the frame
TURNS = 0.64, 0.62, 0.6  # the first frame also compiles, and the last is judged


def rows():
    import bpy

    from octant.addon.features.splats.sorted import params, renderer, self_test, textures
    from octant.addon.geometry.splats import storage

    solid = Solid(scene_with("Octant", VIEWPORT))
    placed, device = params.Placed.of(obj := bpy.context.object), self_test.checked_device()
    solid.resize(VIEWPORT)
    centres = storage.read_attributes(obj, [POSITION])[POSITION][placed.splats.info.merged :: 100]
    ways = {
        "Every splat in the frame": placed.at_rest(0),
        "A plain cut of 500,000": placed,
        "Favouring what is seen, as many splats": placed.within(AS_MANY).favouring_seen(),
        "Favouring what is seen, 500,000": placed.favouring_seen(),
    }
    renderers, times = {name: renderer.Renderer(device) for name in ways}, {n: [] for n in ways}

    def draw(name, view):
        renderers[name].render([ways[name]], view, np.array(solid.window))
        device.wait()

    for turn in TURNS:
        camera = reference.orbit_camera(SimpleNamespace(position=centres.astype(float)), 1.2, turn)
        for name in ways:
            times[name].append(seconds(partial(draw, name, view_from(camera, VIEWPORT))))
    pictures = {n: textures.read(r.picture, 4)[:, :3].clip(0, 1) for n, r in renderers.items()}
    whole = next(iter(ways))
    for name in ways:
        faster = min(times[whole]) / min(times[name])
        quality = "" if name == whole else f"{psnr(pictures[name], pictures[whole]):.1f} dB"
        yield name, f"{sum(renderers[name].counts):,}", f"{faster:.1f}x", quality


if __name__ == "__main__":
    table(["", "Splats drawn", "Frame rate", "PSNR"], list(rows()))
