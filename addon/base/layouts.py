"""Ways of drawing a property that the sidebar, dialogs and preferences share."""

from typing import Any

import bpy

LABEL_SHARE = 0.4  # of a row, as in Blender's own property split


def labelled(layout: bpy.types.UILayout, text: str) -> bpy.types.UILayout:
    """A row's right side, beside a label that lines up with those of split properties."""
    split = layout.split(factor=LABEL_SHARE, align=True)
    split.use_property_split = False
    left = split.row()
    left.alignment = "RIGHT"
    left.label(text=text)
    return split.row(align=True)


def limit(
    layout: bpy.types.UILayout, owner: Any, name: str, text: str = "", zero: str = "No Limit"
) -> None:
    """A number that switches something off at 0, and says so in its field while it is 0."""
    row = labelled(layout, text or owner.rna_type.properties[name].name)
    row.prop(owner, name, text="" if owner.path_resolve(name) else zero)
