"""The node groups of Octant's modifiers: one of each kind in a file, kept up to date."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import bpy

from .. import bulk, session
from ..session import State
from . import layout, updates
from .graph import Graph, Value
from .groups import GRAPH_VERSION
from .inputs import Input

_PARTS = {"octant_function", "octant_material", "octant_picture_material"}
_ALL: list["ModifierGroup"] = []


@dataclass
class _Users(State):
    lists_objects = True
    by_stamp: dict[str, tuple[object, list[bpy.types.Object]]] = field(default_factory=dict)


@dataclass(frozen=True)
class StampedGroup:
    """Finds the modifiers whose group has a stamp, without knowing how to build it."""

    stamp: str

    def is_in_file(self) -> bool:
        return bool(self._trees())

    def on(self, obj: bpy.types.Object | None) -> bpy.types.NodesModifier | None:
        return next(filter(self._is_ours, obj.modifiers), None) if obj else None

    def all_on(self, obj: bpy.types.Object) -> list[bpy.types.NodesModifier]:
        return list(filter(self._is_ours, obj.modifiers))

    def users(self) -> list[bpy.types.Object]:
        """The objects with this modifier. Searching by group is free in a file that has none."""
        trees = self._trees()
        users = bpy.data.user_map(subset=trees, value_types={"OBJECT"}).values() if trees else ()
        return sorted(filter(self.on, set().union(*users)), key=lambda obj: obj.name_full)

    def users_in(self, scene: bpy.types.Scene) -> list[bpy.types.Object]:
        users = self.users()
        members = set(bulk.uids(scene.objects).tolist()) if users else set()
        return [obj for obj in users if obj.session_uid in members]

    def recent_users(self) -> list[bpy.types.Object]:
        """`users` for drawing: searched for again only when user or object counts change."""
        counts = [(t.session_uid, t.users) for t in self._trees()], len(bpy.data.objects)
        recent = _Users.get().by_stamp
        if recent.get(self.stamp, (None, []))[0] != counts:
            recent[self.stamp] = counts, self.users()
        return recent[self.stamp][1]

    def _is_ours(self, modifier: bpy.types.Modifier) -> bool:
        return modifier.type == "NODES" and self.stamp in (modifier.node_group or ())

    def _trees(self) -> list[bpy.types.GeometryNodeTree]:
        return [tree for tree in bpy.data.node_groups if self.stamp in tree]


@dataclass(frozen=True)
class ModifierGroup(StampedGroup):
    title: str
    description: str
    inputs: Sequence[Input]
    build: Callable[..., Value]  # from a Graph, the input geometry and the variant's keywords

    def __post_init__(self) -> None:
        _ALL.append(self)

    def add_to(
        self, obj: bpy.types.Object, suffix: str = "", **variant: Any
    ) -> bpy.types.NodesModifier:
        tree = self.tree(suffix, variant)
        modifier = obj.modifiers.new(self.title, "NODES")
        modifier.node_group = tree
        self._attach_drivers(modifier)
        session.forget_objects()
        return modifier

    def remove(self, modifier: bpy.types.NodesModifier) -> None:
        """Remove a modifier from its object, with the drivers of its inputs."""
        for control in self.inputs:
            modifier.id_data.driver_remove(control.path(modifier))
        modifier.id_data.modifiers.remove(modifier)

    def update(self) -> None:
        """Rebuild groups made by other versions: a node that Blender lacks empties the output."""
        for tree in self._trees():
            made = tree[self.stamp].to_dict()
            broken = any(node.bl_idname == "NodeUndefined" for node in tree.nodes)
            if made["graph"] <= GRAPH_VERSION and (broken or made != self._stamp(made["variant"])):
                self._build(tree, made["variant"])
        for obj in self.users():
            if obj.is_editable:
                self._attach_drivers(self.on(obj))

    def _attach_drivers(self, modifier: bpy.types.NodesModifier) -> None:
        for control in self.inputs:
            control.repair_paths(modifier)
            control.drive(modifier)

    def tree(self, suffix: str, variant: dict[str, Any]) -> bpy.types.GeometryNodeTree:
        for tree in self._trees():
            if not tree.library and tree[self.stamp]["variant"].to_dict() == variant:
                return tree
        tree = bpy.data.node_groups.new(self.title + suffix, "GeometryNodeTree")
        tree.is_modifier, tree.description = True, self.description
        for side in ("OUTPUT", "INPUT"):
            tree.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")
        self._build(tree, variant)
        return tree

    def _stamp(self, variant: dict[str, Any]) -> dict[str, Any]:
        blender = "{}.{}".format(*bpy.app.version)
        return {"graph": GRAPH_VERSION, "blender": blender, "variant": variant}

    def _build(self, tree: bpy.types.GeometryNodeTree, variant: dict[str, Any]) -> None:
        tree.nodes.clear()
        new = [control for control in self.inputs if control.name not in tree.interface.items_tree]
        for control in new:
            control.declare(tree)
        # A modifier takes its value for a new input at once, before the default has been set.
        for obj in self.users() if tree.users else ():
            for modifier in (each for each in self.all_on(obj) if each.node_group == tree):
                for control in (each for each in new if "default_value" in each.options):
                    control.set(modifier, control.options["default_value"])
        with updates.batching():
            g = Graph(tree)
            result = self.build(g, g.input("Geometry"), **variant)
            with g.frame("Result"):
                g.add("NodeGroupOutput", result)
        layout.arrange(tree)
        tree[self.stamp] = self._stamp(variant)


def update_all() -> None:
    for group in _ALL:
        group.update()


def remove_unused(groups: Sequence[ModifierGroup]) -> None:
    """Remove these groups if unused, with the groups and materials that only they used."""
    session.forget_objects()
    if unused := [tree for group in groups for tree in group._trees() if not tree.users]:
        bpy.data.batch_remove(unused)
        remove_orphans()


def remove_orphans() -> None:
    """Remove the generated groups and materials that nothing uses."""
    blocks = bpy.data.node_groups, bpy.data.materials
    while unused := [b for kind in blocks for b in kind if not b.users and _PARTS & set(b.keys())]:
        bpy.data.batch_remove(unused)
