"""A list of hidden cells as a mesh, and the nodes that look instances up in it.

Each vertex is at a cell's whole coordinates. One more, of size 0, is no cell: it says that there
is a list, even an empty one.
"""

import bpy
import numpy as np

from ...core.arrays import Floats, Ints
from ..base import bulk
from ..base.nodes.graph import Graph, Value
from ..base.nodes.groups import grouped

SIZE = "octant_cell_size"


def new_list(name: str) -> bpy.types.Object:
    """An object to hold a list, since a modifier cannot point at a bare mesh. It is in no scene."""
    holder = bpy.data.objects.new(name, bpy.data.meshes.new(name))
    holder.hide_viewport = holder.hide_render = True  # appending puts it in the scene
    return holder


def remove_lists(holders: list[bpy.types.Object]) -> None:
    if holders:
        bpy.data.batch_remove([*holders, *(obj.data for obj in holders if obj.data.users == 1)])


def write(mesh: bpy.types.Mesh, coordinates: Ints, sizes: Floats) -> None:
    mesh.clear_geometry()
    mesh.vertices.add(len(coordinates) + 1)
    bulk.set_attribute(mesh, "position", "FLOAT_VECTOR", np.vstack([coordinates, [0.5] * 3]))
    bulk.set_attribute(mesh, SIZE, "FLOAT", np.append(sizes, 0))
    mesh.update()


def is_list(cells: Value) -> Value:
    return cells.then("GeometryNodeAttributeDomainSize")["Point Count"] > 0


@grouped("In a Listed Cell")
def is_in_cell(g: Graph, cells: Value) -> Value:
    position = g.node("GeometryNodeInputPosition")
    size = cells.then("GeometryNodeAttributeStatistic", Attribute=g.attribute(SIZE, "FLOAT"))["Max"]
    own = g.math("FLOOR", position / size)
    nearest = g.sample(cells, position, cells.then("GeometryNodeSampleNearest", own))
    return g.choose(size > 0.0, g.math("DISTANCE", nearest, own) < 0.25, False)
