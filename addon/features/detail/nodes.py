"""The modifiers that put stand-ins in place. They run without Octant."""

import bpy

from ....core.detail.meshes import MOST_LEVELS
from ...base.nodes.graph import Graph, Value
from ...base.nodes.inputs import HIDDEN, Input
from ...base.nodes.modifier_groups import ModifierGroup


def _ours(name: str, socket_type: str) -> Input:
    return Input(name, socket_type, "Set by Octant", HIDDEN)


PURPOSE, LEVEL, VERTICES = (_ours(name, "Int") for name in ("Purpose", "Level", "Vertices"))
AS_INSTANCE = _ours("As Instance", "Bool")
LEVELS = [_ours(f"Level {level}", "Object") for level in range(MOST_LEVELS)]
TABLE, STAND_INS = _ours("Table", "Object"), _ours("Stand-ins", "Collection")
_CHOICE, _POSE = "octant_detail_choice", "octant_detail_pose"


def _points(geometry: Value) -> Value:
    return geometry.then("GeometryNodeAttributeDomainSize")["Point Count"]


def _stand_in(g: Graph, geometry: Value) -> Value:
    with g.frame("This frame's level"):
        holder = g.input(LEVELS[0])
        for level, each in enumerate(LEVELS[1:], 1):
            holder = g.choose(g.input(LEVEL).equals(level), g.input(each), holder)
    with g.frame("Unless it is missing, or the mesh has changed"):
        mesh, placed = (
            holder.then("GeometryNodeObjectInfo", As_Instance=each)["Geometry"]
            for each in (False, g.input(AS_INSTANCE))
        )
        fits = _points(geometry).equals(g.input(VERTICES)) & (g.input(LEVEL) < MOST_LEVELS)
        return g.choose(fits & (_points(mesh) > 0), placed, geometry)


def _instances(g: Graph, geometry: Value) -> Value:
    with g.frame("Thin out"):
        table = g.input(TABLE).then("GeometryNodeObjectInfo")["Geometry"]
        position, index = g.node("GeometryNodeInputPosition"), g.node("GeometryNodeInputIndex")
        # Random colours and motion blur follow an instance's id, which is otherwise its index.
        found = g.store(geometry, "id", g.node("GeometryNodeInputID"), domain="INSTANCE")
        found = g.store(found, _CHOICE, g.sample(table, position, index), domain="INSTANCE")
        scale, choice, _ = g.attribute(_CHOICE, "FLOAT_VECTOR").xyz()
        found = found.then("GeometryNodeDeleteGeometry", scale <= 0.0, domain="INSTANCE")
        found = found.then("GeometryNodeScaleInstances", Scale=scale)
    with g.frame("Stand-ins"):
        swapped = found.then("GeometryNodeSeparateComponents")["Instances"]
        swapped = swapped.then("GeometryNodeDeleteGeometry", choice < 0.0, domain="INSTANCE")
        kept = found.then("GeometryNodeDeleteGeometry", choice >= 0.0, domain="INSTANCE")
        pose = g.node("GeometryNodeInstanceTransform")
        swapped = g.store(swapped, _POSE, pose, "FLOAT4X4", "INSTANCE")
        meshes = g.input(STAND_INS).then("GeometryNodeCollectionInfo", Separate_Children=True)
        swapped = swapped.then("GeometryNodeInstancesToPoints").then(
            "GeometryNodeInstanceOnPoints",
            Instance=meshes,
            Pick_Instance=True,
            Instance_Index=choice,
        )
        pose = g.attribute(_POSE, "FLOAT4X4")
        swapped = swapped.then("GeometryNodeSetInstanceTransform", Transform=pose)
        both = g.add("GeometryNodeJoinGeometry", swapped)
        g.feed(both.inputs[0], kept)
        found = g.remove_attributes(g.value(both.outputs[0]), "octant_detail_*")
    with g.frame("Unless the instances have changed"):
        sizes = geometry.then("GeometryNodeAttributeDomainSize", component="INSTANCES")
        return g.choose(sizes["Instance Count"].equals(_points(table)), found, geometry)


STAND_IN = ModifierGroup(
    "octant_stand_in_group",
    ".Octant Stand-in",
    "Shows a simplified mesh in place of this one",
    [PURPOSE, LEVEL, VERTICES, AS_INSTANCE, *LEVELS],
    _stand_in,
)
INSTANCES = ModifierGroup(
    "octant_instance_detail_group",
    ".Octant Instance Detail",
    "Thins out sub-pixel instances, and shows simplified meshes in place of the others",
    [PURPOSE, TABLE, STAND_INS],
    _instances,
)


def is_ours(modifier: bpy.types.Modifier) -> bool:
    tree = getattr(modifier, "node_group", None) or ()
    return STAND_IN.stamp in tree or INSTANCES.stamp in tree


def is_shown_in_viewport(modifier: bpy.types.Modifier) -> bool:
    return modifier.show_viewport and is_ours(modifier)
