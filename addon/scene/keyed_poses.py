"""Where plain keys put an object at any time, found without evaluating it."""

from collections.abc import Callable

import bpy
from mathutils import Euler, Matrix, Quaternion

from ..base import animation
from .prediction import HARMLESS_PATHS, Predictor, has_plain_parent

Pose = Callable[[float], Matrix]  # from a frame to a world matrix
_CHANNELS = ("location", "rotation_euler", "rotation_quaternion", "scale")


class KeyedPoses:
    def __init__(self, predictor: Predictor, scene: bpy.types.Scene) -> None:
        self._predictor = predictor
        self._pace = scene.render.frame_map_old / scene.render.frame_map_new
        self._known: dict[bpy.types.Object, Pose | None] = {}

    def of(self, obj: bpy.types.Object) -> Pose | None:
        """Nothing if more than its own action and its parents' moves it."""
        if obj not in self._known:
            fixed = self._predictor.matrix(obj)
            self._known[obj] = (lambda _: fixed) if fixed else self._moving(obj)
        return self._known[obj]

    def _moving(self, obj: bpy.types.Object) -> Pose | None:
        if obj.constraints or obj.rigid_body or not (basis := self._basis(obj)):
            return None
        if not obj.parent:
            return basis
        above = self.of(obj.parent) if has_plain_parent(obj) else None
        inverse = obj.matrix_parent_inverse.copy()
        return above and (lambda frame: above(frame) @ inverse @ basis(frame))

    def _basis(self, obj: bpy.types.Object) -> Pose | None:
        curves = [c for c in animation.curves(obj) if not c.data_path.startswith(HARMLESS_PATHS)]
        if not curves:
            fixed = obj.matrix_basis.copy()
            return lambda _: fixed
        data, mode = obj.animation_data, obj.rotation_mode
        played = set(animation.action_curves(data))
        if mode == "AXIS_ANGLE" or _has_deltas(obj) or not animation.plays_plainly(data):
            return None
        if not all(c in played and c.data_path in _CHANNELS and _acts(c) for c in curves):
            return None
        values = {name: list(getattr(obj, name)) for name in _CHANNELS}
        keyed = [(values[c.data_path], c.array_index, c) for c in curves]

        def at(frame: float) -> Matrix:
            for channel, index, curve in keyed:
                channel[index] = curve.evaluate(frame * self._pace)
            location, euler, quaternion, scale = values.values()
            turn = (
                Quaternion(quaternion).normalized() if mode == "QUATERNION" else Euler(euler, mode)
            )
            return Matrix.LocRotScale(location, turn, scale)

        return at


def _acts(curve: bpy.types.FCurve) -> bool:
    muted = curve.mute or (curve.group and curve.group.mute)
    size = 4 if curve.data_path == "rotation_quaternion" else 3
    return not (muted or curve.is_empty) and curve.is_valid and curve.array_index < size


def _has_deltas(obj: bpy.types.Object) -> bool:
    moved = any(obj.delta_location) or any(obj.delta_rotation_euler)
    return (
        moved or obj.delta_scale[:] != (1, 1, 1) or obj.delta_rotation_quaternion[:] != (1, 0, 0, 0)
    )
