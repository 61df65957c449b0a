"""Keeping instancers whole after a Join, a Separate, an append, or an earlier Octant."""

import json
import zlib
from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np

from ....core.arrays import Floats
from ...base import bulk, membership, stamps
from ...base.handlers import Handlers, run_timer
from ...base.session import State
from ...geometry import instancer_nodes
from ...geometry.instancer_nodes import GROUP_ID, INSTANCER, SOURCE
from . import points, record, rules
from .cull_nodes import CULLER

_REFRESH_DELAY = 0.5  # seconds


@dataclass
class _Placement(State):
    last: object = None  # the scene, and how many users each collection had


def attach_handlers() -> None:
    _HANDLERS.attach(CULLER.is_in_file() or INSTANCER.is_in_file())


def unlink_sources() -> None:
    """Unlink the sources that appending puts in the scene, where they would show twice."""
    modifiers = (each for obj in INSTANCER.users() for each in INSTANCER.all_on(obj))
    sources = {s for s in map(SOURCE.get, modifiers) if s and instancer_nodes.SOURCE_MARK in s}
    homes = membership.collections_by_object() if sources else {}
    for source in sources:
        for collection in homes.get(source, ()):
            if collection.is_editable and not collection.override_library:
                collection.objects.unlink(source)


def repair_join(obj: bpy.types.Object) -> None:
    """Restore the modifiers and records that Join drops, from the meshes it leaves behind."""
    mesh = obj.data
    is_instancer = obj.type == "MESH" and instancer_nodes.GROUP in mesh.attributes
    if not is_instancer or mesh.is_editmode or obj.library:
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


def _repair_separate(obj: bpy.types.Object) -> None:
    """Give a separated part anchors again, from the other part, which kept them."""
    if obj.data.is_editmode or obj.library or not points.lacks_anchors(obj.data):
        return
    groups, axes = record.of(obj.data).keys(), dict[int, Floats]()
    for other in INSTANCER.users():
        if other.data != obj.data and groups & record.of(other.data).keys():
            other.update_from_editmode()
            axes |= points.applied_axes(readable := other.data.copy())
            bpy.data.meshes.remove(readable)
    points.reanchor(obj.data, axes)


def _follow_model(mesh: bpy.types.Mesh) -> None:
    """Pass a mesh's edit on to sources that hold a copy of it for object-linked materials."""
    meshes = (obj.data for obj in INSTANCER.recent_users() if obj.type == "MESH")
    for found in (each for held in meshes for each in record.of(held).values()):
        if "copied" in found.stored and found.stored["model"] == mesh and not found.text.library:
            found.copy_model()


def upgrade(obj: bpy.types.Object) -> None:
    """Upgrade an instancer from format 1, which had its record on the object and no anchors."""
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


def _after_edit(scene: bpy.types.Scene, depsgraph: bpy.types.Depsgraph) -> None:
    if depsgraph != depsgraph.view_layer.depsgraph:  # a render's or an exporter's
        return
    if depsgraph.id_type_updated("MESH"):
        changed = [update.id.original for update in depsgraph.updates if update.is_updated_geometry]
        regrouped = depsgraph.id_type_updated("COLLECTION")  # as after a Join or a Separate
        for block in changed:
            if block.id_type == "MESH" and block.users > 1 and not block.is_editmode:
                _follow_model(block)
            elif regrouped and block.id_type == "OBJECT" and block.type == "MESH":
                repair_join(block)
                _repair_separate(block)
    placement = scene.session_uid, bulk.values(bpy.data.collections, "users").tobytes()
    if (last := _Placement.get().last) != placement:
        _Placement.get().last = placement
        rules.exempt_instanced(scene)
        run_timer(_refresh, last is not None and not bpy.app.background, _REFRESH_DELAY)


def _refresh() -> None:
    if not bpy.app.is_job_running("RENDER"):
        rules.refresh(bpy.context.scene)


_HANDLERS = Handlers(depsgraph_update_post=_after_edit)
