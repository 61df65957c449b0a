"""Scene settings that spoil the look of splats, and their fixes."""

from collections.abc import Callable
from dataclasses import dataclass

import bpy

from ...geometry.splats.output_nodes import has_native_splats

TRANSPARENT_BOUNCES = 256  # a ray can pass this many quads before a dense capture is opaque


@dataclass(frozen=True)
class Problem:
    key: str
    text: str
    remedy: str
    applies: Callable[[bpy.types.Scene, bpy.types.Object], bool]
    fix: Callable[[bpy.types.Scene], None]


def _is_tone_mapped(scene: bpy.types.Scene, _splats: bpy.types.Object) -> bool:
    """A capture's colours have been through a camera's tone curve already."""
    return scene.view_settings.view_transform.startswith(("AgX", "Filmic", "Khronos", "ACES"))


def _use_standard_view(scene: bpy.types.Scene) -> None:
    scene.view_settings.view_transform = "Standard"
    scene.view_settings.look = "None"


def _runs_out_of_bounces(scene: bpy.types.Scene, splats: bpy.types.Object) -> bool:
    quads = splats.octant.output == "INSTANCES" or not has_native_splats()
    cycles = scene.render.engine == "CYCLES"
    return quads and cycles and scene.cycles.transparent_max_bounces < TRANSPARENT_BOUNCES


def _raise_bounces(scene: bpy.types.Scene) -> None:
    scene.cycles.transparent_max_bounces = TRANSPARENT_BOUNCES


TOO_FEW_BOUNCES = Problem(
    "TRANSPARENT_BOUNCES",
    "Few bounces darken splats",
    "Raise Transparent Bounces",
    _runs_out_of_bounces,
    _raise_bounces,
)
PROBLEMS = (
    Problem(
        "VIEW_TRANSFORM",
        "View transform dulls splats",
        "Use Standard",
        _is_tone_mapped,
        _use_standard_view,
    ),
    TOO_FEW_BOUNCES,
)


def problems(scene: bpy.types.Scene, splats: bpy.types.Object) -> list[Problem]:
    return [problem for problem in PROBLEMS if problem.applies(scene, splats)]
