"""A proxy's record of the capture that it was made from, so that culling knows when to trust it."""

import zlib

import bpy
import numpy as np

from ...core.arrays import Floats
from ...core.splats.crops import stretch_of
from ...core.tracing.coverage import Proxy
from ..base import bulk, stamps
from .meshes import has_attribute
from .splats import controls, modifiers, storage

_OPACITY = "octant_least_opacity"  # of the capture, anywhere on a face
_SHAPING = controls.MIN_OPACITY, controls.MAX_SIZE, controls.SCALE


def capture_of(obj: bpy.types.Object | None) -> bpy.types.Object | None:
    """The splat object whose proxy this is, if it is one."""
    if obj and obj.type == "MESH" and stamps.PROXY in obj.data and storage.info(obj.parent):
        return obj.parent
    return None


def record(mesh: bpy.types.Mesh, capture: bpy.types.Object, error: float, opacity: Floats) -> None:
    """Note that a mesh in the capture's own space is within `error` of what the capture shows."""
    bulk.set_attribute(mesh, _OPACITY, "FLOAT", opacity, "FACE")
    state = _state(capture, np.array(capture.matrix_world))
    mesh[stamps.PROXY] = {"error": error, "capture": state.tolist(), "checksum": _checksum(mesh)}


def covers(proxy: bpy.types.Object, view_layer: bpy.types.ViewLayer) -> bool:
    """Whether the viewport draws the proxy's capture in full, and as it was when that was made."""
    capture = capture_of(proxy)
    if not capture or not _is_drawn_in_full(capture, view_layer) or proxy.mode != "OBJECT":
        return False
    then = np.array(proxy.data[stamps.PROXY]["capture"])
    now = _state(capture, np.array(proxy.matrix_world))
    return then.shape == now.shape and bool(np.allclose(then, now, rtol=1e-7, atol=1e-4))


def occluder(proxy: bpy.types.Object) -> Proxy | None:
    """An evaluated proxy as culling uses it. None once it is edited."""
    mesh, stamp = proxy.data, proxy.original.data[stamps.PROXY]
    if not has_attribute(mesh, _OPACITY, "FLOAT", "FACE") or _checksum(mesh) != stamp["checksum"]:
        return None
    matrix = np.array(proxy.matrix_world)
    return Proxy(
        vertices=_positions(mesh) @ matrix[:3, :3].T + matrix[:3, 3],
        triangles=bulk.ints(mesh.attributes[".corner_vert"].data, "value").reshape(-1, 3),
        opacities=bulk.floats(mesh.attributes[_OPACITY].data, "value", 1)[:, 0],
        error=stamp["error"] * stretch_of(matrix),
    )


def _is_drawn_in_full(capture: bpy.types.Object, view_layer: bpy.types.ViewLayer) -> bool:
    modifier, about = storage.modifier_of(capture), storage.required_info(capture)
    if not modifier or not modifier.show_viewport or about.fault or capture.mode != "OBJECT":
        return False
    if stamps.SEQUENCE in capture:  # the proxy is of one frame
        return False
    if any(each.show_viewport and not stamps.is_own_modifier(each) for each in capture.modifiers):
        return False
    if any(slot.by_mesh.get(modifier) for slot in modifiers.crops(modifier)):
        return False  # its shape can change with no sign here
    thinned = not about.merged and 0 < controls.VIEWPORT_BUDGET.get(modifier) < about.count
    solid = capture.display_type in {"SOLID", "TEXTURED"} and not controls.POINTS.get(modifier)
    shown = capture.visible_camera and capture.visible_get(view_layer=view_layer)
    return solid and shown and not thinned


def _state(capture: bpy.types.Object, frame: Floats) -> Floats:
    """All that decides the capture's surface, as seen from a frame in the world."""
    to_frame, modifier = np.linalg.pinv(frame), storage.modifier_of(capture)
    about = storage.required_info(capture)
    parts = [about.count, to_frame @ np.array(capture.matrix_world)]
    if modifier:
        parts += [control.get(modifier) for control in _SHAPING]
        for slot, crop in modifiers.crops(modifier).items():
            parts += [to_frame @ np.array(crop.matrix_world), np.array(crop.bound_box)]
            parts += [slot.sphere.get(modifier), slot.inverted.get(modifier)]
        # These count only once they are used, so that a proxy from before them still covers.
        parts += [each for each in (controls.OPACITY.get(modifier) - 1, about.revision) if each]
    return np.concatenate([np.ravel(each) for each in parts]).astype(float)


def _checksum(mesh: bpy.types.Mesh) -> str:
    return f"{zlib.crc32(_positions(mesh).tobytes()):08x} {len(mesh.polygons)} {len(mesh.loops)}"


def _positions(mesh: bpy.types.Mesh) -> Floats:
    return bulk.floats(mesh.attributes["position"].data, "vector", 3)
