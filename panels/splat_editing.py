"""The sidebar's panels for selecting, editing and cropping a capture's splats."""

import bpy

from ..addon.features.splats import cropping, panel_counts
from ..addon.features.splats.editing import target
from ..addon.geometry.splats import controls, modifiers, storage
from .base import notice, stat_rows, wrapped
from .splats import SplatSubpanel, capture_of

_SHAPE_ICONS = {"BOX": "CUBE", "SPHERE": "SPHERE", "MESH": "MESH_MONKEY"}
_IN_EDIT_MODE = "These act on the selected vertices. The tools in Object Mode show the splats too."


class OCTANT_PT_splat_edit(SplatSubpanel):
    bl_label = "Edit"

    def draw(self, context: bpy.types.Context) -> None:
        layout, obj = self.layout, capture_of(context)
        if reason := target.why_not(obj):
            notice(layout, *wrapped(reason))
            return
        if obj != context.object:
            notice(layout, *wrapped("Select the capture to edit its splats."))
            return
        layout.label(text="Select")
        if context.mode == "OBJECT":
            _draw_tools(layout, context)
            if not obj.octant.drawn_sorted:
                notice(
                    layout,
                    *wrapped("The selection is seen only while the capture is shown as Splats."),
                )
        else:
            notice(layout, *wrapped(_IN_EDIT_MODE))
        row = layout.row(align=True)
        for text, action in {"All": "SELECT", "None": "DESELECT", "Invert": "INVERT"}.items():
            row.operator("octant.select_all_splats", text=text).action = action
        _buttons(
            layout,
            {"Floaters": "select_floaters", "Unseen": "select_unseen_splats"},
            {"Linked": "select_linked_splats", "In Mesh": "select_splats_inside"},
            {f"By {by.title()}": f"select_splats_by_{by}" for by in ("colour", "size", "opacity")},
        )
        info = storage.required_info(obj)
        rows = {
            "Selected": panel_counts.selected(obj),
            "Hidden": info.hidden,
            "Deleted": info.deleted,
        }
        stat_rows(layout, {name: n for name, n in rows.items() if n or name == "Selected"}, 0.45)
        _buttons(
            layout,
            {"Delete": "delete_splats", "Hide": "hide_splats", "Reveal": "reveal_splats"},
            {"Move": "translate_splats", "Rotate": "rotate_splats", "Scale": "resize_splats"},
            {"Duplicate": "duplicate_splats", "Separate": "separate_splats"},
            {"Recolour": "recolour_splats"} | ({"Purge": "purge_splats"} if info.deleted else {}),
        )


def _draw_tools(layout: bpy.types.UILayout, context: bpy.types.Context) -> None:
    active = context.workspace.tools.from_space_view3d_mode("OBJECT", create=False)
    grid = layout.grid_flow(row_major=True, columns=2, even_columns=True, align=True)
    for shape in ("box", "lasso", "brush", "sphere"):
        name = f"octant.splats_{shape}"
        pressed = bool(active and active.idname == name)
        grid.operator("wm.tool_set_by_id", text=shape.title(), depress=pressed).name = name


def _buttons(layout: bpy.types.UILayout, *rows: dict[str, str]) -> None:
    column = layout.column(align=True)
    column.operator_context = "INVOKE_REGION_WIN"
    for operators in rows:
        row = column.row(align=True)
        for text, operator in operators.items():
            row.operator(f"octant.{operator}", text=text)


class OCTANT_PT_splat_crop(SplatSubpanel):
    bl_label = "Crop"
    bl_options: set[str] = set()

    def draw(self, context: bpy.types.Context) -> None:
        layout, modifier = self.layout, storage.modifier_of(capture_of(context))
        row = layout.row(align=True)
        row.operator("octant.add_crop", text="Box", icon="ADD").sphere = False
        row.operator("octant.add_crop", text="Sphere", icon="ADD").sphere = True
        row.operator("octant.add_mesh_crop", text="Mesh", icon="ADD")
        for slot in (crops := modifiers.crops(modifier)):
            column, index = layout.column(align=True), controls.CROPS.index(slot)
            row, kind = column.row(align=True), cropping.kind_of(modifier, slot)
            row.prop_search(*slot.shape.slot(modifier), bpy.data, "objects", text="")
            row.operator("octant.remove_crop", text="", icon="X").index = index
            row = column.row(align=True)
            menu = {"text": kind.title(), "icon": _SHAPE_ICONS[kind]}
            row.operator_menu_enum("octant.set_crop_shape", "shape", **menu).index = index
            row.prop(*slot.inverted.slot(modifier), text="Invert", toggle=True)
        if crops:
            layout.operator("octant.apply_crop", icon="CHECKMARK")


ORDER = 1.3
CLASSES = [OCTANT_PT_splat_crop, OCTANT_PT_splat_edit]
