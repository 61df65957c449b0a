"""Measuring the present frame without rendering it, and saying why an object is kept."""

import bpy
import numpy as np

from ....core.errors import OctantError
from ....core.stats import Stats
from ...base import bulk
from ...geometry import hidden_cells
from ...scene import cameras, method, view_layers
from . import bake_guard, results, viewport
from .measured import Needs
from .render_layer import RenderScene


def trace_frame(view_layer: bpy.types.ViewLayer) -> Stats:
    """Find what a render of this frame would keep, and change nothing."""
    scene = view_layer.id_data
    cameras.require_camera(scene)
    if not method.is_measured(scene):
        cause = method.obstacle(scene) or "Its Method is Rules; choose Measured"
        raise OctantError(f'Scene "{scene.name}" cannot be traced. {cause}.')
    with viewport.lifted():
        needs = foresee(view_layer)
    results.of(scene).findings = needs.findings
    cameras.redraw_viewports()
    return Stats.of_objects(needs.reasons, needs.triangles)


def foresee(view_layer: bpy.types.ViewLayer) -> Needs:
    """What a culled render of this frame would need. The viewport must be showing everything."""
    with bake_guard.lifted([view_layer.id_data]):
        read = RenderScene(view_layer.id_data, rendering=False)
        with hidden_cells.showing_all(read.scatters):
            return read.needs(view_layers.evaluated(view_layer))


def explain(obj: bpy.types.Object, scene: bpy.types.Scene) -> tuple[str, dict[str, str]]:
    findings = results.of(scene).findings
    return findings.explain(obj.session_uid, name_of) if findings else ("", {})


def name_of(uid: int) -> str:
    places = np.flatnonzero(bulk.uids(bpy.data.objects) == uid)
    return bpy.data.objects[int(places[0])].name if len(places) else ""
