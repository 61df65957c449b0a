"""What an instancer remembers of the objects that it replaced. docs/format.md describes it."""

import json
import uuid
import zlib
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ...core.errors import OctantError
from .. import bulk
from . import looks
from .finding import Group

RECORD = "octant_instances"
VERSION = 1
_COLLECTION_ID = "octant_collection_id"

# These follow from other properties, or are the data-block's and not the user's.
_DERIVED = {
    *("matrix_world", "matrix_local", "matrix_basis", "dimensions", "tag", "use_extra_user"),
    *("is_runtime_data", "active_shape_key_index"),
}


class Recorder:
    """Finds in bulk which properties differ within a group, so that only those are stored."""

    def __init__(self) -> None:
        objects = bpy.context.scene.objects
        self._row = {obj: row for row, obj in enumerate(objects)}
        self._collections = looks.collections_by_object()
        self._columns = {
            each.identifier: bulk.values(objects, each.identifier)
            for each in bpy.types.Object.bl_rna.properties
            if each.type in {"BOOLEAN", "INT", "FLOAT", "ENUM"} and not each.is_readonly
            if each.identifier not in _DERIVED
        }

    def collections_of(self, obj: bpy.types.Object) -> list[bpy.types.Collection]:
        return self._collections[obj]

    def write(self, instancer: bpy.types.Object, group: Group) -> None:
        """Properties that are not stored are the first object's, which the source keeps."""
        objects, meshes = group.objects, {mesh: k for k, mesh in enumerate(group.fits)}
        rows = [self._row[obj] for obj in objects]
        varying = [
            name
            for name, values in self._columns.items()
            if (values[rows] != values[rows[0]]).any()
        ]
        parents = {
            parent: k for k, parent in enumerate({obj.parent: 0 for obj in objects if obj.parent})
        }
        table: dict[str, Any] = {
            "names": [obj.name for obj in objects],
            "parents": [parents.get(obj.parent) for obj in objects],
            "meshes": [meshes[obj.data] for obj in objects],
            "mesh_names": [mesh.name for mesh in meshes],
            "mesh_fits": [None if fit is None else fit.tolist() for fit in group.fits.values()],
            "model": meshes.get(group.model),
            "properties": {name: self._column(name, objects, rows) for name in varying},
        }
        homes = [self._collections[obj] for obj in objects]
        if any(home != homes[0] for home in homes):
            table["collections"] = [list(map(_id_of, home)) for home in homes]
        instancer[RECORD] = {
            "version": VERSION,
            "table": zlib.compress(json.dumps(table).encode(), 1),
            "parents": {str(k): parent for parent, k in parents.items()},
            "custom": {str(k): own for k, obj in enumerate(objects) if (own := _custom(obj))},
            "collections": {each: 1 for home in table.get("collections", ()) for each in home},
        }

    def _column(self, name: str, objects: list[bpy.types.Object], rows: list[int]) -> list[Any]:
        if isinstance(getattr(objects[0], name), str):  # an enum's numbers may change
            return [getattr(obj, name) for obj in objects]
        values = self._columns[name][rows]
        return (values[:, 0] if values.shape[1] == 1 else values).tolist()


class Reader:
    def __init__(self, instancer: bpy.types.Object) -> None:
        self._record = instancer[RECORD]
        if self._record["version"] > VERSION:
            raise OctantError(f'"{instancer.name}" is from a later Octant; update Octant.')
        self.table = json.loads(zlib.decompress(self._record["table"]))
        self._own_collections = list(instancer.users_collection)
        self._in_collections = looks.collections_by_object().keys()
        # Copying a collection copies its id, and the original's name sorts first.
        every = reversed(looks.every_collection())
        self._by_id = {each.get(_COLLECTION_ID): each for each in every if each.is_editable}

    def restore(self, obj: bpy.types.Object, row: int) -> None:
        """`obj` is a copy of the source."""
        obj.rename(self.table["names"][row])  # setting `name` searches every object
        inverse = obj.matrix_parent_inverse.copy()
        obj.parent, obj.matrix_parent_inverse = self._parent(row), inverse
        # A change of rotation mode converts the rotation, so it comes first.
        for name in sorted(self.table["properties"], key="rotation_mode".__ne__):
            value = self.table["properties"][name][row]
            setattr(obj, name, _matrix(value) if name.startswith("matrix") else value)
        if own := self._record["custom"].get(str(row)):
            _restore_custom(obj, own)
        ids = self.table["collections"][row] if "collections" in self.table else ()
        for home in [
            self._by_id[each] for each in ids if each in self._by_id
        ] or self._own_collections:
            home.objects.link(obj)

    @property
    def common_parent(self) -> bpy.types.Object | None:
        return self._parent(0) if len(set(self.table["parents"])) == 1 else None

    def _parent(self, row: int) -> bpy.types.Object | None:
        """A deleted parent lives on while the record points at it, but is in no collection."""
        parent = self._record["parents"].get(str(self.table["parents"][row]))
        return parent if parent in self._in_collections else None

    def has_lost_its_parent(self, obj: bpy.types.Object, row: int) -> bool:
        return self.table["parents"][row] is not None and not obj.parent


def forget_unused_ids() -> None:
    used = {
        each for obj in bpy.data.objects if RECORD in obj for each in obj[RECORD]["collections"]
    }
    for collection in looks.every_collection():
        if collection.is_editable and collection.get(_COLLECTION_ID) not in used:
            collection.pop(_COLLECTION_ID, None)


def strip_custom(obj: bpy.types.Object) -> None:
    """All but what a group's objects have in common."""
    for owner in {obj, _add_ons_properties(obj)} - {None}:
        for name in set(owner.keys()) - {"cycles", "octant"}:
            del owner[name]


def _id_of(collection: bpy.types.Collection) -> str:
    """A pointer would make Blender treat the collection as instanced, and append it too."""
    if _COLLECTION_ID not in collection:
        collection[_COLLECTION_ID] = uuid.uuid4().hex
    return collection[_COLLECTION_ID]


def _matrix(columns: list[float]) -> Matrix:
    return Matrix(np.reshape(columns, (4, 4)).T)


def _add_ons_properties(obj: bpy.types.Object, create: bool = False) -> Any:
    """Blender 5 keeps these apart from custom properties."""
    return obj.bl_system_properties_get(do_create=create) if bpy.app.version >= (5, 0) else None


def _custom(obj: bpy.types.Object) -> dict[str, Any]:
    values, group = dict(obj.items()), _add_ons_properties(obj)
    add_ons = dict(group.items()) if group else {}
    if not values and not add_ons:
        return {}
    described = (
        name
        for name, value in values.items()
        if not hasattr(value, "to_dict") and not isinstance(value, list)
    )
    interface = {name: obj.id_properties_ui(name).as_dict() for name in described}
    return {"values": values, "add_ons": add_ons, "interface": json.dumps(interface)}


def _restore_custom(obj: bpy.types.Object, own: Any) -> None:
    for name, value in own["values"].items():
        obj[name] = value
    for name, settings in json.loads(own["interface"]).items():
        if "items" in settings:
            settings["items"] = [tuple(item) for item in settings["items"]]
        obj.id_properties_ui(name).update(**settings)
    if own["add_ons"]:
        target = _add_ons_properties(obj, create=True)
        for name, value in own["add_ons"].items():
            (obj if target is None else target)[name] = value
