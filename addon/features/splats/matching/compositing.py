"""Splicing Octant's nodes into a scene's compositor, around the user's own, and out again."""

import json

import bpy
from mathutils import Vector

from .....core.errors import OctantError
from ....base.nodes import groups
from ....base.nodes.graph import Graph, Value
from ....base.nodes.inputs import Driven
from ....base.stamps import MATCHED
from ....geometry.picture import materials
from . import colours, layers, merge_nodes, record

_ROLE = "octant_role"  # on each node of ours
_OUTPUTS = {"COMPOSITE", "GROUP_OUTPUT"}
_EMBEDDED = bpy.app.version < (5, 0)
_NOISY = "Noisy Image"
_MATTES = [f"CryptoMaterial0{number}" for number in range(3)]


def tree_of(scene: bpy.types.Scene) -> bpy.types.NodeTree | None:
    return scene.node_tree if _EMBEDDED else scene.compositing_node_group


def check(scene: bpy.types.Scene) -> None:
    if (tree := tree_of(scene)) and _is_used(scene) and not tree.is_editable:
        raise OctantError(f'The compositor of "{scene.name}" is linked; make "{tree.name}" local.')


def writes_files(scene: bpy.types.Scene) -> bool:
    tree = _is_used(scene) and tree_of(scene)
    return bool(tree and any(node.type == "OUTPUT_FILE" for node in tree.nodes))


def sync(scene: bpy.types.Scene) -> None:
    """Wire the compositor, unless it is wired for the scene as it is now."""
    if scene[MATCHED].get("wired") == _wiring(scene):
        return
    _unwire(scene)
    g = Graph(_tree_to_use(scene))
    merges = [_merge(g, scene, node) for node in _sources(scene)]
    if colours.is_exact(scene):
        for output in [node for node in g.tree.nodes if node.type in _OUTPUTS]:
            _finish(g, scene, output, merges)
    scene[MATCHED]["wired"] = _wiring(scene)


def remove(scene: bpy.types.Scene) -> None:
    _unwire(scene)
    tree = tree_of(scene)
    ours = [node for node in tree.nodes if _ROLE in node] if tree and tree.is_editable else []
    if not ours:
        return
    if len(ours) < len(tree.nodes) and not any(node.get(_ROLE) == "stand-in" for node in ours):
        # The user has built on the nodes that Octant began the tree with.
        for node in ours:
            del node[_ROLE]
        record.forget(scene, "use_nodes")
    elif _EMBEDDED:
        _leave_embedded(tree, ours)
    else:
        scene.compositing_node_group = scene[MATCHED].get("unused_tree")
        if not tree.users:
            bpy.data.node_groups.remove(tree)


def _is_used(scene: bpy.types.Scene) -> bool:
    return scene.render.use_compositing and (scene.use_nodes if _EMBEDDED else bool(tree_of(scene)))


def _sources(scene: bpy.types.Scene) -> list[bpy.types.Node]:
    """The Render Layers nodes that bring this scene's pictures."""
    tree = tree_of(scene)
    found = (node for node in (tree.nodes if tree else ()) if node.type == "R_LAYERS")
    ours = (node for node in found if node.scene == scene and node.get(_ROLE) != "shadows")
    return [node for node in ours if node.layer in layers.of_user(scene)]


def _wiring(scene: bpy.types.Scene) -> str:
    """All that the nodes depend on, with what the sources feed, which the user can change."""
    tree = tree_of(scene)
    fed = [
        (link.from_node.name, link.from_socket.name, link.to_node.name)
        for link in (tree.links if tree else ())
        if link.from_node.type == "R_LAYERS" or link.to_node.type in _OUTPUTS
    ]
    sources = [(node.name, node.layer, bool(_noisy(node))) for node in _sources(scene)]
    shadows = {name: layer.name for name, layer in layers.shadow_layers(scene).items()}
    setting = colours.view_of(scene), colours.is_exact(scene), scene.render.engine, _is_used(scene)
    version = groups.GRAPH_VERSION, bpy.app.version[:2]
    return json.dumps([sorted(fed), sources, shadows, repr(setting), version, _material_names()])


def _material_names() -> str:
    return ",".join(sorted(each.name for each in materials.of_role(materials.BLENDED)))


def _tree_to_use(scene: bpy.types.Scene) -> bpy.types.NodeTree:
    """The user's tree if renders use it. One that is switched off stays out of them."""
    tree = tree_of(scene)
    is_ours = bool(tree) and any(_ROLE in node for node in tree.nodes)
    if is_ours and not _EMBEDDED and not _sources(scene):  # that of the scene which this one copies
        scene.compositing_node_group = tree = None
    if not (tree and (is_ours or _is_used(scene))):
        tree = _enter_embedded(scene) if _EMBEDDED else _new_tree(scene)
    record.change(scene, "render.use_compositing", True)
    return tree


def _new_tree(scene: bpy.types.Scene) -> bpy.types.NodeTree:
    if scene.compositing_node_group:
        scene[MATCHED]["unused_tree"] = scene.compositing_node_group
    tree = bpy.data.node_groups.new("Compositor Nodes", "CompositorNodeTree")
    tree.interface.new_socket("Image", in_out="OUTPUT", socket_type="NodeSocketColor")
    scene.compositing_node_group = tree
    g = Graph(tree)
    output = _ours(g.add("NodeGroupOutput", _first_layer(g, scene, "start")), "start")
    output.location.x = 800
    return tree


