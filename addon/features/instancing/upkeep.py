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


def watch() -> None:
    _HANDLERS.attach(CULLER.is_in_file() or INSTANCER.is_in_file())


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


def _mend_separate(obj: bpy.types.Object) -> None:
    """Separate leaves the anchors with the other part, which knows what was applied to both."""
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
    """A source with object-linked materials has a copy of the mesh that others may still edit."""
    meshes = (obj.data for obj in INSTANCER.recent_users() if obj.type == "MESH")
    for found in (each for held in meshes for each in record.of(held).values()):
        if "copied" in found.stored and found.stored["model"] == mesh and not found.text.library:
            found.copy_model()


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
                mend_join(block)
                _mend_separate(block)
    placement = scene.session_uid, bulk.values(bpy.data.collections, "users").tobytes()
    if (last := _Placement.get().last) != placement:
        _Placement.get().last = placement
        rules.spare_instanced(scene)
        run_timer(_refresh, last is not None and not bpy.app.background, _REFRESH_DELAY)


def _refresh() -> None:
    if not bpy.app.is_job_running("RENDER"):
        rules.refresh(bpy.context.scene)


_HANDLERS = Handlers(depsgraph_update_post=_after_edit)
