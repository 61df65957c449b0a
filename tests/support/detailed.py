"""Shots with more detail than their pictures show, and seeing what a render has of it."""

import math
from contextlib import contextmanager

import bpy
import numpy as np
import scans
import scenes
import shots
from bpy_extras.object_utils import world_to_camera_view
from mathutils.bvhtree import BVHTree

from octant.addon.base import preferences


def studio(scene, folder, size=(96, 96)):
    """A camera that looks along +Y under a sun, with the cache in `folder`."""
    preferences.current().detail_folder = str(folder / "cache")
    scenes.set_up_render(scene, size=size, samples=8)
    scene.frame_end, scene.octant.reduce_detail = 1, True
    scenes.camera().data.clip_end = 5000
    shots.light("SUN", energy=3).rotation_euler = (math.radians(60), 0, 0.5)
    return scene


def subdivided(name, location, levels=4, mesh=None, **properties):
    obj = scenes.add(name, mesh or scenes.cube_mesh(), location, **properties)
    obj.data.shade_smooth()
    modifier = obj.modifiers.new("Subdivision", "SUBSURF")
    modifier.render_levels, modifier.boundary_smooth = levels, "PRESERVE_CORNERS"
    return obj


def displaced(obj, strength=0.3):
    modifier = obj.modifiers.new("Displace", "DISPLACE")
    modifier.texture, modifier.strength = bpy.data.textures.new("Bumps", "CLOUDS"), strength
    return obj


def scan(name, location, triangles=8000, **properties):
    return scenes.add(name, scans.mesh(triangles), location, **properties)


def cable(name, location):
    bpy.ops.curve.primitive_bezier_circle_add(location=location, rotation=(1.2, 0, 0))
    obj = bpy.context.object
    obj.name, obj.data.bevel_depth, obj.data.bevel_resolution = name, 0.15, 8
    obj.data.resolution_u = 32
    obj.select_set(False)
    return obj


def meshes_in(depsgraph):
    """By object, the world-space triangles of each mesh that it draws."""
    found = {}
    for each in depsgraph.object_instances:
        if each.object.type == "MESH" and (mesh := each.object.data).polygons:
            points = np.empty((len(mesh.vertices), 3), "f4")
            corners = np.empty((len(mesh.loop_triangles), 3), "i4")
            mesh.attributes["position"].data.foreach_get("vector", points.ravel())
            mesh.loop_triangles.foreach_get("vertices", corners.ravel())
            matrix = np.array(each.matrix_world)
            placed = (points @ matrix[:3, :3].T + matrix[:3, 3])[corners]
            found.setdefault((each.parent or each.object).name, []).append(placed)
    return found


@contextmanager
def spying(look):
    """Call `look(depsgraph)` in place of Cycles' own rendering of each frame."""
    import cycles

    engine = cycles.CyclesRender
    own = engine.update, engine.render
    engine.update, engine.render = lambda *_: None, lambda _, depsgraph: look(depsgraph)
    try:
        yield
    finally:
        engine.update, engine.render = own


def rendered(look=meshes_in, animation=False):
    found = []
    with spying(lambda depsgraph: found.append(look(depsgraph))):
        bpy.ops.render.render(animation=animation)
    return found if animation else found[0]


def triangles(meshes=None):
    meshes = rendered() if meshes is None else meshes
    return {name: sum(map(len, each)) for name, each in meshes.items()}


def in_viewport():
    return triangles(meshes_in(bpy.context.evaluated_depsgraph_get()))


def pixels_between(one, other):
    """The farthest that a sample of either's corners is from the other, in the picture."""
    scene, worst = bpy.context.scene, 0
    for surface, points in ((one, other), (other, one)):
        faces = np.arange(3 * len(surface)).reshape(-1, 3).tolist()
        tree = BVHTree.FromPolygons(surface.reshape(-1, 3).tolist(), faces)
        points = points.reshape(-1, 3)
        for point in points[:: len(points) // 400 + 1].tolist():
            nearest, _, _, gap = tree.find_nearest(point)
            depth = world_to_camera_view(scene, scene.camera, nearest).z
            focal = scene.camera.data.lens / 36 * scene.render.resolution_x
            worst = max(worst, gap * focal / depth)
    return worst


def both_pictures(folder):
    """With full detail, and reduced."""
    import octant

    with octant.unculled():
        full = scenes.render(folder, "full")
    assert full.std() > 0.02
    return full, scenes.render(folder, "reduced")


def likeness(folder):
    """Their PSNR, averaged over 4 by 4 pixels."""
    pair = both_pictures(folder)
    return scenes.psnr(*(p.reshape(len(p) // 4, 4, -1, 4, 3).mean(axis=(1, 3)) for p in pair))
