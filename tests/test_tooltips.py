"""Whatever the user can point at has a label and a tooltip, in Blender's style."""

import bpy

from octant import operators
from octant.addon.app import settings
from octant.addon.geometry.splats import controls

INHERITED = {"rna_type", "name", "bl_idname"}


def properties(rna):
    """(where, label, tooltip) of each property that can be drawn, and of its enum items."""
    for each in rna.properties:
        if each.is_hidden or each.type in {"POINTER", "COLLECTION"}:
            continue
        if each.identifier in INHERITED and not each.is_runtime:
            continue
        where = f"{rna.identifier}.{each.identifier}"
        yield where, each.name, each.description
        for item in getattr(each, "enum_items", ()):
            yield f"{where} {item.identifier}", item.name, item.description


def everything():
    for name in dir(bpy.ops.octant):
        rna = getattr(bpy.ops.octant, name).get_rna_type()
        yield name, rna.name, rna.description
        yield from properties(rna)
    for cls in settings.CLASSES:
        yield from properties(cls.bl_rna)
    yield from ((tool.bl_idname, tool.bl_label, tool.bl_description) for tool in operators.TOOLS)
    yield from ((each.name, each.name, each.description) for each in controls.ALL)


def is_well_worded(label, tooltip):
    """Blender adds the last full stop, and shows an identifier where there is no label."""
    sentence = tooltip[:1].isupper() and " " in tooltip and not tooltip.endswith(".")
    return sentence and "  " not in tooltip and label and not label[0].islower()


def test_every_control_has_a_label_and_a_tooltip(scene):
    found = list(everything())
    assert len(found) > 400
    assert [where for where, *words in found if not is_well_worded(*words)] == []
