"""Why an object cannot become an instance without changing the scene."""

from collections.abc import Iterator
from enum import Enum

import bpy

from ...base import membership, rna, stamps
from ...scene import links, surfaces


class Stay(Enum):
    ANIMATED = "Animated"
    PARENT = "Has children"
    TARGET = "Used by others"
    LINKED = "Linked"
    HIDDEN = "Hidden"
    BAKED = "Baked"
    MODIFIER = "Modifier"
    MATERIAL = "Material"
    ASSET = "Asset"
    SETTINGS = "Settings differ"


# What these do depends on nothing but the mesh, unless they name an object or use world space.
_PLAIN_MODIFIERS = {
    *("SUBSURF", "BEVEL", "SOLIDIFY", "MIRROR", "ARRAY", "SCREW", "WIREFRAME", "REMESH", "MASK"),
    *("TRIANGULATE", "WEIGHTED_NORMAL", "EDGE_SPLIT", "DECIMATE", "WELD", "NODES"),
    *("SMOOTH", "LAPLACIANSMOOTH", "SIMPLE_DEFORM", "CAST", "DISPLACE"),
}
_WORLDLY_NODES = {
    *("GeometryNodeObjectInfo", "GeometryNodeSelfObject", "GeometryNodeCollectionInfo"),
    *("GeometryNodeSimulationOutput", "GeometryNodeBake", "GeometryNodeInputActiveCamera"),
}
# Where a scene lists objects without relying on them.
_LISTINGS = {
    *("objects", "all_objects", "children", "layer_collection", "active_layer_collection"),
    *("depsgraph", "original", "links", "inputs", "outputs", "internal_links", "preview"),
}
_UNMAPPED_TEXTURES = {"TEX_IMAGE", "TEX_COORD", "TEX_ENVIRONMENT", "TEX_WHITE_NOISE"}


class Judge:
    """Decides which objects must stay objects. It is valid for one state of the file."""

    def __init__(self, view_layer: bpy.types.ViewLayer) -> None:
        self._view_layer = view_layer
        self._parents, self._used = _referenced()
        linked = (c for c in bpy.data.collections if c.library or c.override_library)
        self._linked = {obj for collection in linked for obj in collection.objects}
        self._assets = set(links.in_assets().tolist())
        self._collections = membership.collections_by_object()
        self._layers = [layer for scene in bpy.data.scenes for layer in scene.view_layers]
        self._moving: dict[bpy.types.Object | None, bool] = {None: False}
        self._materials: dict[bpy.types.Material, tuple[bool, bool]] = {}

    def reason(self, obj: bpy.types.Object) -> Stay | None:
        if obj.library or obj.override_library or obj in self._linked:
            return Stay.LINKED
        if stamps.BAKED in obj:
            return Stay.BAKED
        if self._moves(obj):
            return Stay.ANIMATED
        if obj in self._parents:
            return Stay.PARENT
        if obj.session_uid in self._assets:
            return Stay.ASSET
        # Any other user is a custom property or an add-on's.
        if obj in self._used or obj.users > len(self._collections[obj]) + obj.use_fake_user:
            return Stay.TARGET
        hidden = any(obj.hide_get(view_layer=layer) for layer in self._layers)
        if hidden or not obj.visible_get(view_layer=self._view_layer):
            return Stay.HIDDEN
        return Stay.MODIFIER if not all(map(_is_plain, obj.modifiers)) else None

    def added_materials(self, obj: bpy.types.Object) -> tuple[bpy.types.Material, ...]:
        """The materials that geometry nodes or a view layer may give it in place of its own."""
        values = [layer.material_override for layer in self._layers]
        for modifier in (each for each in obj.modifiers if each.type == "NODES"):
            values.append(rna.snapshot(modifier))
            for node in _nodes_in(modifier.node_group):
                values.append(getattr(node, "material", None))
                values += [each.default_value for each in node.inputs if each.type == "MATERIAL"]
        for value in values:
            values += value if isinstance(value, tuple) else ()
        return tuple(each for each in values if isinstance(each, bpy.types.Material))

    def tells_objects_apart(self, materials: tuple[bpy.types.Material | None, ...]) -> bool:
        return any(self._read(material)[0] for material in materials if material)

    def follows_own_axes(self, materials: tuple[bpy.types.Material | None, ...]) -> bool:
        """Whether any of these materials looks different once a transform has been applied."""
        return any(self._read(material)[1] for material in materials if material)

    def _moves(self, obj: bpy.types.Object | None) -> bool:
        if obj and obj not in self._moving:
            own = (data := obj.animation_data) and (data.action or data.drivers or data.nla_tracks)
            own = own or obj.constraints or obj.rigid_body or obj.rigid_body_constraint
            own = own or (obj.parent and obj.parent_type != "OBJECT")
            own = own or (obj.field and obj.field.type != "NONE")
            follows_path = obj.parent and obj.parent.type == "CURVE"
            self._moving[obj] = bool(own or follows_path) or self._moves(obj.parent)
        return self._moving[obj]

    def _read(self, material: bpy.types.Material) -> tuple[bool, bool]:
        if material not in self._materials:
            nodes = list(surfaces.connected_nodes(material.node_tree)) if material.node_tree else []
            self._materials[material] = any(map(_reads_object, nodes)), any(map(_reads_axes, nodes))
        return self._materials[material]


