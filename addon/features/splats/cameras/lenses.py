"""Pinholes as Blender's lens, shift and resolution."""

from collections import Counter

import bpy

from .....core.splats.cameras.model import Lens, Shot

_SENSOR = 36.0  # millimetres across
_UNNOTICED = 0.5  # pixels


def usual_of(shots: list[Shot]) -> Lens:
    """A lens of the commonest size of photo, with the middle shape of pixel among those."""
    size = Counter((shot.lens.width, shot.lens.height) for shot in shots).most_common(1)[0][0]
    alike = [shot.lens for shot in shots if (shot.lens.width, shot.lens.height) == size]
    return sorted(alike, key=lambda lens: lens.fx / lens.fy)[len(alike) // 2]


def set_resolution(render: bpy.types.RenderSettings, lens: Lens) -> None:
    """Blender has one focal length, so two that differ make a pixel that is not square."""
    render.resolution_x, render.resolution_y = round(lens.width), round(lens.height)
    tallness = 1 if abs(lens.fx / lens.fy - 1) < 1e-5 else lens.fx / lens.fy
    render.pixel_aspect_x, render.pixel_aspect_y = max(1 / tallness, 1), max(tallness, 1)


def settings_of(lens: Lens, render: bpy.types.RenderSettings) -> dict[str, float]:
    """The camera's values. All go by the width, so they hold in a frame of any height."""
    return {
        "lens": lens.fx * _SENSOR / lens.width,
        "shift_x": 0.5 - lens.cx / lens.width,
        "shift_y": (lens.cy - lens.height / 2) * _tallness(render) / lens.width,
    }


def new_camera(name: str, lens: Lens, render: bpy.types.RenderSettings) -> bpy.types.Camera:
    camera = bpy.data.cameras.new(name)
    camera.sensor_fit, camera.sensor_width = "HORIZONTAL", _SENSOR
    camera.sensor_height = _SENSOR * lens.height / lens.width
    for key, value in settings_of(lens, render).items():
        setattr(camera, key, value)
    if lens.is_panorama:
        camera.type, camera.panorama_type = "PANO", "EQUIRECTANGULAR"
    return camera


def show_photo(
    camera: bpy.types.Camera, image: bpy.types.Image, lens: Lens, render: bpy.types.RenderSettings
) -> bpy.types.CameraBackgroundImage:
    """Lay a photo over the camera's view, as wide as the frame."""
    background, camera.show_background_images = camera.background_images.new(), True
    background.image, background.display_depth, background.alpha = image, "FRONT", 0.5
    taller = lens.height - render.resolution_y * lens.width / render.resolution_x
    background.frame_method = "STRETCH" if abs(taller) < 1 else "CROP" if taller > 0 else "FIT"
    return background


def misfits(shots: list[Shot], render: bpy.types.RenderSettings) -> list[str]:
    """What Blender's cameras cannot show as the file has it, in sentences for the user."""
    said, lenses = [], [shot.lens for shot in shots]
    if dropped := sorted({lens.dropped for lens in lenses} - {""}):
        said.append(
            f"The lens distortion of {sum(bool(lens.dropped) for lens in lenses):,} cameras "
            f"({', '.join(dropped)}) was dropped, so their photos line up only near the middle; "
            "import the undistorted set for an exact fit."
        )
    if count := sum(not _fits(lens, _tallness(render)) for lens in lenses):
        said.append(
            f"The pixels of {count:,} cameras have another shape than the scene's, so their views "
            "are a little too tall or too flat; change the Aspect in the Output properties."
        )
    return said


def _tallness(render: bpy.types.RenderSettings) -> float:
    return render.pixel_aspect_y / render.pixel_aspect_x


def _fits(lens: Lens, tallness: float) -> bool:
    return abs(lens.fx / lens.fy / tallness - 1) * lens.height / 2 < _UNNOTICED
