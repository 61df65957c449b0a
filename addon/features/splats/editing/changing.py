"""What can be done to a capture's selected splats. Each changes the file only at its end."""

import bpy
import numpy as np

from .....core.arrays import Floats, Mask
from .....core.errors import OctantError
from .....core.progress import Job, part
from .....core.splats import anchors, states
from .....core.splats.detail import tree
from .....core.splats.editing import changes, rearranging
from .....core.splats.editing.table import Table
from ....base import feature
from ....base.transactions import all_or_nothing
from ....geometry.splats import modifiers, storage, tables
from .. import cropping, registry
from .target import Target

_LARGE_STEP = 200e6  # bytes


def remove(obj: bpy.types.Object, state: int, unselected: bool = False) -> Job[int]:
    """Hide or delete the selected splats, or all the others. Gives how many."""
    target = Target(obj)
    selected = target.required_selection()
    chosen = target.shown(~selected) if unselected else selected
    yield from changes.remove(target.table, chosen, state)
    target.store(selected & ~chosen)
    return int(np.count_nonzero(chosen))


def reveal(obj: bpy.types.Object, select: bool) -> Job[int]:
    target = Target(obj)
    if storage.required_info(obj).hidden:
        revealed = yield from changes.reveal(target.table)
        target.store(target.selected() | revealed if select else None)
        return int(np.count_nonzero(revealed))
    return 0


def pivot(target: Target, chosen: Mask, scene: bpy.types.Scene) -> Floats:
    """The point of the world that a selection turns about, by the header's Pivot Point."""
    if (kind := scene.tool_settings.transform_pivot_point) == "CURSOR":
        return np.array(scene.cursor.location)
    places = target.places(chosen)
    if kind == "BOUNDING_BOX_CENTER":
        return (places.min(axis=0) + places.max(axis=0)) / 2
    return places.mean(axis=0)


def in_own_frame(target: Target, linear: Floats, about: Floats, step: Floats) -> Floats:
    """A 3x3 matrix of the world about a point, and then a step, in the capture's own frame."""
    frame, origin = target.own_to_world[:3, :3], target.own_to_world[:3, 3]
    unturned = np.array_equal(linear, linear[0, 0] * np.eye(3))  # so that a move rounds nothing
    matrix = anchors.widened(linear if unturned else np.linalg.solve(frame, linear @ frame))
    matrix[:3, 3] = np.linalg.solve(frame, (linear - np.eye(3)) @ (origin - about) + step)
    return matrix


def transform(obj: bpy.types.Object, linear: Floats, step: Floats) -> Job[str]:
    """Turn or scale the selection about its pivot, and move it. Returns a note or ""."""
    target = Target(obj)
    chosen = target.required_selection()
    if obj.data.shape_keys:
        raise OctantError(
            f'"{obj.name}" has shape keys, which place its splats; remove them first.'
        )
    stretches = np.linalg.svd(np.nan_to_num(linear), compute_uv=False)
    if not (stretches[0] < 1e6 and stretches[2] > 1e-6 and np.abs(step).max() < 1e12):
        raise OctantError("The splats would vanish at that scale or distance; give another.")
    matrix = in_own_frame(target, linear, pivot(target, chosen, bpy.context.scene), step)
    yield from changes.transform(target.table, chosen, matrix)
    target.store(moved=True)
    if lost := int(np.count_nonzero(chosen) - np.count_nonzero(target.shown(chosen))):
        return f"{lost:,} of the splats are now left out by a crop or a limit"
    size = sum(target.table.attributes[name].nbytes for name in target.table.changed)
    advice = "separate the splats to move them as an object, which takes none"
    return f"This undo step takes {size / 1e6:,.0f} MB; {advice}" if size > _LARGE_STEP else ""


def recolour(obj: bpy.types.Object, grade: Floats) -> Job[None]:
    target = Target(obj)
    yield from changes.recolour(target.table, target.required_selection(), grade)
    target.store()


