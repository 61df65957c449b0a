"""Giving back the objects that an instancer replaced."""

import bpy
import numpy as np
from mathutils import Matrix

from ...core.errors import OctantError
from ...core.progress import Job, part
from .. import bulk
from ..overrides import overridden
from ..selection import select_only
from ..transactions import all_or_nothing
from . import nodes, record
from .merging import unculled

_STEP = 256  # objects between reports of progress
_LAST_NAME = "~"


def is_instancer(obj: bpy.types.Object | None) -> bool:
    return bool(obj and obj.type == "MESH" and record.RECORD in obj)


def release(instancers: list[bpy.types.Object]) -> Job[list[bpy.types.Object]]:
    """Each object comes back where its instance now is. Deleted instances stay deleted."""
    sources, objects = list(map(_source_of, instancers)), []
    with unculled(bpy.context.scene):
        with all_or_nothing():
            for number, (instancer, source) in enumerate(zip(instancers, sources, strict=True)):
                share = number / len(instancers), (number + 1) / len(instancers)
                objects += yield from part(_objects_of(instancer, source), *share)
        for child in (child for instancer in instancers for child in instancer.children):
            child.parent, child.matrix_world = None, child.matrix_world.copy()
        own_meshes = {instancer.data for instancer in instancers}
        bpy.data.batch_remove(instancers)
        models = {source.data for source in sources}
        bpy.data.batch_remove({block for block in (*own_meshes, *sources) if not block.users})
        bpy.data.batch_remove([mesh for mesh in models if not mesh.users])
        record.forget_unused_ids()
        select_only(objects)
    return objects


def _source_of(instancer: bpy.types.Object) -> bpy.types.Object:
    modifier, attributes = nodes.INSTANCER.on(instancer), instancer.data.attributes
    source = modifier and nodes.SOURCE.get(modifier)
    if instancer.library or instancer.override_library:
        raise OctantError(f'"{instancer.name}" is linked from another file; release it there.')
    if not source or source.type != "MESH" or not {nodes.MATRIX, nodes.ROW} <= {*attributes.keys()}:
        raise OctantError(
            f'"{instancer.name}" has lost its modifier, source or attributes; undo that first.'
        )
    return source


def _objects_of(
    instancer: bpy.types.Object, source: bpy.types.Object
) -> Job[list[bpy.types.Object]]:
    reader, attributes = record.Reader(instancer), instancer.data.attributes
    table, rows = reader.table, bulk.values(attributes[nodes.ROW].data, "value")[:, 0].tolist()
    matrices = bulk.matrices(attributes[nodes.MATRIX].data, "value")
    places = bulk.floats(attributes["position"].data, "vector", 3)
    edited = (matrices[:, :3, 3] != places).any(axis=1)
    matrices[:, :3, 3] = places
    moved = _has_moved(instancer, reader)

    # Blender keeps data-blocks sorted by name and searches from the end. Making each one last,
    # and naming them in order, keeps that from taking minutes.
    model, mesh_names, names = source.data, table["mesh_names"], table["names"]
    meshes = {table["model"]: model}
    objects: list[bpy.types.Object] = []
    used = sorted(
        {table["meshes"][row] for row in rows} - meshes.keys(), key=lambda k: mesh_names[k].lower()
    )
    with overridden(source, name=_LAST_NAME), overridden(model, name=_LAST_NAME):
        for index in used:
            meshes[index] = _copy(model, mesh_names[index], table["mesh_fits"][index])
            if not len(meshes) % _STEP:
                yield 0.3 * len(meshes) / len(rows)
        for number, row in sorted(enumerate(rows), key=lambda pair: names[pair[1]].lower()):
            obj, fit = source.copy(), table["mesh_fits"][table["meshes"][row]]
            obj.data = meshes[table["meshes"][row]]
            obj.pop(nodes.SOURCE_MARK, None)
            reader.restore(obj, row)
            if moved or edited[number] or reader.has_lost_its_parent(obj, row):
                placed = instancer.matrix_world @ Matrix(matrices[number])
                obj.matrix_world = placed @ Matrix(fit).inverted() if fit else placed
            if not len(objects) % _STEP:
                yield 0.3 + 0.7 * len(objects) / len(rows)
            objects.append(obj)
    return objects


def _has_moved(instancer: bpy.types.Object, reader: record.Reader) -> bool:
    """Other than with the parent that it shares with its objects."""
    above = reader.common_parent
    frame = above.matrix_world if above and instancer.parent == above else Matrix()
    return not np.allclose(instancer.matrix_world, frame, atol=1e-6)


def _copy(model: bpy.types.Mesh, name: str, fit: list[list[float]] | None) -> bpy.types.Mesh:
    mesh = model.copy()
    mesh.rename(name)  # setting `name` searches every mesh
    if fit:
        mesh.transform(Matrix(fit))
    return mesh
