"""What the statistics and the overlay say of tilesets."""

from collections import Counter

import bpy

from ....core.stats import Stats
from ....core.tiles import geodesy, outlines
from ....core.wireframe import Lines
from . import registry
from .stream import Stream


def add_to(stats: Stats, scene: bpy.types.Scene) -> None:
    counts, credits = Counter[str](), set()
    tilesets = registry.in_scene(scene)
    for stream in (each.stream for each in tilesets if each.stream):
        counts.update({state.value: n for state, n in stream.scheduler.counts().items()})
        stats.tile_bytes += stream.scheduler.memory.bytes
        stats.tiles_visited += len(stream.scheduler.plan.found)
        credits.update(stream.credits)
    stats.tiles, stats.tile_credits = dict(counts), sorted(credits)
    stats.tile_faults = [fault for each in tilesets for fault in each.faults]


def outlines_of(stream: Stream, colour: str) -> Lines:
    root = stream.store.root
    ends, colours = outlines.of(stream.scheduler.plan, colour, root.octant.tiles.refine_error)
    return Lines(geodesy.moved(ends, stream.to_world(root)), colours)
