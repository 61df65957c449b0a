"""Copies of a mesh in a test scene, and instancing them."""

import bpy
import numpy as np
import scenes
from mathutils import Euler, Matrix

from octant.addon.features.instancing import report


def monkey():
    bpy.ops.mesh.primitive_monkey_add()
    mesh = bpy.context.object.data
    bpy.data.objects.remove(bpy.context.object)
    return mesh


def pose(k):
    return Matrix.LocRotScale((k * 3 - 6, 22, k % 2), Euler((k, 2 * k, 0.3)), [1 + k / 10] * 3)


def copies(mesh, how="shared", count=3, first=0):
    made = []
    for k in range(first, first + count):
        obj = scenes.add(f"Thing {k}", mesh if how == "shared" else mesh.copy())
        if how == "applied":
            obj.data.transform(pose(k))
        else:
            obj.matrix_world = pose(k)
        made.append(obj)
    return made


def found():
    bpy.ops.octant.find_duplicates(whole_scene=True)
    last = report.last(bpy.context.scene)
    return [len(line.uids) for line in last.groups], {s.label: len(s.uids) for s in last.staying}


def instance_all():
    bpy.ops.object.select_all(action="SELECT")
    assert bpy.ops.octant.instance_duplicates("EXEC_DEFAULT", True) == {"FINISHED"}
    return bpy.context.object


def drawn_vertices():
    """Each drawn mesh's vertices in the world, in a fixed order."""
    each = []
    for instance in bpy.context.evaluated_depsgraph_get().object_instances:
        if instance.object.type == "MESH" and instance.object.data.polygons:
            matrix, vertices = np.array(instance.matrix_world), instance.object.data.vertices
            each.append(np.array([v.co[:] for v in vertices]) @ matrix[:3, :3].T + matrix[:3, 3])
    return np.concatenate(sorted(each, key=lambda points: tuple(points.mean(axis=0).round(2))))


def light(scene):
    scenes.set_up_render(scene, size=(96, 64))
    scenes.camera()
    scenes.add("Sun", bpy.data.lights.new("Sun", "SUN"), rotation_euler=(1, 0.2, 0)).data.energy = 3
