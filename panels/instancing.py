"""The sidebar's panel for the active scatter or instancer."""

import bpy

from ..addon.base import stamps
from ..addon.features.instancing import cull_nodes, rules, statistics
from ..addon.geometry import hidden_cells
from ..addon.geometry.splats import storage
from .base import needs_lock, notice, stat_rows, wrapped
from .first import FirstPanel


def has_nodes(obj: bpy.types.Object | None) -> bool:
    return bool(obj and not storage.info(obj) and any(m.type == "NODES" for m in obj.modifiers))


def makes_instances(context: bpy.types.Context) -> bool:
    """Whether the active object scatters. Most nodes do not, such as Smooth by Angle."""
    obj, depsgraph = context.object, context.view_layer.depsgraph
    if not has_nodes(obj):
        return False
    if stamps.is_instancer(obj) or cull_nodes.CULLER.on(obj):
        return True
    if all(stamps.is_own_modifier(each) for each in obj.modifiers if each.type == "NODES"):
        return False
    try:
        return bool(obj.evaluated_get(depsgraph).evaluated_geometry().instance_references())
    except TypeError:  # it is disabled, or not evaluated yet
        return False


class OCTANT_PT_scatter(FirstPanel):
    bl_label = "Instances"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return makes_instances(context)

    def draw(self, context: bpy.types.Context) -> None:
        layout, obj = self.split_layout(), context.object
        if modifier := cull_nodes.CULLER.on(obj):
            shown, total = statistics.counts(obj)
            stat_rows(layout, {"Instances": total, "Shown": shown})
            column = layout.column(heading="Cull", align=True)
            for control in (cull_nodes.VIEWPORT, hidden_cells.RENDER):
                column.prop(*control.slot(modifier), text=control.name)
            if hidden_cells.RENDER.get(modifier):
                _in_renders(layout, obj, context.scene)
        else:
            layout.operator("octant.cull_instances")
        if stamps.is_instancer(obj):
            layout.operator("octant.release_instances")
            notice(layout, *wrapped("Most exporters leave out instances; release them first"))


def _in_renders(layout: bpy.types.UILayout, obj: bpy.types.Object, scene: bpy.types.Scene) -> None:
    if rules.is_measurable(obj, scene) and not scene.render.use_lock_interface:
        needs_lock(layout, scene, "measured")
    if reason := rules.why_renders_keep_all(obj, scene):
        notice(layout, "The rules keep them all:", *wrapped(reason))


ORDER = 3
CLASSES = [OCTANT_PT_scatter]
