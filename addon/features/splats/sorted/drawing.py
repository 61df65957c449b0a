"""The draw handler of the sorted viewport."""

from dataclasses import dataclass, field, replace

import bpy
import gpu
import numpy as np
from gpu_extras.batch import batch_for_shader

from .....core import boxes, wireframe
from .....core.arrays import Floats
from .....core.errors import as_user_error, log
from ....base.handlers import DrawHandler
from ....base.session import State
from ....geometry.splats import storage
from ....scene import cameras
from .. import registry, statistics
from . import status, upload
from .device import Device
from .params import Placed
from .programs import ShaderError
from .renderer import Renderer

_TINT_STRENGTH = 0.6


@dataclass
class _Resources(State):
    survives_undo = True
    device: Device | None = None
    renderers: dict[int, Renderer] = field(default_factory=dict)  # by region


def attach(wanted: bool) -> None:
    """Start drawing, or stop and free all that is on the GPU."""
    _HANDLER.attach(wanted)
    if not wanted:
        _Resources.get().device, _Resources.get().renderers = None, {}
        upload.discard()


def _draw() -> None:
    context, held = bpy.context, _Resources.get()
    space, region = context.space_data, context.region
    open_regions = {r.as_pointer() for area in cameras.viewports() for r in area.regions}
    held.renderers = {key: each for key, each in held.renderers.items() if key in open_regions}
    drawn = (obj for obj in registry.objects() if obj.octant.drawn_sorted)
    objects = [obj for obj in drawn if obj.visible_get(viewport=space) and can_be_read(obj)]
    if not objects or status.Status.get().failure:
        held.renderers.pop(region.as_pointer(), None)
        return
    try:
        _draw_objects(objects, space, region)
        if space.overlay.show_overlays and space.overlay.show_outline_selected:
            for obj in (obj for obj in objects if obj.select_get()):
                _outline(obj)
    except Exception as error:
        status.Status.get().failure = _explained(error)


def can_be_read(obj: bpy.types.Object) -> bool:
    """Whether its splats can be drawn: a redraw can come between an edit and the next sync."""
    info = storage.info(obj)
    return bool(info and info.count > 0 and not (info.fault or obj.data.is_editmode))


def _explained(error: Exception) -> str:
    if not isinstance(error, ShaderError | MemoryError):
        return str(as_user_error(error, "Sorted display"))
    cause = error if isinstance(error, ShaderError) else "memory ran out"
    sentence = f"Sorted display stopped, as {cause}; choose Sorted to try again."
    log.warning(sentence)
    return sentence


def _draw_objects(
    objects: list[bpy.types.Object], space: bpy.types.SpaceView3D, region: bpy.types.Region
) -> None:
    view, depth = cameras.region_view(space, region), bound_depth((region.width, region.height))
    held = _Resources.get()
    held.device = held.device or Device()
    renderer = held.renderers.setdefault(region.as_pointer(), Renderer(held.device))
    window = np.array(region.data.window_matrix)
    renderer.render([_placed(obj, space) for obj in objects], view, window, depth)
    renderer.composite(_backdrop(space.shading))
    if ellipses := renderer.ellipses:
        status.Status.get().sorter = ellipses.sorter.name
        for obj, count in zip(objects, ellipses.counts, strict=True):
            status.Status.get().drawn[obj.session_uid] = count


def _placed(obj: bpy.types.Object, space: bpy.types.SpaceView3D) -> Placed:
    """Only the active object shows its selection, as only that can be edited."""
    if not (space.overlay.show_overlays and obj == bpy.context.object):
        return Placed.of(obj)
    tint = *bpy.context.preferences.themes[0].view_3d.vertex_select, _TINT_STRENGTH
    return replace(Placed.of(obj), selection_tint=tint)


def scene_depth(region: bpy.types.Region) -> Floats | None:
    """The (height, width) depths that a region's splats were last drawn against."""
    renderer, size = (
        _Resources.get().renderers.get(region.as_pointer()),
        region.width * region.height,
    )
    return (
        renderer.depth.reshape(-1, region.width)
        if renderer and renderer.depth.size == size
        else None
    )


def bound_depth(size: tuple[int, int]) -> Floats:
    """Read back the depth of the bound frame buffer, which Python cannot sample."""
    depth = np.empty(size[0] * size[1], np.float32)
    into = gpu.types.Buffer("FLOAT", depth.size, depth)
    gpu.state.active_framebuffer_get().read_depth(0, 0, *size, data=into)
    return depth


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
