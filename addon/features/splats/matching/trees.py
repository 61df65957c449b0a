"""The node trees that composite a scene, and those that Octant adds where it needs a place.

Blender 4.5 keeps one tree in the scene, 5.2 uses one node group, and 5.3 a stack of effects.
"""

import json

import bpy

from ....base.nodes.graph import Graph, Value
from ....base.stamps import MATCHED
from . import layers, record

ROLE = "octant_role"  # on each node of ours
_EMBEDDED = bpy.app.version < (5, 0)
_STACKED = bpy.app.version >= (5, 3)


def of_scene(scene: bpy.types.Scene) -> list[bpy.types.NodeTree]:
    if _STACKED:
        return [each.node_group for each in scene.compositor_effects if each.node_group]
    return list(filter(None, [scene.node_tree if _EMBEDDED else scene.compositing_node_group]))


def is_on(scene: bpy.types.Scene) -> bool:
    return scene.render.use_compositing and not (
        _EMBEDDED and scene.node_tree and not scene.use_nodes
    )


def used(scene: bpy.types.Scene) -> list[bpy.types.NodeTree]:
    """Those that a render runs, in order."""
    if not is_on(scene):
        return []
    if _STACKED:
        return [
            e.node_group for e in scene.compositor_effects if e.node_group and e.enable_for_render
        ]
    return of_scene(scene)


def sources(scene: bpy.types.Scene, tree: bpy.types.NodeTree) -> list[bpy.types.Node]:
    """The Render Layers nodes that bring this scene's pictures."""
    found = (node for node in tree.nodes if node.type == "R_LAYERS" and node.scene == scene)
    return [node for node in found if node.layer in layers.of_user(scene)]


def is_anothers(scene: bpy.types.Scene, tree: bpy.types.NodeTree) -> bool:
    """Whether a copied scene shares a tree that reads only the first scene's layers."""
    return not _EMBEDDED and tree.users > 1 and not sources(scene, tree)


def open_up(scene: bpy.types.Scene, with_end: bool) -> None:
    """Have renders run a tree that starts from Render Layers, and `with_end`, a last one too.

    A tree of the user's that is switched off stays out of them.
    """
    for tree in of_scene(scene):
        if _our_nodes(tree, "end") or (_our_nodes(tree, "start") and is_anothers(scene, tree)):
            _drop(scene, tree)
    has_ours = any(map(_our_nodes, of_scene(scene)))
    if _STACKED:
        _open_stack(scene, with_end)
    elif _EMBEDDED and not (has_ours or used(scene)):
        _enter_embedded(scene)
    elif not (has_ours or used(scene)):
        if scene.compositing_node_group:
            scene[MATCHED]["unused_tree"] = scene.compositing_node_group
        scene.compositing_node_group = _new_tree(scene, "Compositor Nodes", "start")
    record.change(scene, "render.use_compositing", True)
    if _EMBEDDED:
        record.change(scene, "use_nodes", True)


def close(scene: bpy.types.Scene) -> None:
    for tree in of_scene(scene):
        if not (tree.is_editable and (ours := _our_nodes(tree))):
            continue
        built_on = len(ours) < len(tree.nodes) and not _our_nodes(tree, "stand-in")
        if built_on and not is_anothers(scene, tree):
            for node in ours:
                del node[ROLE]
            record.forget(scene, "use_nodes")
        elif _EMBEDDED:
            _leave_embedded(tree, ours)
        else:
            _drop(scene, tree)


def marked(node: bpy.types.Node, role: str) -> bpy.types.Node:
    node[ROLE], node.select = role, False
    return node


def targets(socket: bpy.types.NodeSocket) -> list[bpy.types.NodeSocket]:
    return [link.to_socket for link in socket.links]


def _our_nodes(tree: bpy.types.NodeTree, role: str = "") -> list[bpy.types.Node]:
    return [node for node in tree.nodes if ROLE in node and role in ("", node[ROLE])]


