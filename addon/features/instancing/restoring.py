"""Making again the objects and meshes of one group, from its record."""

from typing import Any

import bpy
import numpy as np

from ....core import residuals
from ....core.arrays import Ints
from ...base import bulk, rna
from ...geometry import instancer_nodes
from . import record

# Blender keeps data-blocks sorted by name, and searches from the end. Copying one that sorts last,
# and naming the copies in order, keeps that from taking minutes.
_LAST_NAME = "~"
_COPIES_FOR_A_NAME = 61  # a prime, since one copy can take several session uids
_RESET_BY_OTHERS = ("rotation_euler", "rotation_quaternion", "rotation_axis_angle")
_AT_REST = [[0, 0, 0], [1, 0, 0, 0], [1, 1, 1]]


class Restorer:
    def __init__(
        self, stored: record.Record, source: bpy.types.Object, rows: Ints, changed: dict[str, Any]
    ) -> None:
        """Prepare to restore `rows`, with the settings that the user `changed` on the instancer."""
        self.table, self.rows, self._parents = stored.table(), rows.tolist(), stored.parents
        # With another source, the user has swapped the model.
        swapped = source != stored.source
        self._model = (not swapped and stored.stored.get("model")) or source.data
        self._stored_meshes = list(stored.stored["meshes"])
        customs = self.table["custom"]
        self._customs = dict(zip(customs, stored.stored["custom"], strict=True))
        self._interfaces = dict(zip(customs, self.table.get("interfaces", ()), strict=False))
        self._meshes = {
            k: source.data if swapped else each["kept"]
            for k, each in enumerate(self._stored_meshes)
            if each.get("kept") and not (swapped and self.table["mesh_fits"][k])
        }
        self._object = _last(source.copy())
        self._object.pop(instancer_nodes.SOURCE_MARK, None)
        for group in filter(None, rna.custom_properties(self._object)):
            group.pop("cycles", None)  # each object has its own in the record
        for name, value in changed.items():
            setattr(self._object, name, value)
        self.templates = [self._object]
        self._directions: residuals.Arrays | None = None

    def meshes_to_make(self) -> list[tuple[str, int]]:
        used = {self.table["meshes"][row] for row in self.rows} - self._meshes.keys()
        return [(self.table["mesh_names"][k], k) for k in used]

    def make_mesh(self, index: int) -> None:
        if self._directions is None:
            self._directions = record.directions(self._model)
            self._model = _last(self._model.copy())
            self._is_exact = residuals.digest(self._directions) == self.table.get("model_digest")
            self.templates.append(self._model)
        mesh = self._meshes[index] = _copy(self._model)
        mesh.rename(self.table["mesh_names"][index])  # setting `name` searches every mesh
        if fit := self.table["mesh_fits"][index]:
            model, rest = self._directions, self._stored_meshes[index].get("residuals")
            arrays = (
                residuals.rebuilt(model, np.array(fit), rest)
                if rest and self._is_exact
                else residuals.fitted(model, np.array(fit))
            )
            for name, values in arrays.items():
                bulk.set_attribute(mesh, name, "FLOAT_VECTOR", values)
            mesh.update()

    def make_object(self, row: int, parent: bpy.types.Object | None) -> bpy.types.Object:
        """Make one object, without the numbers that `numbers` returns for writing in bulk."""
        obj, table = _copy(self._object), self.table
        obj.rename(table["names"][row])
        if (mesh := self._meshes[table["meshes"][row]]) != obj.data:
            obj.data = mesh
        if parent:
            obj.parent = parent
        for name, values in table["properties"].items():
            value = values[row if len(values) > 1 else 0]
            if isinstance(value, str) and getattr(obj, name, value) != value:
                setattr(obj, name, value)
        panels = table.get("panels", {}).get(str(row), ())
        for modifier, state in zip(obj.modifiers, panels, strict=False):
            for name in state.keys() & dir(modifier):
                setattr(modifier, name, state[name])
        self._restore_custom(obj, row)
        return obj

    def numbers(self) -> dict[str, Any]:
        """Each property's values, a row for each object. Format 1 left out the source's own."""
        own = {name: [getattr(self._object, name)[:]] for name in _RESET_BY_OTHERS}
        own["matrix_parent_inverse"] = [np.array(self._object.matrix_parent_inverse).T]
        return {
            name: np.reshape(values, (len(values), -1))[self.rows if len(values) > 1 else 0]
            for name, values in (own | self.table["properties"]).items()
            if not isinstance(values[0], str) and hasattr(self._object, name)
        }

    def parent_of(self, row: int) -> bpy.types.Object | None:
        index = self.table["parents"][row]
        return None if index is None else self._parents[index]

    def fits(self) -> Any:
        each = [fit or np.eye(4) for fit in self.table["mesh_fits"]]
        return np.array(each)[np.array(self.table["meshes"])[self.rows]]

    def parents_applied(self) -> set[bpy.types.Object]:
        """The parents whose transform was applied since, which must not move their children."""
        found = set()
        for parent, before in zip(self._parents, self.table.get("parent_states", ()), strict=False):
            if parent:
                *pose, vertex = record.parent_state(parent)
                parts = zip(pose, before, _AT_REST, strict=False)
                cleared = any(now == rest != then for now, then, rest in parts)
                if pose != before[:3] and (vertex != before[3] if vertex else cleared):
                    found.add(parent)
        return found

    def _restore_custom(self, obj: bpy.types.Object, row: int) -> None:
        if not (stored := self._customs.get(row)):
            return
        own, add_ons = rna.custom_properties(obj, create=True)
        own.update(stored["values"])
        (own if add_ons is None else add_ons).update(stored["add_ons"])
        if add_ons is not None and self.table["one_property_group"]:
            known = obj.bl_rna.properties
            for name in [name for name in own if name in known and known[name].is_runtime]:
                value = own.pop(name)
                if name not in add_ons:
                    add_ons[name] = value
        for name, settings in self._interfaces.get(row, {}).items():
            if "items" in settings:
                settings["items"] = [tuple(item) for item in settings["items"]]
            if name in own:
                obj.id_properties_ui(name).update(**settings)


def _last(block: bpy.types.ID) -> bpy.types.ID:
    block.rename(f"{_LAST_NAME}{block.session_uid}")
    return block


def _copy(template: bpy.types.ID) -> bpy.types.ID:
    """Copy a template, varying its name: Blender slows down when one name keeps coming back."""
    made = template.copy()
    if not made.session_uid % _COPIES_FOR_A_NAME:
        template.rename(f"{_LAST_NAME}{made.session_uid}")
    return made
