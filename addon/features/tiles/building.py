"""A tile's parts as Blender objects."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from operator import attrgetter

import bpy
import numpy as np
from mathutils import Matrix

from ....core.arrays import Floats
from ....core.splats.loading import StoredSplats
from ....core.tiles.content.model import Bundle, Foreign, Geometry, MaterialSpec, Mesh, Part, Points
from ....core.tiles.content.pictures import Picture
from ...base import bulk
from ...geometry import instancer_nodes as instancing
from ...geometry.point_nodes import POINTS, RADIUS
from ...geometry.splats import materials as splat_materials
from ...geometry.splats import modifiers, storage
from . import blocks, importer, materials

_ANCHOR = ".Octant Tiles"
_OBJECT_SETTINGS = attrgetter(
    *("hide_viewport", "hide_render", "display_type", "show_wire", "show_in_front", "mode"),
    *("is_holdout", "is_shadow_catcher", "visible_camera", "visible_shadow", "visible_diffuse"),
    *("visible_glossy", "visible_transmission", "pass_index", "animation_data"),
    *("data.shape_keys", "data.session_uid"),
)


@dataclass
class Builder:
    """Makes one tile's objects, sharing materials and images with other tiles."""

    name: str
    find_shared: Callable[[Hashable], bpy.types.ID | None]
    used: list[bpy.types.ID] = field(default_factory=list)  # made or found
    shared: dict[Hashable, bpy.types.ID] = field(default_factory=dict)
    _imported: dict[Bundle, dict[int, bpy.types.Mesh]] = field(default_factory=dict)

    def object_for(self, part: Part) -> bpy.types.Object:
        obj = self._object(part.geometry)
        if needs_instancer(part):
            return self._instancer(obj, part.places)
        obj.matrix_basis = Matrix(part.places[0])
        return obj

    def anchor_under(self, root: bpy.types.Object) -> bpy.types.Object:
        """The tiles' parent. It is in no collection, so no relationship line is drawn to it."""
        if not (anchor := self._find(_ANCHOR)):
            anchor = bpy.data.objects.new(_ANCHOR, None)
            anchor.parent = root
        self.shared[_ANCHOR] = self._own(anchor)
        return anchor

    def _own(self, block: bpy.types.ID) -> bpy.types.ID:
        blocks.mark(block)
        self.used.append(block)
        return block

    def _new_object(self, mesh: bpy.types.Mesh) -> bpy.types.Object:
        return self._own(bpy.data.objects.new(self.name, mesh))

    def _empty_object(self) -> bpy.types.Object:
        mesh = bpy.data.meshes.new(f".{self.name}")  # a dot keeps it out of menus
        return self._new_object(self._own(mesh))

    def _object(self, geometry: Geometry) -> bpy.types.Object:
        if isinstance(geometry, StoredSplats):
            obj = self._new_object(self._own(storage.create_mesh(f".{self.name}", geometry)))
            modifiers.add(obj)
        elif isinstance(geometry, Points):
            POINTS.add_to(obj := self._empty_object())
            fill(obj, geometry)
        elif isinstance(geometry, Foreign):
            if geometry.bundle not in self._imported:
                self._imported[geometry.bundle] = importer.meshes(geometry.bundle, self._own)
            obj = self._new_object(self._imported[geometry.bundle].get(geometry.mesh))
        else:
            fill(obj := self._empty_object(), geometry)
            for spec in geometry.specs:
                obj.data.materials.append(self._material(spec))
        return obj

    def _material(self, spec: MaterialSpec) -> bpy.types.Material:
        image = self._image(spec.picture) if spec.picture else None
        kind = kind_of(spec)
        if not (material := self._find(key := (kind, image and image.session_uid))):
            if alike := self._find(kind):  # copying takes a tenth as long as building
                material = self._own(alike.copy())
                material.name = f".{self.name}"
                for node in material.node_tree.nodes:
                    if node.type == "TEX_IMAGE":
                        node.image = image
            else:
                material = self._own(bpy.data.materials.new(f".{self.name}"))
                materials.fill_material(material, spec, image)
        self.shared[key] = self.shared[kind] = self._own(material)
        for node in material.node_tree.nodes:
            if node.type == "GROUP":
                self._own(node.node_tree)
        return material

    def _image(self, picture: Picture) -> bpy.types.Image:
        if not (image := self._find(picture.key)):
            image = self._own(bpy.data.images.new(f".{self.name}", 1, 1))
            image.pack(data=picture.data, data_len=len(picture.data))
            image.source, image.alpha_mode = "FILE", "CHANNEL_PACKED"
        self.shared[picture.key] = self._own(image)
        return image

    def _find(self, key: Hashable) -> bpy.types.ID | None:
        return self.shared.get(key) or self.find_shared(key)

    def _instancer(self, source: bpy.types.Object, places: Floats) -> bpy.types.Object:
        centre = np.round(places[:, :3, 3].mean(axis=0)).astype(np.float32)
        places = places.copy()
        places[:, :3, 3] -= centre
        obj = self._empty_object()
        _add_vertices(obj.data, places[:, :3, 3])
        bulk.set_attribute(obj.data, instancing.MATRIX, "FLOAT4X4", places.swapaxes(1, 2))
        instancing.SOURCE.set(instancing.INSTANCER.add_to(obj), source)
        obj.location, source[instancing.SOURCE_MARK] = centre, True
        return obj


