"""One camera that visits every shot, a frame each."""

import re

import bpy
import numpy as np
from mathutils import Matrix

from .....core.arrays import Floats
from .....core.splats.cameras.model import Shot
from . import lenses


def key(
    obj: bpy.types.Object, shots: list[Shot], poses: list[Floats], scene: bpy.types.Scene
) -> None:
    turns = np.array([Matrix(pose).to_quaternion() for pose in poses])
    # A quaternion and its negative are one rotation, but between keys they go different ways round.
    flips = np.cumprod(np.where((turns[1:] * turns[:-1]).sum(axis=1) < 0, -1, 1))
    turns[1:] *= flips[:, None]
    obj.rotation_mode, obj.rotation_quaternion = "QUATERNION", turns[0]
    places = np.array(poses)[:, :3, 3]
    _add_keys(obj, {"location": places, "rotation_quaternion": turns}, scene.frame_start)
    each = [lenses.settings_of(shot.lens, scene.render) for shot in shots]
    columns = {name: np.array([[values[name]] for values in each]) for name in each[0]}
    if changing := {name: column for name, column in columns.items() if np.ptp(column)}:
        _add_keys(obj.data, changing, scene.frame_start)


def first_photo_number(shots: list[Shot]) -> int | None:
    """The first photo's number, if Blender can play the photos as an image sequence."""
    photos = [shot.photo for shot in shots]
    if not photos[0] or not (name := re.fullmatch(r"(.*?)([0-9]{1,9})([^0-9]*)", photos[0].stem)):
        return None
    before, digits, after = name.groups()
    numbers = range(int(digits), int(digits) + len(shots))
    expected = [photos[0].with_stem(f"{before}{n:0{len(digits)}}{after}") for n in numbers]
    return numbers[0] if photos == expected else None


def _add_keys(block: bpy.types.ID, values: dict[str, Floats], start: int) -> None:
    action = bpy.data.actions.new(block.name)
    slot = action.slots.new(block.id_type, block.name)
    strip = action.layers.new("Layer").strips.new(type="KEYFRAME")
    curves = strip.channelbag(slot, ensure=True).fcurves
    linear = bpy.types.Keyframe.bl_rna.properties["interpolation"].enum_items["LINEAR"].value
    for path, rows in values.items():
        for index, column in enumerate(rows.T):
            keys = curves.new(path, index=index).keyframe_points
            keys.add(len(column))
            points = np.column_stack([start + np.arange(len(column)), column])
            keys.foreach_set("co", points.astype(np.float32).ravel())
            keys.foreach_set("interpolation", np.full(len(column), linear, np.int32))
            keys.handles_recalc()
    data = block.animation_data_create()
    data.action, data.action_slot = action, slot
