"""Splicing Octant's nodes into a scene's compositor, around the user's own, and out again."""

import json
from contextlib import suppress
from typing import Any

import bpy
from mathutils import Vector

from .....core.errors import OctantError
from ....base.nodes import groups
from ....base.nodes.graph import Graph, Value
from ....base.nodes.inputs import Driven
from ....base.stamps import MATCHED
from ....geometry.picture import materials
from . import colours, layers, merge_nodes, trees
from .trees import ROLE, marked

_OUTPUTS = {"COMPOSITE", "GROUP_OUTPUT"}
_PASSED_ON = "Image", "Alpha"
_NOISY = "Noisy Image"
_MATTES = [f"CryptoMaterial0{number}" for number in range(3)]


def check(scene: bpy.types.Scene) -> None:
    for tree in trees.used(scene):
        if trees.sources(scene, tree) and not tree.is_editable:
            raise OctantError(
                f'The compositor of "{scene.name}" is linked; make "{tree.name}" local.'
            )


def sync(scene: bpy.types.Scene, switch_on: bool) -> None:
    """Wire the compositor, unless it is wired for the scene as it is now."""
    if not (switch_on or trees.is_on(scene)) or scene[MATCHED].get("wired") == _wiring(scene):
        return
    _unwire(scene)
    trees.open_up(scene, with_end=colours.is_exact(scene))
    used = trees.used(scene)
    for tree in (each for each in dict.fromkeys(used) if each.is_editable):
        g = Graph(tree)
        merges = [_merge(g, scene, node) for node in trees.sources(scene, tree)]
        if colours.is_exact(scene) and tree == used[-1]:
            for output in [node for node in tree.nodes if node.type in _OUTPUTS]:
                _finish(g, scene, output, merges)
    scene[MATCHED]["wired"] = _wiring(scene)


def remove(scene: bpy.types.Scene) -> None:
    _unwire(scene)
    trees.close(scene)


def _wiring(scene: bpy.types.Scene) -> str:
    """All that the nodes depend on, with what the sources feed, which the user can change."""
    used = trees.used(scene)
    fed = [
        (number, link.from_node.name, link.from_socket.name, link.to_node.name)
        for number, tree in enumerate(used)
        for link in tree.links
        if link.from_node.type in {"R_LAYERS", "GROUP_INPUT"} or link.to_node.type in _OUTPUTS
    ]
    sources = [
        [(node.name, node.layer, bool(_noisy(node))) for node in trees.sources(scene, tree)]
        for tree in used
    ]
    shadows = {name: layer.name for name, layer in layers.shadow_layers(scene).items()}
    setting = colours.view_of(scene), colours.is_exact(scene), scene.render.engine
    version = groups.GRAPH_VERSION, bpy.app.version[:2]
    return json.dumps([sorted(fed), sources, shadows, repr(setting), version, _material_names()])


def _material_names() -> str:
    return ",".join(sorted(each.name for each in materials.of_role(materials.BLENDED)))


def _merge(g: Graph, scene: bpy.types.Scene, source: bpy.types.Node) -> Value:
    image = g.value(source.outputs[0])
    targets = {name: trees.targets(source.outputs[name]) for name in _PASSED_ON}
    # The image and its alpha only give types to the inputs that are set below.
    inputs: list[Any] = [image, image, *(image[name] for name in (*_MATTES, *materials.PASSES))]
    inputs += [image, *[image["Alpha"]] * 3, colours.view_of(scene), _material_names()]
    merge = merge_nodes.merged(g, *inputs)
    node = _graded(marked(merge.socket.node, "splice"), scene)
    node.location_absolute, node.hide = source.location_absolute + Vector((300, 60)), True
    for name in ("Shadow", "Noisy"):
        g.tree.links.remove(node.inputs[name].links[0])
        node.inputs[name].default_value = (0, 0, 0, 0)
    if noisy := _noisy(source):
        g.tree.links.new(noisy, node.inputs["Noisy"])
    if layer := layers.shadow_layers(scene).get(source.layer):
        shadows = marked(g.add("CompositorNodeRLayers", scene=scene, layer=layer.name), "shadows")
        shadows.location_absolute, shadows.hide = node.location_absolute.copy(), True
        shadows.location.x -= 300
        if shadow_pass := layers.SHADOW_PASSES.get(scene.render.engine):
            g.tree.links.new(shadows.outputs[shadow_pass], node.inputs["Shadow"])
    for name, sockets in targets.items():
        for target in sockets:
            g.feed(target, merge[name])
    return merge


def _noisy(source: bpy.types.Node) -> bpy.types.NodeSocket | None:
    return next((each for each in source.outputs if each.name == _NOISY and each.enabled), None)


def _finish(g: Graph, scene: bpy.types.Scene, output: bpy.types.Node, merges: list[Value]) -> None:
    if not (merges and output.inputs[0].links):
        return
    image = g.value(output.inputs[0].links[0].from_socket)
    merge = next((each for each in merges if _feeds(each.socket.node, output)), merges[0])
    number = g.value(merge.socket.node.inputs[0].links[0].from_node.outputs["Alpha"])
    beyond = merge[merge_nodes.BEYOND]
    shown = merge_nodes.finished(g, merge, merge, beyond, number, number, colours.view_of(scene))
    node = _graded(marked(shown.socket.node, "splice"), scene)
    node.location_absolute, node.hide = output.location_absolute.copy(), True
    node.location.x -= 200
    g.feed(node.inputs[0], image)
    g.feed(output.inputs[0], shown)


def _graded(node: bpy.types.Node, scene: bpy.types.Scene) -> bpy.types.Node:
    view = colours.settings_path(scene)
    paths = {"Exposure": f"{view}.exposure", "Gamma": f"{view}.gamma"}
    paths["Film Exposure"] = "cycles.film_exposure"
    for socket in (each for each in node.inputs if each.name in paths):
        node.id_data.links.remove(socket.links[0])
        driven = Driven("value", {"value": paths[socket.name]})
        driven.add_to(node.id_data, socket.path_from_id("default_value"))
        with suppress(ValueError):  # Cycles is disabled
            socket.default_value = scene.path_resolve(paths[socket.name])
    return node


def _unwire(scene: bpy.types.Scene) -> None:
    for tree in trees.of_scene(scene):
        if tree.is_editable and not trees.is_anothers(scene, tree):
            for node in [node for node in tree.nodes if node.get(ROLE) in {"splice", "shadows"}]:
                if node[ROLE] == "splice":
                    _bypass(node)
                tree.nodes.remove(node)


def _bypass(node: bpy.types.Node) -> None:
    for link in node.inputs[0].links if node.node_tree else ():
        for output in node.outputs:
            before = link.from_node.outputs["Alpha"] if output.name == "Alpha" else link.from_socket
            for target in trees.targets(output):
                node.id_data.links.new(before, target)
    for socket in node.inputs[-3:]:
        socket.driver_remove("default_value")
    if (data := node.id_data.animation_data) and not (
        data.drivers or data.action or data.nla_tracks
    ):
        node.id_data.animation_data_clear()


def _feeds(node: bpy.types.Node, other: bpy.types.Node) -> bool:
    reached, fresh = {node}, {node}
    while fresh:
        fresh = {link.to_node for link in node.id_data.links if link.from_node in fresh} - reached
        reached |= fresh
    return other in reached
