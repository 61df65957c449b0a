"""Bounds that hold at every frame and are known without evaluating the object.

Only such an object may leave the depsgraph: out of it, nothing reports where it is.
"""

import bpy
import numpy as np
from mathutils import Matrix

from ...core import boxes as box
from ...core.arrays import Floats
from ..base import animation
from . import bounds

_WITHIN_INPUT = {
    *("SUBSURF", "BEVEL", "BUILD", "MASK", "TRIANGULATE", "EDGE_SPLIT", "WELD"),
    *("NORMAL_EDIT", "WEIGHTED_NORMAL", "UV_PROJECT", "UV_WARP", "DATA_TRANSFER"),
    *("VERTEX_WEIGHT_EDIT", "VERTEX_WEIGHT_MIX", "VERTEX_WEIGHT_PROXIMITY"),
}
_UNIT_TEXTURES = {"CLOUDS", "WOOD", "MARBLE", "BLEND", "STUCCI", "NOISE", "MAGIC"}
HARMLESS_PATHS = ("modifiers[", "color", '["', "hide_")


class Predictor:
    """Predicts poses and bounds in one state of the file, reading shared data once."""

    def __init__(self) -> None:
        self._matrices: dict[bpy.types.Object, Matrix | None] = {}
        self._boxes: dict[bpy.types.Object, Floats | None] = {}
        self._mesh_boxes: dict[bpy.types.Mesh, Floats | None] = {}

    def matrix(self, obj: bpy.types.Object) -> Matrix | None:
        """The world matrix, if nothing can change it over time."""
        if obj not in self._matrices:
            self._matrices[obj] = self._fixed_matrix(obj)
        return self._matrices[obj]

    def box(self, obj: bpy.types.Object) -> Floats | None:
        """The box that holds the object at every frame, in its own space, if there is one."""
        if obj not in self._boxes:
            self._boxes[obj] = self._lasting_box(obj)
        return self._boxes[obj]

    def _lasting_box(self, obj: bpy.types.Object) -> Floats | None:
        if (
            obj.type != "MESH"
            or obj.instance_type != "NONE"
            or (obj.field and obj.field.type != "NONE")
        ):
            return None
        modifiers = [
            m for m in obj.modifiers if m.show_render or m.show_viewport or obj.animation_data
        ]
        if any(m.type not in _WITHIN_INPUT and m.type not in _REACH for m in modifiers):
            return None
        if (mesh := obj.data) not in self._mesh_boxes:
            changing = mesh.shape_keys or mesh.animation_data or mesh.is_editmode
            self._mesh_boxes[mesh] = None if changing else bounds.data_box(obj)
        result = self._mesh_boxes[mesh]
        for modifier in modifiers:
            if result is not None and modifier.type in _REACH:
                result = _REACH[modifier.type](modifier, result)
                result = result if np.isfinite(result).all() else None
        return result

    def _fixed_matrix(self, obj: bpy.types.Object) -> Matrix | None:
        if obj.constraints or obj.rigid_body:
            return None
        if obj.animation_data and not all(
            p.startswith(HARMLESS_PATHS) for p in animation.paths(obj)
        ):
            return None
        if not (parent := obj.parent):
            return obj.matrix_basis.copy()
        above = self.matrix(parent) if has_plain_parent(obj) else None
        return above and above @ obj.matrix_parent_inverse @ obj.matrix_basis


def has_plain_parent(obj: bpy.types.Object) -> bool:
    return obj.parent_type == "OBJECT" and obj.parent.type != "CURVE"  # a curve can be a path


def deforms_every_frame(obj: bpy.types.Object) -> bool:
    return any(m.type in {"WAVE", "BUILD"} and m.show_viewport for m in obj.modifiers) or any(
        path.startswith("modifiers[") for path in animation.paths(obj)
    )


def stays_in_unit_range(texture: bpy.types.Texture | None) -> bool:
    return texture is None or (
        texture.type in _UNIT_TEXTURES
        and texture.intensity == texture.contrast == 1
        and max(texture.factor_red, texture.factor_green, texture.factor_blue) <= 1
        and not (texture.use_color_ramp or texture.use_nodes or texture.animation_data)
    )


def _wave(wave: bpy.types.WaveModifier, before: Floats) -> Floats:
    if not stays_in_unit_range(wave.texture):
        return bounds.UNKNOWN
    return box.grown(before, animation.largest(wave, "height"))


def _displace(displace: bpy.types.DisplaceModifier, before: Floats) -> Floats:
    if displace.space != "LOCAL" or not stays_in_unit_range(displace.texture):
        return bounds.UNKNOWN
    return box.grown(before, displacement(displace))


def displacement(displace: bpy.types.DisplaceModifier) -> float:
    """How far it moves a point along any axis, given a texture that stays between 0 and 1."""
    middle = displace.mid_level
    spread = max(abs(middle), abs(1 - middle))
    if displace.id_data.animation_data:
        spread = 1 + animation.largest(displace, "mid_level")
    return animation.largest(displace, "strength") * spread


def _simple_deform(deform: bpy.types.SimpleDeformModifier, before: Floats) -> Floats:
    if deform.origin or deform.deform_method not in {"TWIST", "BEND"}:
        return bounds.UNKNOWN
    # A twist keeps each point's distance from the origin; a bend, its distance along the arc.
    radius = float(np.linalg.norm(box.corners(before), axis=1).max())
    return box.grown(np.zeros(6), radius * (1 if deform.deform_method == "TWIST" else 3**0.5))


def _solidify(solidify: bpy.types.SolidifyModifier, before: Floats) -> Floats:
    if solidify.use_even_offset or solidify.solidify_mode != "EXTRUDE":
        return bounds.UNKNOWN
    spread = (1 + animation.largest(solidify, "offset")) / 2
    return box.grown(before, animation.largest(solidify, "thickness") * spread)


def _mirror(mirror: bpy.types.MirrorModifier, before: Floats) -> Floats:
    if mirror.mirror_object:
        return bounds.UNKNOWN
    flipped = np.where(np.tile(mirror.use_axis, 2), -np.roll(before, 3), before)
    return box.merged(before, flipped)


def _smooth(smooth: bpy.types.SmoothModifier, before: Floats) -> Floats:
    return (
        before
        if smooth.factor >= 0 and animation.largest(smooth, "factor") <= 1
        else bounds.UNKNOWN
    )


_REACH = {
    "WAVE": _wave,
    "DISPLACE": _displace,
    "SIMPLE_DEFORM": _simple_deform,
    "SOLIDIFY": _solidify,
    "MIRROR": _mirror,
    "SMOOTH": _smooth,
}
