"""Giving back the objects that an instancer replaced."""

from collections import defaultdict
from dataclasses import dataclass, field

import bpy
import numpy as np
from mathutils import Matrix

from ....core.arrays import Floats, Mask
from ....core.errors import OctantError
from ....core.progress import Job
from ...base import animation, bulk, feature, membership, stamps
from ...base.nodes import modifier_groups
from ...base.selection import select_only
from ...base.transactions import all_or_nothing
from ...geometry.instancer_nodes import GROUP_ID, INSTANCER, SOURCE, SOURCE_MARK
from ...geometry.meshes import delete_vertices
from . import points, record, repairing, rules
from .cull_nodes import CULLER
from .restoring import Restorer
from .signatures import number_names

_STEP = 256  # objects between reports of progress
_ROUNDING = 1e-5  # of a matrix, as a share of its largest entries
_RENDER_SWITCHES = ("hide_render", "visible_", "is_holdout", "is_shadow_catcher")

Homes = dict[bpy.types.Object, list[bpy.types.Collection]]


@dataclass
class _Group:
    instancer: bpy.types.Object
    restorer: Restorer
    matrices: Floats  # in the instancer's space
    edited: Mask
    steered: bool  # by keys, constraints or a parent of the user's: the instancer then stays
    objects: dict[int, bpy.types.Object] = field(default_factory=dict)  # by instance

    @property
    def in_order(self) -> list[bpy.types.Object]:
        return [self.objects[number] for number in range(len(self.objects))]


def release(instancers: list[bpy.types.Object]) -> Job[list[bpy.types.Object]]:
    """Turn instancers back into objects, each where its instance now is, unless it was deleted."""
    for instancer in instancers:
        check(instancer)
    with feature.suspended():
        bpy.context.view_layer.update()
        homes = membership.collections_by_object()
        with all_or_nothing():
            groups = [group for instancer in instancers for group in _groups_of(instancer)]
            yield from _make(groups, homes)
            objects = [obj for group in groups for obj in group.in_order]
            holders = _place(groups, objects, homes)
            _link(groups, holders, homes)
        _remove(instancers, groups)
        select_only(objects)
    feature.announce()
    return objects


def check(instancer: bpy.types.Object) -> None:
    """Raise the sentence that says why it cannot be released, if so."""
    name, mesh = instancer.name, instancer.data
    if any(each.library or each.override_library for each in (instancer, mesh)):
        raise OctantError(f'"{name}" is linked from another file; release it there.')
    repairing.upgrade(instancer)
    repairing.repair_join(instancer)
    if instancer[stamps.INSTANCER]["version"] > record.VERSION:
        raise OctantError(f'"{name}" is from a later Octant; update Octant.')
    sources, records = _sources(instancer), record.of(mesh)
    if not records or not records.keys() <= sources.keys() or not points.is_whole(mesh):
        raise OctantError(f'"{name}" has lost its modifier, source or attributes; undo that first.')
    if len(mesh.vertices) and not set(points.groups_of(mesh).tolist()) - {0} <= records.keys():
        raise OctantError(f'"{name}" was joined without Octant; go back to before the Join.')
    if len(mesh.vertices) and not points.groups_of(mesh).any():
        raise OctantError(f'"{name}" has lost its modifier, source or attributes; undo that first.')


def _sources(instancer: bpy.types.Object) -> dict[int, bpy.types.Object]:
    found = {GROUP_ID.get(each): SOURCE.get(each) for each in INSTANCER.all_on(instancer)}
    return {group: source for group, source in found.items() if source and source.type == "MESH"}


def _groups_of(instancer: bpy.types.Object) -> list[_Group]:
    instances, sources = points.read(instancer.data), _sources(instancer)
    records, found = record.of(instancer.data), []
    parents = {None, *(parent for each in records.values() for parent in each.parents)}
    own_paths = tuple(m.path_from_id() for m in instancer.modifiers if stamps.is_own_modifier(m))
    baked = animation.VISIBILITY_FLAGS if stamps.BAKED in instancer else ()
    keyed = any(not path.startswith((*own_paths, *baked)) for path in animation.paths(instancer))
    steered = bool(keyed or instancer.constraints) or instancer.parent not in parents
    changed = {
        name: value
        for name in filter(lambda name: name.startswith(_RENDER_SWITCHES), number_names(own=False))
        if name not in baked
        if (value := getattr(instancer, name)) not in [getattr(s, name) for s in sources.values()]
    }
    for group, stored in records.items():
        own = instances.groups == group
        restorer = Restorer(stored, sources[group], instances.rows[own], changed)
        matrices, edited = instances.matrices[own], instances.edited[own]
        found.append(_Group(instancer, restorer, matrices, edited, steered))
    return found


