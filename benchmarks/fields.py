"""Scenes of many objects on a disc, with a camera in the middle that sees a share of them."""

import math

import bpy
import numpy as np
from common import octant


def field(count, share, mesh_for, spacing=5):
    bpy.ops.wm.read_factory_settings(use_empty=True)
    octant.register()
    scene = bpy.context.scene
    radius = spacing * math.sqrt(count / math.pi)
    camera = bpy.data.objects.new("Camera", bpy.data.cameras.new("Camera"))
    camera.location, camera.rotation_euler = (0, 0, 2), (math.pi / 2, 0, 0)
    camera.data.angle, camera.data.clip_end = 2 * math.pi * share, 2 * radius
    scene.collection.objects.link(camera)
    scene.camera = camera

    make_mesh, rng, objects = mesh_for(), np.random.default_rng(0), []
    for index in range(count):
        distance, angle = 8 + radius * math.sqrt(index / count), index * 2.399963
        obj = bpy.data.objects.new(f"Object{index:06}", make_mesh())
        obj.location = (distance * math.cos(angle), distance * math.sin(angle), 1)
        obj.rotation_euler.z = rng.uniform(0, 6.28)
        scene.collection.objects.link(obj)
        objects.append(obj)
    return scene, objects


def primitive(add, own=False, **options):
    """For `field`: one mesh that all objects share, or a copy of it for each."""

    def mesh_for():
        add(**options)
        mesh = bpy.context.object.data
        bpy.data.objects.remove(bpy.context.object)
        return mesh.copy if own else lambda: mesh

    return mesh_for


def turn(camera, degrees_per_frame):
    camera.driver_add(
        "rotation_euler", 2
    ).driver.expression = f"radians((frame - 1) * {degrees_per_frame})"
