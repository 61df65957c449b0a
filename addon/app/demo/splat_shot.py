"""A capture with a CG rocket that stands in it and throws its shadow on it."""

import math
from pathlib import Path

import bpy
import numpy as np
from mathutils import Vector

from ....core.arrays import Floats
from ....core.errors import OctantError
from ....core.progress import Job, part
from ....core.splats.loading import Quality, load
from ...base import feature
from ...base.selection import select_only
from ...features.splats import importing, levelling, statistics
from ...features.splats.matching import scenes as matching
from ...geometry.splats import controls, storage
from ..cli import scene_setup
from . import blocking, woodland
from .set_building import Set, Shape, paint, shader_tree


def in_woodland(scene: bpy.types.Scene, density: float) -> Job[tuple[bpy.types.Object, list[str]]]:
    stored = yield from load(woodland.capture(density), Quality.BALANCED, lod=True)
    capture = importing.add_object("Woodland", stored, "Z")
    feature.announce()
    camera = scene_setup.add_camera(scene, Vector((0.1, -2.45, 1.05)), Vector((0.05, 0, 0.33)))
    camera.data.lens = 34
    _stage(scene, capture, Vector((-0.05, 0, 0)), 0.8, Vector(woodland.TO_SUN))
    return capture, []


def in_capture(scene: bpy.types.Scene, path: Path) -> Job[tuple[bpy.types.Object, list[str]]]:
    """The same shot in the user's capture, with notes on how it came in."""
    (capture,), notes = yield from part(importing.import_splats([path]), 0, 0.8)
    try:
        _, is_sure = yield from part(levelling.level(capture), 0.8, 1)
    except OctantError:
        is_sure = False
        capture.location.z -= np.percentile(_centres_of(capture)[2], 2)
    if not is_sure:
        notes.append("Its ground is a guess; if the shot leans, use Level by Three Points")
    plan = blocking.plan(_centres_of(capture))
    camera = scene_setup.add_camera(scene, Vector(plan.eye), Vector(plan.target))
    camera.data.clip_start, camera.data.clip_end = plan.height / 20, plan.height * 5000
    _stage(scene, capture, Vector(plan.foot), plan.height, Vector(plan.to_sun))
    return capture, notes


def _centres_of(capture: bpy.types.Object) -> Floats:
    bpy.context.view_layer.update()
    to_world = np.array(capture.matrix_world)
    return to_world[:3, :3] @ statistics.sample_positions(capture) + to_world[:3, 3:]


def _stage(
    scene: bpy.types.Scene, capture: bpy.types.Object, foot: Vector, height: float, to_sun: Vector
) -> None:
    scene.name = "Splat Shot"
    stage = Set(seed=0)
    paints = [
        paint("Red Enamel", (0.6, 0.02, 0.015), 0.3, Coat_Weight=1),
        paint("White Enamel", (0.8, 0.8, 0.8), 0.3, Coat_Weight=1),
        paint("Chrome", (0.9, 0.9, 0.9), 0.08, Metallic=1),
        paint("Porthole", (0.02, 0.12, 0.25), 0.03, Metallic=0.6),
    ]
    rocket = stage.mesh("Rocket", _rocket(), paints, scene.collection, foot, -0.25, levels=2)
    rocket.scale = (height,) * 3
    sun = stage.light("Sun", "SUN", 6, foot + to_sun * 3 * height, scene.collection)
    sun.rotation_euler = to_sun.to_track_quat("Z", "Y").to_euler()
    sun.data.color, sun.data.angle = (1, 0.88, 0.7), math.radians(2)
    scene.world = bpy.data.worlds.new("Sky")
    shader_tree(scene.world).nodes["Background"].inputs[0].default_value = (0.25, 0.3, 0.36, 1)
    modifier = storage.modifier_of(capture)
    controls.SHADOW_STRENGTH.update(modifier, 0.95)
    controls.BOUNCE_BUDGET.update(modifier, 20_000)
    scene_setup.show_as_in_a_window(capture)
    capture.octant.receive_shadows = True
    bpy.context.view_layer.update()
    matching.match(scene)
    select_only([capture])


def _rocket() -> Shape:
    """The cage of a toy that is 1 high. Slots: red, white, chrome, glass."""
    sides = 12
    hull = [(0.001, 0.14), (0.075, 0.1), (0.07, 0.11), (0.045, 0.19), (0.085, 0.2), (0.09, 0.21)]
    hull += [(0.125, 0.31), (0.155, 0.47), (0.145, 0.64), (0.118, 0.76), (0.113, 0.78)]
    hull += [(0.06, 0.91), (0.012, 0.99), (0.001, 1)]
    shape = Shape().lathe(hull, sides)
    shape.slots = [slot for slot in (2, 2, 2, 2, 2, 0, 1, 1, 1, 0, 0, 0, 0) for _ in range(sides)]
    # Each fin's inner and outer edge at a height, from its root to its foot.
    fin = [(0.1, 0.14, 0.46), (0.08, 0.24, 0.34), (0.1, 0.29, 0.22), (0.22, 0.3, 0.14)]
    fin += [(0.26, 0.29, 0), (0.27, 0.28, -0.02)]
    for angle in (math.tau * (i / 3 + 0.25) for i in range(3)):
        out, side = Vector((math.cos(angle), math.sin(angle), 0)), Vector((0, 0, 0.016))
        side = side.cross(out)
        rows = [
            [
                out * r + side * s + Vector((0, 0, z))
                for r, s in ((inner, -1), (inner, 1), (outer, 1), (outer, -1))
            ]
            for inner, outer, z in fin
        ]
        shape.sheet(rows, closed=True)
    for profile, slot in (
        ([(0.075, 0.11), (0.075, 0.165), (0.05, 0.165), (0.05, 0.13)], 2),
        ([(0.056, 0.145), (0.035, 0.162), (0.001, 0.166)], 3),
    ):
        porthole = Shape().lathe(profile)
        shape.add([(x, -z, y + 0.58) for x, y, z in porthole.points], porthole.faces, slot)
    return shape