def _make(groups: list[_Group], homes: Homes) -> Job[None]:
    """Make the meshes and objects in the order of their names, which Blender inserts fastest."""
    meshes = [(name, g.restorer, k) for g in groups for name, k in g.restorer.meshes_to_make()]
    objects = [
        (group.restorer.table["names"][row], group, number)
        for group in groups
        for number, row in enumerate(group.restorer.rows)
    ]
    total = len(meshes) + len(objects)
    for done, (_, restorer, index) in enumerate(sorted(meshes, key=lambda each: each[0].lower())):
        if not done % _STEP:
            yield done / total
        restorer.make_mesh(index)
    for done, (_, group, number) in enumerate(sorted(objects, key=lambda each: each[0].lower())):
        if not done % _STEP:
            yield (len(meshes) + done) / total
        row = group.restorer.rows[number]
        # A deleted parent lives on while the record points at it, but is in no collection.
        parent = group.restorer.parent_of(row)
        group.objects[number] = group.restorer.make_object(row, parent if parent in homes else None)


def _place(
    groups: list[_Group], objects: list[bpy.types.Object], homes: Homes
) -> dict[bpy.types.Object, bpy.types.Object]:
    """Write the recorded numbers, then follow the user's moves. Returns any new empties."""
    ends = np.cumsum([len(group.objects) for group in groups])
    spans = [slice(end - len(group.objects), end) for group, end in zip(groups, ends, strict=True)]
    columns = defaultdict(list)
    for group, span in zip(groups, spans, strict=True):
        for name, values in group.restorer.numbers().items() if group.objects else ():
            columns[name].append((span, values))
    with bulk.gathered(objects) as batch:
        for name, parts in columns.items():
            values = bulk.values(batch, name)
            for span, part in parts:
                values[span] = part
            batch.foreach_set(name, values.ravel())
        local = bulk.matrices(batch, "matrix_basis").astype(float)
    holders: dict[bpy.types.Object, bpy.types.Object] = {}
    for group, span in zip(groups, spans, strict=True):
        if group.objects and group.steered:
            _parent_to_instancer(group, local[span])
        elif group.objects:
            _follow_instances(group, local[span], holders)
    return holders


def _parent_to_instancer(group: _Group, local: Floats) -> None:
    inverses = group.matrices @ np.linalg.inv(group.restorer.fits()) @ np.linalg.pinv(local)
    for obj, inverse in zip(group.in_order, inverses, strict=True):
        obj.parent, obj.matrix_parent_inverse = group.instancer, Matrix(inverse)


def _follow_instances(
    group: _Group, local: Floats, holders: dict[bpy.types.Object, bpy.types.Object]
) -> None:
    instancer, restorer, objects = group.instancer, group.restorer, group.in_order
    parents = [restorer.parent_of(row) for row in restorer.rows]
    shared = instancer.parent if set(parents) == {instancer.parent} else None
    at_rest = shared.matrix_world if shared else np.eye(4)
    moved = not np.allclose(instancer.matrix_world, at_rest, atol=1e-6)
    applied = restorer.parents_applied()
    orphaned = [
        obj.parent != parent
        or parent in applied
        or (not parent and restorer.table["parents"][row] is not None)
        for obj, parent, row in zip(objects, parents, restorer.rows, strict=True)
    ]
    targets = np.array(instancer.matrix_world) @ group.matrices @ np.linalg.inv(restorer.fits())
    for number in np.flatnonzero(group.edited | orphaned | moved).tolist():
        obj, target = objects[number], targets[number]
        above = obj.parent.matrix_world @ obj.matrix_parent_inverse if obj.parent else Matrix()
        if _same(np.array(above) @ local[number], target):
            continue
        recorded = {name: getattr(obj, name)[:] for name in ("location", "scale")}
        basis = obj.matrix_basis.copy()
        obj.matrix_basis = above.inverted_safe() @ Matrix(target)
        if _same(np.array(above @ obj.matrix_basis), target) or not basis.determinant():
            continue
        # An object's own transform cannot shear, and the matrix that ties it to a parent can.
        obj.matrix_basis = basis
        obj.location, obj.scale = recorded.values()
        if obj.parent:
            frame = obj.parent.matrix_world
        else:
            if instancer not in holders:
                holders[instancer] = bpy.data.objects.new(f"{instancer.name} Transform", None)
                holders[instancer].matrix_basis = instancer.matrix_world
            obj.parent, frame = holders[instancer], holders[instancer].matrix_basis
        obj.matrix_parent_inverse = frame.inverted_safe() @ Matrix(target) @ basis.inverted()


