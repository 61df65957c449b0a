"""The switches of culling and reduced detail, with what keeps them from working."""

import bpy

from ..addon.app import exports
from ..addon.features.culling import bake_record, cullers
from ..addon.features.detail import viewport
from ..addon.scene import cameras, method
from .base import SidebarPanel, needs_lock, notice, wrapped

_NO_DIALOG = "Collection exporters and scripts skip culled objects"


class OCTANT_PT_switches(SidebarPanel):
    bl_label = "Culling and Detail"

    def draw(self, context: bpy.types.Context) -> None:
        layout, settings = self.split_layout(), context.scene.octant
        column = layout.column(heading="Render", align=True)
        column.prop(settings, "cull_render", text="Cull Objects")
        column.prop(settings, "reduce_detail", text="Reduce Detail")
        _render_notes(layout, context.scene)
        column = layout.column(heading="Viewport", align=True)
        column.prop(settings, "cull_viewport", text="Cull Objects")
        column.prop(settings, "limit_triangles", text="Limit Triangles")
        if settings.limit_triangles:
            _stand_in_notes(layout)
        if settings.cull_render or settings.cull_viewport:
            _camera_notes(layout, context.scene)
        culler = cullers.of(context.view_layer)
        if exports.is_dialog_open():
            notice(layout, *wrapped("Everything is shown while you export"))
        elif (culler and culler.stats.objects_culled) or bake_record.of(context.scene):
            notice(layout, *wrapped(_NO_DIALOG))


def _render_notes(layout: bpy.types.UILayout, scene: bpy.types.Scene) -> None:
    settings = scene.octant
    if settings.reduce_detail and not method.is_measured(scene):
        cause = method.obstacle(scene) or "Culling > Method is Rules"
        also = " and the rules cull" * (settings.cull_render and settings.method == "MEASURED")
        notice(layout, *wrapped(f"{cause}, so nothing is reduced{also}"), icon="ERROR")
    elif settings.cull_render:
        obstacle_note(layout, scene)
    if (settings.cull_render or settings.reduce_detail) and not scene.render.use_lock_interface:
        needs_lock(layout, scene, "culled" if settings.cull_render else "reduced")


def obstacle_note(layout: bpy.types.UILayout, scene: bpy.types.Scene) -> None:
    if scene.octant.method == "MEASURED" and (obstacle := method.obstacle(scene)):
        notice(layout, *wrapped(f"{obstacle}, so the rules decide"), icon="ERROR")


def _stand_in_notes(layout: bpy.types.UILayout) -> None:
    state = viewport.Viewport.get()
    if state.fault:
        notice(layout, *wrapped(state.fault), icon="ERROR")
    elif state.reading:
        layout.progress(factor=state.done, text=f"Building stand-ins: {state.done:.0%}")


def _camera_notes(layout: bpy.types.UILayout, scene: bpy.types.Scene) -> None:
    camera = cameras.active_camera(scene)
    if camera is None and scene.octant.follow == "CAMERA":
        notice(layout, *wrapped("With no active camera, nothing is culled"))
    elif camera and cameras.is_panoramic(camera):
        notice(layout, *wrapped("A panoramic camera culls nothing by direction"))


class SwitchesSubpanel(SidebarPanel):
    bl_parent_id = "OCTANT_PT_switches"
    bl_options = {"DEFAULT_CLOSED"}


ORDER = 6
CLASSES = [OCTANT_PT_switches]
