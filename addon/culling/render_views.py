"""Every view that makes up a rendered frame: across the lens, both eyes, the whole shutter."""

import math
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import pairwise

import bpy
import numpy as np

from ...core.view import View
from .. import cameras

_SHUTTER_SAMPLES = 5
_SHUTTER_OPENS = {"START": 0.0, "CENTER": -0.5, "END": -1.0}


def rendered_cameras(depsgraph: bpy.types.Depsgraph) -> list[bpy.types.Object]:
    scene = depsgraph.scene_eval
    if not (camera := cameras.active_camera(scene)):
        return []
    found = {camera.original}
    if scene.render.use_multiview and scene.render.views_format == "MULTIVIEW":
        suffixes = [view.camera_suffix for view in scene.render.views]
        stems = {camera.name.removesuffix(suffix) for suffix in suffixes}
        found |= {bpy.data.objects.get(stem + suffix) for stem in stems for suffix in suffixes}
    return [obj for obj in found if obj and obj.type == "CAMERA"]


def render_views(
    camera: bpy.types.Object, depsgraph: bpy.types.Depsgraph, moves: bool
) -> list[View]:
    scene = depsgraph.scene_eval
    if not (moves and scene.render.use_motion_blur):
        return [_through_the_lens(camera, scene, depsgraph)]
    shutter = scene.render.motion_blur_shutter
    opens = scene.frame_float + shutter * _SHUTTER_OPENS[scene.render.motion_blur_position]
    samples = []
    with _scene_holding(camera, scene) as probe:
        for moment in np.linspace(opens, opens + shutter, _SHUTTER_SAMPLES):
            probe.frame_set(math.floor(moment), subframe=moment % 1)
            samples.append(_through_the_lens(camera, scene, probe.view_layers[0].depsgraph))
    steps = [a.step_to(b) for a, b in pairwise(samples)]
    offset, angle = np.max(steps, axis=0) / 2
    return [view.widened(offset, angle) for view in samples]


def _through_the_lens(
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


@contextmanager
def _scene_holding(camera: bpy.types.Object, scene: bpy.types.Scene) -> Iterator[bpy.types.Scene]:
    """A render's depsgraph cannot be moved in time. That of a scene with only the camera can."""
    with ExitStack() as undo:
        for handlers in (bpy.app.handlers.frame_change_pre, bpy.app.handlers.frame_change_post):
            undo.callback(handlers.extend, list(handlers))
            handlers.clear()
        probe = bpy.data.scenes.new(".Octant Shutter")
        undo.callback(bpy.data.scenes.remove, probe)
        for name in ("fps", "fps_base", "frame_map_old", "frame_map_new"):
            setattr(probe.render, name, getattr(scene.render, name))
        probe.collection.objects.link(camera)
        yield probe
