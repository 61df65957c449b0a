"""The detail tree: how its cuts look, and what building it costs.

The peer is splat-transform, found through SPLAT_TRANSFORM or PATH.
"""

import subprocess
from pathlib import Path

import numpy as np
from common import (
    SAMPLES,
    SCRATCH,
    playbot,
    run_parts,
    seconds,
    splat_transform,
    table,
)
from judging import as_reference, picture, reference, view_from

from octant.core.progress import finish
from octant.core.splats.detail.cut import Detail, cut
from octant.core.splats.detail.tree import DetailTree
from octant.core.splats.formats.opening import open_capture
from octant.core.splats.loading import Quality, load


def stored(path, lod=True, quality=Quality.BALANCED):
    return finish(load(open_capture(Path(path)), quality, lod))


def packing():
    rows = []
    for path in (SAMPLES / "splats/brush-yashica-t4.ply", Path(playbot())):
        original = reference.read_ply(path)
        framing = reference.orbit_camera(original), 320, (320, 320)
        expected = reference.render(original, *framing)
        rows.append([path.stem.removesuffix("-original")])
        for kind in (Quality.BALANCED, Quality.COMPACT):
            ours = stored(path, False, kind)
            drawn = reference.render(as_reference(ours, slice(None)), *framing)
            size = sum(values.nbytes for values in ours.attributes.values()) / ours.count
            rows[-1].append(f"{reference.psnr(drawn, expected):.1f} dB, {size:.0f} bytes")
    table(["Packing PSNR", "Balanced", "Compact"], rows)


def quality():
    rows = []
    for path in (playbot(), SAMPLES / "splats/plant.splat"):
        full = as_reference(stored(path, False, Quality.LOSSLESS), slice(None))
        camera, ours, count = reference.orbit_camera(full), stored(path), len(full.opacity)
        expected, tree = picture(full, camera), DetailTree.of(ours.attributes)
        rows.append([Path(path).name.partition("-")[0]])
        for detail in (Detail(0, count // 4), Detail(0, count // 10), Detail()):
            chosen = cut(tree, view_from(camera), np.eye(4), detail)
            decibels = reference.psnr(picture(as_reference(ours, chosen), camera), expected)
            rows[-1].append(f"{decibels:.1f} dB ({len(chosen) / count:.1%})")
    table(["Detail PSNR", "A quarter of the splats", "A tenth", "Default settings"], rows)


def popping():
    ours = stored(playbot())
    tree, full = DetailTree.of(ours.attributes), as_reference(ours, slice(-ours.count, None))
    cameras = [
        reference.orbit_camera(full, 3.5 - step * 0.004, 0.6 + step * 0.0005) for step in range(6)
    ]
    rows, steps = [], {}
    for name, detail in {
        "Full detail": Detail(0),
        "Default": Detail(),
        "10%": Detail(0, 50_000),
    }.items():
        cuts = (cut(tree, view_from(camera), np.eye(4), detail) for camera in cameras)
        frames = [picture(as_reference(ours, c), cam) for c, cam in zip(cuts, cameras, strict=True)]
        steps[name] = np.sqrt(np.square(np.diff(frames, axis=0)).mean())
        rows.append([name, f"{steps[name]:.5f}", f"{steps[name] / steps['Full detail']:.2f}x"])
    table(["Slow dolly and orbit", "RMS step between frames", "Ratio"], rows)


def build():
    times = [
        min(seconds(lambda lod=lod: stored(playbot(), lod)) for _ in range(3)) for lod in (0, 1)
    ]
    sizes = [sum(v.nbytes for v in stored(playbot(), lod).attributes.values()) for lod in (0, 1)]
    rows = [
        ["Octant, reading included", f"{times[1]:.2f} s", f"bytes {sizes[1] / sizes[0] - 1:+.0%}"]
    ]
    if peer := splat_transform():
        command = [
            peer,
            "-w",
            "-g",
            "cpu",
            playbot(),
            "--decimate-adaptive",
            "25%",
            SCRATCH / "25.ply",
        ]
        time = seconds(lambda: subprocess.run(command, check=True, capture_output=True))
        rows.append(["splat-transform to 25%", f"{time:.1f} s", f"{time / times[1]:.0f}x as long"])
    table(["Building over PLAYBOT", "Time", ""], rows)


if __name__ == "__main__":
    run_parts(packing, quality, popping, build)
