"""Reading the world as an even glow and a few suns."""

import math
from dataclasses import dataclass, field

import bpy
import numpy as np
from mathutils import Euler, Matrix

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
    sky = _light(output["Surface"])
    placed = [sun for sun in sky.suns if np.isfinite(sun.axis).all()]
    return Sky(sky.radiance, placed, bool(output["Volume"].source()), len(placed) < len(sky.suns))


def radiance_of(world: bpy.types.World | None) -> float:
    """A world's even glow in EEVEE, without its suns."""
    if output := world and output_of(world, True):
        return _light(output["Surface"]).radiance
    return sum(world.color) / 3 if world else 0.0


def _light(socket: Socket) -> Sky:
    """The light that an input carries. Unknown nodes pass on all the suns that reach them."""
    if not (source := socket.source()):
        return Sky(0.0 if socket.socket.type == "SHADER" else _level(socket, 1))
    node = source.node
    if node.type in {"BACKGROUND", "EMISSION"}:
        sky, strength = _light(source["Color"]), _level(source["Strength"], 1)
        suns = [sun._replace(intensity=sun.intensity * strength) for sun in sky.suns]
        return Sky(sky.radiance * strength, suns)
    if node.type == "TEX_SKY":
        return _sky_texture(source)
    if node.type == "TEX_ENVIRONMENT" and node.image:
        turn = _to_world(source) * (1 if node.projection == "EQUIRECTANGULAR" else np.nan)
        return Sky.of_panorama(_panorama(node.image.original), turn)
    if node.type.startswith("TEX_") or node.type == "RGB":
        return Sky(_level(socket, 0.5))
    kinds = [each.type * each.enabled for each in node.inputs]
    parts = [_light(source[i]) for i, kind in enumerate(kinds) if kind in {"SHADER", "RGBA"}]
    suns = [sun for part in parts for sun in part.suns]
    return Sky(max((part.radiance for part in parts), default=0.5), suns)


def _level(socket: Socket, unknown: float) -> float:
    return float(np.nan_to_num(np.abs(socket.now()).mean(), nan=unknown))


def _sky_texture(source: Socket) -> Sky:
    node = source.node
    if node.sky_type in {"PREETHAM", "HOSEK_WILKIE"}:
        return Sky(1.0)
    ring, turn = math.cos(node.sun_elevation), node.sun_rotation
    # With its sun's disc on, the node has no Vector input.
    axis = -ring * math.sin(turn), -ring * math.cos(turn), -math.sin(node.sun_elevation)
    sun = Lamp(_SUN_IRRADIANCE * node.sun_intensity, axis=axis, radius=node.sun_size / 2, sun=True)
    return Sky(_SKY_RADIANCE, [sun] if node.sun_disc else [])


def _to_world(user: Socket) -> Floats:
    """From the directions in a node's Vector input to the world's, or NaN if that is not plain."""
    if not (source := user["Vector"].source()):
        return np.eye(3)
    node = source.node
    if node.type == "TEX_COORD" and source.socket.name in {"Generated", "Object"}:
        return np.eye(3) * (np.nan if node.object and source.socket.name == "Object" else 1)
    if node.type == "MAPPING":
        moved = node.vector_type in {"POINT", "TEXTURE"} and source["Location"].now().any()
        scale = source["Scale"].now()
        stretched = not np.allclose(np.abs(scale), np.abs(scale).max(), rtol=0.02)
        turn = np.array(Euler(source["Rotation"].now()).to_matrix()) * np.sign(scale)
        turn = turn * (np.nan if moved or stretched else 1)
        return _to_world(source) @ (turn if node.vector_type == "TEXTURE" else turn.T)
    if node.type == "VECTOR_ROTATE" and node.rotation_type in {"AXIS_ANGLE", "Z_AXIS"}:
        axis = source["Axis"].now() if node.rotation_type == "AXIS_ANGLE" else (0, 0, 1)
        angle = np.nan if source["Center"].now().any() else source["Angle"].now().mean()
        if np.isfinite(np.append(axis, angle)).all():
            back = Matrix.Rotation(angle if node.invert else -angle, 3, axis)
            return _to_world(source) @ np.array(back)
    return np.full((3, 3), np.nan)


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
