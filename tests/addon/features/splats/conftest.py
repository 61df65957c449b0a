"""Captures to edit and to draw, and how they look."""

import bpy
import captures
import gpu
import pytest
import scenes
from splat_edits import select
from splat_scenes import import_splats

from octant.addon.features.splats.sorted.self_test import checked_device
from octant.addon.geometry.splats import storage


@pytest.fixture
def add(scene, tmp_path):
    """Imports a capture of needles whose colour depends strongly on the view."""
    scenes.set_up_render(scene, size=(48, 48), samples=2)
    scene.cycles.transparent_max_bounces = scene.cycles.min_transparent_bounces = 256
    scenes.camera(location=(0, -9, 0))

    def imported(count=300, degree=3, seed=0, flat=False, place=None, **options):
        values = captures.columns(count, degree, seed)
        values["scale_0"] += 1.2
        values["y"] *= not flat
        values |= {name: column * 3 for name, column in values.items() if "rest" in name}
        obj = import_splats(captures.write_ply(tmp_path / f"scan{seed}.ply", values), **options)
        obj.octant.output = "INSTANCES"  # Blender's own splats get new noise from any rounding
        if place:
            obj.location, obj.rotation_euler, obj.scale = place
        return obj

    return imported


@pytest.fixture
def look(tmp_path):
    """The render, and every capture of the scene as an export gives it."""

    def seen(render=True):
        picture = scenes.render(tmp_path) if render else None
        objects = bpy.context.view_layer.objects
        selected, active = list(objects.selected), objects.active
        select(*filter(storage.info, objects))
        bpy.ops.octant.export_splats(filepath=str(tmp_path / "out.ply"), up_axis="Z")
        select(*selected)
        objects.active = active
        return picture, captures.read(tmp_path / "out.ply")

    return seen


@pytest.fixture(scope="module")
def device():
    gpu.init()
    return checked_device()


@pytest.fixture
def cloud(scene, tmp_path):
    values = captures.columns(5000)
    for axis in range(3):
        values[f"scale_{axis}"] -= 0.7
    obj = import_splats(captures.write_ply(tmp_path / "cloud.ply", values), up_axis="Z")
    obj.octant.pixel_error = 0
    scenes.camera(location=(0, -6, 0)).data.lens = 36
    return obj
