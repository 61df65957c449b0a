"""The draw handler of the sorted viewport."""

from dataclasses import dataclass, field, replace

import bpy
import gpu
import numpy as np
from gpu_extras.batch import batch_for_shader

from .....core import boxes, wireframe
from .....core.arrays import Floats
from .....core.errors import as_user_error, log
from ....base import preferences
from ....base.handlers import DrawHandler, run_timer
from ....base.session import State
from ....geometry import streamed_splats
from ....geometry.splats import storage
from ....scene import cameras
from .. import registry, statistics
from . import pooling, sketches, status
from .device import Device
from .pacing import REST_SECONDS, PacedPicture
from .params import Placed
from .programs import ShaderError
from .scene_depth import HANDLERS, SceneDepth
from .self_test import checked_device

_TINT_STRENGTH = 0.6


@dataclass
class _Region:
    picture: PacedPicture
    depth: SceneDepth = field(default_factory=SceneDepth)


@dataclass
class _Resources(State):
    survives_undo = True
    device: Device | None = None
    regions: dict[tuple[int, bool], _Region] = field(default_factory=dict)  # by `_key`


def attach(wanted: bool) -> None:
    """Start drawing, or stop and free all that is on the GPU."""
    _HANDLER.attach(wanted)
    HANDLERS.attach(wanted)
    if not wanted:
        _Resources.get().device, _Resources.get().regions = None, {}
        pooling.discard()


def _draw() -> None:
    context, held = bpy.context, _Resources.get()
    space, region = context.space_data, context.region
    open_regions = {r.as_pointer() for area in cameras.viewports() for r in area.regions}
    held.regions = {key: each for key, each in held.regions.items() if key[0] in open_regions}
    if not context.scene.render.use_multiview:
        held.regions.pop((region.as_pointer(), True), None)
    drawn = (obj for obj in registry.objects() if obj.octant.drawn_sorted)
    objects = [obj for obj in drawn if obj.visible_get(viewport=space) and can_be_read(obj)]
    try:
        placed = [] if status.Status.get().failure else _all_placed(objects, space, region)
        if not placed:
            held.regions.pop(_key(space, region), None)
            return
        _draw_objects(placed, space, region)
        if space.overlay.show_overlays and space.overlay.show_outline_selected:
            for obj in (obj for obj in objects if obj.select_get()):
                _outline(obj)
    except Exception as error:
        status.Status.get().failure = _explained(error)


def _key(space: bpy.types.SpaceView3D, region: bpy.types.Region) -> tuple[int, bool]:
    """In stereo the right eye has its own picture, or the view would never seem to rest."""
    is_right = bpy.context.scene.render.use_multiview and space.stereo_3d_eye == "RIGHT"
    return region.as_pointer(), is_right


def _known(region: bpy.types.Region) -> list[_Region]:
    regions = _Resources.get().regions
    return [each for (pointer, _), each in regions.items() if pointer == region.as_pointer()]


def can_be_read(obj: bpy.types.Object) -> bool:
    """Whether its splats can be drawn: a redraw can come between an edit and the next sync."""
    info = storage.info(obj)
    return bool(info and info.count > 0 and not (info.fault or obj.data.is_editmode))


def _explained(error: Exception) -> str:
    if not isinstance(error, ShaderError | MemoryError):
        return str(as_user_error(error, "Drawing splats"))
    cause = error if isinstance(error, ShaderError) else "memory ran out"
    sentence = f"Drawing splats stopped, as {cause}; choose Show As: Splats to try again."
    log.warning(sentence)
    return sentence


def _all_placed(
    objects: list[bpy.types.Object], space: bpy.types.SpaceView3D, region: bpy.types.Region
) -> list[Placed]:
    view = cameras.region_view(space, region)
    placed = filter(None, (pooling.placed(obj, view, _device()) for obj in objects))
    return [_tinted(each, space) for each in placed] + sketches.placed_in(bpy.context.scene)


