"""A splat mesh as a table to edit, and its selection, which is that of its vertices."""

import secrets
from collections.abc import Callable
from typing import Any

import bpy
import numpy as np
from numpy.typing import NDArray

from ....core.arrays import Floats, Mask
from ....core.splats import anchors
from ....core.splats.detail import tree
from ....core.splats.editing.table import Table
from ....core.splats.loading import StoredSplats
from ....core.splats.packing import PALETTE, POSITION, Attributes
from ...base import bulk
from . import storage

_SELECT = ".select_vert"
SOURCE = "source"  # a column for edits that make new rows: the row that each one came from


def table_of(obj: bpy.types.Object, applied: Floats, with_sources: bool = False) -> Table:
    """`applied` is the mesh's applied matrix, which is slow to work out each time."""
    table = Table(storage.required_info(obj).layout, {}, applied, reader_of(obj))
    if with_sources:
        table.attributes[SOURCE] = np.arange(len(table), dtype=np.int32)
    return table


def reader_of(obj: bpy.types.Object) -> Callable[[list[str]], Attributes]:
    layout = storage.required_info(obj).layout

    def read(names: list[str]) -> Attributes:
        found = storage.read_attributes(obj, [n for n in names if n != PALETTE], own_frame=False)
        if PALETTE in names:
            words = np.array(obj.data[storage.STAMP]["palette"], np.int32)
            found[PALETTE] = words[: len(words) - len(words) % layout.sh_words]
        return found

    return read


def store(obj: bpy.types.Object, table: Table) -> None:
    """Write the attributes that have changed. Undo steps go on sharing all the others."""
    mesh, stamp = obj.data, obj.data[storage.STAMP]
    before = storage.required_info(obj).layout
    new = table.layout.data_types.keys() - before.data_types.keys()
    for name in before.data_types.keys() - table.layout.data_types.keys():
        mesh.attributes.remove(mesh.attributes[name])
    for name in sorted((table.changed | new) & table.attributes.keys()):
        values = table.attributes[name]
        if name == PALETTE:
            stamp["palette"], values = (
                values.tolist(),
                np.pad(values, (0, len(table) - len(values))),
            )
        _write_rows(obj, table.layout.stored_name(name), values)
    if new:
        stamp["encoding"] = table.layout.encoding.value
        del stamp["palette"]
    if new or POSITION in table.changed:
        storage.anchor(mesh, _column(obj, POSITION), table.applied)
    storage.note_states(mesh, table.attributes)
    stamp["revision"] = secrets.randbits(20) + 1
    mesh.update_tag()


def refill(obj: bpy.types.Object, table: Table, selected: Mask | None = None) -> None:
    """Replace the mesh's rows. The user's attributes and the selection follow their splats."""
    mesh, source = obj.data, table.attributes.pop(SOURCE)
    rows = _splat_vertices(obj)[source]
    if selected is None:
        selected = selection(obj)[source]
    selected[: len(table.tree or ())] = False
    others = {
        each.name: (each.data_type, field, bulk.values(each.data, field)[rows])
        for each in mesh.attributes
        if each.domain == "POINT" and not each.name.startswith(("octant_", ".", POSITION))
        for field in ("value", "vector", "color")
        if each.data_type != "STRING" and field in each.data[0].bl_rna.properties
    }
    attributes, count = table.attributes, len(tree.originals(table.attributes))
    if PALETTE in attributes:
        attributes[PALETTE] = np.pad(
            attributes[PALETTE], (0, len(table) - len(attributes[PALETTE]))
        )
    stored = StoredSplats(
        attributes, table.layout, count, [], storage.required_info(obj).antialiased
    )
    storage.fill(mesh, stored, table.applied, moved=True)
    mesh[storage.STAMP]["revision"] = secrets.randbits(20) + 1
    for name, (kind, field, values) in others.items():
        values = np.pad(values, ((0, len(mesh.vertices) - len(values)), (0, 0)))
        mesh.attributes.new(name, kind, "POINT").data.foreach_set(field, values.ravel())
    select(obj, selected)
    mesh.update()


def can_be_refilled(obj: bpy.types.Object) -> bool:
    """Whether its rows can change with no loss: Python has no fast way to carry these along."""
    return not (obj.vertex_groups or obj.data.shape_keys)


def selection(obj: bpy.types.Object) -> Mask:
    """The selected vertices, by row. Some may be merged or gone, after Edit Mode."""
    vertices = _splat_vertices(obj) if obj.data[storage.STAMP].get("spares") else slice(None)
    if _SELECT not in obj.data.attributes:
        return np.zeros(len(obj.data.vertices), bool)[vertices]
    return _column(obj, _SELECT)[vertices]


def select(obj: bpy.types.Object, chosen: Mask) -> None:
    if edges := obj.data.attributes.get(".select_edge"):  # Edit Mode would select their ends
        obj.data.attributes.remove(edges)
    if chosen.any() or _SELECT in obj.data.attributes:
        _write_rows(obj, _SELECT, chosen)


def _write_rows(obj: bpy.types.Object, name: str, values: NDArray[Any]) -> None:
    mesh = obj.data
    if len(values) < len(mesh.vertices):
        whole = np.zeros((len(mesh.vertices), *values.shape[1:]), values.dtype)
        whole = _column(obj, name) if name in mesh.attributes else whole
        whole[_splat_vertices(obj)] = values
        values = whole
    storage.write(mesh, name, values)


def _splat_vertices(obj: bpy.types.Object) -> NDArray[Any]:
    if anchors.SPARE not in obj.data.attributes:
        return np.arange(len(obj.data.vertices), dtype=np.int32)
    return np.flatnonzero(~_column(obj, anchors.SPARE))


def _column(obj: bpy.types.Object, name: str) -> NDArray[Any]:
    with storage.temporary_mesh(obj) as mesh:
        return storage.column(mesh, name)
