"""From splat objects, or another splat file, to a file."""

from pathlib import Path

import bpy
import numpy as np

from ....core.errors import OctantError
from ....core.parallel import in_background
from ....core.progress import Job, part
from ....core.splats import origins
from ....core.splats.anchors import widened
from ....core.splats.assembling import Piece, assemble
from ....core.splats.axes import upright
from ....core.splats.edits import Edits
from ....core.splats.formats import saving
from ....core.splats.loading import Quality, load
from ....core.splats.tiling import converting as tiling
from ...geometry.splats import storage
from . import file_frame, importing, modifier_values, mosaics, orientation, separating


def export_splats(
    objects: list[bpy.types.Object],
    path: Path,
    up_axis: str = "AUTO",
    most: int = 0,
    restore_place: bool = True,
) -> Job[tuple[int, list[str]]]:
    """Write objects to a file, in the first one's axes if the format allows.

    Returns the count written, and notes on what the format could not keep.
    """
    if not objects:
        raise OctantError(f"{path.name} was not written, as no splats are selected; select some.")
    up_axis = _up_axis_for(path, up_axis, orientation.up_axis(objects[0]))
    bpy.context.view_layer.update()
    bpy.utils.expose_bundled_modules()  # for SOG's images
    as_they_stand = [np.zeros(3)] * len(objects), list[str]()
    steps, notes = file_frame.steps_back(objects) if restore_place else as_they_stand
    with importing.in_memory(path):
        pieces = [piece_of(obj) for obj in objects]
        for piece, obj, step in zip(pieces, objects, steps, strict=True):
            to_file = upright(up_axis).T @ origins.translation(step)
            piece.matrix = to_file @ np.array(obj.matrix_world) @ piece.matrix
        count, lost = yield from in_background(_write(path, pieces, up_axis, most))
    return count, notes + lost


def convert(
    source: Path, path: Path, up_axis: str = "AUTO", most: int = 0, restore_place: bool = True
) -> Job[tuple[int, list[str]]]:
    """Convert one splat file to another. Returns the count written, and notes for the user."""
    tiling.check_output(path)
    if tiling.is_tileset(path):
        capture = importing.open_file(source, whole=False)
        return (yield from tiling.convert(capture, path, up_axis, most, restore_place))
    capture = importing.open_file(source)
    up_axis = _up_axis_for(path, up_axis, capture.up_axis)
    with importing.in_memory(source):
        stored = yield from part(load(capture, Quality.LOSSLESS, origin=None), 0, 0.3)
        place = origins.translation(stored.origin if restore_place else origins.ZERO)
        piece = Piece(stored, upright(up_axis).T @ upright(capture.up_axis) @ place)
        count, notes = yield from part(_write(path, [piece], up_axis, most), 0.3, 1)
    if any(stored.origin) and not restore_place:
        stored.notes.append(f"its point {origins.spelled(stored.origin)} was moved to the origin")
    return count, stored.notes + notes


def piece_of(obj: bpy.types.Object) -> Piece:
    """An object's splats and edits, ready for assembling in the object's space."""
    if reason := mosaics.why_not_whole(obj):
        raise OctantError(reason)
    if obj.data.is_editmode:
        obj.update_from_editmode()
    stored, applied = storage.read(obj), widened(storage.applied(obj))
    if obj.data.is_editmode and not separating.splat_vertices(obj).all():
        raise OctantError(f'"{obj.name}" has new vertices that are no splats; leave Edit Mode.')
    modifier, to_world = storage.modifier_of(obj), np.array(obj.matrix_world) @ applied
    edits = modifier_values.edits(modifier, to_world) if modifier else Edits()
    return Piece(stored, applied, edits)


def _up_axis_for(path: Path, asked: str, own: str) -> str:
    by_format = saving.writer_for(path).up_axis
    return (by_format or own) if asked == "AUTO" else asked


def _write(path: Path, pieces: list[Piece], up_axis: str, most: int) -> Job[tuple[int, list[str]]]:
    split = 0.8 if most else 0.1
    capture = yield from part(assemble(path, pieces, up_axis, most), 0, split)
    return capture.count, (yield from part(saving.save(capture), split, 1))