def _open_stack(scene: bpy.types.Scene, with_end: bool) -> None:
    for effect in scene.compositor_effects:
        if effect.node_group and _our_nodes(effect.node_group, "start"):
            effect.enable_for_render = True
        elif not scene.render.use_compositing:
            record.change(scene, effect.path_from_id("enable_for_render"), False)
    record.change(scene, "render.use_compositing", True)
    if not (trees := used(scene)) or any(map(_passes_image_in, trees[0].nodes)):
        starts = (e for e in scene.compositor_effects if e.node_group and _our_nodes(e.node_group))
        start = next(starts, None) or _add_effect(scene, "Octant Splats", "start")
        if scene.compositor_effects[0] != start:
            with bpy.context.temp_override(scene=scene):
                bpy.ops.scene.move_compositor_effect_to_index(name=start.name, index=0)
    if with_end and not sources(scene, used(scene)[-1]):
        _add_effect(scene, "Octant View Transform", "end")


def _passes_image_in(node: bpy.types.Node) -> bool:
    return node.type == "GROUP_INPUT" and node.outputs[0].is_linked


def _add_effect(scene: bpy.types.Scene, name: str, role: str) -> bpy.types.bpy_struct:
    effects = scene.compositor_effects
    active, effect = effects.active, effects.new(name)
    effect.node_group, effect.enable_for_preview = _new_tree(scene, name, role), False
    (active or effect).is_active = True
    return effect


def _new_tree(scene: bpy.types.Scene, name: str, role: str) -> bpy.types.NodeTree:
    tree = bpy.data.node_groups.new(name, "CompositorNodeTree")
    tree.interface.new_socket("Image", in_out="OUTPUT", socket_type="NodeSocketColor")
    g = Graph(tree)
    image = _first_layer(g, scene, role)
    if role == "end":
        tree.interface.new_socket("Image", socket_type="NodeSocketColor")
        image = g.node("NodeGroupInput")
        marked(image.socket.node, role).location.y = 200
    marked(g.add("NodeGroupOutput", image), role).location.x = 800
    return tree


def _drop(scene: bpy.types.Scene, tree: bpy.types.NodeTree) -> None:
    if _STACKED:
        effects = scene.compositor_effects
        active = effects.active.name if effects.active else ""
        effects.remove(next(each for each in effects if each.node_group == tree))
        if active in effects:
            effects[active].is_active = True
    else:
        scene.compositing_node_group = scene[MATCHED].get("unused_tree")
    if not tree.users:
        bpy.data.node_groups.remove(tree)


def _enter_embedded(scene: bpy.types.Scene) -> None:
    """Blender 4.5 has one tree for a scene, so the user's unused outputs are muted."""
    is_new = not scene.node_tree
    record.change(scene, "use_nodes", True)
    tree = scene.node_tree
    if is_new:
        tree.nodes.clear()
    g, role = Graph(tree), "stand-in" if tree.nodes else "start"
    muted = [node for node in tree.nodes if node.type == "OUTPUT_FILE" and not node.mute]
    for node in muted:
        node.mute = True
    source = _first_layer(g, scene, role)
    source.socket.node["muted"] = json.dumps([node.name for node in muted])
    output = next((node for node in tree.nodes if node.type == "COMPOSITE"), None)
    if not output:
        output = marked(g.add("CompositorNodeComposite"), role)
        output.location.x = 800
    for link in output.inputs[0].links:
        source.socket.node["replaces"] = json.dumps([link.from_node.name, link.from_socket.name])
    g.feed(output.inputs[0], source)


def _leave_embedded(tree: bpy.types.NodeTree, ours: list[bpy.types.Node]) -> None:
    for node in ours:
        for name in json.loads(node.get("muted", "[]")):
            if name in tree.nodes:
                tree.nodes[name].mute = False
        name, socket = json.loads(node.get("replaces", '["", ""]'))
        for target in targets(node.outputs[0]) if name in tree.nodes else ():
            tree.links.new(tree.nodes[name].outputs[socket], target)
    if len(ours) == len(tree.nodes):  # they are what Blender itself starts a tree with
        for node in ours:
            del node[ROLE]
        return
    for node in ours:
        tree.nodes.remove(node)


def _first_layer(g: Graph, scene: bpy.types.Scene, role: str) -> Value:
    """The layer that a render without the compositor gives."""
    own = layers.of_user(scene)
    name = next((name for name, layer in own.items() if layer.use), next(iter(own)))
    return g.value(marked(g.add("CompositorNodeRLayers", scene=scene, layer=name), role).outputs[0])