def _enter_embedded(scene: bpy.types.Scene) -> bpy.types.NodeTree:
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
        output = _ours(g.add("CompositorNodeComposite"), role)
        output.location.x = 800
    for link in output.inputs[0].links:
        source.socket.node["replaces"] = json.dumps([link.from_node.name, link.from_socket.name])
    g.feed(output.inputs[0], source)
    return tree


def _leave_embedded(tree: bpy.types.NodeTree, ours: list[bpy.types.Node]) -> None:
    for node in ours:
        for name in json.loads(node.get("muted", "[]")):
            if name in tree.nodes:
                tree.nodes[name].mute = False
        name, socket = json.loads(node.get("replaces", '["", ""]'))
        for target in _targets(node.outputs[0]) if name in tree.nodes else ():
            tree.links.new(tree.nodes[name].outputs[socket], target)
    if len(ours) == len(tree.nodes):  # they are what Blender itself starts a tree with
        for node in ours:
            del node[_ROLE]
        return
    for node in ours:
        tree.nodes.remove(node)


def _first_layer(g: Graph, scene: bpy.types.Scene, role: str) -> Value:
    """The layer that a render without the compositor gives."""
    own = layers.of_user(scene)
    name = next((name for name, layer in own.items() if layer.use), next(iter(own)))
    return Value(g, _ours(g.add("CompositorNodeRLayers", scene=scene, layer=name), role).outputs[0])


def _merge(g: Graph, scene: bpy.types.Scene, source: bpy.types.Node) -> Value:
    image = Value(g, source.outputs[0])
    targets = _targets(image.socket)
    passes = [image[name] for name in (*_MATTES, *materials.PASSES)]
    # These only give the inputs their types.
    number = image["Alpha"]
    merge = merge_nodes.merged(
        g, image, image, *passes, image, number, number, colours.view_of(scene), _material_names()
    )
    node = _graded(_ours(merge.socket.node, "splice"), scene)
    node.location_absolute, node.hide = source.location_absolute + Vector((300, 60)), True
    for name, unused in (("Shadow", 1), ("Noisy", 0)):
        g.tree.links.remove(node.inputs[name].links[0])
        node.inputs[name].default_value = (unused,) * 4
    if noisy := _noisy(source):
        g.tree.links.new(noisy, node.inputs["Noisy"])
    if layer := layers.shadow_layers(scene).get(source.layer):
        shadows = _ours(g.add("CompositorNodeRLayers", scene=scene, layer=layer.name), "shadows")
        shadows.location_absolute, shadows.hide = node.location_absolute.copy(), True
        shadows.location.x -= 300
        if name := layers.SHADOW_PASSES.get(scene.render.engine):
            g.tree.links.new(shadows.outputs[name], node.inputs["Shadow"])
    for target in targets:
        g.feed(target, merge)
    return merge


def _noisy(source: bpy.types.Node) -> bpy.types.NodeSocket | None:
    return next((each for each in source.outputs if each.name == _NOISY and each.enabled), None)


def _finish(g: Graph, scene: bpy.types.Scene, output: bpy.types.Node, merges: list[Value]) -> None:
    if not (merges and output.inputs[0].links):
        return
    image = Value(g, output.inputs[0].links[0].from_socket)
    merge = next((each for each in merges if _feeds(each.socket.node, output)), merges[0])
    number = Value(g, merge.socket.node.inputs[0].links[0].from_node.outputs["Alpha"])
    shown = merge_nodes.finished(g, merge, *merge.outputs(), number, number, colours.view_of(scene))
    node = _graded(_ours(shown.socket.node, "splice"), scene)
    node.location_absolute, node.hide = output.location_absolute.copy(), True
    node.location.x -= 200
    g.feed(node.inputs[0], image)
    g.feed(output.inputs[0], shown)


def _graded(node: bpy.types.Node, scene: bpy.types.Scene) -> bpy.types.Node:
    for name in ("exposure", "gamma"):
        socket = node.inputs[name.title()]
        node.id_data.links.remove(socket.links[0])
        path = f"{colours.settings_path(scene)}.{name}"
        socket.default_value = scene.path_resolve(path)
        Driven(name, {name: path}).add_to(node.id_data, socket.path_from_id("default_value"))
    return node


def _unwire(scene: bpy.types.Scene) -> None:
    tree = tree_of(scene)
    if not (tree and tree.is_editable) or _is_anothers(tree, scene):
        return
    for node in [node for node in tree.nodes if node.get(_ROLE) in {"splice", "shadows"}]:
        if node[_ROLE] == "splice":
            for link in node.inputs[0].links if node.node_tree else ():
                for target in _targets(node.outputs[0]):
                    tree.links.new(link.from_socket, target)
            for socket in node.inputs[-2:]:
                socket.driver_remove("default_value")
        tree.nodes.remove(node)


def _is_anothers(tree: bpy.types.NodeTree, scene: bpy.types.Scene) -> bool:
    """Whether a copied scene shares a tree that reads only the first scene's layers."""
    return not _EMBEDDED and tree.users > 1 and not _sources(scene)


def _ours(node: bpy.types.Node, role: str) -> bpy.types.Node:
    node[_ROLE], node.select = role, False
    return node


def _targets(socket: bpy.types.NodeSocket) -> list[bpy.types.NodeSocket]:
    return [link.to_socket for link in socket.links]


def _feeds(node: bpy.types.Node, other: bpy.types.Node) -> bool:
    reached, fresh = {node}, {node}
    while fresh:
        fresh = {link.to_node for link in node.id_data.links if link.from_node in fresh} - reached
        reached |= fresh
    return other in reached
