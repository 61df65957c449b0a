"""The view layers that are on screen, and their depsgraphs."""

import bpy

from . import cameras


def evaluated(view_layer: bpy.types.ViewLayer) -> bpy.types.Depsgraph:
    view_layer.update()
    return view_layer.depsgraph


def shown() -> set[bpy.types.ViewLayer]:
    windows = bpy.context.window_manager.windows
    return {bpy.context.view_layer, *(window.view_layer for window in windows)}


def active_in(scene: bpy.types.Scene) -> bpy.types.ViewLayer:
    return bpy.context.view_layer if bpy.context.scene == scene else scene.view_layers[0]


def is_lit(view_layer: bpy.types.ViewLayer) -> bool:
    """Whether a viewport shows shadows and reflections."""
    shadings = (area.spaces.active.shading for area in cameras.viewports(view_layer))
    return any(
        s.type == "RENDERED" or (s.type == "MATERIAL" and s.use_scene_lights) for s in shadings
    )
