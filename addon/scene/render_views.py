"""Every view that makes up a rendered frame: across the lens, both eyes, the whole shutter."""

import math
from dataclasses import dataclass, replace
from itertools import pairwise

import bpy
import numpy as np

from ...core.tracing.rays import Lens
from ...core.view import Projection, View
from . import cameras, evaluation

_SHUTTER_SAMPLES = 5
_WIDEST_TURN = 0.2  # radians; a frame that turns farther is taken to see all around
_SHUTTER_OPENS = {"START": 0.0, "CENTER": -0.5, "END": -1.0}


def cameras_with(camera: bpy.types.Object | None, scene: bpy.types.Scene) -> list[bpy.types.Object]:
    """The cameras that render: the active one, those of other views, and those of scene strips."""
    if not camera:
        return []
    found = {camera.original, *(strip.scene_camera for strip in strips_of(scene.original))}
    if scene.render.use_multiview and scene.render.views_format == "MULTIVIEW":
        suffixes = [view.camera_suffix for view in scene.render.views]
        stems = {camera.name.removesuffix(suffix) for suffix in suffixes}
        names = {stem + suffix for stem in stems for suffix in suffixes}
        found |= {scene.original.objects.get(name) for name in names}
    return [obj for obj in found if obj and obj.type == "CAMERA"]


def strips_of(scene: bpy.types.Scene) -> list[bpy.types.Strip]:
    """The sequencer strips, in any scene, that render this one."""
    editors = filter(None, (each.sequence_editor for each in bpy.data.scenes))
    strips = (s for editor in editors for s in editor.strips_all if s.type == "SCENE")
    return [s for s in strips if s.scene == scene and s.scene_input == "CAMERA" and not s.mute]


def moments(scene: bpy.types.Scene, frame: float) -> list[float]:
    if not scene.render.use_motion_blur:
        return [frame]
    shutter = scene.render.motion_blur_shutter
    opens = frame + shutter * _SHUTTER_OPENS[scene.render.motion_blur_position]
    return np.linspace(opens, opens + shutter, _SHUTTER_SAMPLES).tolist()


@dataclass
class Exposure:
    """One camera over the whole shutter."""

    views: list[View]  # at evenly spaced moments
    aperture: float  # how far aside of the eye a ray can start
    focus: float
    tilt: float  # the angle by which that turns it
    cone: float = math.pi  # how far from its axis a panorama sees

    def frames(self) -> list[View]:
        """Views that together hold everything that the camera can see."""
        views = [v.widened(self.aperture, self.tilt) if self.aperture else v for v in self.views]
        return [view.widened(*self._half_step()) for view in views] if len(views) > 1 else views

    def lenses(self) -> list[Lens]:
        return [Lens(view, self.aperture, self.focus, self.cone) for view in self.views]

    def as_one(self) -> tuple[View, float]:
        """A view with the directions of all its rays, and how far from its eye they start."""
        middle, (slip, turn) = self.views[len(self.views) // 2], self._half_step()
        offset, angle = np.max([middle.step_to(view) for view in self.views], axis=0)
        offset, angle = offset + slip + self.aperture, angle + turn + self.tilt
        if len(self.views) == 1 and not self.aperture:
            return middle, 0.0
        corners = np.array([(view.low, view.high) for view in self.views], float)
        low, high = corners[:, 0].min(axis=0), corners[:, 1].max(axis=0)
        near = max(view.near for view in self.views) * math.hypot(1, *np.maximum(-low, high))
        view = replace(middle, low=low, high=high)
        if angle > _WIDEST_TURN and view.projection is Projection.PERSPECTIVE:
            view = replace(view, projection=Projection.PANORAMIC)
        return replace(view.widened(0, angle), near=near * (1 + angle)), float(offset) + 1e-9

    def _half_step(self) -> tuple[float, float]:
        steps = [a.step_to(b) for a, b in pairwise(self.views)]
        offset, angle = np.max([(0, 0), *steps], axis=0) / 2
        return offset, angle


def exposure(camera: bpy.types.Object, depsgraph: bpy.types.Depsgraph, moves: bool) -> Exposure:
    scene = depsgraph.scene_eval
    found = through_the_lens(camera, scene, depsgraph)
    if moves and scene.render.use_motion_blur:
        with evaluation.at_other_frames([camera], scene) as depsgraph_at:
            found.views = [
                cameras.camera_view(camera, scene, depsgraph_at(moment))
                for moment in moments(scene, scene.frame_float)
            ]
    return found


def through_the_lens(
    camera: bpy.types.Object, scene: bpy.types.Scene, depsgraph: bpy.types.Depsgraph
) -> Exposure:
    view = cameras.camera_view(camera, scene, depsgraph)
    data = camera.evaluated_get(depsgraph).data
    offset, angle, focus = 0.0, 0.0, math.inf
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
    return Exposure([view], offset, focus, angle, _cone(data, scene))


def _cone(data: bpy.types.Camera, scene: bpy.types.Scene) -> float:
    if data.type != "PANO" or scene.render.engine != "CYCLES" or data.shift_x or data.shift_y:
        return math.pi
    if data.panorama_type == "EQUIRECTANGULAR":
        across = max(abs(data.longitude_min), abs(data.longitude_max))
        return min(math.hypot(across, max(abs(data.latitude_min), abs(data.latitude_max))), math.pi)
    return min(data.fisheye_fov / 2, math.pi) if "FISHEYE" in data.panorama_type else math.pi