def _same(a: Floats, b: Floats) -> bool:
    size = np.abs(b[:3, :3]).max()
    error = np.abs(a - b)[:3]
    slack = _ROUNDING * size + 1e-6 * np.abs(b[:3, 3]).max()
    return bool(error[:, :3].max() <= _ROUNDING * size and error[:, 3].max() <= slack)


def _link(
    groups: list[_Group], holders: dict[bpy.types.Object, bpy.types.Object], homes: Homes
) -> None:
    """Link objects into the collections they came from, unless the instancer has left its own."""
    scenes_of, ids_in = defaultdict(list), {}
    for scene in bpy.data.scenes:
        collections = [scene.collection, *scene.collection.children_recursive]
        # Copying a collection copies its id, and the original comes first.
        ids_in[scene] = {c.get(record.COLLECTION_ID): c for c in collections[::-1] if _is_open(c)}
        for collection in collections:
            scenes_of[collection].append(scene)
    for group in groups:
        own = list(filter(_is_open, homes[group.instancer])) or [bpy.context.scene.collection]
        stored = group.restorer.table.get("collections")
        own_ids = {each.get(record.COLLECTION_ID): each for each in own}
        if not stored or not own_ids.keys() & stored[0]:
            stored = None
        near = [own_ids, *(ids_in[scene] for each in own for scene in scenes_of[each])]
        added = [each for each in own if stored and each.get(record.COLLECTION_ID) not in stored[0]]
        for obj, row in zip(group.in_order, group.restorer.rows, strict=True):
            ids = stored[row] if stored else ()
            found = (next((table[id_] for table in near if id_ in table), None) for id_ in ids)
            for home in dict.fromkeys([*(list(filter(None, found)) or own), *added]):
                home.objects.link(obj)
    for instancer, holder in holders.items():
        for home in list(filter(_is_open, homes[instancer])) or [bpy.context.scene.collection]:
            home.objects.link(holder)


def _is_open(collection: bpy.types.Collection) -> bool:
    return not (collection.library or collection.override_library)


def _remove(instancers: list[bpy.types.Object], groups: list[_Group]) -> None:
    """Remove the instancers, and what only they used. What was joined to one stays an object."""
    records = [each for obj in instancers for each in record.of(obj.data).values()]
    sources = {source for obj in instancers for source in _sources(obj).values()}
    sources = {s for s in (*sources, *(r.source for r in records)) if s and SOURCE_MARK in s}
    texts = {each.text for each in records}
    kept = {mesh.get("kept") for each in records for mesh in each.stored["meshes"]}
    kept |= {each.stored.get("model") for each in records}
    models = {source.data for source in sources} | kept - {None}
    steered = {group.instancer for group in groups if group.steered}
    going = {obj for obj in instancers if obj not in steered and points.groups_of(obj.data).all()}
    for obj in set(instancers) - going:
        _strip(obj)
    for child in (obj for obj in bpy.data.objects if obj.parent in going):
        child.parent, child.matrix_world = None, child.matrix_world.copy()
    meshes = {obj.data for obj in going}
    # A Join leaves the other instancers' meshes behind, and they still point at the records.
    meshes |= {mesh for mesh in bpy.data.meshes if not mesh.users and record.RECORD in mesh}
    bpy.data.batch_remove([*going, *(each for g in groups for each in g.restorer.templates)])
    for unused in (meshes, sources | texts, models):
        bpy.data.batch_remove([block for block in unused if not block.users])
    record.forget_unused_ids()
    modifier_groups.remove_unused([INSTANCER, CULLER])
    rules.stop_culling()


def _strip(instancer: bpy.types.Object) -> None:
    """Leave only the ordinary mesh that was joined to it, if any."""
    groups = points.groups_of(instancer.data)
    if instancer.data.users > 1:
        instancer.data = instancer.data.copy()
    delete_vertices(mesh := instancer.data, groups != 0)
    del mesh[record.RECORD], instancer[stamps.INSTANCER]
    for name in points.ATTRIBUTES:
        if name in mesh.attributes:
            mesh.attributes.remove(mesh.attributes[name])
    for modifier in CULLER.all_on(instancer):
        CULLER.remove(modifier)
    for modifier in INSTANCER.all_on(instancer):
        instancer.modifiers.remove(modifier)
