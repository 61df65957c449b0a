"""What keeps a capture in a matched scene from being rendered as the viewport shows it."""

import bpy

from ....scene import cameras
from . import colours, objects, trees
from .view_nodes import has_looks

_LEAST_IN_EEVEE = 8  # samples; fewer can miss a soft pixel


def on(scene: bpy.types.Scene, obj: bpy.types.Object) -> str:
    """One sentence with the cause and the way out, or "" if all is well."""
    engine, camera = scene.render.engine, cameras.active_camera(scene)
    if reason := objects.why_plain(obj):
        return reason
    if engine != "CYCLES" and "EEVEE" not in engine:
        return "Only Cycles and EEVEE match the viewport; choose one of them."
    if camera and cameras.is_panoramic(camera):
        return "This camera gets plain splats; a perspective or orthographic one is matched."
    if not trees.is_on(scene):
        return "Compositing is off, so the colours differ; switch it on in the Output properties."
    if colours.is_exact(scene) and colours.saves_light(scene):
        return "Exact Colours puts the tone curve into EXR and HDR files; untick it to keep light."
    if not has_looks() and colours.view_of(scene).look != "None":
        return "Blender 4.5 gives the view's look to the capture too; set Look to None."
    if "EEVEE" in engine and scene.eevee.taa_render_samples < _LEAST_IN_EEVEE:
        return f"Soft edges may be rough; give EEVEE {_LEAST_IN_EEVEE} samples or more."
    return ""
