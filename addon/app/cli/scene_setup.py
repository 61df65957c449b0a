"""Scenes that the command line makes: an empty one, a camera on a capture, a render, a save."""

import os
from contextlib import AbstractContextManager, nullcontext, redirect_stdout
from io import StringIO
from pathlib import Path

import bpy
import numpy as np
from mathutils import Vector

from ....core.arrays import Floats
from ....core.errors import OctantError
from ...base import disk_caches
from ...base.render_result import save_render
from ...base.temporary import overridden
from ...features.splats import scene_checks, statistics
from ...features.tiles import renders, roots

PICTURE_SIZE = (960, 540)


def empty_scene() -> bpy.types.Scene:
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    scene = bpy.context.scene
    scene.render.engine = "CYCLES"  # it needs no graphics card
    scene.render.resolution_x, scene.render.resolution_y = PICTURE_SIZE
    scene.cycles.samples = 16
    for problem in scene_checks.PROBLEMS:
        problem.fix(scene)
    return scene


def open_file(path: Path, trusted: bool = False) -> bpy.types.Scene:
    if not path.is_file():
        raise OctantError(f"{path} does not exist; check its path.")
    trust = {"use_scripts": True} if trusted else {}  # or else Blender decides
    try:
        bpy.ops.wm.open_mainfile(filepath=str(path.resolve()), load_ui=False, **trust)
    except RuntimeError:
        raise OctantError(
            f"{path.name} is not a .blend that Blender {bpy.app.version_string} can open; "
            "check that it is whole, or use the Blender that saved it."
        ) from None
    return bpy.context.scene


def add_camera(scene: bpy.types.Scene, eye: Vector, target: Vector) -> bpy.types.Object:
    scene.camera = camera = bpy.data.objects.new("Camera", bpy.data.cameras.new("Camera"))
    scene.collection.objects.link(camera)
    camera.location = eye
    camera.rotation_euler = (eye - target).to_track_quat("Z", "Y").to_euler()
    camera.data.lens = 30
    return camera


def frame_splats(scene: bpy.types.Scene, obj: bpy.types.Object) -> None:
    """Aim at the bulk of a capture, not at its floaters or its sky."""
    positions = statistics.sample_positions(obj).T
    middle = np.median(positions, axis=0)
    radius = float(np.percentile(np.linalg.norm(positions - middle, axis=1), 90)) or 1.0
    frame_sphere(scene, obj.matrix_basis @ Vector(middle), radius)


def show_as_in_a_window(capture: bpy.types.Object) -> None:
    """An import with no window shows geometry, but a command's file will be opened in one."""
    if bpy.app.version >= (5, 0):
        capture.octant.display = "SORTED"


def frame_sphere(scene: bpy.types.Scene, centre: Vector | Floats, radius: float) -> None:
    target = Vector(centre)
    camera = add_camera(scene, target + Vector((1.4, -2.1, 1.0)) * radius, target)
    camera.data.clip_start, camera.data.clip_end = radius / 100, radius * 1000


def add_daylight(scene: bpy.types.Scene) -> None:
    sun = bpy.data.objects.new("Sun", bpy.data.lights.new("Sun", "SUN"))
    sun.data.energy, sun.rotation_euler = 2.5, (0.8, 0, 1.6)
    scene.collection.objects.link(sun)
    scene.world = bpy.data.worlds.new("Sky")
    scene.world.color = (0.35, 0.45, 0.6)
    if tree := scene.world.node_tree:
        tree.nodes["Background"].inputs[0].default_value = (*scene.world.color, 1)


def online(wanted: bool) -> AbstractContextManager[None]:
    if not wanted or bpy.app.online_access_override:  # Blender's own flags have the last word
        return nullcontext()
    return overridden(bpy.context.preferences.system, use_online_access=True)


def check_writable(path: Path | None) -> None:
    """Refuse a path that cannot be written, before the long work and not after it."""
    if path and (path.is_dir() or not path.resolve().parent.is_dir()):
        raise OctantError(f"{path} cannot be written; name a file in a folder that exists.")
    if path and not os.access(path if path.exists() else path.resolve().parent, os.W_OK):
        raise OctantError(f"{path} cannot be written, as it is read-only; choose another place.")


def render(scene: bpy.types.Scene, path: Path) -> None:
    try:
        renders.render_frame(scene)
        save_render(scene, path)
    except RuntimeError as error:
        raise OctantError(
            f"{path} was not rendered ({_cause(error)}); mend that and retry."
        ) from None


def save(path: Path) -> None:
    disk_caches.copy(bpy.data.filepath, path.resolve())
    if bpy.data.filepath and (home := Path(bpy.data.filepath).parent) != path.resolve().parent:
        roots.make_absolute(str(home))
    try:
        with redirect_stdout(StringIO()):  # the command says so itself
            bpy.ops.wm.save_as_mainfile(filepath=str(path.resolve()))
    except RuntimeError as error:
        raise OctantError(
            f"{path} was not saved ({_cause(error)}); choose another place."
        ) from None


def _cause(error: RuntimeError) -> str:
    return str(error).strip().splitlines()[0].removeprefix("Error: ")
