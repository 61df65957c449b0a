"""A GPU context, also where Blender has no window."""

import os
import subprocess
import sys
from collections.abc import Callable
from functools import cache
from typing import TypeVar

import bpy
import gpu

from ...core.errors import OctantError
from .stand_in_scene import StandIn
from .temporary import overridden

T = TypeVar("T")
_TRIAL_SECONDS = 120
_TRIAL = """
import os, bpy, gpu

def succeed(*_):
    gpu.types.GPUOffScreen(4, 4)
    os._exit(77)

class Engine(bpy.types.RenderEngine):
    bl_idname, bl_label, bl_use_gpu_context = "TRIAL", "Trial", True
    def render(self, depsgraph):
        succeed()

try:
    if hasattr(gpu, "init"):
        succeed(gpu.init())
    bpy.utils.register_class(Engine)
    bpy.context.scene.render.engine = "TRIAL"
    bpy.ops.render.render()
finally:
    os._exit(1)
"""


def only_in_renders() -> bool:
    return bpy.app.background and not hasattr(gpu, "init")


@cache
def require() -> None:
    """Make sure that `call` will work. Blender crashes if it cannot, so another process tries."""
    if not bpy.app.background:
        return
    if not _works_in_another_process():
        raise OctantError(
            "Blender can start neither OpenGL nor Vulkan here; install a graphics driver, or Mesa."
        )
    if not only_in_renders():
        gpu.init()


def call(function: Callable[[], T], stand_in: StandIn) -> T:
    """Run `function` with a GPU context, which a render of `stand_in` lends where none lasts."""
    if not only_in_renders():
        return function()
    results = []
    with overridden(
        stand_in.scene.render, resolution_x=16, resolution_y=16, resolution_percentage=100
    ):
        stand_in.render(lambda _engine: results.append(function()))
    return results[0]


def _works_in_another_process() -> bool:
    environment = dict(os.environ)
    if bpy.app.binary_path:
        backend = sys.argv[sys.argv.index("--gpu-backend") :] if "--gpu-backend" in sys.argv else []
        command = [bpy.app.binary_path, "-b", "--factory-startup", "--disable-crash-handler"]
        command += [*backend[:2], "--python-expr", _TRIAL]
    else:
        own = bpy.utils.resource_path("LOCAL")  # its `bpy` folder would hide the module
        paths = (path for path in sys.path if not path.startswith(own))
        command, environment["PYTHONPATH"] = [sys.executable, "-c", _TRIAL], os.pathsep.join(paths)
    try:
        done = subprocess.run(command, env=environment, capture_output=True, timeout=_TRIAL_SECONDS)
    except (OSError, subprocess.TimeoutExpired):
        return False
    return done.returncode == 77
