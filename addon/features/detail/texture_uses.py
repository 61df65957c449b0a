"""How a material lays an image on a mesh, where that is plain enough for a smaller one to do."""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import bpy
import numpy as np

from ....core.tracing.shapes import areas, lengths
from ...base import bulk
from ...scene import bounds, cages
from ...scene.shader_nodes import Socket

_SAMPLES = 4000
_STRETCHED = 0.95  # the share of a surface that must have enough pixels
# The mean of their results over some pixels is nearly their result for the mean.
_EVEN = {
    *("REROUTE", "MIX", "MIX_RGB", "MIX_SHADER", "ADD_SHADER", "EMISSION", "HUE_SAT", "GAMMA"),
    *("BRIGHTCONTRAST", "CURVE_RGB", "INVERT", "RGBTOBW", "SEPARATE_COLOR", "COMBINE_COLOR"),
    *("SUBSURFACE_SCATTERING", "GROUP_INPUT"),
}


class Use(NamedTuple):
    coordinates: str  # UV, Object or Generated; empty where it is not plain
    uv_map: str = ""
    repeats: float = 1.0  # of the image in one unit of those
    may_blur: bool = True


def in_file() -> dict[bpy.types.Image, set[tuple[bpy.types.ID, Use]]]:
    """Each image that shaders read, with its materials, worlds and lights."""
    found = defaultdict(set)
    for owner in (*bpy.data.materials, *bpy.data.worlds, *bpy.data.lights):
        for image, use in uses_in(owner.node_tree) if owner.node_tree else ():
            found[image].add((owner, use))
    return found


def uses_in(
    tree: bpy.types.NodeTree, groups: tuple[bpy.types.Node, ...] = ()
) -> Iterator[tuple[bpy.types.Image, Use]]:
    for node in tree.nodes:
        if node.type == "GROUP" and node.node_tree:
            yield from uses_in(node.node_tree, (*groups, node))
        elif (image := getattr(node, "image", None)) and any(s.is_linked for s in node.outputs):
            sharp = getattr(node, "interpolation", "") == "Closest"
            if sharp or not all(_is_even(each, groups) for each in node.outputs):
                yield image, Use("", may_blur=False)
            elif node.type == "TEX_IMAGE" and node.projection in {"FLAT", "BOX"}:
                yield image, _use(Socket(node.inputs[0], groups))
            else:
                yield image, Use("")


def _is_even(output: bpy.types.NodeSocket, groups: tuple[bpy.types.Node, ...]) -> bool:
    """Whether blurring it only blurs the picture. A threshold or a normal would change tone."""
    for link in output.links if output.is_linked else ():
        node, socket, inside = link.to_node, link.to_socket, groups
        if node.type == "GROUP" and node.node_tree:
            starts = (n for n in node.node_tree.nodes if n.type == "GROUP_INPUT")
            onward = [s for n in starts for s in n.outputs if s.identifier == socket.identifier]
            inside = (*groups, node)
        elif node.type == "GROUP_OUTPUT" and groups:
            onward = [s for s in groups[-1].outputs if s.identifier == socket.identifier]
            inside = groups[:-1]
        elif socket.name.endswith(("Normal", "Tangent")):
            return False
        elif node.type.startswith("BSDF_") or (node.type, socket.name) == (
            "OUTPUT_MATERIAL",
            "Surface",
        ):
            continue
        elif node.type in _EVEN or (
            node.type == "MATH" and node.operation in {"MULTIPLY", "ADD", "SUBTRACT"}
        ):
            onward = list(node.outputs)
        else:
            return False
        if not all(_is_even(each, inside) for each in onward):
            return False
    return True


def _use(vector: Socket) -> Use:
    if not (source := vector.source()):
        return Use("UV")
    node, name = source.node, source.socket.name
    if node.type == "UVMAP" and not node.from_instancer:
        return Use("UV", node.uv_map)
    if node.type == "TEX_COORD" and not (node.object or node.from_instancer):
        return Use(name if name in {"UV", "Object", "Generated"} else "")
    if node.type == "MAPPING" and node.vector_type != "NORMAL" and source[0].source():
        before, scale = _use(source[0]), np.abs(source["Scale"].now())
        scale = scale[: 2 if before.coordinates == "UV" else 3]
        if scale.min() > 0 and not math.isnan(source["Scale"].grey(math.nan)):
            least = 1 / scale.max() if node.vector_type == "TEXTURE" else scale.min()
            return before._replace(repeats=before.repeats * float(least))
    return Use("")


def length_of_a_unit(obj: bpy.types.Object, use: Use) -> float:
    """How far along the surface one unit of the coordinates reaches, where they are stretched."""
    if use.coordinates == "Object":
        return 1.0
    if use.coordinates == "Generated":
        return 2 * max(map(abs, obj.data.texspace_size))
    with bulk.borrowed_mesh(obj) as mesh:
        layers = (
            u for u in mesh.uv_layers if (u.name == use.uv_map if use.uv_map else u.active_render)
        )
        if not (use.coordinates and mesh.polygons and (layer := next(layers, None))):
            return math.inf
        corners, _ = cages.sampled_triangles(mesh, bounds.triangle_count(mesh) // _SAMPLES + 1)
        flat = bulk.floats(mesh.attributes[layer.name].data, "vector", 2)[corners]
        vertices = bulk.ints(mesh.attributes[".corner_vert"].data, "value")[corners]
        points = bulk.floats(mesh.attributes["position"].data, "vector", 3)[vertices]
    own, mapped = (lengths(each - np.roll(each, 1, axis=1)) for each in (points, flat))
    stretch = (own / mapped.clip(1e-30)).max(axis=1)
    order = np.argsort(stretch)
    covered = np.cumsum(areas(points)[order])
    return float(
        stretch[order[np.searchsorted(covered, _STRETCHED * covered[-1]).clip(max=len(order) - 1)]]
    )
