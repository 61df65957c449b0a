"""Every view that makes up a rendered frame: across the lens, both eyes, the whole shutter."""

import math
from itertools import pairwise

import bpy
import numpy as np

from ...core.view import View
from . import cameras, evaluation

_SHUTTER_SAMPLES = 5
_SHUTTER_OPENS = {"START": 0.0, "CENTER": -0.5, "END": -1.0}


def cameras_with(camera: bpy.types.Object | None, scene: bpy.types.Scene) -> list[bpy.types.Object]:
    """The cameras that render: a multi-view render also uses those named like the active one."""
    if not camera:
        return []
    found = {camera.original}
    if scene.render.use_multiview and scene.render.views_format == "MULTIVIEW":
        suffixes = [view.camera_suffix for view in scene.render.views]
        stems = {camera.name.removesuffix(suffix) for suffix in suffixes}
        names = {stem + suffix for stem in stems for suffix in suffixes}
        found |= {scene.original.objects.get(name) for name in names}
    return [obj for obj in found if obj and obj.type == "CAMERA"]


def moments(scene: bpy.types.Scene, frame: float) -> list[float]:
    if not scene.render.use_motion_blur:
        return [frame]
    shutter = scene.render.motion_blur_shutter
    opens = frame + shutter * _SHUTTER_OPENS[scene.render.motion_blur_position]
    return np.linspace(opens, opens + shutter, _SHUTTER_SAMPLES).tolist()


def render_views(
    camera: bpy.types.Object, depsgraph: bpy.types.Depsgraph, moves: bool
) -> list[View]:
    scene = depsgraph.scene_eval
    if not (moves and scene.render.use_motion_blur):
        return [through_the_lens(camera, scene, depsgraph)]
    with evaluation.at_other_frames([camera], scene) as depsgraph_at:
        samples = [
            through_the_lens(camera, scene, depsgraph_at(moment))
            for moment in moments(scene, scene.frame_float)
        ]
    steps = [a.step_to(b) for a, b in pairwise(samples)]
    offset, angle = np.max(steps, axis=0) / 2
    return [view.widened(offset, angle) for view in samples]


def through_the_lens(
    camera: bpy.types.Object, scene: bpy.types.Scene, depsgraph: bpy.types.Depsgraph
) -> View:
    view = cameras.camera_view(camera, scene, depsgraph)
    data = camera.evaluated_get(depsgraph).data
    offset = angle = 0.0
    if data.dof.use_dof:
        focal_length = 1 if data.type == "ORTHO" else data.lens / 1000
        offset = focal_length / max(2 * data.dof.aperture_fstop, 1e-5)
        offset /= min(data.dof.aperture_ratio, 1)
        focus = data.dof.focus_distance
        if target := data.dof.focus_object:
            place = target.matrix_world.translation
            if target.pose and (bone := target.pose.bones.get(data.dof.focus_subtarget)):
                place = target.matrix_world @ bone.head
            focus = abs((np.array(place) - view.eye) @ view.to_world[:3, 2])
        angle = math.atan2(offset, focus)
    if scene.render.use_multiview and scene.render.views_format == "STEREO_3D":
        offset += data.stereo.interocular_distance
        angle += math.atan2(data.stereo.interocular_distance, data.stereo.convergence_distance)
    return view.widened(offset, angle) if offset else view
