"""Replacing groups of copies with instancers, or only making them share their meshes."""

import zlib

import bpy
import numpy as np

from ....core.progress import Job
from ...base import feature, removal, rna
from ...base.selection import select_only
from ...base.transactions import all_or_nothing
from ...geometry import instancer_nodes
from ...scene import links
from . import points, record, rules, signatures
from .cull_nodes import CULLER
from .finding import Duplicates, Group

# Renders read these from the instancer and not from its source, beside the numbers of the group.
_INHERITED = ("color", "pass_index", "lightgroup", "light_linking", "lineart", "display")


def instance(groups: list[Group]) -> Job[list[bpy.types.Object]]:
    """Replace each group with an instancer. The objects go only once every instancer is whole."""
    scene, instancers = bpy.context.scene, []
    with feature.suspended():
        bpy.context.view_layer.update()
        recorder = record.Recorder()
        names = *signatures.number_names(own=False), *_INHERITED
        inherited = [name for name in names if "instance" not in name]
        try:
            with all_or_nothing():
                template = _template()
                for group in groups:
                    instancers.append(_instancer(group, recorder, template, inherited))
                    yield len(instancers) / len(groups)
        finally:
            record.forget_unused_ids()
        meshes = [template.data, *(mesh for group in groups for mesh in group.needless)]
        objects = [template, *(obj for group in groups for obj in group.objects)]
        removal.remove(objects, bpy.data.objects)
        removal.remove(meshes, bpy.data.meshes)
        select_only(instancers)
    feature.announce()
    rules.start_culling(scene)
    return instancers


def link(objects: list[bpy.types.Object], duplicates: Duplicates) -> int:
    """Share meshes that differ at most in their selection. Returns how many that removed."""
    replaced, kept = [], dict[object, bpy.types.Mesh]()
    for obj in objects:
        like = duplicates.likeness.get(mesh := obj.data) if obj.type == "MESH" else None
        if not like or any(each.library or each.override_library for each in (obj, mesh)):
            continue
        if (twin := kept.setdefault((like.twin, like.unseen[1:]), mesh)) != mesh:
            obj.data = twin
            replaced.append(mesh)
    unused = {mesh for mesh in replaced if not mesh.users}
    removal.remove(unused, bpy.data.meshes)
    return len(unused)


def add_culling(obj: bpy.types.Object) -> None:
    if not CULLER.on(obj):
        CULLER.add_to(obj).use_pin_to_last = True


def _template() -> bpy.types.Object:
    """Make an instancer to copy: adding a modifier takes time in proportion to the whole file."""
    template = bpy.data.objects.new("~", bpy.data.meshes.new("~"))
    instancer_nodes.INSTANCER.add_to(template)
    add_culling(template)
    return template


def _instancer(
    group: Group, recorder: record.Recorder, template: bpy.types.Object, inherited: list[str]
) -> bpy.types.Object:
    first, parents = group.objects[0], {obj.parent for obj in group.objects}
    name = first.name.rstrip("0123456789._- ") or first.name
    model = group.model if group.owns_model else group.model.copy()
    source = _source(first, model, f"{name} Source")
    instancer, number = template.copy(), record.new_group()
    instancer.rename(f"{name} Instances")
    instancer.data = bpy.data.meshes.new(f"{name} Instances")
    if len(parents) == 1 and first.parent and first.parent.matrix_world.determinant():
        instancer.parent = first.parent
    _place_vertices(instancer, group, recorder)
    points.anchor(instancer.data, number)
    record.attach(instancer, number, recorded := recorder.record(group, source, model))
    if any(slot.link == "OBJECT" for slot in first.material_slots):
        recorded.copy_model()
    rna.copy_settings(first, instancer, inherited)
    targets = rna.custom_properties(instancer, create=True)
    for own, its in zip(rna.custom_properties(source), targets, strict=True):
        if own and "cycles" in own:
            its.update({"cycles": own["cycles"]})
    modifier = instancer_nodes.INSTANCER.on(instancer)
    instancer_nodes.SOURCE.set(modifier, source)
    instancer_nodes.GROUP_ID.set(modifier, number)
    if links.never_cull(first):
        instancer.octant.never_cull = True
    for collection in recorder.collections_of(first):
        collection.objects.link(instancer)
    return instancer


def _source(first: bpy.types.Object, model: bpy.types.Mesh, name: str) -> bpy.types.Object:
    """A copy of the first object, with only what the whole group has in common."""
    source = first.copy()
    source.rename(name)
    source.data = model
    inverse = source.matrix_parent_inverse.copy()
    source.parent, source.matrix_parent_inverse = None, inverse
    for own in filter(None, rna.custom_properties(source)):
        for key in set(own.keys()) - {"cycles"}:
            del own[key]
    source[instancer_nodes.SOURCE_MARK] = True
    return source


def _place_vertices(instancer: bpy.types.Object, group: Group, recorder: record.Recorder) -> None:
    objects, identity = group.objects, np.eye(4)
    fits = [identity if (fit := group.fits[obj.data]) is None else fit for obj in objects]
    matrices = recorder.column("matrix_world", objects) @ fits
    if instancer.parent:
        matrices = np.linalg.inv(np.array(instancer.parent.matrix_world, float)) @ matrices
    variation = np.array([zlib.crc32(obj.name.encode()) for obj in objects]) * 0.6180339887 % 1
    points.write(instancer.data, matrices, recorder.column("color", objects), variation)
