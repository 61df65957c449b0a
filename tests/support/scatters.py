"""Scatters, and seeing which of their instances a render has."""

from contextlib import contextmanager

import bpy
import numpy as np
import scenes


def scatter(places, name="Scatter", source=None):
    """A culled geometry-nodes scatter of cubes."""
    mesh = bpy.data.meshes.new(name)
    mesh.vertices.add(len(places))
    mesh.attributes["position"].data.foreach_set("vector", np.ravel(places).astype("f4"))
    tree, geometry, output = scenes.geometry_nodes(obj := scenes.add(name, mesh))
    placing = tree.nodes.new("GeometryNodeInstanceOnPoints")
    info = tree.nodes.new("GeometryNodeObjectInfo")
    info.inputs[0].default_value = source or bpy.data.objects.new("Source", scenes.cube_mesh())
    tree.links.new(geometry, placing.inputs[0])
    tree.links.new(info.outputs["Geometry"], placing.inputs["Instance"])
    tree.links.new(placing.outputs[0], output)
    bpy.context.view_layer.update()
    for each in bpy.context.view_layer.objects:
        each.select_set(each == obj)
    bpy.ops.octant.cull_instances()
    return obj


def places_in(depsgraph):
    every = (each for each in depsgraph.object_instances if each.is_instance)
    meshes = (each for each in every if each.object.type == "MESH")
    return {tuple(round(x, 3) for x in each.matrix_world.translation) for each in meshes}


@contextmanager
def handling(**functions):
    for name, function in functions.items():
        getattr(bpy.app.handlers, name).append(function)
    try:
        yield
    finally:
        for name, function in functions.items():
            getattr(bpy.app.handlers, name).remove(function)


def rendered_places(frame=None):
    """Where the instances are that Blender hands a render engine."""
    found, scene = set(), bpy.context.scene

    class Probe(bpy.types.RenderEngine):
        bl_idname = bl_label = "PROBE"

        def render(self, depsgraph):
            found.update(places_in(depsgraph))

    bpy.utils.register_class(Probe)
    engine, scene.render.engine = scene.render.engine, "PROBE"
    try:
        scene.frame_set(scene.frame_current if frame is None else frame)
        bpy.ops.render.render()
    finally:
        scene.render.engine = engine
        bpy.utils.unregister_class(Probe)
    return found
