"""What materials do beyond their own pixels: give light, mirror, or displace."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import bpy

from ..base.animation import paths
from ..base.stamps import UNLIT

SHARP_ROUGHNESS = 0.3  # smoother than this, a reflection shows shapes

_EMITTING_INPUTS = {
    "EMISSION": ("Color", "Strength"),
    "BSDF_PRINCIPLED": ("Emission Color", "Emission Strength"),
    "PRINCIPLED_VOLUME": ("Emission Color", "Emission Strength"),
    "EEVEE_SPECULAR": ("Emissive Color",),
}
_MIRRORS = {"BSDF_GLOSSY", "BSDF_ANISOTROPIC", "BSDF_METALLIC", "BSDF_GLASS", "BSDF_REFRACTION"}
_UNIT_OUTPUTS = {"TEX_CHECKER", "TEX_WAVE", "TEX_GRADIENT", "TEX_WHITE_NOISE", "TEX_MAGIC"}


@dataclass(frozen=True)
class Surface:
    emits: bool = False
    reflects: bool = False
    displacement: float = 0.0  # infinite where it has no plain limit


class Materials:
    """Finds the `Surface` of a set of materials, reading each one once."""

    def __init__(self) -> None:
        self._known: dict[frozenset[bpy.types.Material], Surface] = {}

    def surface(self, materials: Iterable[bpy.types.Material]) -> Surface:
        key = frozenset(materials)
        if key not in self._known:
            self._known[key] = _surface(*key) if len(key) == 1 else self._combined(key)
        return self._known[key]

    def _combined(self, materials: Iterable[bpy.types.Material]) -> Surface:
        each = [self.surface([material]) for material in materials]
        return Surface(
            any(surface.emits for surface in each),
            any(surface.reflects for surface in each),
            max((surface.displacement for surface in each), default=0.0),
        )


def _surface(material: bpy.types.Material) -> Surface:
    if not material.node_tree:
        return Surface(reflects=material.metallic > 0.5 and material.roughness < SHARP_ROUGHNESS)
    nodes = list(connected_nodes(material.node_tree))
    displaced = material.displacement_method != "BUMP"
    outputs = [node for node in nodes if node.type == "OUTPUT_MATERIAL"]
    return Surface(
        UNLIT not in material
        and (any(map(_emits, nodes)) or any(map(_shows_bare_colour, outputs))),
        any(map(_reflects, nodes)),
        max(map(_displacement, outputs), default=0.0) if displaced else 0.0,
    )


def connected_nodes(tree: bpy.types.NodeTree) -> Iterator[bpy.types.Node]:
    for node in tree.nodes:
        if node.type == "OUTPUT_MATERIAL" or any(output.is_linked for output in node.outputs):
            yield node
            if node.type == "GROUP" and node.node_tree:
                yield from connected_nodes(node.node_tree)


def reads_random(block: bpy.types.Material | bpy.types.Light) -> bool:
    nodes = connected_nodes(block.node_tree) if block.node_tree else ()
    return any(
        node.type == "SCRIPT" or (node.type == "OBJECT_INFO" and node.outputs["Random"].is_linked)
        for node in nodes
    )


def has_nodes(owner: bpy.types.ID) -> bool:
    return bool(owner.node_tree and (bpy.app.version >= (5, 0) or owner.use_nodes))


def is_animated(socket: bpy.types.NodeSocket) -> bool:
    data = socket.id_data.animation_data
    return bool(data and socket.path_from_id("default_value") in paths(socket.id_data))


def _varies(socket: bpy.types.NodeSocket) -> bool:
    return socket.is_linked or is_animated(socket)


def _can_exceed(socket: bpy.types.NodeSocket, level: float) -> bool:
    value = socket.default_value
    return _varies(socket) or (max(value[:3]) if socket.type == "RGBA" else value) > level


def _emits(node: bpy.types.Node) -> bool:
    if node.type == "PRINCIPLED_VOLUME" and _can_exceed(node.inputs["Blackbody Intensity"], 0):
        return True
    names = _EMITTING_INPUTS.get(node.type)
    return bool(names and all(_can_exceed(node.inputs[name], 0) for name in names))


def _shows_bare_colour(output: bpy.types.Node) -> bool:
    """Whether a colour is wired straight to the surface, which makes it emit."""
    return any(link.from_socket.type != "SHADER" for link in output.inputs["Surface"].links)


def _reflects(node: bpy.types.Node) -> bool:
    if node.type == "BSDF_PRINCIPLED":
        shiny = any(_can_exceed(node.inputs[n], 0.5) for n in ("Metallic", "Transmission Weight"))
    else:
        shiny = node.type in _MIRRORS
    if not shiny:
        return False
    roughness = node.inputs["Roughness"]
    return _varies(roughness) or roughness.default_value < SHARP_ROUGHNESS


def _displacement(output: bpy.types.Node) -> float:
    if not (links := output.inputs["Displacement"].links):
        return 0.0
    node = links[0].from_node
    if node.type != "DISPLACEMENT" or any(_varies(node.inputs[n]) for n in ("Scale", "Midlevel")):
        return math.inf
    height, middle = node.inputs["Height"], node.inputs["Midlevel"].default_value
    if not _varies(height):
        reach = abs(height.default_value - middle)
    elif height.is_linked and _is_unit_range(height.links[0].from_node):
        reach = max(abs(middle), abs(1 - middle))
    else:
        return math.inf
    return reach * abs(node.inputs["Scale"].default_value)


def _is_unit_range(node: bpy.types.Node) -> bool:
    if node.type == "TEX_NOISE":
        return node.normalize and node.noise_type == "FBM"
    if node.type == "TEX_IMAGE":
        return not (node.image and node.image.is_float)
    return node.type in _UNIT_OUTPUTS or (node.type == "MATH" and node.use_clamp)
