"""Keeping a capture's own colours under the scene's view transform.

As a rule the compositor gives the light that the view will turn into them. A tone curve such as
AgX never shows a bright, pure colour, though. With exact colours, the scene is set to Standard and
the compositor applies the user's view itself.
"""

import tempfile
from pathlib import Path

import bpy
import numpy as np

from .....core.arrays import Floats
from ....base.render_result import save_image
from ....base.stamps import MATCHED
from . import record
from .view_nodes import COLOUR_SPACES, View, has_looks

_TOLERANCE = 0.012  # root mean square, in a display's values


def settings_path(scene: bpy.types.Scene) -> str:
    """Where the view of the saved picture is set."""
    overridden = scene.render.image_settings.color_management == "OVERRIDE"
    return "render.image_settings.view_settings" if overridden else "view_settings"


def view_of(scene: bpy.types.Scene) -> View:
    """The view that the user chose."""
    path = settings_path(scene)
    owner = scene.path_resolve(path.replace("view_settings", "display_settings"))
    if is_exact(scene):
        transform, look = scene[MATCHED]["view"]
        return View(transform, look, owner.display_device)
    settings = scene.path_resolve(path)
    return View(settings.view_transform, settings.look, owner.display_device)


def is_exact(scene: bpy.types.Scene) -> bool:
    """Whether the compositor applies the view. Choosing a view in the scene again ends that."""
    transform = scene.path_resolve(settings_path(scene)).view_transform
    return record.is_matched(scene) and "view" in scene[MATCHED] and transform == "Standard"


def can_be_exact(scene: bpy.types.Scene) -> bool:
    view = view_of(scene)
    return view.transform in COLOUR_SPACES and (has_looks() or view.look == "None")


def set_exact(scene: bpy.types.Scene, exact: bool) -> None:
    view, settings = view_of(scene), scene.path_resolve(settings_path(scene))
    if exact and can_be_exact(scene):
        scene[MATCHED]["view"] = [view.transform, view.look]
        settings.view_transform, settings.look = "Standard", "None"
    elif "view" in scene[MATCHED]:
        settings.view_transform, settings.look = view.transform, view.look
        del scene[MATCHED]["view"]


def dulls(scene: bpy.types.Scene, colours: Floats) -> bool:
    """Whether the view cannot show these (n, 3) colours, by sending them through it and back."""
    space = COLOUR_SPACES.get(view_of(scene).transform)
    if not (space and len(colours)):
        return False
    pixels = np.column_stack([np.clip(colours, 0, 1), np.ones(len(colours))]).astype(np.float32)
    made = [bpy.data.images.new("Colours", len(colours), 1)]
    plain = bpy.data.scenes.new("Colours")
    try:
        plain.view_settings.view_transform = view_of(scene).transform
        plain.view_settings.exposure = 1e-4  # or Blender 4.5 sees nothing to convert
        made[0].colorspace_settings.name = space
        made[0].pixels.foreach_set(pixels.ravel())
        with tempfile.TemporaryDirectory() as folder:
            save_image(made[0], plain, path := Path(folder, "colours.png"))
            made.append(bpy.data.images.load(str(path)))
            shown = np.reshape(made[1].pixels[:], pixels.shape)
    finally:
        bpy.data.batch_remove([plain, *made])
    return bool(np.sqrt(np.mean((shown - pixels)[:, :3] ** 2)) > _TOLERANCE)
