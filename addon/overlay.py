"""The viewport overlay. Its batch is rebuilt only when what it shows has changed."""

from dataclasses import dataclass, replace

import blf
import bpy
import gpu
import numpy as np
from gpu_extras.batch import batch_for_shader

from ..core import boxes as box
from ..core import wireframe
from ..core.arrays import Floats, Ints
from ..core.octree import Octree, State
from ..core.stats import Stats
from ..core.view import Projection, View
from ..core.wireframe import NodeDrawing
from . import cameras
from .culling import viewport
from .culling.inventory import limits_of
from .culling.layer import LayerCuller
from .instancing import census as instances
from .splats import census, registry
from .tiles import census as tiles

_FRUSTUM_COLOUR = (1.0, 1.0, 1.0, 1.0)
_MOST_LABELS = 400


@dataclass
class _Drawing:
    stats: Stats | None  # a culler makes a new record for each pass
    state: list[object]
    batch: gpu.types.GPUBatch | None
    label_positions: Floats
    label_counts: Ints


_handles: list[object] = []
_drawings: dict[int, _Drawing] = {}


def sync() -> None:
    """Attach the draw handlers while some scene shows the overlay."""
    stop()
    if any(scene.octant.show_overlay for scene in bpy.data.scenes):
        add = bpy.types.SpaceView3D.draw_handler_add
        _handles.append(add(_draw_lines, (), "WINDOW", "POST_VIEW"))
        _handles.append(add(_draw_labels, (), "WINDOW", "POST_PIXEL"))
    cameras.redraw_viewports()


def stop() -> None:
    _drawings.clear()
    while _handles:
        bpy.types.SpaceView3D.draw_handler_remove(_handles.pop(), "WINDOW")


def _shader() -> gpu.types.GPUShader:
    return gpu.shader.from_builtin("POLYLINE_FLAT_COLOR")


def _current() -> _Drawing | None:
    context = bpy.context
    settings, culler = context.scene.octant, viewport.culler_of(context.view_layer)
    if not (settings.show_overlay and context.space_data.overlay.show_overlays):
        return None
    splats = [obj for obj in registry.objects() if settings.overlay_splats and obj.visible_get()]
    views = [_deciding_view(obj) for obj in splats]
    stats = culler.stats if culler else None
    scatters = instances.culled_objects(context.view_layer)
    state = list(map(census.cut_inputs, splats, views))
    state += [(obj.matrix_world.copy(), instances.counts(obj)) for obj in scatters]
    streams = tiles.shown_streams()
    state += [(s.scheduler, s.scheduler.changes, s.stage.root.matrix_world.copy()) for s in streams]
    key = context.region.as_pointer()
    drawing = _drawings.get(key)
    if not drawing or drawing.stats is not stats or drawing.state != state:
        parts: list[tuple[NodeDrawing, Floats]]
        parts = [(part, np.eye(4)) for part in _octree_parts(culler, settings)] if culler else []
        for obj, view in zip(splats, views, strict=True):
            if part := census.chosen_nodes(obj, view):
                parts.append((part, np.array(obj.matrix_world)))
        parts += [(_instance_nodes(obj, settings), np.array(obj.matrix_world)) for obj in scatters]
        frustums = _frustums(culler, settings) if culler else np.zeros((0, 8, 3))
        outlines = [tiles.outlines_of(stream, settings.overlay_colour) for stream in streams]
        drawing = _drawings[key] = _Drawing(stats, state, *_build(parts, frustums, outlines))
    return drawing


def _deciding_view(splats: bpy.types.Object) -> View | None:
    context = bpy.context
    if splats.octant.drawn_sorted:
        return cameras.region_view(context.space_data, context.region)
    return census.camera_view(context.view_layer.depsgraph)


def _instance_nodes(obj: bpy.types.Object, settings: bpy.types.PropertyGroup) -> NodeDrawing:
    """An octree over the instances that are shown."""
    places = instances.shown_places(obj, bpy.context.view_layer.depsgraph)
    places = places[np.isfinite(places).all(axis=1)]
    tree = Octree(np.hstack([places, places]), limits=limits_of(settings.id_data))
    inside = np.full(len(tree.nodes), State.INSIDE) if settings.overlay_colour == "STATE" else None
    return wireframe.draw_nodes(tree, inside, _depths(settings))


