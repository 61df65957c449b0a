"""What every Octant panel shares."""

from collections.abc import Iterable, Sequence

import blf
import bpy

_MARGINS, _ICON = 72, 26  # pixels of a box in a sub-panel that hold no text, at a scale of 1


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


def figure_table(layout: bpy.types.UILayout, rows: Iterable[Sequence[str]]) -> None:
    """Each row is a name and its figures, in equal columns."""
    for name, *figures in rows:
        split = layout.split(align=True)
        split.label(text=name)
        for figure in figures:
            cell = split.row()
            cell.alignment = "RIGHT"
            cell.label(text=figure)


def notice(
    layout: bpy.types.UILayout, *lines: str, icon: str = "INFO", boxed: bool = True
) -> bpy.types.UILayout:
    column = (layout.box() if boxed else layout).column(align=True)
    for number, line in enumerate(lines):
        column.label(text=line, icon="BLANK1" if number else icon)
    return column


def needs_lock(layout: bpy.types.UILayout, scene: bpy.types.Scene, done: str) -> None:
    """Offer Lock Interface, without which a render in a window is left as it is."""
    lines = wrapped(f"Renders in a window are {done} only with this on")
    box = notice(layout, *lines, icon="ERROR")
    box.use_property_split = False
    box.prop(scene.render, "use_lock_interface")


def wrapped(text: str, indented: bool = True) -> list[str]:
    """Lines that fit the sidebar at its present width. A label does not wrap by itself."""
    preferences = bpy.context.preferences
    scale = preferences.system.ui_scale
    room = bpy.context.region.width - (_MARGINS + _ICON * indented) * scale
    blf.size(0, preferences.ui_styles[0].widget.points * scale)
    lines: list[str] = []
    for word in text.split():
        if lines and blf.dimensions(0, longer := f"{lines[-1]} {word}")[0] <= room:
            lines[-1] = longer
            continue
        lines.append("")
        for letter in word:  # a path or an address can be longer than a line
            if lines[-1] and blf.dimensions(0, lines[-1] + letter)[0] > room:
                lines.append("")
            lines[-1] += letter
    return lines
