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
from . import record, trees
from .view_nodes import COLOUR_SPACES, View, has_looks

_FLOAT_FORMATS = {"OPEN_EXR", "OPEN_EXR_MULTILAYER", "HDR"}
_TOLERANCE = 0.012  # root mean square, in a display's values


def settings_path(scene: bpy.types.Scene) -> str:
    """Where the view of the saved picture is set."""
    overridden = scene.render.image_settings.color_management == "OVERRIDE"
    return "render.image_settings.view_settings" if overridden else "view_settings"


def view_of(scene: bpy.types.Scene) -> View:
    """The view that the user chose."""
    path = settings_path(scene)
    owner = scene.path_resolve(path.replace("view_settings", "display_settings"))
    settings = scene.path_resolve(path)
    chosen = scene[MATCHED]["view"] if is_exact(scene) else (settings.view_transform, settings.look)
    return View(chosen[0], chosen[1], owner.display_device, saves_light(scene))


def saves_light(scene: bpy.types.Scene) -> bool:
    """Whether a render writes files that no view transform has touched."""
    nodes = (node for tree in trees.used(scene) for node in tree.nodes)
    is_float = scene.render.image_settings.file_format in _FLOAT_FORMATS
    return is_float or any(node.type == "OUTPUT_FILE" and not node.mute for node in nodes)


def is_exact(scene: bpy.types.Scene) -> bool:
    """Whether the compositor applies the view. Choosing a view in the scene again ends that."""
    transform = scene.path_resolve(settings_path(scene)).view_transform
    return record.is_matched(scene) and "view" in scene[MATCHED] and transform == "Standard"


def can_be_exact(scene: bpy.types.Scene) -> bool:
    view = view_of(scene)
    return view.transform in COLOUR_SPACES and (has_looks() or view.look == "None")


def set_exact(scene: bpy.types.Scene, exact: bool, unasked: bool = False) -> None:
    scene[MATCHED]["unasked"] = unasked
    view, settings = view_of(scene), scene.path_resolve(settings_path(scene))
    if exact and can_be_exact(scene):
        scene[MATCHED]["view"] = [view.transform, view.look]
        settings.view_transform, settings.look = "Standard", "None"
    elif "view" in scene[MATCHED]:
        settings.view_transform, settings.look = view.transform, view.look
        del scene[MATCHED]["view"]


def sync(scene: bpy.types.Scene) -> None:
    """End exact colours that the user has ended, or never asked for and that now spoil a file."""
    if not is_exact(scene):
        scene[MATCHED].pop("view", None)
    elif scene[MATCHED]["unasked"] and saves_light(scene):
        set_exact(scene, False)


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
