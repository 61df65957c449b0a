"""Converting a capture to 3D Tiles: what it costs, and how the tiles look beside an import.

python benchmarks/splat_tiling.py [converting] [picture]

`converting` needs about 40 GB of disk. It leaves its tilesets for the benchmarks that stream them.
"""

import json
import time
from pathlib import Path

import numpy as np
from common import SCRATCH, isolated, peak_megabytes, playbot, run_parts, table, tiled_playbot
from judging import picture as drawn
from judging import reference, view_from
from tiled_splats import blocks_of, selected

from octant.core.progress import finish
from octant.core.splats import packing
from octant.core.splats.detail.cut import Detail, cut
from octant.core.splats.detail.tree import DetailTree
from octant.core.splats.formats.opening import open_capture
from octant.core.splats.loading import Quality, load
from octant.core.splats.tiling.converting import convert

SIZES = 6_100_000, 100_000_000
UP_AXIS = "NEGATIVE_Y"
VIEWS = {"All of it, far": (4, 2.0), "All of it": (2.5, 0.6), "From its edge": (1.2, 4.0)}
VIEWS |= {"From within": (0.45, 5.3)}  # a distance in radii, and a turn


def measure(source, path):
    start, used = time.perf_counter(), time.process_time()
    finish(convert(open_capture(Path(source), whole=False), Path(path)))
    return time.perf_counter() - start, time.process_time() - used, peak_megabytes()


def converting_row(count):
    path = SCRATCH / f"playbot-{count}-tiles/tileset.json"
    was_there, source = (SCRATCH / f"playbot-{count}.ply").exists(), Path(playbot(count))
    _, cpu, peak = isolated(measure, str(source), str(path))
    size = source.stat().st_size
    if not was_there:
        source.unlink()
    tiles = [each.stat().st_size for each in path.parent.rglob("*.glb")]
    first = path.parent / json.loads(path.read_text())["root"]["content"]["uri"]
    return [
        f"{count:,}",
        f"{cpu:,.0f} s",
        f"{cpu / count * 1e6:.1f} s",
        f"{peak:,.0f} MiB",
        f"{len(tiles):,}",
        f"{sum(tiles) / 1e9:.2f} GB ({sum(tiles) / size:.0%})",
        f"{path.stat().st_size / 1e3:,.0f} kB, {first.stat().st_size / 1e3:,.0f} kB",
    ]


def converting():
    header = [
        "Splats",
        "CPU time",
        "For a million",
        "Peak memory",
        "Tiles",
        "On disk (of the PLY)",
    ]
    table([*header, "JSON, first tile"], [converting_row(count) for count in SIZES])


def judged(blocks, camera):
    """The picture of some splats, their count, and how many have their centres in the frame."""
    parts, count, framed = [], 0, 0
    for splats in blocks:
        offset = splats.position.T - camera[:3, 3]
        x, y, z = (offset @ camera[:3, :3]).T
        aside = np.maximum(np.abs(x), np.abs(y)) + z / 2
        count, framed = count + len(splats), framed + int((aside < 0).sum())
        # Only what can show is kept, with its colour from here, or the whole would not fit.
        near = aside < 6 * np.exp(splats.log_scale.max(axis=0))
        splats, offset = splats[near], offset[near]
        rays = offset / np.linalg.norm(offset, axis=1, keepdims=True)
        constant = (reference.colours(splats.sh.transpose(2, 0, 1), rays) - 0.5) / 0.28209479
        shape = np.exp(splats.log_scale.T), splats.unit_rotation.T
        parts.append([splats.position.T, *shape, splats.opacity, constant[:, None]])
    every = reference.Splats(*map(np.concatenate, zip(*parts, strict=True)))
    return drawn(every, camera), count, framed


def picture():
    source, tileset = Path(playbot(SIZES[0])), tiled_playbot(SIZES[0])
    stored = finish(load(open_capture(source), Quality.BALANCED, lod=True))
    tree, layout, rows = DetailTree.of(stored.attributes), stored.layout, []
    centres = stored.attributes[packing.POSITION]
    sample = reference.Splats(centres[-stored.count :: 100], *[None] * 4)

    def imported(camera, budget):
        return cut(tree, view_from(camera), np.eye(4), Detail(0, budget))

    def decibels(chosen, camera, expected):
        blocks = np.array_split(chosen, len(chosen) // 65536 + 1)
        packed = ({k: v[block] for k, v in stored.attributes.items()} for block in blocks)
        image, *_ = judged((packing.unpack(each, layout) for each in packed), camera)
        return reference.psnr(image, expected)

    def with_as_many_in_frame(camera, framed):
        low, high = framed, 4 * framed
        while high - low > framed / 200:
            chosen = imported(camera, budget := (low + high) // 2)
            x, y, z = ((centres[chosen] - camera[:3, 3]) @ camera[:3, :3]).T
            has_fewer = (np.maximum(np.abs(x), np.abs(y)) < -z / 2).sum() < framed
            low, high = (budget, high) if has_fewer else (low, budget)
        return chosen

    for name, place in VIEWS.items():
        camera = reference.orbit_camera(sample, *place)
        expected, *_ = judged((read() for read in open_capture(source).blocks()), camera)
        files = selected(tileset, view_from(camera), UP_AXIS)
        # Streamed tiles are packed as an import is.
        packed = (packing.pack(each, layout) for each in blocks_of(files, UP_AXIS))
        image, count, framed = judged((packing.unpack(each, layout) for each in packed), camera)
        ours = reference.psnr(image, expected)
        rows.append([name, len(files), f"{count:,}", f"{framed / count:.0%}", f"{ours:.1f} dB"])
        for chosen in (imported(camera, count), with_as_many_in_frame(camera, framed)):
            theirs = decibels(chosen, camera, expected)
            rows[-1].append(f"{theirs:.1f} dB ({ours - theirs:+.1f})")
    header = ["View of 6.1M", "Tiles", "Splats", "In the frame", "Streamed"]
    table([*header, "Imported, as many splats", "Imported, as many in the frame"], rows)


if __name__ == "__main__":
    run_parts(converting, picture)
