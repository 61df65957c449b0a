"""What an instancer remembers of the objects that it replaced. docs/format.md describes it."""

import json
import uuid
import zlib
from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np

from ....core import residuals
from ...base import bulk, membership, rna, stamps
from . import signatures
from .finding import Group
from .fingerprints import DIRECTIONS, of_mesh

RECORD = stamps.INSTANCES  # on the instancer's mesh, which outlives a Join, and on its text
VERSION = 2
COLLECTION_ID = "octant_collection_id"


@dataclass
class Record:
    """All that is needed to give back one group's objects."""

    source: bpy.types.Object | None
    text: bpy.types.Text
    parents: list[bpy.types.Object | None]

    @property
    def stored(self) -> Any:
        return self.text[RECORD]

    def table(self) -> dict[str, Any]:
        return json.loads(zlib.decompress(self.stored["table"]))

    def copy_model(self) -> None:
        """Give the source a copy of the model with its slots' materials: nodes know no others."""
        if not (source := self.source):
            return
        read = of_mesh(model := self.stored["model"], source.vertex_groups)
        if (digest := (read.pose + read.but_for_pose[0]).hex()) != self.stored.get("copied"):
            materials, before = [slot.material for slot in source.material_slots], source.data
            self.stored["copied"], source.data = digest, model.copy()
            for index, material in enumerate(materials[: len(model.materials)]):
                source.data.materials[index] = material
            if not before.users:
                bpy.data.meshes.remove(before)


def of(mesh: bpy.types.Mesh) -> dict[int, Record]:
    """A mesh's records by group id, leaving out any whose text was deleted."""
    return {
        int(group): Record(each["source"], each["text"], list(each["parents"]))
        for group, each in mesh.get(RECORD, {}).items()
        if each["text"]
    }


def attach(obj: bpy.types.Object, group: int, record: Record) -> None:
    if RECORD not in obj.data:
        obj.data[RECORD] = {}
    obj.data[RECORD][str(group)] = vars(record)
    obj[stamps.INSTANCER] = {"version": VERSION, "collections": {}}  # as version 1 expects it


def new_group() -> int:
    return uuid.uuid4().int % (2**31 - 1) + 1


def new_text(table: dict[str, Any], customs: int) -> bpy.types.Text:
    """Store a table in a text, which Blender neither evaluates nor copies with its users."""
    text = bpy.data.texts.new(".Octant Instances")
    text.use_fake_user = False
    text[RECORD] = {
        "table": zlib.compress(json.dumps(table).encode(), 1),
        "collections": " ".join({each for home in table.get("collections", ()) for each in home}),
        "custom": [{"values": {}, "add_ons": {}}] * customs,
        "meshes": [],
    }
    return text


def forget_unused_ids() -> None:
    texts = (text for text in bpy.data.texts if RECORD in text and text.users)
    used = {each for text in texts for each in text[RECORD]["collections"].split()}
    for collection in membership.every_collection():
        if collection.is_editable and collection.get(COLLECTION_ID) not in used:
            collection.pop(COLLECTION_ID, None)


def panel_state(obj: bpy.types.Object) -> list[dict[str, bool]]:
    return [
        {name: getattr(modifier, name) for name in filter(rna.is_panel_state, dir(modifier))}
        for modifier in obj.modifiers
    ]


def parent_state(parent: bpy.types.Object) -> list[list[float]]:
    """What shows later that a parent's transform was applied: that transform, and a vertex."""
    vertices = parent.data.vertices if parent.type == "MESH" else ()
    return [*map(list, parent.matrix_basis.decompose()), list(vertices[0].co) if vertices else []]


def directions(mesh: bpy.types.Mesh) -> dict[str, Any]:
    found = filter(None, map(mesh.attributes.get, DIRECTIONS))
    return {
        a.name: bulk.floats(a.data, "vector", 3) for a in found if a.data_type == "FLOAT_VECTOR"
    }


class Recorder:
    """Reads in bulk the numbers that are each object's own."""

    def __init__(self) -> None:
        objects = bpy.context.scene.objects
        self._row = {obj: row for row, obj in enumerate(objects)}
        self._collections = membership.collections_by_object()
        names = signatures.number_names(own=True)
        self._columns = {name: bulk.values(objects, name) for name in names}
        self._world = bulk.matrices(objects, "matrix_world")

    def collections_of(self, obj: bpy.types.Object) -> list[bpy.types.Collection]:
        return self._collections[obj]

    def column(self, name: str, objects: list[bpy.types.Object]) -> Any:
        values = self._world if name == "matrix_world" else self._columns[name]
        return values[[self._row[obj] for obj in objects]]

    def record(self, group: Group, source: bpy.types.Object, model_mesh: bpy.types.Mesh) -> Record:
        """Record what differs within a group. The source keeps all that is the same."""
        objects, meshes = group.objects, {mesh: k for k, mesh in enumerate(group.fits)}
        parents = {p: k for k, p in enumerate(dict.fromkeys(o.parent for o in objects if o.parent))}
        customs = {
            k: own for k, obj in enumerate(objects) if any(own := rna.custom_properties(obj))
        }
        panels, rows = list(map(panel_state, objects)), [self._row[obj] for obj in objects]
        model = directions(model_mesh)
        table: dict[str, Any] = {
            "names": [obj.name for obj in objects],
            "parents": [parents.get(obj.parent) for obj in objects],
            "parent_states": list(map(parent_state, parents)),
            "meshes": [meshes[obj.data] for obj in objects],
            "mesh_names": [mesh.name for mesh in meshes],
            "mesh_fits": [None if fit is None else fit.tolist() for fit in group.fits.values()],
            "model_digest": residuals.digest(model),
            "properties": {name: self._stored(name, objects, rows) for name in self._columns},
            "panels": {k: state for k, state in enumerate(panels) if state != panels[0]},
            "custom": list(customs),
            "one_property_group": bpy.app.version < (5, 0),
        }
        homes = [self._collections[obj] for obj in objects]
        if any(home != homes[0] for home in homes):
            table["collections"] = [list(map(_id_of, home)) for home in homes]

        text = new_text(table, len(customs))
        for target, groups in zip(text[RECORD]["custom"], customs.values(), strict=True):
            for name, own in zip(("values", "add_ons"), groups, strict=True):
                target[name].update(own or {})
        text[RECORD]["model"] = model_mesh
        stored: dict[bpy.types.Mesh, dict[str, Any]] = {mesh: {} for mesh in meshes}
        for mesh, fit in group.fits.items():
            if mesh not in group.needless:
                stored[mesh]["kept"] = mesh
            elif fit is not None:
                stored[mesh]["residuals"] = residuals.of(model, fit, directions(mesh))
        text[RECORD]["meshes"] = list(stored.values())
        return Record(source, text, list(parents))

    def _stored(self, name: str, objects: list[bpy.types.Object], rows: list[int]) -> list[Any]:
        """A property's values for the table: only one where the whole group has it."""
        values = self._columns[name][rows]
        if (values == values[0]).all():
            values = values[:1]
        if isinstance(getattr(objects[0], name), str):  # an enum's numbers may change
            return [getattr(obj, name) for obj in objects[: len(values)]]
        return np.squeeze(values, 1).tolist() if values.shape[1] == 1 else values.tolist()


def _id_of(collection: bpy.types.Collection) -> str:
    """A collection's lasting id. With a pointer, Blender would treat it as instanced."""
    if COLLECTION_ID not in collection:
        collection[COLLECTION_ID] = uuid.uuid4().hex
    return collection[COLLECTION_ID]
