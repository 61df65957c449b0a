"""Writing pictures that Python has made as a scene's stills or movie."""

import os
from contextlib import suppress
from pathlib import Path

import bpy
import numpy as np
import zstandard
from mathutils import Color

from ...core.arrays import Floats, Ints
from ...core.errors import OctantError
from ...core.pictures import to_linear
from ..base.stand_in_scene import StandIn
from ..base.temporary import overridden
from . import cameras

_MOVIES = {".mp4", ".mov", ".mkv", ".avi", ".webm"}
_LEVELS = 2**16 - 1
_LINEAR = to_linear(np.arange(_LEVELS + 1) / _LEVELS).astype(np.float32)


def paths(scene: bpy.types.Scene, filepath: str) -> dict[int, Path]:
    """The file of each frame, as Blender names it. A movie's frames all have the same."""
    render = scene.render
    if Path(filepath).suffix.lower() in _MOVIES and not render.is_movie_format:
        raise OctantError(
            f'"{Path(filepath).name}" names a movie, but the scene writes stills; '
            "choose FFmpeg Video in the Output properties."
        )
    frames = range(scene.frame_start, scene.frame_end + 1, scene.frame_step)
    try:
        with overridden(render, filepath=filepath or render.filepath, use_multiview=False):
            return {frame: Path(render.frame_path(frame=frame)).absolute() for frame in frames}
    except RuntimeError:
        raise OctantError("The output path has a faulty {template}; mend it.") from None


class Output:
    """Writes each still as it comes. A movie's frames wait in `folder`, until `finish`."""

    def __init__(self, stand_in: StandIn, paths: dict[int, Path], folder: Path) -> None:
        self._stand_in, self._paths, self._folder = stand_in, paths, folder
        self._render = render = stand_in.scene.render
        self._type = "u1" if render.image_settings.color_depth == "8" else "u2"
        _show_as_given(stand_in.scene)
        keeps = not (render.use_overwrite or render.is_movie_format)
        self.frames = [frame for frame, path in paths.items() if not (keeps and path.exists())]
        render.use_file_extension = False
        for path in {paths[frame] for frame in self.frames}:
            _require_writable(path)
        if render.is_movie_format:  # a codec's refusal should not wait for the last frame
            with overridden(stand_in.scene, frame_end=self.frames[0]):
                self._aim_at(folder / "trial")
                stand_in.render(lambda _engine: None, animation=True)

    def add(self, frame: int, picture: Floats) -> None:
        """Take a frame as it is displayed: (height, width, 4), premultiplied, bottom row first."""
        pixels = self._quantised(picture)
        if not self._render.is_movie_format:
            self._stand_in.scene.frame_current = frame
            self._aim_at(self._paths[frame])
            self._stand_in.render(lambda engine: self._hand_to(engine, pixels), write_still=True)
            return
        try:
            (self._folder / str(frame)).write_bytes(zstandard.compress(pixels.tobytes(), 1))
        except OSError as error:
            raise OctantError(
                f"The movie's frames do not fit in {self._folder.parent} ({error.strerror}); "
                "free some space there."
            ) from None

    def finish(self) -> None:
        waiting = iter(self.frames)

        def next_frame(engine: bpy.types.RenderEngine) -> None:
            stored = zstandard.decompress((self._folder / str(next(waiting))).read_bytes())
            self._hand_to(engine, np.frombuffer(stored, self._type).reshape(-1, 4))

        if self._render.is_movie_format:
            self._aim_at(self._paths[self.frames[0]])
            self._stand_in.render(next_frame, animation=True)

    def _aim_at(self, path: Path) -> None:
        self._render.filepath = str(path).replace("{", "{{").replace("}", "}}")

    def _quantised(self, picture: Floats) -> Ints:
        """Straight colours, or those over black: Blender would flatten them in linear light."""
        pixels = picture.reshape(-1, 4).copy()
        if self._render.image_settings.color_mode == "RGBA":
            pixels[:, :3] /= np.maximum(pixels[:, 3:], 1e-6)
        else:
            pixels[:, 3] = 1
        return np.rint(pixels.clip(0, 1) * np.iinfo(self._type).max).astype(self._type)

    def _hand_to(self, engine: bpy.types.RenderEngine, pixels: Ints) -> None:
        most = np.iinfo(self._type).max
        light = _LINEAR[:: _LEVELS // most][pixels]
        light[:, 3] = pixels[:, 3] / most
        to_scene = np.array([Color(row).from_rec709_linear_to_scene_linear() for row in np.eye(3)])
        light[:, :3] = light[:, :3] @ to_scene.astype(np.float32) * light[:, 3:]
        result = engine.begin_result(0, 0, *cameras.render_size(self._stand_in.scene))
        result.layers[0].passes["Combined"].rect.foreach_set(light.ravel())
        engine.end_result(result)


def _show_as_given(scene: bpy.types.Scene) -> None:
    """Make the view transform undo `_LINEAR`, and do no more."""
    settings, view = scene.render.image_settings, scene.view_settings
    if not settings.has_linear_colorspace:
        settings.color_management = "FOLLOW_SCENE"
    _choose(scene.display_settings, "display_device", "sRGB", "sRGB - Display")
    _choose(view, "view_transform", "Standard", "Un-tone-mapped")
    view.look, view.exposure, view.gamma = "None", 0, 1
    view.use_curve_mapping = view.use_white_balance = False
    scene.render.dither_intensity = 0


def _choose(owner: bpy.types.bpy_struct, name: str, *choices: str) -> None:
    """Set the first choice that the colour configuration has: Blender's name, or else ACES's."""
    for choice in choices:
        with suppress(TypeError):
            setattr(owner, name, choice)
            return


def _require_writable(path: Path) -> None:
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        if not path.is_dir() and os.access(path if path.exists() else path.parent, os.W_OK):
            return
    raise OctantError(f'"{path}" cannot be written; choose another output path.')