def needs_instancer(part: Part) -> bool:
    """Whether it has several places, or a sheared one, which no object's transform can be."""
    linear = part.places[0, :3, :3]
    axes = linear / np.maximum(np.linalg.norm(linear, axis=0), 1e-30)
    return len(part.places) > 1 or np.abs(np.triu(axes.T @ axes, 1)).max() > 1e-4


def kind_of(spec: MaterialSpec) -> Hashable:
    """What materials have in common that differ only in their picture."""
    return replace(spec, picture=None), bool(spec.picture)


def settings_of(obj: bpy.types.Object) -> object:
    """What a user may change on a tile's object and its materials, and `fill` does not write."""
    counts = len(obj.modifiers), len(obj.constraints), len(obj.data.materials)
    materials = (slot.material for slot in obj.material_slots)
    return _OBJECT_SETTINGS(obj), counts, [each and _shading_of(each) for each in materials]


def _shading_of(material: bpy.types.Material) -> object:
    nodes = material.node_tree.nodes
    images = [node.image and node.image.session_uid for node in nodes if node.type == "TEX_IMAGE"]
    if not images:  # all tiles of its kind share it, and so a change to it
        return material.session_uid
    sockets = (each for node in nodes for each in node.inputs if each.enabled)
    values = (each.default_value for each in sockets if hasattr(each, "default_value"))
    own = material.session_uid, len(material.node_tree.links), [node.mute for node in nodes]
    return own, images, [each[:] if hasattr(each, "__len__") else each for each in values]


def fill(obj: bpy.types.Object, geometry: Geometry) -> None:
    """Write a mesh or points into an object whose mesh is empty."""
    if isinstance(geometry, Points):
        _add_vertices(obj.data, geometry.positions)
        bulk.set_attribute(obj.data, splat_materials.COLOUR, "FLOAT_COLOR", geometry.colours)
        RADIUS.set(obj.modifiers[0], geometry.radius)
    elif isinstance(geometry, Mesh) and len(geometry.triangles):
        _fill_mesh(obj.data, geometry)


def _add_vertices(mesh: bpy.types.Mesh, positions: Floats) -> None:
    mesh.vertices.add(len(positions))
    bulk.set_attribute(mesh, "position", "FLOAT_VECTOR", positions)


def _fill_mesh(mesh: bpy.types.Mesh, arrays: Mesh) -> None:
    _add_vertices(mesh, arrays.positions)
    mesh.loops.add(corners := arrays.triangles.size)
    mesh.polygons.add(len(arrays.triangles))
    bulk.set_attribute(mesh, ".corner_vert", "INT", arrays.triangles, "CORNER")
    mesh.polygons.foreach_set("loop_start", np.arange(0, corners, 3, dtype=np.int32))
    mesh.update(calc_edges=True)
    if arrays.normals is None:
        bulk.set_attribute(mesh, "sharp_face", "BOOLEAN", np.ones(len(arrays.triangles)), "FACE")
    else:
        bulk.set_attribute(mesh, "custom_normal", "FLOAT_VECTOR", arrays.normals)
    if arrays.uvs is not None:
        mesh.uv_layers.new(do_init=False).uv.foreach_set("vector", arrays.uvs.ravel())
    if arrays.colours is not None:
        bulk.set_attribute(mesh, materials.COLOUR, "FLOAT_COLOR", arrays.colours)
        mesh.color_attributes.active_color_name = materials.COLOUR
    if len(arrays.specs) > 1:
        bulk.set_attribute(mesh, "material_index", "INT", arrays.material_indices, "FACE")
