"""The settings of a tileset's capture, kept on its root, as the capture itself comes and goes."""

from typing import Any

import bpy
import numpy as np

from ...base import animation, stamps
from ...base.nodes.inputs import Input
from ...geometry.splats import controls, modifiers, storage
from ...geometry.splats.output_nodes import has_native_splats

RECORD = "octant_capture_v8"
_ACTION = "action"  # every other key is the name of one of the modifier's inputs


def note(capture: bpy.types.Object, root: bpy.types.Object) -> None:
    """Record what the user has set or keyed. A capture that is as it came leaves no record."""
    modifier = storage.modifier_of(capture)
    if not modifier or not root.is_editable or root.override_library:
        return
    values = modifiers.settings(modifier)
    del values[controls.INSTANCED]
    before = root.get(RECORD, {})  # which stay, as a default can differ where it is opened next
    record = {c.name: v for c, v in values.items() if v != _default(c) or c.name in before}
    record |= {slot.shape.name: shape for slot, shape in modifiers.crops(modifier).items()}
    action = capture.animation_data and capture.animation_data.action
    if action and animation.ACTION_STAMP not in action:
        record[_ACTION] = action
    if record:
        root[RECORD] = record
    else:
        root.pop(RECORD, None)


def give(capture: bpy.types.Object, root: bpy.types.Object) -> None:
    record, modifier = root.get(RECORD, {}), storage.modifier_of(capture)
    for control in controls.ALL:
        if (value := record.get(control.name)) is not None:
            control.set(modifier, value[:] if control is controls.TINT else value)
    if action := record.get(_ACTION):
        data = capture.animation_data_create()
        data.action = action
        data.action_slot = data.action_slot or next(iter(data.action_suitable_slots), None)
        for control in controls.ALL:
            control.repair_paths(modifier)


def rescue_frozen(root: bpy.types.Object) -> None:
    """Before its frozen capture is deleted, hand the root that one's settings and children."""
    frozen = (obj for obj in root.children if stamps.FROZEN_TILE in obj and obj.users_collection)
    if not (capture := next(filter(storage.modifier_of, frozen), None)):
        return
    note(capture, root)
    placing = capture.matrix_parent_inverse @ capture.matrix_basis
    for child in (obj for obj in capture.children if stamps.FROZEN_TILE not in obj):
        inverse = placing @ child.matrix_parent_inverse
        child.parent, child.matrix_parent_inverse = root, inverse
        for home in [each for each in child.users_collection if stamps.FROZEN_TILE in each]:
            home.objects.unlink(child)
        for home in () if child.users_collection else root.users_collection:
            home.objects.link(child)


def _default(control: Input) -> Any:
    special = {controls.NATIVE: has_native_splats(), controls.SORTED: modifiers.sorts_by_default()}
    value = special.get(control, control.options.get("default_value", 0))
    return float(np.float32(value)) if isinstance(value, float) else value
