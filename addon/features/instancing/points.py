"""An instancer's mesh: a vertex for each instance, and four hidden anchors after them."""

from dataclasses import dataclass

import bpy
import numpy as np

from ....core.arrays import Floats, Ints, Mask
from ...base import bulk
from ...geometry import instancer_nodes

_CORNERS = np.array(instancer_nodes.ANCHORS, float)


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
        (instancer_nodes.MATRIX, "FLOAT4X4", matrices.swapaxes(1, 2)),
        (instancer_nodes.ROW, "INT", np.arange(len(matrices))),
        (instancer_nodes.COLOUR, "FLOAT_COLOR", colours),
        (instancer_nodes.VARIATION, "FLOAT", variation),
    ):
        bulk.set_attribute(mesh, name, kind, values)


def anchor(mesh: bpy.types.Mesh, group: int) -> None:
    """Add the anchors, and make every vertex the group's."""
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
        attributes[instancer_nodes.MATRIX].data[count + k].value = np.diag([reach, reach, reach, 1])
        attributes[instancer_nodes.ROW].data[count + k].value = -1 - k
    bulk.set_attribute(mesh, instancer_nodes.GROUP, "INT", np.full(count + 4, group))
    is_anchor = np.arange(count + 4) >= count
    mesh.vertices.foreach_set("hide", is_anchor)
    mesh.vertices.foreach_set("select", ~is_anchor)


def is_whole(mesh: bpy.types.Mesh) -> bool:
    kinds = {instancer_nodes.MATRIX: "FLOAT4X4", instancer_nodes.ROW: "INT"}
    found = (mesh.attributes.get(name) for name in kinds)
    return [each and (each.data_type, each.domain) for each in found] == [
        (kind, "POINT") for kind in kinds.values()
    ]


def groups_of(mesh: bpy.types.Mesh) -> Ints:
    """Of each vertex. It is 0 where the vertex is no instancer's."""
    attribute = mesh.attributes.get(instancer_nodes.GROUP)
    if not attribute or (attribute.data_type, attribute.domain) != ("INT", "POINT"):
        return np.zeros(len(mesh.vertices), np.int32)
    return bulk.values(attribute.data, "value")[:, 0]


def read(mesh: bpy.types.Mesh) -> Instances:
    attributes, groups = mesh.attributes, groups_of(mesh)
    rows = bulk.values(attributes[instancer_nodes.ROW].data, "value")[:, 0]
    stored = bulk.matrices(attributes[instancer_nodes.MATRIX].data, "value").astype(float)
    places = bulk.floats(attributes["position"].data, "vector", 3).astype(float)
    matrices, anchors = stored.copy(), np.flatnonzero(rows < 0)
    if len(anchors) and not len(anchors) % 4:
        reach = stored[anchors[::4], :1, :1]
        axes = places[anchors].reshape(-1, 4, 3).swapaxes(1, 2) @ _CORNERS / (4 * reach)
        owners = np.minimum(np.cumsum(rows < 0) // 4, len(axes) - 1)
        matrices[:, :3, :3] = axes[owners] @ stored[:, :3, :3]
    matrices[:, :3, 3] = places
    own = (rows >= 0) & (groups != 0)
    edited = (matrices != stored).any(axis=(1, 2))
    return Instances(groups[own], rows[own], matrices[own], edited[own])
