"""The viewport overlay. Its batch is rebuilt only when what it shows has changed."""

from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

import blf
import bpy
import gpu
import numpy as np
from bpy.props import BoolProperty, EnumProperty, IntProperty
from gpu_extras.batch import batch_for_shader

from ...core.octree_nodes import DEEPEST
from ...core.wireframe import Lines
from ..base import feature
from ..base.handlers import DrawHandler
from ..base.session import State
from ..features.culling import cullers, results, viewport
from ..scene import cameras

_MOST_LABELS = 400
_OVERLAY: dict[str, Any] = {"update": lambda _settings, _context: watch(), "options": set()}


def _switched(settings: Any, context: bpy.types.Context) -> None:
    """Without culling there is no octree, so one is kept for as long as a window shows it."""
    scene = settings.id_data
    can_build = scene == context.scene and not bpy.app.is_job_running("RENDER")
    if can_build and not (bpy.app.background or settings.cull_viewport):
        known = list(filter(None, map(cullers.of, scene.view_layers)))
        if settings.show_overlay and not cullers.of(context.view_layer):
            viewport.build_tree(context.view_layer)
        elif not (settings.show_overlay or any(each.stats.objects_culled for each in known)):
            viewport.restore(scene)
    watch()


class OverlaySettings:
    if not TYPE_CHECKING:
        show_overlay: BoolProperty(
            name="Octree Overlay",
            description="Draw in the viewport the boxes by which Octant sorts objects, "
            "instances, splats and tiles",
            update=_switched,
            options=set(),
        )
        overlay_colour: EnumProperty(
            name="Colour By",
            description="What the colour of a box shows",
            items=[
                (
                    "STATE",
                    "Visibility",
                    "Green is in view, yellow on its edge and red outside. For tiles, green is "
                    "loaded, yellow awaited and red failed",
                ),
                ("DEPTH", "Level", "One colour for each level of the tree"),
                (
                    "ERROR",
                    "Tile Error",
                    "Tiles go from green to yellow as they near their Pixel Error, and red past it",
                ),
            ],
            **_OVERLAY,
        )
        overlay_min_depth: IntProperty(
            name="First Level",
            description="The coarsest level of the octree that is drawn",
            min=0,
            max=DEEPEST,
            **_OVERLAY,
        )
        overlay_max_depth: IntProperty(
            name="Last Level",
            description="The finest level of the octree that is drawn. Fine levels are many lines",
            default=6,
            min=0,
            max=DEEPEST,
            **_OVERLAY,
        )
        overlay_counts: BoolProperty(
            name="Object Counts",
            description="Write in each of the smallest boxes how many objects it holds",
            **_OVERLAY,
        )
        overlay_splats: BoolProperty(
            name="Merged Splats",
            description="Draw the largest merged splats that the camera chose, coloured by level. "
            "It slows playback with large captures",
            default=True,
            **_OVERLAY,
        )
        overlay_contribution: BoolProperty(
            name="Colour by Reason",
            description="Draw a box around each object of the traced frame, in the colour of the "
            "reason that it is kept, and stronger the more that it gives the picture",
            **_OVERLAY,
        )
        overlay_culled: BoolProperty(
            name="Culled Objects", description="Draw the boxes of culled objects too", **_OVERLAY
        )
        overlay_frustum: BoolProperty(
            name="Camera View",
            description="Outline the space that the camera sees",
            default=True,
            **_OVERLAY,
        )


@dataclass
class _Drawing:
    keys: list[object]
    lines: Lines
    batch: gpu.types.GPUBatch | None


@dataclass
class _Drawings(State):
    by_region: dict[int, _Drawing] = field(default_factory=dict)


def watch() -> None:
    """Attach the draw handlers while some scene shows the overlay."""
    _Drawings.get().by_region.clear()
    for handler in _HANDLERS:
        handler.attach(any(map(_is_shown, bpy.data.scenes)))
    cameras.redraw_viewports()


def _is_shown(scene: bpy.types.Scene) -> bool:
    return scene.octant.show_overlay or scene.octant.overlay_contribution


def _shader() -> gpu.types.GPUShader:
    return gpu.shader.from_builtin("POLYLINE_FLAT_COLOR")


def _current() -> _Drawing | None:
    context, drawings = bpy.context, _Drawings.get().by_region
    if not (_is_shown(context.scene) and context.space_data.overlay.show_overlays):
        return None
    layers: list[feature.OverlayLayer] = []
    settings, findings = context.scene.octant, results.of(context.scene).findings
    if settings.show_overlay:
        feature.each(lambda each: layers.extend(each.overlay(context)))
    if settings.overlay_contribution and findings:
        routes = partial(findings.lines, settings.overlay_culled)
        layers.append(feature.OverlayLayer(findings, routes))
    keys, drawing = [layer.key for layer in layers], drawings.get(context.region.as_pointer())
    if not drawing or drawing.keys != keys:
        lines = Lines.joined([layer.lines() for layer in layers])
        content = {"pos": lines.ends.astype("f4", "C"), "color": lines.colours.astype("f4", "C")}
        batch = batch_for_shader(_shader(), "LINES", content) if len(lines.ends) else None
        drawing = drawings[context.region.as_pointer()] = _Drawing(keys, lines, batch)
    return drawing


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
    clip = drawing.lines.label_positions @ matrix[:, :3].T + matrix[:, 3]
    on_screen = np.flatnonzero((np.abs(clip[:, :2]) < clip[:, 3:]).all(axis=1))
    nearest = on_screen[np.argsort(clip[on_screen, 2])[:_MOST_LABELS]]
    size = (context.region.width, context.region.height)
    places = (clip[nearest, :2] / clip[nearest, 3:] + 1) / 2 * size
    blf.size(0, 12 * context.preferences.system.ui_scale)
    blf.color(0, 1, 1, 1, 1)
    blf.enable(0, blf.SHADOW)
    blf.shadow(0, 6, 0, 0, 0, 1)
    for (x, y), count in zip(places, drawing.lines.label_counts[nearest], strict=True):
        blf.position(0, x, y, 0)
        blf.draw(0, str(count))
    blf.disable(0, blf.SHADOW)


_HANDLERS = DrawHandler(_draw_lines, "POST_VIEW"), DrawHandler(_draw_labels, "POST_PIXEL")