def separate(obj: bpy.types.Object) -> Job[bpy.types.Object]:
    """Move the selected splats to a new object with the same settings."""
    target = _with_new_rows(obj)
    chosen = target.required_selection()
    piece = yield from part(rearranging.part_of(registry.table_of(obj, True), chosen), 0, 0.8)
    yield from part(changes.remove(target.table, chosen, states.DELETED), 0.8, 1)
    with all_or_nothing():
        other = obj.copy()
        other.data = obj.data.copy()
        tables.refill(other, piece, np.zeros(len(piece), bool))
        modifiers.follow_mesh(other)
        homes = [c for c in obj.users_collection if c.is_editable and not c.override_library]
        for collection in homes or [bpy.context.scene.collection]:
            collection.objects.link(other)
    target.store(np.zeros_like(chosen))
    feature.announce()
    if other.visible_get():
        other.select_set(True)
    return other


def duplicate(obj: bpy.types.Object) -> Job[None]:
    """Copy the selected splats in place, and select the copies."""
    target = _with_new_rows(obj)
    chosen = target.required_selection()
    copies = yield from part(rearranging.part_of(registry.table_of(obj, True), chosen), 0, 0.4)
    whole = yield from part(rearranging.part_of(target.table, np.ones_like(chosen)), 0.4, 0.8)
    count = int(np.count_nonzero(chosen))
    both = yield from part(rearranging.together(whole, copies), 0.8, 1)
    target.refill(both, np.arange(len(both)) >= len(both) - count)


def purge(obj: bpy.types.Object, new_tree: bool = False) -> Job[None]:
    """Free the memory of deleted splats, and perhaps build the levels of detail afresh."""
    target = _with_new_rows(obj)
    table = yield from part(
        _part(target, np.ones(len(target.table), bool)), 0, 0.1 if new_tree else 1
    )
    if new_tree:
        table = yield from part(rearranging.with_tree(rearranging.without_tree(table)), 0.1, 1)
    target.refill(table)


def apply_crop(obj: bpy.types.Object) -> Job[int]:
    """Delete what the crops leave out, and remove them. Gives how many splats went."""
    target, modifier = Target(obj, with_sources=True), storage.modifier_of(obj)
    if not (crop := target.edits.crop):
        raise OctantError(f'"{obj.name}" has no crop; add one first.')
    table, before = target.table, storage.required_info(obj)
    to_own = anchors.widened(np.linalg.inv(table.applied))
    kept, leaving = crop.within(to_own).keeps(target.centres.T), np.zeros(len(table), bool)
    leaving[tree.originals(table.attributes)] = True
    leaving &= ~kept & (table.states & states.DELETED == 0)
    if (count := int(np.count_nonzero(leaving))) == before.count - before.deleted:
        raise OctantError(f'The crop of "{obj.name}" keeps no splats; move or widen it.')
    if refilled := tables.can_be_refilled(obj):
        table = yield from _part(target, kept)
    else:
        yield from changes.remove(table, leaving, states.DELETED)
    if obj.data.users - obj.data.use_fake_user > 1:  # the others have crops of their own
        obj.data = obj.data.copy()
    target.refill(table) if refilled else target.store()
    for slot in modifiers.crops(modifier):
        cropping.remove(modifier, slot)
    return count


def _part(target: Target, kept: Mask) -> Job[Table]:
    if not len(table := (yield from rearranging.part_of(target.table, kept))):
        raise OctantError(f'"{target.obj.name}" has no splats left; delete the object instead.')
    return table


def _with_new_rows(obj: bpy.types.Object) -> Target:
    target = Target(obj, with_sources=True)
    if not tables.can_be_refilled(obj):
        lost = "vertex groups" if obj.vertex_groups else "shape keys"
        raise OctantError(f'"{obj.name}" would lose its {lost}; remove them, or use Edit Mode.')
    return target
