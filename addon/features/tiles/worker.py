"""The process that fetches and decodes for all of this file's tilesets."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, field

import bpy

from ....core import images, worker_process
from ....core.tiles import worker
from ....core.tiles.loading import TileWorker
from ...base.session import State


def _launch() -> tuple[worker_process.Pipe, Callable[[], object]]:
    bpy.utils.expose_bundled_modules()  # the bpy module keeps OpenImageIO off the path
    interpreter = [sys.executable, "-I", "-X", f"utf8={sys.flags.utf8_mode}", "-c"]
    if bpy.app.binary_path and not (sys.executable and images.has_openimageio()):
        # In a Linux distribution's build only Blender itself decodes WebP.
        interpreter = [bpy.app.binary_path, "-b", "--factory-startup", "--python-expr"]
    # Blender empties its temporary folder, and a killed worker does not.
    environment = {"TMPDIR": bpy.app.tempdir, "OPENBLAS_NUM_THREADS": "1"}
    return worker_process.launch(worker.main, interpreter, **environment)


@dataclass
class _Worker(State):
    survives_undo = True
    process: TileWorker = field(default_factory=lambda: TileWorker(_launch))

    def close(self) -> None:
        self.process.stop()


def shared() -> TileWorker:
    return _Worker.get().process
