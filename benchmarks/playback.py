"""Evaluating frames with the camera turning a degree a frame, with culling off, live and baked."""

import bpy
import numpy as np
from common import isolated, run_parts, seconds, table
from fields import field, primitive, turn
from mathutils import Vector

FRAMES = 80


def play(scene, frames=FRAMES):
    """Mean milliseconds a frame."""
    scene.frame_set(1)
    scene.frame_set(1)  # whatever switching on has left to do
    times = [seconds(lambda f=frame: scene.frame_set(f)) for frame in range(2, frames + 2)]
    return 1000 * float(np.mean(times))


def animated_modifiers(side, mode):
    grid = primitive(
        bpy.ops.mesh.primitive_grid_add, x_subdivisions=side - 1, y_subdivisions=side - 1
    )
    scene, objects = field(2000, 0.2, grid)
    for obj in objects:
        obj.modifiers.new("Wave", "WAVE")
    turn(scene.camera, 1)
    scene.frame_end = FRAMES + 1
    scene.octant.cull_viewport = mode == "live"
    if mode == "baked":
        scene.octant.method = "RULES"
        bpy.ops.octant.bake()
    return min(play(scene) for _ in range(3))


def plain_script(scene, depsgraph):
    """The peer: test each object's sphere, and write hide_viewport where it changed."""
    camera = scene.camera.evaluated_get(depsgraph)
    to_camera = camera.matrix_world.inverted()
    frame = camera.data.view_frame(scene=scene)
    normals = [frame[i].cross(frame[i - 1]).normalized() for i in range(4)]
    normals = [n if n.dot(Vector((0, 0, -1))) > 0 else -n for n in normals]
    for obj in scene.objects:
        if obj.type == "MESH":
            place = to_camera @ obj.location
            outside = any(normal.dot(place) < -1.8 for normal in normals)
            if obj.hide_viewport != outside:
                obj.hide_viewport = outside


def cheap_objects(count, mode):
    """Milliseconds a frame with the camera turning, then with nothing changing."""
    scene, _ = field(count, 0.11, primitive(bpy.ops.mesh.primitive_cube_add))
    turn(scene.camera, 1)
    scene.frame_set(1)
    if mode == "script":
        bpy.app.handlers.frame_change_post.append(plain_script)
    scene.octant.cull_viewport = mode == "Octant"
    turning = play(scene, 20 if mode == "script" else FRAMES)
    scene.camera.animation_data_clear()
    return turning, play(scene, 20 if mode == "script" else 200)


def heavy():
    rows = []
    for side in (32, 64):
        off, *culled = (
            isolated(animated_modifiers, side, mode) for mode in ("off", "live", "baked")
        )
        rows.append(
            [f"{side**2:,}", f"{off:.1f} ms", *(f"{ms:.1f} ms ({off / ms:.1f}x)" for ms in culled)]
        )
    table(["Vertices in each of 2,000 waving objects", "No culling", "Live", "Baked"], rows)


def cheap():
    rows = []
    for count in (1000, 10_000, 50_000):
        base, script, ours = (
            np.array(isolated(cheap_objects, count, mode)) for mode in ("off", "script", "Octant")
        )
        added = (script - base)[0]
        shares = [f"{ms:+.2f} ms ({ms / added:+.2%})" for ms in ours - base]
        rows.append([f"{count:,}", f"{base[0]:.1f} ms", f"{added:+.0f} ms", *shares])
    table(["Cheap objects", "No culling", "Plain script", "Octant, turning", "Octant, still"], rows)


if __name__ == "__main__":
    run_parts(heavy, cheap)
