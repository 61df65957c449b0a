"""The bounds of what an evaluated object really draws, instances included."""

from dataclasses import dataclass, field

import bpy
import numpy as np

from ...core import boxes as box
from ...core.arrays import Floats
from ..base import bulk, stamps
from .evaluation import geometry_of

GEOMETRY_TYPES = {
    *("MESH", "CURVE", "SURFACE", "FONT", "META"),
    *("CURVES", "POINTCLOUD", "VOLUME", "GREASEPENCIL"),
}
UNKNOWN = np.full(6, np.nan)
_DEEPEST_NESTING = 16


@dataclass
class Extent:
    """What an object draws, in its own space. The box is None for nothing, NaN if unknown."""

    box: Floats | None = None
    triangles: int = 0
    materials: set[bpy.types.Material] = field(default_factory=set)
    has_lights: bool = False

    def add(self, other: "Extent", placements: Floats | None = None) -> None:
        """Include one copy of `other` as it is, or one for each of the (n, 4, 4) placements."""
        self.triangles += other.triangles * (1 if placements is None else len(placements))
        self.materials |= other.materials
        self.has_lights |= other.has_lights
        if (more := other.box) is not None:
            if placements is not None:
                more = box.union(box.transformed(more, placements))
            self.box = more if self.box is None else box.merged(self.box, more)


def draws(obj: bpy.types.Object) -> bool:
    return obj.type in GEOMETRY_TYPES or bool(obj.type == "EMPTY" and _instanced_collection(obj))


def may_instance(obj: bpy.types.Object) -> bool:
    if obj.type != "MESH" or obj.instance_type != "NONE":
        return draws(obj)
    return any(modifier.type in {"NODES", "PARTICLE_SYSTEM"} for modifier in obj.modifiers)


def own_box(obj: bpy.types.Object) -> tuple[float, ...]:
    corners = obj.bound_box
    return (*corners[0], *corners[6])


def slot_materials(obj: bpy.types.Object) -> set[bpy.types.Material]:
    return {slot.material.original for slot in obj.material_slots if slot.material}


def mesh_box(mesh: bpy.types.Mesh) -> Floats:
    if not mesh.vertices:
        return np.zeros(6)
    return box.around(bulk.floats(mesh.attributes["position"].data, "vector", 3)).astype(float)


def data_box(obj: bpy.types.Object) -> Floats:
    """The box around an original object's own mesh."""
    with bulk.borrowed_mesh(obj) as mesh:
        return mesh_box(mesh)


def triangles(obj: bpy.types.Object, for_render: bool) -> int:
    """An object's triangles. Subdivision is reckoned from the cage: reading would run it."""
    if obj.type != "MESH":
        return 0
    levels = sum(
        m.render_levels if for_render else m.levels
        for m in obj.modifiers
        if m.type == "SUBSURF" and (m.show_render if for_render else m.show_viewport)
    )
    return (
        2 * len(obj.original.data.loops) * 4 ** (levels - 1) if levels else triangle_count(obj.data)
    )


