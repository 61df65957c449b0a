"""Replacing groups of copies with instancers, or only making them share their meshes."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager

import bpy
import numpy as np

from ...core.progress import Job
from .. import bulk
from ..culling import viewport
from ..overrides import overridden
from ..selection import select_only
from ..transactions import all_or_nothing
from . import nodes, record, rules
from .cull_nodes import CULLER
from .finding import Duplicates, Group

# Cycles and EEVEE read these from the instancer, or from both it and its source.
_INHERITED = (
    "hide_render",
    "is_holdout",
    "is_shadow_catcher",
    "show_in_front",
    "display_type",
    "lightgroup",
    "color",
    "pass_index",
)


def instance(groups: list[Group]) -> Job[list[bpy.types.Object]]:
    """The objects go only once every instancer is whole."""
    scene, instancers = bpy.context.scene, []
    with unculled(scene):
        recorder = record.Recorder()
        try:
            with all_or_nothing():
                for group in groups:
                    instancers.append(_instancer(group, recorder))
                    yield len(instancers) / len(groups)
        finally:
            record.forget_unused_ids()
        meshes = [mesh for group in groups for mesh in group.fits]
        bpy.data.batch_remove([obj for group in groups for obj in group.objects])
        _remove_unused(meshes)
        select_only(instancers)
    rules.refresh(scene)
    return instancers


def link(objects: list[bpy.types.Object], duplicates: Duplicates) -> int:
    """Gives how many meshes that made needless."""
    replaced = []
    for obj in objects:
        like = duplicates.likeness.get(obj.data) if obj.type == "MESH" else None
        foreign = obj.library or obj.override_library or (like and like.twin.library)
        if like and like.twin != obj.data and not foreign:
            replaced.append(obj.data)
            obj.data = like.twin
    return _remove_unused(replaced)


def add_culling(obj: bpy.types.Object) -> None:
    if not CULLER.on(obj):
        CULLER.add_to(obj).use_pin_to_last = True


def put_sources_away() -> None:
    """Appending an instancer also puts its source in the scene, where it would show twice."""
    for instancer in nodes.INSTANCER.users():
        source = nodes.SOURCE.get(nodes.INSTANCER.on(instancer))
        if source and nodes.SOURCE_MARK in source:
            for collection in source.users_collection:
                if collection.is_editable:
                    collection.objects.unlink(source)


@contextmanager
def unculled(scene: bpy.types.Scene) -> Iterator[None]:
    """Live culling holds on to objects, and leaves the matrices of some stale."""
    with overridden(scene.octant, cull_viewport=False):
        viewport.restore(scene)
        bpy.context.view_layer.update()
        yield


def _remove_unused(meshes: list[bpy.types.Mesh]) -> int:
    unused = {mesh for mesh in meshes if not mesh.users}
    bpy.data.batch_remove(unused)
    return len(unused)


def _instancer(group: Group, recorder: record.Recorder) -> bpy.types.Object:
    first, parents = group.objects[0], {obj.parent for obj in group.objects}
    name = first.name.rstrip("0123456789._- ") or first.name
    source = first.copy()
    # Editing an object outside the group must not change it.
    source.data = group.model if group.model in group.fits else group.model.copy()
    source.name, source.use_fake_user = f"{name} Source", False
    inverse = source.matrix_parent_inverse.copy()
    source.parent, source.matrix_parent_inverse = None, inverse
    record.strip_custom(source)
    source[nodes.SOURCE_MARK] = True

    instancer = bpy.data.objects.new(f"{name} Instances", bpy.data.meshes.new(f"{name} Instances"))
    if len(parents) == 1 and first.parent and first.parent.matrix_world.determinant():
        instancer.parent = first.parent
    _place_vertices(instancer, group)
    for setting in (*_INHERITED, *(each for each in dir(first) if each.startswith("visible_"))):
        if not callable(value := getattr(first, setting)):
            setattr(instancer, setting, value)
    recorder.write(instancer, group)
    nodes.SOURCE.set(nodes.INSTANCER.add_to(instancer), source)
    add_culling(instancer)
    if first.is_property_set("octant"):
        instancer.octant.never_cull = first.octant.never_cull
    for collection in recorder.collections_of(first):
        collection.objects.link(instancer)
    return instancer


def _place_vertices(instancer: bpy.types.Object, group: Group) -> None:
    mesh, objects, identity = instancer.data, group.objects, np.eye(4)
    fits = [identity if (fit := group.fits[obj.data]) is None else fit for obj in objects]
    matrices = np.array([[row[:] for row in obj.matrix_world] for obj in objects]) @ fits
    if instancer.parent:
        matrices = np.linalg.inv(np.array(instancer.parent.matrix_world, float)) @ matrices
    variation = np.array([zlib.crc32(obj.name.encode()) for obj in objects]) * 0.6180339887 % 1
    mesh.vertices.add(len(objects))
    for name, kind, values in (
        ("position", "FLOAT_VECTOR", matrices[:, :3, 3]),
        (nodes.MATRIX, "FLOAT4X4", matrices.swapaxes(1, 2)),
        (nodes.ROW, "INT", np.arange(len(objects))),
        (nodes.COLOUR, "FLOAT_COLOR", np.array([obj.color[:] for obj in objects])),
        (nodes.VARIATION, "FLOAT", variation),
    ):
        bulk.set_attribute(mesh, name, kind, values)
