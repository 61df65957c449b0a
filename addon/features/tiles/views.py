"""The views that a tileset is loaded for."""

import time
from collections.abc import Iterable
from dataclasses import dataclass, field

import bpy
import numpy as np

from ....core.arrays import Floats
from ....core.lookahead import Lookahead
from ....core.tiles import geodesy
from ....core.tiles.selection import Rules, Viewer
from ....core.view import Projection, View
from ...scene import cameras, evaluation, render_views
from ...scene.view_layers import is_lit
from .stream import Stream

_AT_REST = 0.5  # seconds without motion


@dataclass
class Motion:
    """Where each of some views is heading."""

    views: list[View] = field(default_factory=list)
    lookaheads: list[Lookahead] = field(default_factory=list)
    moved_at: list[float] = field(default_factory=list)

    def ahead(self, views: list[View]) -> list[View]:
        now = time.monotonic()
        if len(views) != len(self.views):
            self.lookaheads, self.moved_at = [Lookahead() for _ in views], [now] * len(views)
            self.views = views
        for index, (view, before) in enumerate(zip(views, self.views, strict=True)):
            if not view.same_as(before):
                self.lookaheads[index].record(view)
                self.moved_at[index] = now
        self.views, moving = views, zip(self.lookaheads, self.moved_at, strict=True)
        return [view for each, at in moving if now - at < _AT_REST for view in each.views()[-1:]]


def on_screen(stream: Stream, depsgraph: bpy.types.Depsgraph) -> list[View]:
    root, scene, view_layer = stream.store.root, depsgraph.scene, depsgraph.view_layer
    follow, camera = root.octant.tiles.follow, cameras.active_camera(scene)
    views = cameras.viewport_views(view_layer) if follow != "CAMERA" or not camera else []
    if camera and (follow != "VIEWPORT" or not views):
        views.append(cameras.camera_view(camera, scene, depsgraph))
    return views or [_from_above(*stream.bounds(), cameras.render_size(scene))]


def viewers(views: Iterable[View], to_world: Floats, scene: bpy.types.Scene) -> list[Viewer]:
    if not abs(np.linalg.det(to_world)) > 1e-30:
        return []
    return [Viewer(view, to_world, scene.octant.margin) for view in views]


def viewport_rules(root: bpy.types.Object, depsgraph: bpy.types.Depsgraph) -> Rules:
    settings = root.octant.tiles
    shadows = depsgraph.scene.octant.keep_shadows and is_lit(depsgraph.view_layer)
    return Rules(settings.refine_error, settings.collapse_error, shadows)


def render_rules(root: bpy.types.Object, scene: bpy.types.Scene) -> Rules:
    """Rules with one threshold, so that a frame does not depend on the frames before it."""
    error = root.octant.tiles.refine_error
    return Rules(error, error, scene.octant.keep_shadows)


def rendered(stream: Stream, scene: bpy.types.Scene, frame: float) -> list[Viewer]:
    root, found = stream.store.root, []
    for camera in render_views.cameras_with(cameras.camera_at(scene, frame), scene):
        with evaluation.at_other_frames([camera, root], scene) as depsgraph_at:
            if root.evaluated_get(depsgraph_at(frame)).hide_render:
                return []
            for moment in render_views.moments(scene, frame):
                depsgraph = depsgraph_at(moment)
                # The widened view covers both eyes and the lens, and the plain one is nearer.
                plain = cameras.camera_view(camera, scene, depsgraph)
                wide = render_views.through_the_lens(camera, scene, depsgraph).frames()[0]
                both = [plain] if wide.same_as(plain) else [plain, wide]
                found += viewers(both, stream.to_world(root.evaluated_get(depsgraph)), scene)
    return found


def _from_above(centre: Floats, radius: float, size: tuple[int, int]) -> View:
    half = np.array(size) / min(size) * radius
    pose = geodesy.translation(centre)
    return View(pose, Projection.ORTHOGRAPHIC, -half, half, -radius, radius, size)
