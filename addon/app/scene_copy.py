"""A temporary copy of the open file, which a second Blender may open and change at will."""

import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from io import StringIO
from pathlib import Path

import bpy

from ...core.errors import OctantError
from ..base import disk_caches
from ..features.tiles import roots


@dataclass(frozen=True)
class SceneCopy:
    path: Path
    scene_name: str
    home: str  # the folder of the original
    runs_scripts: bool

    def open(self) -> bpy.types.Scene:
        bpy.ops.wm.open_mainfile(
            filepath=str(self.path), load_ui=False, use_scripts=self.runs_scripts
        )
        scene = bpy.data.scenes[self.scene_name]
        roots.make_absolute(self.home)
        return scene


@contextmanager
def of(scene: bpy.types.Scene) -> Iterator[SceneCopy]:
    with tempfile.TemporaryDirectory(prefix="octant-", ignore_cleanup_errors=True) as folder:
        save(path := Path(folder, "copy.blend"))
        home = str(Path(bpy.data.filepath).parent)
        yield SceneCopy(path, scene.name, home, _may_run_scripts())


def _may_run_scripts() -> bool:
    if hasattr(bpy.app, "autoexec"):  # which also knows of a file that was trusted by hand
        return bpy.app.autoexec
    asked = not {"-y", "--enable-autoexec"}.isdisjoint(sys.argv)
    allowed = asked or bpy.context.preferences.filepaths.use_scripts_auto_execute
    return allowed and not bpy.app.autoexec_fail


def save(path: Path) -> None:
    try:
        with redirect_stdout(StringIO()):  # Blender would name a file that the user never sees
            bpy.ops.wm.save_as_mainfile(filepath=str(path), copy=True, compress=False)
    except RuntimeError:
        raise OctantError(
            f"A copy of the file could not be saved in {path.parents[1]}; make room there."
        ) from None
    disk_caches.copy(bpy.data.filepath, path)
