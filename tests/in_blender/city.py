"""A city of 2,376 towers with a splat sculpture in its square, for tests in a window."""

import math

import bpy
import numpy as np
from bl_ext.user_default.octant.addon.app.cli import scene_setup
from bl_ext.user_default.octant.addon.base import feature
from bl_ext.user_default.octant.addon.features.splats.importing import add_object
from bl_ext.user_default.octant.core.boxes import CORNER_SIDES
from bl_ext.user_default.octant.core.progress import finish
from bl_ext.user_default.octant.core.splats.loading import Quality, load
from bl_ext.user_default.octant.core.splats.synthetic import knot
from mathutils import Vector

_BLOCKS = 24  # on each side of the square
_BLOCK_SIZE = 14.0
_SQUARE = 2
_FACES = [(0, 2, 3, 1), (4, 5, 7, 6), (0, 1, 5, 4), (2, 6, 7, 3), (0, 4, 6, 2), (1, 3, 7, 5)]
_WALLS = [(0.62, 0.55, 0.46), (0.5, 0.24, 0.17), (0.3, 0.38, 0.46), (0.7, 0.68, 0.64)]


def build() -> bpy.types.Scene:
    scene = scene_setup.empty_scene()
    rng = np.random.default_rng(8)
    city = bpy.data.collections.new("City")
    scene.collection.children.link(city)
    towers = [_block("Tower", colour) for colour in _WALLS]
    for x, y in np.ndindex(2 * _BLOCKS + 1, 2 * _BLOCKS + 1):
        east, north = x - _BLOCKS, y - _BLOCKS
        if max(abs(east), abs(north)) > _SQUARE:
            tower = bpy.data.objects.new(f"Tower {x}-{y}", towers[rng.integers(len(towers))])
            tower.location = (east * _BLOCK_SIZE, north * _BLOCK_SIZE, 0)
            tower.scale = (
                *rng.uniform(7, 11, 2),
                4 + rng.gamma(2, 2 + math.hypot(east, north) / 3),
            )
            city.objects.link(tower)
    ground = bpy.data.objects.new("Ground", _block("Ground", (0.2, 0.2, 0.21)))
    ground.scale = (800, 800, -1)
    city.objects.link(ground)

    scene_setup.add_daylight(scene)

    sculpture = add_object("Knot", finish(load(knot(20_000), Quality.BALANCED, lod=True)), "Y")
    feature.announce()
    sculpture.location, sculpture.scale = (0, 0, 7), (2, 2, 2)
    camera = scene_setup.add_camera(scene, Vector((9, -31, 12)), Vector((0, 0, 7)))
    camera.keyframe_insert("rotation_euler", frame=scene.frame_start)
    camera.rotation_euler.z += math.pi
    camera.keyframe_insert("rotation_euler", frame=scene.frame_end)
    scene.frame_set(scene.frame_start)
    return scene


def _block(name: str, colour: tuple[float, float, float]) -> bpy.types.Mesh:
    mesh = bpy.data.meshes.new(name)
    mesh.from_pydata((CORNER_SIDES - np.array([0.5, 0.5, 0])).tolist(), [], _FACES)
    material = bpy.data.materials.new(name)
    material.diffuse_color = (*colour, 1)
    if tree := material.node_tree:
        tree.nodes["Principled BSDF"].inputs["Base Color"].default_value = (*colour, 1)
    mesh.materials.append(material)
    return mesh
