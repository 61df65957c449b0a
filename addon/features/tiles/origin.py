"""The place on Earth that all of a scene's tilesets have as their origin."""

from contextlib import suppress
from dataclasses import astuple, replace

import bpy

from ....core.errors import OctantError
from ....core.tiles.geodesy import Origin

RECORD = "octant_origin_v1"  # a custom property, as Blender's own numbers resolve only a metre


def of(scene: bpy.types.Scene) -> Origin | None:
    return Origin(*scene[RECORD]) if RECORD in scene else None


def store(scene: bpy.types.Scene, origin: Origin) -> None:
    scene[RECORD] = [float(value) for value in astuple(origin)]


def as_text(scene: bpy.types.Scene) -> str:
    origin = of(scene)
    return f"{origin.latitude:.10g}, {origin.longitude:.10g}" if origin else ""


def parse(text: str) -> Origin:
    with suppress(ValueError):
        latitude, longitude = map(float, text.replace(",", " ").replace("°", " ").split())
        if abs(latitude) <= 90 and abs(longitude) <= 360:
            return Origin(latitude, longitude)
    raise OctantError(f'"{text}" is no latitude and longitude; write degrees, as in 48.858, 2.294.')


def set_text(scene: bpy.types.Scene, text: str) -> None:
    """Set the origin from typed text. Like Blender's own fields, it ignores nonsense."""
    with suppress(OctantError):
        if text != as_text(scene):
            store(scene, replace(parse(text), height=height(scene)))


def height(scene: bpy.types.Scene) -> float:
    return origin.height if (origin := of(scene)) else 0.0


def set_height(scene: bpy.types.Scene, value: float) -> None:
    if origin := of(scene):
        store(scene, replace(origin, height=value))
