"""The chunks that a capture of tiles shows now, whether they are streamed or frozen."""

import bpy

from ....core.splats.mosaic import Mosaic
from ...base import stamps
from ...geometry import frozen_splats, streamed_splats
from . import registry


def of(obj: bpy.types.Object) -> Mosaic | None:
    """None for a capture whose mesh is all that it shows."""
    if not frozen_splats.varies(obj):
        return streamed_splats.mosaic_of(obj)
    numbers = frozen_splats.shown_at(obj, bpy.context.scene.frame_float)
    if numbers not in (latest := registry.derived(obj, _latest)):
        chunks = registry.derived(obj, frozen_splats.chunks_of)
        latest.clear()
        latest[numbers] = Mosaic(chunks[number] for number in numbers if number in chunks)
    return latest[numbers]


def why_not_whole(obj: bpy.types.Object) -> str:
    """Why its mesh is no capture to edit or export, as a sentence. Empty if it is one."""
    if stamps.TILE in obj:
        return f'"{obj.name}" is streamed; freeze its tileset for one frame first.'
    if frozen_splats.varies(obj):
        return f'"{obj.name}" holds the tiles of several frames; freeze its tileset for one.'
    return ""


def _latest(_obj: bpy.types.Object) -> dict[tuple[int, ...], Mosaic]:
    return {}
