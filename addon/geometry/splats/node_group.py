"""The splat modifier's node group: select, unpack only what was kept, output."""

from dataclasses import replace

from ....core.splats.packing import Encoding, Layout
from ...base import stamps
from ...base.nodes.graph import Graph, Value
from ...base.nodes.modifier_groups import ModifierGroup
from ..camera_nodes import active_camera
from . import controls, handover_nodes, output_nodes
from .applied_nodes import applied_transform, without_spares
from .chip_nodes import chips, wants_chips
from .crop_nodes import crop_objects
from .dot_nodes import dots
from .edit_nodes import kept_points, restyled
from .select_nodes import ranked, selection
from .unpack_nodes import unpack


def _build(g: Graph, mesh: Value, encoding: str, sh_degree: int) -> Value:
    stored, applied = without_spares(g, mesh), applied_transform(g, mesh)
    camera, crop = active_camera(g), crop_objects(g, applied.matrix)
    with g.frame("Instanced elsewhere"):
        judging = replace(camera, exists=camera.exists & ~g.input(controls.INSTANCED))
    merged = ranked(g, stored, judging, crop, applied.matrix)
    layout = Layout(Encoding(encoding), sh_degree)
    unpacked = unpack(g, layout, stored)

    def cut(pixel_error: Value, budget: Value) -> Value:
        chosen = selection(g, stored, merged, pixel_error, budget)
        return applied.to_own(kept_points(g, stored, chosen, unpacked, crop))

    with g.frame("Detail"):
        in_viewport = g.node("GeometryNodeIsViewport")
        matched = (g.input(controls.MATCHED) * g.input(controls.HAS_PICTURE)) > 0.5
        matched &= judging.exists & ~in_viewport
        error = g.input(controls.PIXEL_ERROR) * judging.exists
        budgets = map(g.input, (controls.VIEWPORT_BUDGET, controls.RENDER_BUDGET))
        share = g.choose(matched, handover_nodes.share_of_error(g, mesh), 1.0)
        own = error * share, g.choose(in_viewport, *budgets)
    points, bounced = cut(*own), cut(error, g.input(controls.BOUNCE_BUDGET))
    splat = restyled(g, unpacked)
    colour = output_nodes.seen_colour(g, splat, applied.own_camera(camera))
    handed = handover_nodes.handed_over(g, mesh, points, bounced, splat, colour, applied)

    quads = output_nodes.quads(g, points, splat, colour, applied.own_camera(camera))
    drawn = applied.to_mesh(quads)
    if output_nodes.has_native_splats():
        native = applied.to_mesh(output_nodes.native(g, points, splat), as_instance=True)
    preview = applied.to_mesh(output_nodes.plain_points(g, points, splat), as_instance=True)
    proxy = dots(g, stored, layout, unpacked, crop)
    solid = applied.to_mesh(chips(g, points, splat))
    with g.frame("Output"):
        drawn = g.choose(wants_chips(g), solid, drawn)
        if output_nodes.has_native_splats():
            drawn = g.choose(g.input(controls.NATIVE), native, drawn)
        preview = g.choose(g.input(controls.DRAWN_SOLID) > 0.5, solid, preview)
        shown = g.choose(g.input(controls.POINTS), preview, drawn)
        shown = g.choose(g.input(controls.DRAWN_SORTED) > 0.5, proxy, shown)
        return g.choose(in_viewport, shown, g.choose(matched, handed, drawn))


SPLATS = ModifierGroup(
    stamps.SPLAT_GROUP,
    "Octant Splats",
    "Draws the Gaussian splats that Octant packed into this mesh",
    controls.ALL,
    _build,
)
