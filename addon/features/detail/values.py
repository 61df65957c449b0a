"""Lowering a setting so that the user's value can always be given back.

For a render, that value is in a custom property of the setting's data-block. For a farm, it
gets a driver whose keys give each frame's value, and whose first key is the user's.
"""

import json
from contextlib import suppress

import bpy

from ...base import animation
from .plan import Steps

RECORD = "octant_lowered_v4"
# Every moment of an open shutter must have the same vertices.
_SHUTTER = {
    animation.DETAIL_VARIABLE: "use_motion_blur",
    "shutter": "motion_blur_shutter",
    "at": "motion_blur_position",
}
_FRAME = f"round(frame + {animation.DETAIL_VARIABLE} * shutter * ((at == 2) - (at == 1)) / 2)"
BEFORE_ALL = -1_048_575  # Blender's first frame is the next


def _setting(block: bpy.types.ID, path: str) -> tuple[bpy.types.bpy_struct, bpy.types.Property]:
    owner, _, name = path.rpartition(".")
    struct = block.path_resolve(owner) if owner else block
    return struct, struct.bl_rna.properties[name]


def read(block: bpy.types.ID, path: str) -> int:
    """A choice is read as its number, as a driver has it."""
    value = block.path_resolve(path)
    return _setting(block, path)[1].enum_items[value].value if isinstance(value, str) else value


def _write(block: bpy.types.ID, path: str, value: int) -> None:
    struct, setting = _setting(block, path)
    if setting.is_runtime and value == _default(setting):  # an add-on's, as if never touched
        struct.property_unset(setting.identifier)
    elif setting.type == "ENUM":
        name = next(each.identifier for each in setting.enum_items if each.value == value)
        setattr(struct, setting.identifier, name)
    else:
        setattr(struct, setting.identifier, bool(value) if setting.type == "BOOLEAN" else value)
    if block.id_type != "SCENE":  # a linked modifier does not do it
        block.update_tag(**{"refresh": {"DATA"}} if block.id_type == "OBJECT" else {})


def _default(setting: bpy.types.Property) -> int:
    return setting.enum_items[setting.default].value if setting.type == "ENUM" else setting.default


def lower(block: bpy.types.ID, path: str, value: int) -> None:
    record = json.loads(block.get(RECORD, "{}"))
    if path not in record:
        block[RECORD] = json.dumps(record | {path: read(block, path)})
    _write(block, path, value)


def restore(block: bpy.types.ID, only: str | None = None) -> None:
    record = json.loads(block.get(RECORD, "{}"))
    for path in [each for each in record if only in (None, each)]:
        with suppress(ValueError):  # a script has removed the modifier
            _write(block, path, record.pop(path))
    if record:
        block[RECORD] = json.dumps(record)
    else:
        block.pop(RECORD, None)


def restore_all() -> None:
    for block in (*bpy.data.objects, *bpy.data.curves, *bpy.data.worlds, *bpy.data.scenes):
        if RECORD in block:
            restore(block)


def drive(block: bpy.types.ID, path: str, steps: Steps, own: int | None = None) -> None:
    """Before the first step it has its `own` value. A step from `BEFORE_ALL` leaves no before."""
    own = read(block, path) if own is None else own
    curve = block.driver_add(path)
    for modifier in list(curve.modifiers):
        curve.modifiers.remove(modifier)
    curve.keyframe_points.clear()
    # A driver that names the frame has its object evaluated again at every one.
    timed = steps[0][0] != BEFORE_ALL or len(steps) > 1
    for frame, value in ((BEFORE_ALL - 1, own), *steps):
        curve.keyframe_points.insert(frame, value, options={"FAST"}).interpolation = "CONSTANT"
    curve.extrapolation = "CONSTANT"
    curve.update()
    for name, setting in _SHUTTER.items():
        variable = curve.driver.variables.new()
        variable.name, variable.type = name, "CONTEXT_PROP"
        variable.targets[0].data_path = f"render.{setting}"
    curve.driver.type, curve.driver.expression = "SCRIPTED", _FRAME if timed else "0"


def undrive(block: bpy.types.ID, path: str, put_back: bool = True) -> None:
    if (own := animation.undriven(block).get(path)) is None:
        return
    (data := block.animation_data).drivers.remove(data.drivers.find(path))
    if not (data.action or data.drivers or data.nla_tracks):
        block.animation_data_clear()
    if put_back:
        with suppress(ValueError):  # the user has removed the modifier
            _write(block, path, own)


def steps_of(curve: bpy.types.FCurve) -> Steps:
    return tuple((round(key.co.x), round(key.co.y)) for key in curve.keyframe_points[1:])
