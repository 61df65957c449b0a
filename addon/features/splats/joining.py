"""Making one sound capture of the vertices that Blender's Join has put into one mesh."""

from dataclasses import replace
from typing import Any

import bpy
import numpy as np
from bpy_extras.anim_utils import action_get_channelbag_for_slot

from ....core.arrays import Floats, Mask
from ....core.errors import OctantError
from ....core.progress import finish
from ....core.splats import states
from ....core.splats.anchors import moved, widened
from ....core.splats.assembling import Piece, joined
from ....core.splats.editing import changes
from ....core.splats.edits import Edits
from ....core.splats.loading import StoredSplats
from ....core.splats.model import MAX_SH_DEGREE
from ....core.splats.origins import translation
from ....core.splats.packing import POSITION
from ...base.nodes.inputs import Input
from ...geometry.splats import controls, file_record, modifiers, storage, tables
from ...geometry.splats.anchor_edges import Part
from . import cropping, modifier_values, orientation
from .cameras import roots
from .file_frame import Site
from .snapshots import Snapshot

_ROUNDING = 1e-5
_MOST_UNDONE = 50  # a grade that squeezes colours more than this cannot be made up for


def rebuild(obj: bpy.types.Object, parts: list[Part], departed: list[Snapshot]) -> str:
    """Make one capture of joined parts, each keeping its crop and colours. Returns a note or "".

    An object with no modifier has just been parted from an ordinary mesh, and gets its first
    part's settings.
    """
    to_world, modifier = np.array(obj.matrix_world), storage.modifier_of(obj)
    was = _sources(parts, to_world, departed, first_is_own=bool(modifier))
    edits = [each.edits if each else Edits() for each in was]
    if modifier:
        edits[0] = modifier_values.edits(modifier, np.eye(4))
    frames = [part.fit(np.eye(3))[0] for part in parts]
    frame = _common_frame(frames, to_world[:3, :3])
    turns = [_snapped(np.linalg.solve(frame, each)) for each in frames]
    edits, cleared = _baked(edits, all(np.array_equal(turn, np.eye(3)) for turn in turns))
    pieces = [
        Piece(_read(obj, part, own), widened(turn), edit.within(to_world @ widened(own)))
        for part, own, turn, edit in zip(parts, frames, turns, edits, strict=True)
    ]
    site = Site.of(obj) if modifier else was[0].site if was[0] else None
    steps = [_step_to(site, each) for each in was]
    for piece, step in zip(pieces, steps, strict=True):
        if step is not None and step.any():
            own_step = np.linalg.pinv(to_world[:3, :3] @ frame) @ step
            piece.matrix = translation(own_step) @ piece.matrix
    hidden = np.concatenate([_revealed(piece) for piece in pieces])
    stored = joined(obj.name, pieces)
    storage.fill(obj.data, stored, frame)
    if hidden.any():
        table = tables.table_of(obj, frame)
        finish(changes.remove(table, np.pad(hidden, (len(table) - len(hidden), 0)), states.HIDDEN))
        tables.store(obj, table)
    if not modifier:
        modifier = modifiers.add(obj, stored.layout)
        if first := was[0]:
            obj.name, obj[orientation.RECORD] = first.name, first.up_axis
            if first.site:
                to_mesh = np.linalg.pinv(to_world) @ first.from_file
                obj.data[file_record.KEY]["to_mesh"] = to_mesh.ravel().tolist()
                obj.data[file_record.KEY]["site"] = first.site.point
            modifiers.set_all(modifier, first.settings)
            modifiers.set_all(modifier, {s.shape: each.find() for s, each in first.shapes.items()})
    modifiers.set_all(modifier, cleared)
    for shape in (shape for each in was if each for shape in each.shapes.values()):
        if shape.is_child and (found := shape.find()) and not found.parent:
            cropping.attach(found, obj, shape.to_world)
    for each, step in zip(was, steps, strict=True):
        if each:
            moved_to = each.to_world if step is None else translation(step) @ each.to_world
            roots.hand_to(obj, each.camera_roots, moved_to)
    strays = [each.name for each, step in zip(was, steps, strict=True) if each and step is None]
    if strays or any(each.has_strays for each in was if each):
        obj.data[file_record.KEY]["strays"] = True
    if strays:
        way_out = "line it up first" if site else "make it the active object"
        return f'Join lost the far-off place of "{strays[0]}"; to keep it, undo and {way_out}.'
    if any(step is not None and step.any() for step in steps):
        return "Join lined up the far-off captures, as their files have them."
    if keyed := [each.name for each in cleared if _is_animated(each, modifier)]:
        return f"The keys of {keyed[0]} now act on all the joined splats; clear them, or undo."
    if any(part.layout.sh_degree and _is_uneven(t) for part, t in zip(parts, turns, strict=True)):
        return "Join made an uneven scale final, so highlights may differ; undo it to keep them."
    return "Join made the crops final; undo it to change them." if controls.CROP in cleared else ""


