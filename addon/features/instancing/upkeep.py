"""Keeping instancers whole after a Join, an append, or a file from an earlier Octant."""

import json
import zlib
from typing import Any

import bpy
import numpy as np

from ...base import membership, stamps
from ...base.handlers import Handlers
from ...geometry import instancer_nodes
from ...geometry.instancer_nodes import GROUP_ID, INSTANCER, SOURCE
from . import points, record


def watch() -> None:
    _HANDLERS.attach(any(record.RECORD in text for text in bpy.data.texts))


def upgrade_all() -> None:
    for obj in INSTANCER.users():
        upgrade(obj)


def put_sources_away() -> None:
    """Appending an instancer also puts its source in the scene, where it would show twice."""
    modifiers = (each for obj in INSTANCER.users() for each in INSTANCER.all_on(obj))
    sources = {s for s in map(SOURCE.get, modifiers) if s and instancer_nodes.SOURCE_MARK in s}
    homes = membership.collections_by_object() if sources else {}
    for source in sources:
        for collection in homes.get(source, ()):
            if collection.is_editable and not collection.override_library:
                collection.objects.unlink(source)


def mend_join(obj: bpy.types.Object) -> None:
    """Join keeps only the active object's modifiers and records. The other meshes have the rest."""
    mesh = obj.data
    if (
        obj.type != "MESH"
        or instancer_nodes.GROUP not in mesh.attributes
        or mesh.is_editmode
        or obj.library
    ):
        return
    lacking = set(np.unique(points.groups_of(mesh)).tolist()) - {0, *record.of(mesh)}
    for other in bpy.data.meshes if lacking else ():
        for group, found in record.of(other).items():
            if group in lacking:
                lacking.remove(group)
                record.attach(obj, group, found)
                modifier = INSTANCER.add_to(obj)
                SOURCE.set(modifier, found.source)
                GROUP_ID.set(modifier, group)
                obj.modifiers.move(obj.modifiers.find(modifier.name), 0)


def upgrade(obj: bpy.types.Object) -> None:
    """From format 1, where the record was on the object and there were no anchors."""
    old, modifier = obj.get(stamps.INSTANCER), INSTANCER.on(obj)
    foreign = any(each.library or each.override_library for each in (obj, obj.data))
    if not old or not modifier or foreign or old["version"] != 1:
        return
    if obj.data.is_editmode or not points.is_whole(obj.data):
        return
    if not (known := record.of(obj.data)):  # a linked duplicate's mesh is upgraded once
        known = {record.new_group(): _format_2_record(old, SOURCE.get(modifier))}
        points.anchor(obj.data, *known)
    ((group, found),) = known.items()
    GROUP_ID.set(modifier, group)
    record.attach(obj, group, found)


def _format_2_record(old: Any, source: bpy.types.Object | None) -> record.Record:
    table, customs = json.loads(zlib.decompress(old["table"])), old["custom"]
    table["custom"] = list(map(int, customs.keys()))
    table["interfaces"] = [json.loads(each["interface"]) for each in customs.values()]
    table["one_property_group"] = True
    text = record.new_text(table, len(customs))
    for target, own in zip(text[record.RECORD]["custom"], customs.values(), strict=True):
        for name in ("values", "add_ons"):
            target[name].update(own[name])
    text[record.RECORD]["meshes"] = [
        {"kept": source.data} if source and k == table["model"] else {}
        for k in range(len(table["mesh_names"]))
    ]
    return record.Record(source, text, [old["parents"][str(k)] for k in range(len(old["parents"]))])


def _after_edit(_scene: bpy.types.Scene, depsgraph: bpy.types.Depsgraph) -> None:
    # A Join changes a mesh, and takes objects out of their collections.
    if depsgraph.mode == "VIEWPORT" and all(map(depsgraph.id_type_updated, ("MESH", "COLLECTION"))):
        changed = [update.id for update in depsgraph.updates if update.is_updated_geometry]
        for obj in [each.original for each in changed if isinstance(each, bpy.types.Object)]:
            if obj.type == "MESH":
                mend_join(obj)


_HANDLERS = Handlers(depsgraph_update_post=_after_edit)
