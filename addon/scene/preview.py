"""Drawing a scene as a 3D viewport does, but off screen and with no overlays."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import bpy
import gpu
import numpy as np
from mathutils import Matrix

from ...core.arrays import Floats
from ...core.errors import OctantError
from ...core.view import View
from ..base.temporary import overridden

# `light` comes first, as it says which list `studio_light` is from.
_WORKBENCH = """light studio_light use_world_space_lighting studiolight_rotate_z color_type
show_backface_culling show_xray xray_alpha show_shadows shadow_intensity show_cavity cavity_type
cavity_ridge_factor cavity_valley_factor curvature_ridge_factor curvature_valley_factor
show_object_outline object_outline_color show_specular_highlight single_color"""


@dataclass(frozen=True)
class Preview:
    scene: bpy.types.Scene
    view_layer: bpy.types.ViewLayer
    space: bpy.types.SpaceView3D
    region: bpy.types.Region

    def shows(self, obj: bpy.types.Object) -> bool:
        return obj.visible_get(view_layer=self.view_layer, viewport=self.space)

    def draw(self, target: gpu.types.GPUOffScreen, view: View, window: Floats) -> None:
        """Draw displayed colours, with no anti-aliasing, so that they agree with the depth."""
        preferences = bpy.context.preferences
        was_dirty = preferences.is_dirty
        try:
            with overridden(preferences.system, viewport_aa="OFF"):
                target.draw_view3d(
                    self.scene,
                    self.view_layer,
                    self.space,
                    self.region,
                    Matrix(np.linalg.inv(view.to_world)),
                    Matrix(window),
                    do_color_management=True,
                    draw_background=not self.scene.render.film_transparent,
                )
        finally:
            preferences.is_dirty = was_dirty


@contextmanager
def preview_of(view_layer: bpy.types.ViewLayer, area: bpy.types.Area | None) -> Iterator[Preview]:
    """A preview with the shading of `area` if that is a viewport, or else the scene's Workbench."""
    scene, is_own = view_layer.id_data, bool(area and area.type == "VIEW_3D")
    viewport = area if area and is_own else _any_viewport()
    space = viewport.spaces.active
    kind = "MATERIAL" if is_own and space.shading.type == "MATERIAL" else "SOLID"
    with ExitStack() as stack:
        stack.enter_context(overridden(space.overlay, show_overlays=False))
        stack.enter_context(overridden(space.shading, type=kind, use_dof=False))
        if kind == "MATERIAL":  # its depth comes from Solid mode
            stack.enter_context(overridden(space.shading, show_xray=False))
        if not is_own:
            stack.enter_context(_as_workbench(space, scene))
        region = next(each for each in viewport.regions if each.type == "WINDOW")
        yield Preview(scene, view_layer, space, region)


def _any_viewport() -> bpy.types.Area:
    """Blender draws only through a viewport, and a file has some even with no window."""
    for area in (area for screen in bpy.data.screens for area in screen.areas):
        if area.type == "VIEW_3D" and not area.spaces.active.local_view:
            return area
    raise OctantError("The file has no 3D viewport outside Local View; add one to a workspace.")


@contextmanager
def _as_workbench(space: bpy.types.SpaceView3D, scene: bpy.types.Scene) -> Iterator[None]:
    shading = {name: getattr(scene.display.shading, name) for name in _WORKBENCH.split()}
    background = "WORLD" if scene.world else "VIEWPORT"
    kinds = [name for name in dir(space) if name.startswith("show_object_viewport_")]
    with (
        overridden(space, use_local_collections=False, **dict.fromkeys(kinds, True)),
        overridden(space.shading, background_type=background, background_color=(0, 0, 0)),
        overridden(space.shading, **shading),
    ):
        yield