def changes_over_time(mesh: bpy.types.Mesh) -> bool:
    return bool(mesh.shape_keys or mesh.animation_data)


def _referenced() -> tuple[set[bpy.types.Object], set[bpy.types.Object]]:
    """The parents, and the objects that anything but a collection names."""
    kinds = {each.identifier for each in bpy.types.ID.bl_rna.properties["id_type"].enum_items}
    kinds -= {"COLLECTION", "SCENE", "SCREEN", "WORKSPACE", "WINDOWMANAGER"}
    parents, used = set(), set()
    user_map = bpy.data.user_map(key_types={"OBJECT", "COLLECTION"}, value_types=kinds)
    for block, users in user_map.items():
        if not users:
            continue
        if block.id_type == "COLLECTION":
            used.update(block.all_objects)
        elif any(getattr(user, "parent", None) == block for user in users):
            parents.add(block)
            used.update(block.children_recursive if block.instance_type != "NONE" else ())
        else:
            used.add(block)
    for scene in bpy.data.scenes:
        for block in rna.named_by(scene, _LISTINGS):
            used.update(block.all_objects if block.id_type == "COLLECTION" else [block])
    return parents, used


def _is_plain(modifier: bpy.types.Modifier) -> bool:
    if modifier.type not in _PLAIN_MODIFIERS or getattr(modifier, "texture_coords", "") == "GLOBAL":
        return False
    if modifier.type == "NODES":
        return not any(node.bl_idname in _WORLDLY_NODES for node in _nodes_in(modifier.node_group))
    pointers = (p.identifier for p in modifier.bl_rna.properties if p.type == "POINTER")
    names_object = any(isinstance(getattr(modifier, name), bpy.types.Object) for name in pointers)
    return not names_object and getattr(modifier, "space", "") != "GLOBAL"


def _nodes_in(tree: bpy.types.NodeTree | None) -> Iterator[bpy.types.Node]:
    for node in tree.nodes if tree else ():
        yield node
        yield from _nodes_in(getattr(node, "node_tree", None))


def _linked(node: bpy.types.Node) -> set[str]:
    return {output.name for output in node.outputs if output.is_linked}


def _reads_object(node: bpy.types.Node) -> bool:
    if node.type == "OBJECT_INFO":
        return bool(_linked(node) - {"Material Index"})
    if node.type == "ATTRIBUTE":
        return node.attribute_type in {"OBJECT", "INSTANCER"}
    return node.type == "SCRIPT" or getattr(node, "from_instancer", False)


def _reads_axes(node: bpy.types.Node) -> bool:
    if node.type == "TEX_COORD":
        return bool(_linked(node) & {"Generated", "Normal", *["Object"] * (not node.object)})
    if node.type.startswith("TEX_") and "Vector" in node.inputs:
        boxed = getattr(node, "projection", "") == "BOX"
        return boxed or not (node.type in _UNMAPPED_TEXTURES or node.inputs["Vector"].is_linked)
    if node.type == "ATTRIBUTE":
        return node.attribute_name in {"position", "generated"}
    if "Tangent" in node.inputs and not node.inputs["Tangent"].is_linked:
        amount = node.inputs.get("Anisotropic") or node.inputs.get("Anisotropy")
        return bool(amount and (amount.is_linked or amount.default_value))
    menus = "space", "convert_from", "convert_to", "direction_type"
    spaces = (getattr(node, name, "") for name in menus)
    radial = node.type == "NEW_GEOMETRY" and "Tangent" in _linked(node)
    return radial or any("OBJECT" in s or s == "RADIAL" for s in spaces)
