"""Writing the last render to a file, whatever the scene's own output format is."""

from pathlib import Path

import bpy

from .temporary import overridden

_FORMATS = {".jpg": "JPEG", ".jpeg": "JPEG", ".exr": "OPEN_EXR", ".hdr": "HDR"}
_EXACT = {
    "PNG": {"color_mode": "RGBA", "color_depth": "8"},
    "OPEN_EXR": {"color_mode": "RGBA", "color_depth": "32", "exr_codec": "ZIP"},
    "HDR": {"color_mode": "RGB"},
}


def result_image() -> bpy.types.Image | None:
    return next((image for image in bpy.data.images if image.type == "RENDER_RESULT"), None)


def save_render(scene: bpy.types.Scene, path: Path, exact: bool = False) -> None:
    """Save the last render. With `exact`, it keeps all that the format can hold."""
    settings = scene.render.image_settings
    # Each of these limits the next, so all are put back, in this order.
    names = ("media_type", "file_format", "color_mode", "color_depth", "views_format")
    before = {name: getattr(settings, name) for name in names if hasattr(settings, name)}
    try:
        if "media_type" in before:
            settings.media_type = "IMAGE"
        settings.file_format = _FORMATS.get(path.suffix.lower(), "PNG")
        settings.views_format = "INDIVIDUAL"
        wanted = _EXACT[settings.file_format] if exact else {}
        with overridden(settings, **wanted):
            if image := result_image():
                save_image(image, scene, path.resolve())
    finally:
        for name, value in before.items():
            if value and getattr(settings, name) != value:
                setattr(settings, name, value)


def save_image(image: bpy.types.Image, scene: bpy.types.Scene, path: Path) -> None:
    try:
        image.save_render(str(path), scene=scene)
    except RuntimeError:
        # Blender writes each view under a name of its own, and then misses the plain one.
        views = (view for view in scene.render.views if scene.render.use_multiview)
        if not any(path.with_stem(path.stem + view.file_suffix).exists() for view in views):
            raise
