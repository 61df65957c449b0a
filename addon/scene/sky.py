"""Reading the world as an even glow and a few suns."""

import math
from dataclasses import dataclass, field, replace

import bpy
import numpy as np

from ...core.arrays import Floats
from ...core.tracing.lighting import Lamp, Sky
from ..base.session import State
from .shader_nodes import Socket, output_of

_ROWS = 128  # of the reduced panorama
# Rough figures for the Sky Texture's physical models, which are far brighter than 1.
_SKY_RADIANCE, _SUN_IRRADIANCE = 6.0, 100.0


@dataclass
class _Panoramas(State):
    survives_undo = True
    reduced: dict[tuple[int, str], Floats] = field(default_factory=dict)


def sky_of(depsgraph: bpy.types.Depsgraph, eevee: bool) -> Sky:
    if not (world := depsgraph.view_layer.world_override or depsgraph.scene.world):
        return Sky()
    world = world.evaluated_get(depsgraph)
    if not (output := output_of(world, eevee)):
        return Sky(sum(world.color) / 3)
    return replace(_light(output["Surface"]), foggy=bool(output["Volume"].source()))


def _light(socket: Socket) -> Sky:
    """The light that an input carries. Unknown nodes pass on all the suns that reach them."""
    if not (source := socket.source()):
        return Sky(0.0 if socket.socket.type == "SHADER" else _now(socket))
    node = source.node
    if node.type in {"BACKGROUND", "EMISSION"}:
        sky, strength = _light(source["Color"]), _now(source["Strength"])
        suns = [sun._replace(intensity=sun.intensity * strength) for sun in sky.suns]
        return Sky(sky.radiance * strength, suns)
    if node.type == "TEX_SKY":
        return _sky_texture(source)
    if node.type == "TEX_ENVIRONMENT" and node.image and node.projection == "EQUIRECTANGULAR":
        return Sky.of_panorama(_panorama(node.image.original), _to_world(source["Vector"]))
    if node.type.startswith("TEX_") or node.type == "RGB":
        return Sky(socket.grey(0.5))
    inputs = [
        i for i, each in enumerate(node.inputs) if each.type in {"SHADER", "RGBA"} and each.enabled
    ]
    parts = [_light(source[index]) for index in inputs] or [Sky(0.5)]
    return Sky(max(part.radiance for part in parts), [sun for part in parts for sun in part.suns])


def _now(socket: Socket) -> float:
    """An input's value at this frame, or 1 if nodes give it."""
    if socket.socket.is_linked:
        return abs(socket.grey(1))
    value = socket.socket.default_value
    return sum(value[:3]) / 3 if socket.socket.type == "RGBA" else abs(value)


def _sky_texture(source: Socket) -> Sky:
    node = source.node
    if node.sky_type in {"PREETHAM", "HOSEK_WILKIE"}:
        return Sky(1.0)
    ring, turn = math.cos(node.sun_elevation), node.sun_rotation
    towards = ring * math.sin(turn), ring * math.cos(turn), math.sin(node.sun_elevation)
    axis = (
        tuple(-_to_world(source["Vector"]) @ towards) if node.inputs else tuple(-np.array(towards))
    )
    sun = Lamp(_SUN_IRRADIANCE * node.sun_intensity, axis=axis, radius=node.sun_size / 2, sun=True)
    return Sky(_SKY_RADIANCE, [sun] if node.sun_disc else [])


def _to_world(vector: Socket) -> Floats:
    """From a texture's directions to the world's, through any Mapping nodes."""
    source = vector.source()
    if not source or source.node.type != "MAPPING":
        return np.eye(3)
    node = source.node
    mirrored = np.sign(node.inputs["Scale"].default_value)
    turn = np.array(node.inputs["Rotation"].default_value.to_matrix()) * mirrored
    return _to_world(source["Vector"]) @ (turn if node.vector_type == "TEXTURE" else turn.T)


def _panorama(image: bpy.types.Image) -> Floats:
    known, key = _Panoramas.get().reduced, (image.session_uid, image.filepath)
    if key not in known or image.is_dirty:
        loaded, (width, height) = image.has_data, image.size
        if not width * height:
            return np.full((2, 4), 0.5)  # a missing image is an even magenta
        pixels = np.empty((height, width, image.channels), np.float32)
        image.pixels.foreach_get(pixels.ravel())
        if not loaded:
            image.buffers_free()
        for axis, most in enumerate((_ROWS, 2 * _ROWS)):
            edges = np.unique(np.linspace(0, pixels.shape[axis], most + 1).astype(int))
            pixels = np.add.reduceat(pixels, edges[:-1], axis)
            pixels /= np.diff(edges).reshape(-1, *[1] * (2 - axis))
        known[key] = pixels[..., :3].mean(axis=2)
    return known[key]