def _device() -> Device:
    held = _Resources.get()
    held.device = held.device or checked_device()
    return held.device


def _draw_objects(
    placed: list[Placed], space: bpy.types.SpaceView3D, region: bpy.types.Region
) -> None:
    held, shared = _Resources.get(), status.Status.get()
    if not (own := held.regions.get(key := _key(space, region))):
        own = held.regions[key] = _Region(PacedPicture(_device()))
    own.depth.update(space, region)
    seen = cameras.region_view(space, region), np.array(region.data.window_matrix)
    frame_seconds = 1 / preferences.current().splat_frame_rate
    before = own.picture.shown
    own.picture.update(placed, *seen, own.depth.values, frame_seconds)
    own.picture.shown.composite(_backdrop(space.shading))
    for each, count in zip(placed, own.picture.shown.counts, strict=True):
        if each.obj:
            shared.drawn[each.obj.session_uid] = count
    if own.picture.wait() is not None:
        run_timer(_redraw_unfinished)
    elif own.picture.shown is not before:
        run_timer(_redraw_sidebars)


def _redraw_sidebars() -> None:
    cameras.redraw_viewports("UI")


def _tinted(placed: Placed, space: bpy.types.SpaceView3D) -> Placed:
    """Only the active object shows its selection, as only that can be edited."""
    if not (space.overlay.show_overlays and placed.obj == bpy.context.object):
        return placed
    tint = *bpy.context.preferences.themes[0].view_3d.vertex_select, _TINT_STRENGTH
    return replace(placed, selection_tint=tint)


def scene_depth(region: bpy.types.Region) -> Floats | None:
    """The (height, width) depths that a region's splats were last drawn against."""
    for known in _known(region):
        if known.depth.values.size == region.width * region.height:
            return known.depth.values.reshape(-1, region.width)
    return None


def _redraw_unfinished() -> float | None:
    """Give each viewport that has rested a redraw, in which to go on refining."""
    if streamed_splats.are_arriving():
        return REST_SECONDS
    waits = []
    for region in (each for area in cameras.viewports() for each in area.regions):
        for wait in (each.picture.wait() for each in _known(region)):
            if wait:
                waits.append(wait)
            elif wait is not None:
                region.tag_redraw()
    return min(waits, default=None)


def _backdrop(shading: bpy.types.View3DShading) -> tuple[float, ...]:
    """The viewport's background colour, as it is displayed."""
    world = bpy.context.scene.world
    if shading.background_type == "VIEWPORT":
        return tuple(shading.background_color.from_scene_linear_to_srgb())
    if shading.background_type == "WORLD" and world:
        return tuple(world.color.from_scene_linear_to_srgb())
    return tuple(bpy.context.preferences.themes[0].view_3d.space.gradients.high_gradient)


def _outline(obj: bpy.types.Object) -> None:
    """Mark a selected object with a box's corners, as splats cover Blender's own outline."""
    theme, matrix = bpy.context.preferences.themes[0].view_3d, np.array(obj.matrix_world)
    corners = boxes.corners(registry.derived(obj, statistics.bulk_bounds).ravel())
    ends = wireframe.edges(corners @ matrix[:3, :3].T + matrix[:3, 3]).reshape(-1, 2, 3)
    ticks = np.stack([ends, ends + (ends[:, ::-1] - ends) / 10], axis=2).reshape(-1, 3)
    shader = gpu.shader.from_builtin("POLYLINE_UNIFORM_COLOR")
    shader.uniform_float("viewportSize", gpu.state.viewport_get()[2:])
    shader.uniform_float("lineWidth", bpy.context.preferences.system.pixel_size)
    colour = theme.object_active if obj == bpy.context.object else theme.object_selected
    shader.uniform_float("color", (*colour, 1))
    gpu.state.blend_set("ALPHA")
    batch_for_shader(shader, "LINES", {"pos": ticks.astype(np.float32)}).draw(shader)
    gpu.state.blend_set("NONE")


_HANDLER = DrawHandler(_draw, "POST_VIEW")
