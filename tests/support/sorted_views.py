"""The sorted viewport's picture through the scene's camera, and the reference's."""

import bpy
import captures
import numpy as np

from octant.addon.features.splats.sorted import (
    textures,
)
from octant.addon.features.splats.sorted.params import Placed
from octant.addon.features.splats.sorted.renderer import Renderer
from octant.addon.geometry.splats import storage
from octant.addon.scene import cameras


def view_and_window(size):
    scene, depsgraph = bpy.context.scene, bpy.context.evaluated_depsgraph_get()
    scene.render.resolution_x, scene.render.resolution_y = size
    window = scene.camera.calc_matrix_camera(depsgraph, x=size[0], y=size[1])
    return cameras.camera_view(scene.camera, scene, depsgraph), np.array(window)


def picture(device, *objects, size=(160, 120), renderer=None, depth=None):
    renderer, seen = renderer or Renderer(device), view_and_window(size)
    renderer.render([Placed.of(obj) for obj in objects], *seen, depth)
    return textures.read(renderer.picture, 4).reshape(*size[::-1], 4)[::-1, :, :3].clip(0, 1)


def stored_for(reference, obj):
    info = storage.info(obj)
    splats = captures.unpacked(storage.read_attributes(obj), info.layout)
    return captures.for_reference(reference, splats[info.merged :])


def expected(reference, splats, size=(160, 120), **options):
    camera = np.array(bpy.context.scene.camera.matrix_world)
    return reference.render(splats, camera, size[0], size, **options)