class Measurer:
    """Finds extents in one state of a depsgraph, measuring each instanced source once."""

    def __init__(self, depsgraph: bpy.types.Depsgraph) -> None:
        self._depsgraph = depsgraph
        self._for_render = depsgraph.mode == "RENDER"
        self._known: dict[bpy.types.ID, Extent] = {}

    def extent(self, source: bpy.types.ID | bpy.types.GeometrySet | None, depth: int = 0) -> Extent:
        if source is None:
            return Extent()
        if depth > _DEEPEST_NESTING:
            return Extent(UNKNOWN)
        if isinstance(source, bpy.types.GeometrySet):
            return self._of_geometry(source, depth)
        if source.original not in self._known:
            measure = self._of_object if source.id_type == "OBJECT" else self._of_collection
            self._known[source.original] = measure(source.original, depth)
        return self._known[source.original]

    def without_instances(self, source: bpy.types.ID | bpy.types.GeometrySet | None) -> Floats:
        """The box that geometry nodes know an instance by, which may be only its origin."""
        if isinstance(source, bpy.types.Object) and source.type in GEOMETRY_TYPES:
            source = geometry_of(source.original.evaluated_get(self._depsgraph))
        own = (
            self._of_own_geometry(source) if isinstance(source, bpy.types.GeometrySet) else Extent()
        )
        return np.zeros(6) if own.box is None else own.box

    def _of_object(self, original: bpy.types.Object, depth: int) -> Extent:
        obj = original.evaluated_get(self._depsgraph)
        if obj.type == "LIGHT":
            return Extent(np.zeros(6), has_lights=True)
        if obj.type == "EMPTY":
            return self.extent(_instanced_collection(obj), depth + 1)
        if obj.type not in GEOMETRY_TYPES:
            return Extent()
        boundless = (
            obj.type == "META" or stamps.culls_itself(original) or self._draws_bare_particles(obj)
        )
        if not obj.is_evaluated or boundless:
            return Extent(UNKNOWN, materials=slot_materials(obj))
        is_curve = obj.type in {"CURVE", "SURFACE", "FONT"}  # whose bound_box leaves out the bevel
        is_read = is_curve or may_instance(obj)
        if is_read and not (geometry := geometry_of(obj)):  # keys hide it
            return Extent(UNKNOWN, materials=slot_materials(obj))
        if is_curve:
            result = self._of_geometry(geometry, depth)
            result.materials |= slot_materials(obj)
            return result
        own = np.array(own_box(obj))
        result = Extent(own if own.any() else None, triangles(obj, self._for_render))
        result.materials = slot_materials(obj)
        if is_read:
            self._add_instances(result, geometry, depth)
        return result

    def _of_collection(self, collection: bpy.types.Collection, depth: int) -> Extent:
        result = Extent()
        for obj in collection.all_objects:
            evaluated = obj.evaluated_get(self._depsgraph)
            if not evaluated.is_evaluated and (
                obj.hide_render if self._for_render else obj.hide_viewport
            ):
                continue
            placement = np.array(evaluated.matrix_world, float)
            placement[:3, 3] -= collection.instance_offset
            result.add(self.extent(obj, depth + 1), placement[None])
        return result

    def _of_geometry(self, geometry: bpy.types.GeometrySet, depth: int) -> Extent:
        result = self._of_own_geometry(geometry)
        self._add_instances(result, geometry, depth)
        return result

    def _of_own_geometry(self, geometry: bpy.types.GeometrySet) -> Extent:
        if geometry.volume or geometry.grease_pencil:
            return Extent(UNKNOWN)
        result = Extent()
        if (mesh := geometry.mesh) and mesh.vertices:
            result.add(Extent(mesh_box(mesh), triangle_count(mesh), _data_materials(mesh)))
        for data in (geometry.pointcloud, geometry.curves):
            if data and data.points:
                result.add(Extent(point_box(data), 0, _data_materials(data)))
        return result

    def _add_instances(self, result: Extent, geometry: bpy.types.GeometrySet, depth: int) -> None:
        instances = geometry.instances_pointcloud()
        if not instances or not instances.points:
            return
        placements = bulk.matrices(instances.attributes["instance_transform"].data, "value")
        source_of = bulk.ints(instances.attributes[".reference_index"].data, "value")
        order = np.argsort(source_of)
        used, starts = np.unique(source_of[order], return_index=True)
        sources = geometry.instance_references()
        for source, rows in zip(used, np.split(order, starts[1:]), strict=True):
            result.add(self.extent(sources[source], depth + 1), placements[rows])

    def _draws_bare_particles(self, obj: bpy.types.Object) -> bool:
        """Whether it draws hair strands or halos, which are in no bounding box."""
        return any(
            system.settings.render_type not in {"OBJECT", "COLLECTION"}
            or not (self._for_render or system.settings.display_method in {"RENDER", "NONE"})
            for system in obj.particle_systems
        )


def _instanced_collection(empty: bpy.types.Object) -> bpy.types.Collection | None:
    return empty.instance_collection if empty.instance_type == "COLLECTION" else None


def triangle_count(mesh: bpy.types.Mesh) -> int:
    return len(mesh.loops) - 2 * len(mesh.polygons)


def _data_materials(data: bpy.types.ID) -> set[bpy.types.Material]:
    return {material.original for material in data.materials if material}


def point_box(data: bpy.types.PointCloud | bpy.types.Curves) -> Floats:
    attributes = data.attributes
    names = [name for name in ("position", "handle_left", "handle_right") if name in attributes]
    points = np.concatenate([bulk.floats(attributes[name].data, "vector", 3) for name in names])
    radius = 0.01  # Blender's own, where there is no attribute
    if "radius" in attributes:
        radius = float(bulk.floats(attributes["radius"].data, "value", 1).max())
    return box.grown(box.around(points), radius)