def _step_to(site: Site | None, part: Snapshot | None) -> Floats | None:
    """The move in the world that keeps a part's far-off place under `site`. None if it is lost."""
    if not (part and part.site):
        return np.zeros(3)
    step = part.site.step - (site.step if site else 0)
    if not step.any():
        return step
    alike = site and site.up_axis == part.site.up_axis and site.is_near(part.site.point)
    return step if alike and part.site.is_unmoved(part.from_file) else None


def _is_animated(control: Input, modifier: bpy.types.NodesModifier) -> bool:
    data = modifier.id_data.animation_data
    slot = data and data.action_slot
    bag = slot and action_get_channelbag_for_slot(data.action, slot)
    return bool(bag and bag.fcurves.find(control.path(modifier)))


def _sources(
    parts: list[Part], to_world: Floats, departed: list[Snapshot], first_is_own: bool
) -> list[Snapshot | None]:
    """For each part, the object that had the same anchors in the same place; of two, the first."""
    found: list[Snapshot | None] = [None] * first_is_own
    for part in parts[first_is_own:]:
        away = {each: each.distance_to(part, to_world) for each in departed if each not in found}
        alike = (each for each in away if away[each] < np.inf)
        found.append(min(alike, key=away.__getitem__, default=None))
    return found


def _common_frame(frames: list[Floats], to_world: Floats) -> Floats:
    """Choose the joined frame: the first part's, unless stretched, which suits harmonics badly."""
    even = not (_is_uneven(to_world @ frames[0]) and np.linalg.det(to_world))
    alike = all(np.allclose(each, frames[0], atol=_ROUNDING) for each in frames)
    return frames[0] if even or alike else np.linalg.inv(to_world)


def _is_uneven(matrix: Floats) -> bool:
    stretches = np.linalg.svd(matrix, compute_uv=False)
    return bool(np.ptp(stretches) > _ROUNDING * stretches[0])


def _snapped(matrix: Floats) -> Floats:
    unit = np.eye(len(matrix))
    return unit if np.allclose(matrix, unit, atol=_ROUNDING) else matrix


def _baked(edits: list[Edits], same_units: bool) -> tuple[list[Edits], dict[Input, Any]]:
    """What each part's splats must take on, and the first part's controls that then go back.

    Whatever all parts share stays a control.
    """
    first, cleared = edits[0], dict[Input, Any]()
    for field, control, neutral in (
        ("crop", controls.CROP, None),
        ("min_opacity", controls.MIN_OPACITY, 0.0),
        ("max_size", controls.MAX_SIZE, 0.0),
        ("sh_degree", controls.SH_DEGREE, MAX_SH_DEGREE),
        ("opacity", controls.OPACITY, 1.0),
    ):
        shared = len({getattr(each, field) for each in edits}) == 1
        if shared and (same_units or field != "max_size"):
            change: dict[str, Any] = {field: neutral}
            edits = [replace(each, **change) for each in edits]
        else:
            cleared[control] = neutral
    if controls.CROP in cleared:
        cleared |= {slot.shape: None for slot in controls.CROPS}
    # The first part's size and colour stay too, with their keys, and the others make up for them.
    if first.scale > 0:
        edits = [replace(each, scale=each.scale / first.scale) for each in edits]
    else:
        cleared[controls.SCALE] = 1.0
    if np.linalg.cond(first.grade) < _MOST_UNDONE:
        made_up = (_snapped(np.linalg.solve(first.grade, each.grade)) for each in edits)
        edits = [replace(each, grade_cells=tuple(next(made_up).ravel())) for each in edits]
    else:
        cleared |= {each: each.options.get("default_value", 0.0) for each in controls.GRADE}
    return edits, cleared


def _revealed(piece: Piece) -> Mask:
    """Reveal a piece's hidden splats, so that Join keeps them. Gives a mask of its kept rows."""
    own = states.of(piece.stored.attributes)
    hidden = own & states.HIDDEN != 0
    own &= ~states.HIDDEN
    return hidden[finish(piece.kept_rows())]


def _read(obj: bpy.types.Object, part: Part, applied: Floats) -> StoredSplats:
    attributes = storage.read_rows(obj, part.layout, slice(part.rows.start, part.rows.stop))
    if part.layout.data_types.keys() - attributes.keys():
        raise OctantError(f'"{obj.name}" was joined with a damaged capture; undo the Join.')
    attributes[POSITION] = moved(attributes[POSITION], np.linalg.inv(applied))
    return StoredSplats(attributes, part.layout, len(attributes[POSITION]), [], part.antialiased)
