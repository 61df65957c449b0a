"""Which objects may be given less detail, and what their materials would show of that."""

from functools import cached_property

import bpy

from ....core.detail.subdivision import Look
from ....core.tracing.shapes import Finish
from ...base import stamps
from ...geometry import hidden_cells
from ...scene import bounds, digests, links, surfaces
from ...scene.finishes import Finishes
from ...scene.influence import Influence

# A change to any emitter changes the noise of the whole picture, so it must save much.
_HEAVY_EMITTER = 20_000  # triangles
_OF_THE_FACES = ("Pointiness", "Random Per Island", "Parametric")
_CLEAR_GLOSS = 0.15  # the reflectance from which a reflection is what a surface looks like


def never_reduce(block: bpy.types.Object | bpy.types.Collection) -> bool:
    # Merely reading `octant` would add an empty group to every object in the file.
    return block.is_property_set("octant") and block.octant.never_reduce


class Subjects:
    """One state of the file."""

    def __init__(self, scene: bpy.types.Scene) -> None:
        self.scene, self._finishes = scene, Finishes(scene.render.engine != "CYCLES")
        held = [obj for c in bpy.data.collections if never_reduce(c) for obj in c.all_objects]
        self.opted_out = links.with_members([*held, *filter(never_reduce, bpy.data.objects)])
        self._used = set(links.used_by_others(but_instanced=True).tolist())
        self._used |= {
            obj.parent.session_uid
            for obj in bpy.data.objects
            if obj.parent and not (obj.parent_type == "OBJECT" and obj.parent.type != "CURVE")
        }
        self._follows_faces: dict[bpy.types.Material, bool] = {}

    @cached_property
    def _influence(self) -> Influence:
        return Influence()

    @cached_property
    def changing(self) -> set[int]:
        return set(self._influence.changing(set(hidden_cells.CULLERS.users())))

    @cached_property
    def unlike_render(self) -> set[int]:
        return set(self._influence.different_in_renders())

    @cached_property
    def _in_light_linking(self) -> set[bpy.types.Object]:
        linkings = (obj.light_linking for obj in bpy.data.objects)
        lists = {
            c for each in linkings for c in (each.receiver_collection, each.blocker_collection)
        }
        return {obj for each in lists - {None} for obj in each.all_objects}

    def can_be_impersonated(
        self, obj: bpy.types.Object, materials: set[bpy.types.Material]
    ) -> bool:
        """Whether another object, with the same plain settings, would render as it does."""
        layers = self.scene.view_layers
        if obj in self._in_light_linking or any(
            each.use and each.use_pass_cryptomatte_object for each in layers
        ):
            return False
        nodes = (node for material in materials for node in nodes_of(material))
        named = (n for n in nodes if n.type == "ATTRIBUTE" and n.attribute_type != "GEOMETRY")
        return not any(map(surfaces.reads_random, materials)) and not any(
            node.attribute_type == "OBJECT"
            or any(node.attribute_name.strip('["]') in each for each in (obj, obj.data))
            for node in named
        )

    def allows(self, obj: bpy.types.Object) -> bool:
        """Whether nothing but the picture depends on the object's geometry."""
        return not (
            obj.session_uid in self._used
            or obj in self.opted_out
            or obj.instance_type != "NONE"
            or obj.particle_systems
            or obj.rigid_body
            or (obj.field and obj.field.type != "NONE")
            or obj.mode != "OBJECT"
            or stamps.is_tile(obj)
            or stamps.is_splats(obj)
        )

    def look(
        self, materials: set[bpy.types.Material], triangles: int, smooth: bool = True
    ) -> Look | None:
        """None if the materials must have the faces as they are."""
        layers = self.scene.view_layers
        materials = materials | {each.material_override for each in layers} - {None}
        finishes = [self._finishes.rows[self._finishes.row_of(each)] for each in materials]
        if any(map(self._shows_faces, materials)):
            return None
        if triangles < _HEAVY_EMITTER and any(each.emission for each in finishes):
            return None
        displacement = max((each.displacement for each in finishes), default=0.0)
        return Look(smooth, any(map(_is_glossy, finishes)), displacement)

    def look_of(self, obj: bpy.types.Object, smooth: bool = True) -> Look | None:
        return self.look(bounds.slot_materials(obj), bounds.triangles(obj, True), smooth)

    def _shows_faces(self, material: bpy.types.Material) -> bool:
        if material not in self._follows_faces:
            self._follows_faces[material] = any(
                node.type in {"WIREFRAME", "SCRIPT"}
                or (
                    node.type == "NEW_GEOMETRY"
                    and any(node.outputs[name].is_linked for name in _OF_THE_FACES)
                )
                for node in nodes_of(material)
            )
        return self._follows_faces[material]


def targets_of(modifier: bpy.types.Modifier) -> list[bpy.types.Object]:
    """The objects that its settings and inputs name, alone or by collection."""
    pointers = (each.identifier for each in modifier.bl_rna.properties if each.type == "POINTER")
    named = [getattr(modifier, name) for name in pointers]
    named += digests.node_inputs(modifier) if getattr(modifier, "node_group", None) else ()
    found = [each for each in named if isinstance(each, bpy.types.Object)]
    collections = (each for each in named if isinstance(each, bpy.types.Collection))
    return found + [obj for each in collections for obj in each.all_objects]


def nodes_of(material: bpy.types.Material) -> list[bpy.types.Node]:
    return list(surfaces.connected_nodes(material.node_tree)) if material.node_tree else []


def _is_glossy(finish: Finish) -> bool:
    return finish.gloss > _CLEAR_GLOSS or finish.refraction > 0
