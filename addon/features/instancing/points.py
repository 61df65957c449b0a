"""An instancer's mesh: a vertex for each instance, and four hidden anchors after them."""

from dataclasses import dataclass

import bpy
import numpy as np

from ....core.arrays import Floats, Ints, Mask
from ...base import bulk
from ...geometry.instancer_nodes import ANCHORS, COLOUR, GROUP, MATRIX, ROW, VARIATION
from ...geometry.meshes import has_attribute

ATTRIBUTES = MATRIX, ROW, GROUP, COLOUR, VARIATION
_CORNERS = np.array(ANCHORS, float)


@dataclass
class Instances:
    groups: Ints
    rows: Ints  # of each one's record
    matrices: Floats  # in the instancer's space, as the modifier places them
    edited: Mask  # no longer as they were stored


def write(mesh: bpy.types.Mesh, matrices: Floats, colours: Floats, variation: Floats) -> None:
    mesh.vertices.add(len(matrices))
    for name, kind, values in (
        ("position", "FLOAT_VECTOR", matrices[:, :3, 3]),
        (MATRIX, "FLOAT4X4", matrices.swapaxes(1, 2)),
        (ROW, "INT", np.arange(len(matrices))),
        (COLOUR, "FLOAT_COLOR", colours),
        (VARIATION, "FLOAT", variation),
    ):
        bulk.set_attribute(mesh, name, kind, values)


def anchor(mesh: bpy.types.Mesh, groups: int | Ints) -> None:
    """Add the anchors, and give the vertices their group."""
    places = bulk.floats(mesh.attributes["position"].data, "vector", 3).astype(float)
    finite = places[np.isfinite(places).all(axis=1)]
    middle = finite.mean(axis=0) if len(finite) else np.zeros(3)
    # Powers of two, so that untouched anchors give exactly the identity.
    reach = 2 ** np.ceil(np.log2(max(np.abs(finite).max(initial=0) / 8, 1)))
    corners = np.round(middle / reach * 1024) * reach / 1024 + _CORNERS * reach
    count = len(places)
    mesh.vertices.add(4)
    attributes = mesh.attributes
    for k, corner in enumerate(corners):
        attributes["position"].data[count + k].vector = corner
        attributes[MATRIX].data[count + k].value = np.diag([reach, reach, reach, 1])
        attributes[ROW].data[count + k].value = -1 - k
    bulk.set_attribute(mesh, GROUP, "INT", np.resize(groups, count + 4))
    is_anchor = np.arange(count + 4) >= count
    mesh.vertices.foreach_set("hide", is_anchor)
    mesh.vertices.foreach_set("select", ~is_anchor)


def lacks_anchors(mesh: bpy.types.Mesh) -> bool:
    return bool(is_whole(mesh) and groups_of(mesh).any() and _rows(mesh).min() >= 0)


def reanchor(mesh: bpy.types.Mesh, axes: dict[int, Floats]) -> None:
    """Give new anchors to instances whose own had recorded these `axes`, by group."""
    groups, data = groups_of(mesh), mesh.attributes[MATRIX].data
    stored = bulk.matrices(data, "value")
    for group, applied in axes.items():
        if (applied != np.eye(3)).any():
            stored[groups == group, :3, :3] = applied @ stored[groups == group, :3, :3]
            stored[groups == group, :3, 3] += 1  # only `read` uses it, to tell what was edited
    data.foreach_set("value", stored.swapaxes(1, 2).ravel())
    anchor(mesh, np.append(groups, [groups.max()] * 4))
    mesh.update()


def applied_axes(mesh: bpy.types.Mesh) -> dict[int, Floats]:
    """What Apply Transform and Join have done to the axes of each group."""
    if not is_whole(mesh) or (axes := _axes(mesh)) is None:
        return {}
    groups, first = np.unique(groups_of(mesh), return_index=True)
    return dict(zip(groups.tolist(), axes[first], strict=True))


def is_whole(mesh: bpy.types.Mesh) -> bool:
    kinds = {MATRIX: "FLOAT4X4", ROW: "INT"}
    return all(has_attribute(mesh, name, kind) for name, kind in kinds.items())


def groups_of(mesh: bpy.types.Mesh) -> Ints:
    """The group id of each vertex, or 0 where the vertex is no instancer's."""
    if not has_attribute(mesh, GROUP, "INT"):
        return np.zeros(len(mesh.vertices), np.int32)
    return bulk.values(mesh.attributes[GROUP].data, "value")[:, 0]


def read(mesh: bpy.types.Mesh) -> Instances:
    attributes, groups, rows = mesh.attributes, groups_of(mesh), _rows(mesh)
    stored = bulk.matrices(attributes[MATRIX].data, "value").astype(float)
    matrices = stored.copy()
    if (axes := _axes(mesh)) is not None:
        matrices[:, :3, :3] = axes @ stored[:, :3, :3]
    matrices[:, :3, 3] = bulk.floats(attributes["position"].data, "vector", 3)
    own = (rows >= 0) & (groups != 0)
    edited = (matrices != stored).any(axis=(1, 2))
    return Instances(groups[own], rows[own], matrices[own], edited[own])


def _rows(mesh: bpy.types.Mesh) -> Ints:
    return bulk.values(mesh.attributes[ROW].data, "value")[:, 0]


def _axes(mesh: bpy.types.Mesh) -> Floats | None:
    """For each vertex, the axes that the next four anchors have recorded."""
    is_anchor, attributes = _rows(mesh) < 0, mesh.attributes
    if not is_anchor.any() or is_anchor.sum() % 4:
        return None
    reach = bulk.matrices(attributes[MATRIX].data, "value")[is_anchor][::4, :1, :1]
    places = bulk.floats(attributes["position"].data, "vector", 3)[is_anchor].astype(float)
    axes = places.reshape(-1, 4, 3).swapaxes(1, 2) @ _CORNERS / (4 * reach)
    return axes[np.minimum(np.cumsum(is_anchor) // 4, len(axes) - 1)]