def _depths(settings: bpy.types.PropertyGroup) -> range:
    return range(settings.overlay_min_depth, settings.overlay_max_depth + 1)


def _octree_parts(culler: LayerCuller, settings: bpy.types.PropertyGroup) -> list[NodeDrawing]:
    parts = []
    for tree in (culler.inventory.tree.still, culler.inventory.tree.moving):
        states = None
        if settings.overlay_colour == "STATE" and culler.views:
            frustums = [view.with_margin(settings.margin).frustum() for view in culler.views]
            states = np.array([tree.query(frustum).states for frustum in frustums]).max(axis=0)
        parts.append(wireframe.draw_nodes(tree, states, _depths(settings)))
    return parts


def _frustums(culler: LayerCuller, settings: bpy.types.PropertyGroup) -> Floats:
    """The corners of each view, cut off where the scene ends."""
    boxes = culler.inventory.boxes[culler.inventory.known]
    corners = []
    for view in culler.views if settings.overlay_frustum and settings.follow == "CAMERA" else ():
        if len(boxes) and view.projection is not Projection.PANORAMIC:
            farthest = ((view.eye - box.corners(box.union(boxes))) @ view.to_world[:3, 2]).max()
            corners.append(replace(view, far=np.clip(farthest, view.near, view.far)).corners())
    return np.reshape(corners, (-1, 8, 3))


def _build(
    placed: list[tuple[NodeDrawing, Floats]],
    frustums: Floats,
    outlines: list[tuple[Floats, Floats]],
) -> tuple[gpu.types.GPUBatch | None, Floats, Ints]:
    parts = [part for part, _ in placed]
    corners = [
        box.corners(part.boxes) @ matrix[:3, :3].T + matrix[:3, 3] for part, matrix in placed
    ]
    colours = [*(part.colours for part in parts), np.tile(_FRUSTUM_COLOUR, (len(frustums), 1))]
    edges = wireframe.edges(np.concatenate([*corners, frustums]))
    lines = [(edges, np.repeat(np.concatenate(colours), box.EDGES.size, axis=0)), *outlines]
    ends, tints = (
        np.ascontiguousarray(np.concatenate(e), np.float32) for e in zip(*lines, strict=True)
    )
    content = {"pos": ends, "color": tints}
    return (
        batch_for_shader(_shader(), "LINES", content) if len(ends) else None,
        np.concatenate([np.zeros((0, 3)), *(part.label_positions for part in parts)]),
        np.concatenate([np.zeros(0, int), *(part.label_counts for part in parts)]),
    )


def _draw_lines() -> None:
    if (drawing := _current()) and drawing.batch:
        shader = _shader()
        shader.uniform_float("viewportSize", gpu.state.viewport_get()[2:])
        shader.uniform_float("lineWidth", bpy.context.preferences.system.pixel_size)
        gpu.state.blend_set("ALPHA")
        drawing.batch.draw(shader)
        gpu.state.blend_set("NONE")


def _draw_labels() -> None:
    context = bpy.context
    if not (context.scene.octant.overlay_counts and (drawing := _current())):
        return
    matrix = np.array(context.region_data.perspective_matrix)
    clip = drawing.label_positions @ matrix[:, :3].T + matrix[:, 3]
    on_screen = np.flatnonzero((np.abs(clip[:, :2]) < clip[:, 3:]).all(axis=1))
    nearest = on_screen[np.argsort(clip[on_screen, 2])[:_MOST_LABELS]]
    size = (context.region.width, context.region.height)
    places = (clip[nearest, :2] / clip[nearest, 3:] + 1) / 2 * size
    blf.size(0, 12 * context.preferences.system.ui_scale)
    blf.color(0, 1, 1, 1, 1)
    blf.enable(0, blf.SHADOW)
    blf.shadow(0, 6, 0, 0, 0, 1)
    for (x, y), count in zip(places, drawing.label_counts[nearest], strict=True):
        blf.position(0, x, y, 0)
        blf.draw(0, str(count))
    blf.disable(0, blf.SHADOW)
