"""A report on how this machine draws splats, for a user to send with a complaint."""

import statistics
import time
from collections import defaultdict
from dataclasses import dataclass, replace

import bpy
import gpu
import numpy as np

from .....core.arrays import Floats
from .....core.pictures import psnr
from .....core.view import View
from ....scene import cameras
from . import textures, upload
from .device import Device
from .params import Placed
from .programs import ShaderError
from .renderer import Renderer
from .self_test import checked_device
from .status import Status

SIZE = (1920, 1080)
_SECONDS = 2  # of frames for each figure, and two frames at least
_LEAST_PSNR = 50


@dataclass
class Report:
    lines: dict[str, str]
    is_well: bool = False


def examine(obj: bpy.types.Object, depsgraph: bpy.types.Depsgraph) -> Report:
    """Test the GPU, and time it on a capture through the scene's camera. It needs a GPU context."""
    report = Report({"Back end": gpu.platform.backend_type_get().title().replace("gl", "GL")})
    report.lines["Device"] = f"{gpu.platform.renderer_get()}, {gpu.platform.version_get()}"
    scene = depsgraph.scene
    seen = (
        cameras.camera_view(scene.camera, scene, depsgraph),
        cameras.window_matrix(scene.camera, scene, depsgraph),
    )
    try:
        device, placed = checked_device(), Placed.of(obj)
        if fault := Status.get().numpy_because or _fault_in_picture(device, placed, *seen):
            report.lines["Self-test"] = f"failed, as {fault}"
        else:
            report.lines["Self-test"], report.is_well = "passed", True
        frames = {"Moving": placed.favouring_seen(), "At rest": placed.at_rest(0)}
        for name, each in frames.items():
            report.lines[name] = _frame_time(device, each, *seen)
        report.lines["Passes at rest"] = _pass_times(device, placed.at_rest(0), *seen)
    except ShaderError as error:
        report.lines["Self-test"], report.is_well = f"failed, as {error}", False
    finally:
        upload.discard()
    return report


def _fault_in_picture(device: Device, placed: Placed, view: View, window: Floats) -> str:
    """Compare the splats that the shaders choose with those that numpy does."""
    pictures, few = [], placed.within(min(placed.splats.info.count // 4 + 1, 50_000))
    for each in (device, Device(computes=False)):
        (renderer := Renderer(each)).render([few], view, window)
        pictures.append(textures.read(renderer.picture, 4).clip(0, 1))
    if not pictures[0].any():
        return "the GPU drew nothing"
    return "the GPU chose the wrong splats" if psnr(*pictures) < _LEAST_PSNR else ""


def _frame_time(device: Device, placed: Placed, view: View, window: Floats) -> str:
    renderer, times = Renderer(device), list[float]()
    while len(times) < 2 or (sum(times) < _SECONDS and len(times) < 100):
        nudged = replace(placed, to_world=placed.to_world + np.eye(4, k=3) * 1e-4 * len(times))
        start = time.perf_counter()
        renderer.render([nudged], view, window)
        device.wait()
        times.append(time.perf_counter() - start)
    seconds = statistics.median(times[1:])
    return f"{sum(renderer.counts):,} splats in {seconds * 1000:,.1f} ms, {1 / seconds:,.1f} fps"


def _pass_times(device: Device, placed: Placed, view: View, window: Floats) -> str:
    device.seconds = defaultdict(float)
    Renderer(device).render([placed], view, window)
    return ", ".join(f"{name} {each * 1000:,.1f} ms" for name, each in device.seconds.items())
