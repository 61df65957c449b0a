"""What every Octant panel shares."""

import textwrap

import bpy


class SidebarPanel(bpy.types.Panel):
    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_category = "Octant"

    def split_layout(self) -> bpy.types.UILayout:
        self.layout.use_property_split = True
        self.layout.use_property_decorate = False
        return self.layout


def stat_rows(layout: bpy.types.UILayout, rows: dict[str, int | str], share: float = 0.6) -> None:
    column = layout.column(align=True)
    for name, value in rows.items():
        split = column.split(factor=share)
        split.label(text=name)
        right = split.row()
        right.alignment = "RIGHT"
        right.label(text=value if isinstance(value, str) else f"{value:,}")


def notice(
    layout: bpy.types.UILayout, *lines: str, icon: str = "INFO", boxed: bool = True
) -> bpy.types.UILayout:
    column = (layout.box() if boxed else layout).column(align=True)
    for number, line in enumerate(lines):
        column.label(text=line, icon="BLANK1" if number else icon)
    return column


def wrapped(text: str, indented: bool = True) -> list[str]:
    """Lines that fit the sidebar at its present width. A label does not wrap by itself."""
    width = bpy.context.region.width / bpy.context.preferences.system.ui_scale
    return textwrap.wrap(text, max(int((width - (105 if indented else 65)) / 6.2), 12))
