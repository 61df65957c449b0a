"""Traits that pass from a data-block to everything built on it, such as changing over time."""

from collections.abc import Callable, Collection

import bpy

from ..base import animation, handlers, stamps

_GEOMETRY_SOURCES = {
    *("OBJECT", "COLLECTION", "MESH", "KEY", "CURVE", "CURVES", "POINTCLOUD", "VOLUME", "META"),
    *("GREASEPENCIL", "GREASEPENCIL_V3", "ARMATURE", "LATTICE", "CAMERA", "PARTICLE"),
    *("NODETREE", "TEXTURE", "IMAGE", "CACHEFILE", "MOVIECLIP", "LIGHT"),
}
_SIMULATING = {"CLOTH", "SOFT_BODY", "FLUID", "DYNAMIC_PAINT", "COLLISION"}
_TIMED_MODIFIERS = {"WAVE", "BUILD", "MESH_CACHE", "MESH_SEQUENCE_CACHE", "OCEAN", "EXPLODE"}
_TIMED_NODES = {"GeometryNodeInputSceneTime", "GeometryNodeBake", "GeometryNodeInputActiveCamera"}


class Influence:
    """Finds the objects that have a trait, as lists of session uids."""

    def __init__(self) -> None:
        everything = bpy.data.user_map()
        self._users = {
            block: users
            for block, users in everything.items()
            if block.id_type in _GEOMETRY_SOURCES
        }

    def changing(self, measured: Collection[bpy.types.Object] = ()) -> list[int]:
        """The culling modifier of a `measured` scatter does not follow the camera."""
        return self._spread(lambda block: _is_timed(block, block in measured) or _simulates(block))

    def has_any_change(self) -> bool:
        """Whether anything in the file may differ between frames, shaders included."""
        data = bpy.data
        owners = (*data.materials, *data.worlds, *data.lights, *data.scenes)
        trees = filter(None, (getattr(each, "node_tree", None) for each in owners))
        blocks = (*self._users, *owners, *trees)
        scripted = handlers.has_foreign("frame_change_pre", "frame_change_post")
        return (
            scripted
            or any(_is_timed(each, False) or _simulates(each) for each in blocks)
            or bool(self.with_keyed_visibility())
        )

    def with_keyed_visibility(self) -> list[int]:
        return self._spread(lambda b: b.id_type == "OBJECT" and animation.keys_visibility(b))

    def simulated(self) -> list[int]:
        """The parts of simulations, which would change if one were hidden for a frame."""
        return self._spread(_simulates, through={"NODETREE"})

    def different_in_renders(self) -> list[int]:
        return self._spread(_renders_differently)

    def _spread(
        self, is_source: Callable[[bpy.types.ID], bool], through: set[str] = _GEOMETRY_SOURCES
    ) -> list[int]:
        found = set(filter(is_source, self._users))
        pending = list(found)
        while pending:
            # A culling modifier's own drivers tell that it changes, and a bake changes no shape.
            ours = stamps.CULLING_GROUP in (block := pending.pop()) or stamps.BAKE_PART in block
            if block.id_type in through and not ours:
                new = {user for user in self._users[block] - found if user in self._users}
                found |= new
                pending += new
        return [block.session_uid for block in found if block.id_type == "OBJECT"]


def _has_node(block: bpy.types.ID, kinds: set[str]) -> bool:
    return block.id_type == "NODETREE" and any(node.bl_idname in kinds for node in block.nodes)


def _is_timed(block: bpy.types.ID, is_measured: bool) -> bool:
    harmless = ["hide_"] if block.id_type == "OBJECT" else []
    if is_measured:
        harmless += [m.path_from_id() for m in block.modifiers if stamps.is_culler(m)]
    if any(not path.startswith(tuple(harmless)) for path in animation.paths(block)):
        return True
    if block.id_type == "OBJECT":
        return any(modifier.type in _TIMED_MODIFIERS for modifier in block.modifiers)
    return (
        block.id_type.startswith(("CACHEFILE", "MOVIECLIP", "GREASEPENCIL"))
        or getattr(block, "source", "") in {"SEQUENCE", "MOVIE"}
        or getattr(block, "is_sequence", False)
        or _has_node(block, _TIMED_NODES)
    )


def _simulates(block: bpy.types.ID) -> bool:
    if block.id_type != "OBJECT":
        return _has_node(block, {"GeometryNodeSimulationOutput"})
    return bool(
        block.rigid_body
        or (block.field and block.field.type != "NONE")
        or any(modifier.type in _SIMULATING for modifier in block.modifiers)
        or any(s.settings.type == "EMITTER" or s.use_hair_dynamics for s in block.particle_systems)
    )


def _renders_differently(block: bpy.types.ID) -> bool:
    if block.id_type == "COLLECTION":
        return block.hide_viewport and not block.hide_render
    if block.id_type != "OBJECT":
        return _has_node(block, {"GeometryNodeIsViewport"})
    modifiers = list(block.modifiers)
    return bool(
        (block.hide_viewport and not block.hide_render)
        or block.particle_systems
        or any(m.show_render != m.show_viewport for m in modifiers)
        or any(m.type == "SUBSURF" and m.levels != m.render_levels for m in modifiers[:-1])
        or any(m.type == "MULTIRES" and m.levels != m.render_levels for m in modifiers)
    )
