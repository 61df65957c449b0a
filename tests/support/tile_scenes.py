"""Tilesets in Blender."""

import math
import time

import bpy
import numpy as np
import scenes
from mathutils import Vector

import octant
from octant.addon.features.tiles import streaming


def stream(source, **settings):
    bpy.ops.octant.import_tileset(source=str(source))
    root = bpy.context.object
    for name, value in settings.items():
        setattr(root.octant.tiles, name, value)
    bpy.ops.octant.update_tiles()
    return root


def run_timer():
    for _ in range(5000):
        if not streaming.tick():
            return
        time.sleep(0.001)
    raise TimeoutError


def look(eye, target):
    scene = bpy.context.scene
    camera = scene.camera or scenes.camera()
    camera.location, camera.data.clip_end = eye, 1e5
    camera.rotation_euler = (Vector(eye) - Vector(target)).to_track_quat("Z", "Y").to_euler()
    return camera


def flight(scene, frames=6, size=(96, 54)):
    """Low over the generated city, under a sun."""
    scenes.set_up_render(scene, size=size, samples=2)
    scene.frame_end = frames
    camera = look((-400, -450, 90), (-200, -200, 0))
    scenes.animate(camera, "location", {1: (-400, -450, 90), frames: (250, 100, 90)})
    sun = scenes.add("Sun", bpy.data.lights.new("Sun", "SUN"))
    sun.data.energy, sun.rotation_euler = 3, (math.radians(50), 0, 1)
    scene.frame_set(1)
    return camera


def shown():
    """The names of the meshes in view, less the empty objects that wait for a tile."""
    meshes = (obj for obj in bpy.context.visible_objects if obj.type == "MESH")
    return sorted(obj.name for obj in meshes if not obj.name.startswith("Spare Tile"))


def faults():
    return octant.stats(bpy.context.scene).tile_faults


def data_names():
    kinds = "objects", "meshes", "materials", "images", "collections", "actions", "scenes"
    found = {kind: sorted(getattr(bpy.data, kind).keys()) for kind in (*kinds, "node_groups")}
    return found | {"images": [name for name in found["images"] if name != "Render Result"]}


def drawn_points(only=None):
    """Every evaluated vertex and point, instances too, in the world and in float64."""
    found = [np.zeros((0, 3))]
    for instance in bpy.context.evaluated_depsgraph_get().object_instances:
        obj = instance.object
        wanted = only is None or (instance.parent or obj).original in only
        if wanted and obj.type in {"MESH", "POINTCLOUD"} and "position" in obj.data.attributes:
            stored = obj.data.attributes["position"].data
            stored.foreach_get("vector", local := np.empty(3 * len(stored), "f4"))
            matrix = np.array(instance.matrix_world, float)
            found.append(local.reshape(-1, 3) @ matrix[:3, :3].T + matrix[:3, 3])
    return np.concatenate(found)
