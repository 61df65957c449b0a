"""Whether a scene's pictures are measured, or judged by the rules."""

import bpy

from . import embree

_ENGINES = {"CYCLES", "BLENDER_EEVEE", "BLENDER_EEVEE_NEXT"}


def obstacle(scene: bpy.types.Scene) -> str:
    """Why this scene cannot be measured, or nothing if it can."""
    if scene.render.engine not in _ENGINES:
        return "Only Cycles and EEVEE are measured"
    return embree.fault()


def is_measured(scene: bpy.types.Scene) -> bool:
    return scene.octant.method == "MEASURED" and not obstacle(scene)


def may_change_render(scene: bpy.types.Scene) -> bool:
    """Whether the running render is safe to change: in a window, the interface must be locked."""
    return scene.render.use_lock_interface or not bpy.app.is_job_running("RENDER")
