"""Making a splat mesh sound again after Blender's own tools have changed it."""

import bpy
import numpy as np

from ....core.arrays import Floats
from ....core.errors import OctantError
from ....core.progress import finish
from ....core.splats import packing, palette
from ....core.splats.detail import tree
from ....core.splats.editing import mending, rearranging
from ....core.splats.packing import FORMAT_VERSION, PALETTE, POSITION, Encoding, Layout
from ....core.splats.states import STATE
from ...geometry.splats import anchor_edges, file_record, storage, tables
from ...geometry.splats.anchor_edges import Anchors
from . import few_splats, joining, separating
from .snapshots import Snapshot

_PARTED = "Splats and a mesh cannot be one object, so Octant parted them again."
_MOVED = "Some vertices were moved on their own, and their splats did not turn or grow with them."


def repair(obj: bpy.types.Object, departed: list[Snapshot]) -> tuple[str, Anchors | None]:
    """Repair an edited splat mesh; a transform changes no attribute.

    Returns a note or "", and the anchors if they stand: reading them copies every centre.
    """
    mesh, info, note = obj.data, storage.required_info(obj), ""
    if mesh[storage.STAMP]["version"] < 2:
        _upgrade(obj, info)
    if mesh[storage.STAMP]["version"] < FORMAT_VERSION:  # the third only adds to the second
        mesh[storage.STAMP]["version"] = FORMAT_VERSION
    if info.fault or few_splats.still_waits(obj):
        return "", None
    found = anchors_of(obj)
    if found.rows != len(mesh.vertices) and not (splats := separating.splat_vertices(obj)).all():
        separating.make_ordinary(separating.split_off(obj, ~splats, f"{obj.name} Mesh").data)
        note, found = _PARTED, anchors_of(obj)
    intact = 0 < found.rows == len(mesh.vertices)
    if intact and [part.layout for part in found.parts] != [info.layout]:
        return joining.rebuild(obj, found.parts, departed) or note, None
    unanchored = len(mesh.vertices) - found.rows
    linked = any(each.rows == unanchored and not each.anchors.parts for each in departed)
    if found.parts and unanchored and linked:
        raise OctantError(
            f'"{obj.name}" was joined with linked splats; undo that, and make them local first.'
        )
    applied, whole = found.fit(storage.last_applied(mesh))
    file_record.follow(mesh, found, applied)
    if intact and whole and len(mesh.edges) == len(found.own):
        mesh[storage.STAMP]["applied"] = applied.ravel().tolist()
        return note, found
    had_tree = tree.PARENT in mesh.attributes
    if reordered := not intact and (len(found.own) or info.edited):
        _give_up_row_order(obj, info.layout)
    _anchor(obj, applied)
    if reordered and had_tree and mesh.vertices and tables.can_be_refilled(obj):
        _build_tree_again(obj)
    return _MOVED if intact and not whole and len(found.own) > 3 else note, None


def follow_moved_vertices(obj: bpy.types.Object) -> None:
    """Mend the merged splats that stand for vertices which were moved in Edit Mode."""
    about = storage.required_info(obj)
    if (
        about.merged
        and not about.fault
        and (table := tables.table_of(obj, storage.applied(obj))).tree
    ):
        mending.mark_strayed(table)
        finish(mending.mend(table))
        if table.changed:
            tables.store(obj, table)


def rescue(host: bpy.types.Object, departed: list[Snapshot]) -> dict[int, str]:
    """Give splats that were joined into an ordinary mesh an object again. Returns notes by mesh."""
    splats = separating.splat_vertices(host)
    if not 0 < splats.sum() == anchors_of(host).rows:
        return {}
    obj = separating.split_off(host, splats, f"{host.name} Splats")
    separating.make_ordinary(host.data)
    obj.data.materials.clear()
    joining.rebuild(obj, anchors_of(obj).parts, departed)
    if obj.visible_get():
        obj.select_set(True)
    return dict.fromkeys((obj.data.session_uid, host.data.session_uid), _PARTED)


def anchors_of(obj: bpy.types.Object) -> Anchors:
    with storage.temporary_mesh(obj) as mesh:
        return anchor_edges.read(mesh)


def _upgrade(obj: bpy.types.Object, info: storage.SplatInfo) -> None:
    """Upgrade from format 1: it had no anchors, no palette copy, and other names for floats."""
    mesh, layout = obj.data, info.layout
    if layout.encoding is Encoding.PALETTE and not info.fault:
        words = palette.words_in(
            storage.read_attributes(obj, [PALETTE, packing.PALETTE_ENTRY]), layout
        )
        mesh[storage.STAMP]["palette"] = words.tolist()
    for name in layout.data_types:
        if name != layout.stored_name(name) and name in mesh.attributes:
            mesh.attributes[name].name = layout.stored_name(name)
    mesh[storage.STAMP]["version"] = 2
    _anchor(obj, np.eye(3))


def _anchor(obj: bpy.types.Object, applied: Floats) -> None:
    with storage.temporary_mesh(obj) as mesh:
        centres = storage.column(mesh, POSITION) if mesh.vertices else np.zeros((0, 3), "f4")
    storage.anchor(obj.data, centres, applied)
    obj.data.update()


def _build_tree_again(obj: bpy.types.Object) -> None:
    table = tables.table_of(obj, storage.applied(obj), with_sources=True)
    if len(table := finish(rearranging.part_of(table, np.ones(len(table), bool)))):
        tables.refill(obj, finish(rearranging.with_tree(table)))


def _give_up_row_order(obj: bpy.types.Object, layout: Layout) -> None:
    """Drop the tree and rebuild the palette, which are found by row, after rows have changed."""
    mesh, stamp = obj.data, obj.data[storage.STAMP]
    stamp["edited"] = True
    storage.note_states(mesh, storage.read_attributes(obj, [STATE, tree.NODE]))
    if parents := mesh.attributes.get(tree.PARENT):
        mesh.attributes.remove(parents)
    if layout.encoding is not Encoding.PALETTE or not mesh.vertices:
        return
    words, rows = np.array(stamp["palette"], np.int32), len(mesh.vertices)
    if len(words) <= rows and not stamp["spares"]:
        storage.write(mesh, PALETTE, np.pad(words, (0, rows - len(words))))
        return
    indexed = {PALETTE: words, packing.PALETTE_ENTRY: storage.column(mesh, packing.PALETTE_ENTRY)}
    for name, values in palette.expand(indexed, layout).items():
        if name in indexed:
            mesh.attributes.remove(mesh.attributes[name])
        else:
            storage.write(mesh, name, values)
    stamp["encoding"] = Encoding.PACKED.value
    del stamp["palette"]
