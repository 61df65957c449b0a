"""Blender's cameras and viewports as Views."""

from collections.abc import Iterator

import bpy
import numpy as np

from ...core.arrays import Floats
from ...core.errors import OctantError
from ...core.view import View


def render_size(scene: bpy.types.Scene) -> tuple[int, int]:
    render = scene.render
    share = render.resolution_percentage / 100
    return max(int(render.resolution_x * share), 1), max(int(render.resolution_y * share), 1)


def active_camera(scene: bpy.types.Scene) -> bpy.types.Object | None:
    return scene.camera if scene.camera and scene.camera.type == "CAMERA" else None


def camera_at(scene: bpy.types.Scene, frame: float) -> bpy.types.Object | None:
    """The camera of a frame, as markers switch it. The first marker also holds before it."""
    markers = [m for m in scene.timeline_markers if m.camera and not m.camera.hide_render]
    if not markers:
        return active_camera(scene)
    passed = [marker for marker in markers if marker.frame <= frame]
    chosen = max(passed, key=lambda m: m.frame) if passed else min(markers, key=lambda m: m.frame)
    return chosen.camera if chosen.camera.type == "CAMERA" else None


def require_camera(scene: bpy.types.Scene) -> None:
    if not active_camera(scene):
        raise OctantError(f'Scene "{scene.name}" has no camera; add one and make it active.')


def window_matrix(
    camera: bpy.types.Object, scene: bpy.types.Scene, depsgraph: bpy.types.Depsgraph
) -> Floats:
    width, height = render_size(scene)
    window = camera.evaluated_get(depsgraph).calc_matrix_camera(
        depsgraph,
        x=width,
        y=height,
        scale_x=scene.render.pixel_aspect_x,
        scale_y=scene.render.pixel_aspect_y,
    )
    return np.array(window)


def camera_view(
    camera: bpy.types.Object, scene: bpy.types.Scene, depsgraph: bpy.types.Depsgraph
) -> View:
    """The camera as `depsgraph` has evaluated it, framed by the scene's output settings."""
    evaluated = camera.evaluated_get(depsgraph)
    data = evaluated.data
    return View.from_matrices(
        np.array(evaluated.matrix_world),
        window_matrix(camera, scene, depsgraph),
        (data.clip_start, data.clip_end),
        render_size(scene),
        panoramic=is_panoramic(evaluated),
    )


def is_panoramic(camera: bpy.types.Object) -> bool:
    return camera.data.type not in {"PERSP", "ORTHO"}


def viewports(view_layer: bpy.types.ViewLayer | None = None) -> Iterator[bpy.types.Area]:
    """The 3D viewports on screen, or only those that show `view_layer`."""
    for window in () if bpy.app.background else bpy.context.window_manager.windows:
        if view_layer in (None, window.view_layer):
            yield from (area for area in window.screen.areas if area.type == "VIEW_3D")


def region_under(window: bpy.types.Window, x: int, y: int) -> bpy.types.Region | None:
    """The 3D view at a pixel of a window, unless a bar of buttons covers it there."""
    areas = (area for area in window.screen.areas if area.type == "VIEW_3D")
    kinds = {"WINDOW", "UI", "TOOLS", "HEADER", "TOOL_HEADER"}
    regions = (each for area in areas for each in area.regions if each.type in kinds)
    under = [r for r in regions if 0 <= x - r.x < r.width and 0 <= y - r.y < r.height]
    return under[0] if [region.type for region in under] == ["WINDOW"] else None


def viewport_views(view_layer: bpy.types.ViewLayer) -> list[View]:
    return [
        region_view(area.spaces.active, region)
        for area in viewports(view_layer)
        for region in area.regions
        if region.type == "WINDOW" and region.data.view_matrix.determinant()
    ]


def region_view(space: bpy.types.SpaceView3D, region: bpy.types.Region) -> View:
    near, far = space.clip_start, space.clip_end
    if region.data.view_perspective == "CAMERA" and space.camera and space.camera.type == "CAMERA":
        near, far = space.camera.data.clip_start, space.camera.data.clip_end
    elif not region.data.is_perspective:
        near = -far  # an orthographic viewport also sees behind its pivot
    pose, window = region.data.view_matrix.inverted_safe(), region.data.window_matrix
    size = (region.width, region.height)
    return View.from_matrices(np.array(pose), np.array(window), (near, far), size)


def redraw_viewports(only: str | None = None) -> None:
    for area in viewports():
        for region in area.regions:
            if only in (None, region.type):
                region.tag_redraw()


def frame_sphere(space: bpy.types.SpaceView3D, centre: Floats, radius: float) -> None:
    """Move a viewport to see a sphere, and extend its clip range to reach it."""
    view = space.region_3d
    view.view_location, view.view_distance = centre, 2.5 * radius
    if view.view_perspective == "CAMERA":
        view.view_perspective = "PERSP"
    space.clip_end = max(space.clip_end, 8 * radius)
    space.clip_start = max(space.clip_start, space.clip_end / 1e5)  # or surfaces would flicker
