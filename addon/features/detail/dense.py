"""The objects that can have a stand-in, and how those that share a mesh go on sharing it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager

import bpy

from ....core.progress import Job, part
from ...base import animation, bulk
from ...scene import bounds, evaluation
from . import dials, nodes, stand_ins
from .plan import Purpose, StandIn, Steps
from .stand_ins import Ladder
from .subjects import Subjects, nodes_of, targets_of

FEWEST_TRIANGLES = 4000
_GLOSSY = 3  # a mirror shows a wrong normal more than a matte surface does


def _acting(obj: bpy.types.Object) -> list[bpy.types.Modifier]:
    acting = (each for each in obj.modifiers if each.show_render or each.show_viewport)
    return [each for each in acting if not nodes.is_ours(each)]


def _only_moves(obj: bpy.types.Object, acting: list[bpy.types.Modifier]) -> bool:
    """Whether what its modifiers make is the same wherever it goes."""
    keyed = any(path.startswith("modifiers") for path in animation.paths(obj))
    return not keyed and all(
        dials.kind_of(each) in dials.SELF_CONTAINED and not targets_of(each) for each in acting
    )


class DenseMeshes:
    def __init__(self, subjects: Subjects, keys: dict[int, str] | None = None) -> None:
        """`keys` has those of meshes that are known not to have changed, by session uid."""
        self._subjects, self._keys = subjects, {} if keys is None else keys
        self._ladders: dict[bpy.types.ID, Ladder | None] = {}

    def among(self, objects: Iterable[bpy.types.Object]) -> list[bpy.types.Object]:
        meshes = (obj for obj in objects if obj.type == "MESH")
        dense = (obj for obj in meshes if bounds.triangle_count(obj.data) >= FEWEST_TRIANGLES)
        return list(filter(self._keeps_its_shape, dense))

    def _keeps_its_shape(self, obj: bpy.types.Object) -> bool:
        subjects, mesh = self._subjects, obj.data
        if mesh.shape_keys or mesh.animation_data or mesh.is_editmode or not subjects.allows(obj):
            return False
        if acting := _acting(obj):
            changes = obj.session_uid in subjects.changing and not _only_moves(obj, acting)
            unsure = changes or obj.session_uid in subjects.unlike_render
            if unsure or any(each.type in dials.SUBDIVIDING for each in acting):
                return False
        named = {
            node.attribute_name
            for material in bounds.slot_materials(obj)
            for node in nodes_of(material)
            if node.type == "ATTRIBUTE"
        }
        look = subjects.look_of(obj)
        return bool(look and not look.displacement) and named.isdisjoint(obj.vertex_groups.keys())

    def strictness(self, obj: bpy.types.Object) -> float:
        look = self._subjects.look_of(obj)
        return _GLOSSY if look and look.glossy else 1

    def ladders(self, objects: list[bpy.types.Object]) -> Job[dict[bpy.types.Object, Ladder]]:
        """Of those objects that can be simplified. Objects that share a mesh share its ladder."""
        sources = {obj: obj if _acting(obj) else obj.data for obj in objects}
        new = {source: obj for obj, source in sources.items() if source not in self._ladders}
        for number, (source, obj) in enumerate(new.items()):
            with self._mesh_of(obj) as mesh:
                ladder = None
                if mesh:
                    job = stand_ins.ladder_of(mesh, self._keys.get(source.session_uid))
                    ladder = yield from part(job, number / len(new), (number + 1) / len(new))
                    if source != obj:
                        self._keys.setdefault(source.session_uid, ladder.key)
                    else:  # an evaluated mesh has a texture space of its own
                        ladder.texture_space = (
                            obj.data.texspace_location[:],
                            obj.data.texspace_size[:],
                        )
            self._ladders[source] = ladder if ladder and ladder.top else None
            yield (number + 1) / len(new)
        return {obj: found for obj, s in sources.items() if (found := self._ladders[s])}

    @contextmanager
    def _mesh_of(self, obj: bpy.types.Object) -> Iterator[bpy.types.Mesh | None]:
        if not _acting(obj):
            with bulk.borrowed_mesh(obj) as mesh:
                yield mesh
            return
        scene, copy = self._subjects.scene, None
        with evaluation.at_other_frames([obj], scene, shapes=True) as at:
            geometry = obj.evaluated_get(at(scene.frame_current)).evaluated_geometry()
            if mesh := only_mesh(geometry):
                copy = mesh.copy()
        try:
            yield copy if copy and copy.polygons else None
        finally:
            if copy:
                bpy.data.meshes.remove(copy)


def has_own_geometry(geometry: bpy.types.GeometrySet, but_mesh: bool = False) -> bool:
    more = geometry.pointcloud, geometry.curves, geometry.volume, geometry.grease_pencil
    return any(more) or bool(geometry.mesh and not but_mesh)


def only_mesh(geometry: bpy.types.GeometrySet) -> bpy.types.Mesh | None:
    mixed = has_own_geometry(geometry, but_mesh=True) or geometry.instance_references()
    return None if mixed else geometry.mesh


def uses(
    levels: Mapping[bpy.types.Object, Steps],
    ladders: dict[bpy.types.Object, Ladder],
    purpose: Purpose,
) -> dict[bpy.types.Object, StandIn]:
    """The stand-ins for these levels, wherever they take less memory than the meshes do."""
    sharing, found = defaultdict(list), {}
    for obj in levels:
        sharing[ladders[obj]].append(obj)
    for ladder, objects in sharing.items():
        finest = {obj: max(level for _, level in levels[obj]) for obj in objects}
        copies = objects
        if len(objects) > 1:
            copies = [obj for obj in objects if _is_tied_to_its_look(obj, purpose)]
        # Blender keeps a mesh once for all its users, but once for each that has a modifier.
        if (
            len(objects) > 1
            and ladder.triangles[[finest[o] for o in copies]].sum() > ladder.triangles[-1]
        ):
            objects = [obj for obj in objects if obj not in copies]
        for obj in objects:
            if (steps := levels[obj]) != ((steps[0][0], ladder.top),):
                shown = {level for _, level in steps} - {ladder.top}
                holders = {level: ladder.holder(level, purpose) for level in shown}
                found[obj] = StandIn(holders, steps, ladder.vertices, obj not in copies)
    return found


def _is_tied_to_its_look(obj: bpy.types.Object, purpose: Purpose) -> bool:
    """Whether it would look different, were its mesh an instance of another object."""
    if any(slot.link == "OBJECT" for slot in obj.material_slots):
        return True
    layers = (layer for scene in bpy.data.scenes for layer in scene.view_layers if layer.use)
    return purpose is not Purpose.VIEWPORT and (
        any(each.use_pass_object_index or each.use_pass_cryptomatte_object for each in layers)
        or any(map(_reads_its_object, bounds.slot_materials(obj)))
    )


def _reads_its_object(material: bpy.types.Material) -> bool:
    return any(
        node.type in {"OBJECT_INFO", "SCRIPT"}
        or (node.type == "ATTRIBUTE" and node.attribute_type != "GEOMETRY")
        for node in nodes_of(material)
    )
