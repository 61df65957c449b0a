"""The splat modifier's node group: select, unpack only what was kept, output."""

import bpy

from ...core.splats.packing import Encoding, Layout
from ..nodes import layout as node_layout
from ..nodes.graph import Graph
from ..nodes.groups import GRAPH_VERSION
from . import controls, output_nodes
from .camera_nodes import active_camera
from .crop_nodes import crop_object
from .edit_nodes import kept_points, restyled
from .proxy_nodes import dots
from .select_nodes import selection
from .unpack_nodes import unpack

STAMP = "octant_splat_group"


def ensure(layout: Layout) -> bpy.types.GeometryNodeTree:
    """The group for a layout, shared by every object that has it."""
    for tree in bpy.data.node_groups:
        if STAMP in tree and not tree.library and _layout_of(tree) == layout:
            return tree
    name = f"Octant Splats ({layout.encoding.title()}, SH {layout.sh_degree})"
    tree = bpy.data.node_groups.new(name, "GeometryNodeTree")
    tree.is_modifier = True
    tree.description = "Draws the Gaussian splats that Octant packed into this mesh"
    tree.interface.new_socket("Splats", in_out="OUTPUT", socket_type="NodeSocketGeometry")
    tree.interface.new_socket("Stored", in_out="INPUT", socket_type="NodeSocketGeometry")
    _build(tree, layout)
    return tree


def rebuild_outdated() -> None:
    """A node that this Blender lacks empties the output, so groups follow the running version."""
    for tree in list(bpy.data.node_groups):
        if STAMP not in tree or tree[STAMP]["graph"] > GRAPH_VERSION:
            continue
        layout = _layout_of(tree)
        broken = any(node.bl_idname == "NodeUndefined" for node in tree.nodes)
        if broken or tree[STAMP].to_dict() != _stamp(layout):
            _build(tree, layout)


def _layout_of(tree: bpy.types.GeometryNodeTree) -> Layout:
    return Layout(Encoding(tree[STAMP]["encoding"]), tree[STAMP]["sh_degree"])


def _stamp(layout: Layout) -> dict[str, int | str]:
    return {
        "graph": GRAPH_VERSION,
        "blender": "{}.{}".format(*bpy.app.version),
        "encoding": layout.encoding.value,
        "sh_degree": layout.sh_degree,
    }


def _build(tree: bpy.types.GeometryNodeTree, layout: Layout) -> None:
    tree.nodes.clear()
    for control in controls.ALL:
        control.declare(tree)
    g = Graph(tree)
    camera = active_camera(g)
    stored = g.input("Stored")
    crop = crop_object(g)
    chosen = selection(g, stored, camera, crop)
    splat = unpack(g, layout, stored)
    points = kept_points(g, stored, chosen, splat, crop)
    splat = restyled(g, splat)

    drawn = output_nodes.quads(g, points, splat, camera)
    native = output_nodes.native(g, points, splat) if output_nodes.has_native_splats() else drawn
    preview = output_nodes.plain_points(g, points, splat)
    proxy = dots(g, stored, crop)
    with g.frame("Output"):
        drawn = g.choose(g.input(controls.NATIVE.name), native, drawn)
        shown = g.choose(g.input(controls.POINTS.name), preview, drawn)
        shown = g.choose(g.input(controls.DRAWN_SORTED.name) > 0.5, proxy, shown)
        g.add("NodeGroupOutput", g.choose(g.node("GeometryNodeIsViewport"), shown, drawn))
    node_layout.arrange(tree)
    tree[STAMP] = _stamp(layout)
