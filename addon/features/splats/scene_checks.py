"""Scene settings that spoil the look of plain splats, and their fixes."""

import bpy

from ...geometry.splats.output_nodes import has_native_splats

TRANSPARENT_BOUNCES = 256  # a ray can pass this many quads before a dense capture is opaque


class ToneMapped:
    """The view transform adds a tone curve to colours that have been through a camera's."""

    key, text, remedy = "VIEW_TRANSFORM", "View transform dulls splats", "Use Standard"

    def fix(self, scene: bpy.types.Scene) -> None:
        scene.view_settings.view_transform = "Standard"
        scene.view_settings.look = "None"


class TooFewBounces:
    key = "TRANSPARENT_BOUNCES"
    text, remedy = "Few bounces darken splats", "Raise Transparent Bounces"

    def applies(self, scene: bpy.types.Scene, splats: bpy.types.Object) -> bool:
        quads = splats.octant.output == "INSTANCES" or not has_native_splats()
        cycles = scene.render.engine == "CYCLES"
        return quads and cycles and scene.cycles.transparent_max_bounces < TRANSPARENT_BOUNCES

    def fix(self, scene: bpy.types.Scene) -> None:
        scene.cycles.transparent_max_bounces = TRANSPARENT_BOUNCES


TOO_FEW_BOUNCES = TooFewBounces()
PROBLEMS: list[ToneMapped | TooFewBounces] = [ToneMapped(), TOO_FEW_BOUNCES]
