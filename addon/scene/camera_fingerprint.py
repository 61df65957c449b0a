"""A digest of all that decides what a scene's cameras see, the same at every frame."""

import hashlib
from collections.abc import Iterator

import bpy

from ..base import animation, bulk

POSE = (
    *("location", "rotation_mode", "rotation_euler", "rotation_quaternion"),
    *("rotation_axis_angle", "scale"),
)
DELTAS = ("delta_location", "delta_rotation_euler", "delta_rotation_quaternion", "delta_scale")
_LENS = (
    *("type", "lens", "ortho_scale", "shift_x", "shift_y", "clip_start", "clip_end"),
    *("sensor_fit", "sensor_width", "sensor_height"),
)
_APERTURE = ("use_dof", "aperture_fstop", "focus_distance")
_OUTPUT = ("use_multiview", "use_motion_blur", "motion_blur_shutter", "motion_blur_position")
_CONSTRAINT = (
    *("type", "enabled", "influence", "subtarget", "track_axis", "up_axis", "forward_axis"),
    *("offset", "offset_factor", "use_curve_follow", "use_fixed_location"),
)


def fingerprint(scene: bpy.types.Scene) -> str:
    render = scene.render
    markers = sorted((m for m in scene.timeline_markers if m.camera), key=lambda m: m.frame)
    aspect = (
        render.resolution_x * render.pixel_aspect_x / render.resolution_y / render.pixel_aspect_y
    )
    parts = [round(aspect, 4), [m.frame for m in markers], *settings(render, _OUTPUT)]
    pending, seen = [marker.camera for marker in markers] or [scene.camera], set()
    while pending:
        if (obj := pending.pop()) and obj not in seen:
            seen.add(obj)
            pending += [obj.parent, *targets(obj)]
            parts += object_parts(obj)
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def targets(obj: bpy.types.Object) -> list[bpy.types.Object | None]:
    return [getattr(each, "target", None) for each in constraints(obj)]


def object_parts(obj: bpy.types.Object, unkeyed: tuple[str, ...] = ()) -> Iterator[object]:
    """All that places an object, but for the curves whose paths start with any of `unkeyed`."""
    yield from settings(obj, POSE + DELTAS)
    yield [row[:] for row in obj.matrix_parent_inverse]
    for bone in obj.pose.bones if obj.pose else ():
        yield from settings(bone, POSE)
    for constraint in constraints(obj):
        yield from settings(constraint, _CONSTRAINT)
    if obj.type == "CAMERA":
        yield from settings(obj.data, _LENS)
        yield from settings(obj.data.dof, _APERTURE)
    for spline in obj.data.splines if obj.type == "CURVE" else ():
        yield bulk.floats(spline.points, "co", 4).tobytes()
        yield _control_points(spline.bezier_points, 3)
    yield from animation_parts(obj, unkeyed)
    yield from animation_parts(obj.data)


def animation_parts(block: bpy.types.ID | None, unkeyed: tuple[str, ...] = ()) -> Iterator[object]:
    for curve in animation.curves(block):
        if not curve.data_path.startswith(("hide_", *unkeyed)):  # a bake keys visibility
            yield curve.data_path, curve.mute, curve.extrapolation, len(curve.modifiers)
            yield (
                curve.driver and curve.driver.expression,
                _control_points(curve.keyframe_points, 2),
            )


def constraints(obj: bpy.types.Object) -> list[bpy.types.Constraint]:
    owners = obj, *(obj.pose.bones if obj.pose else ())
    return [each for owner in owners for each in owner.constraints]


def _control_points(points: bpy.types.bpy_prop_collection, width: int) -> list[bytes]:
    return [
        bulk.floats(points, name, width).tobytes() for name in ("co", "handle_left", "handle_right")
    ]


def settings(owner: bpy.types.bpy_struct, names: tuple[str, ...]) -> Iterator[object]:
    """The named settings' values. An animated one's curve stands in for it."""
    animated = {(curve.data_path, curve.array_index) for curve in animation.curves(owner.id_data)}
    own = animation.undriven(owner.id_data)
    for name in (name for name in names if hasattr(owner, name)):
        path = owner.path_from_id(name) if animated or own else ""
        value = own.get(path, getattr(owner, name))
        parts = [value] if isinstance(value, str | int | float) else list(value)
        yield [
            part
            for index, part in enumerate(parts)
            if not animated or (path, index) not in animated
        ]
