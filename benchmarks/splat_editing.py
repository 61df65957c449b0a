"""Selecting and editing 6.1M splats: time against the import, bytes uploaded, and undo's memory."""

import os
import statistics
from functools import partial

import numpy as np
from common import isolated, megabytes, octant, playbot, run_parts, seconds, table

SPLATS = int(os.environ.get("OCTANT_SPLATS", 6_100_000))
WIDTH, HEIGHT = 1920, 1080


def imported(path):
    """The capture with default settings, filling the camera's frame, and the import's seconds."""
    import bpy
    from mathutils import Vector

    from octant.addon.features.splats.statistics import bulk_bounds

    bpy.ops.wm.read_factory_settings(use_empty=True)
    octant.register()
    time = seconds(lambda: bpy.ops.octant.import_splats(filepath=path))
    obj, scene = bpy.context.object, bpy.context.scene
    obj.octant.drawn_sorted = True  # as in a window
    bpy.context.view_layer.update()
    low, high = (obj.matrix_world @ Vector(corner) for corner in bulk_bounds(obj))
    scene.camera = bpy.data.objects.new("Camera", bpy.data.cameras.new("Camera"))
    scene.collection.objects.link(scene.camera)
    back, scene.camera.data.clip_end = Vector((0, -1, 0.6)).normalized(), 1e4
    scene.camera.location = (low + high) / 2 + back * (high - low).length * 1.2
    scene.camera.rotation_euler = back.to_track_quat("Z", "Y").to_euler()
    scene.render.resolution_x, scene.render.resolution_y = WIDTH, HEIGHT
    bpy.ops.ed.undo_push(message="Imported")
    return obj, time, (low + high) / 2, (high - low).length


def call(name, **options):
    import bpy

    assert getattr(bpy.ops.octant, name)("EXEC_DEFAULT", True, **options) == {"FINISHED"}
    bpy.context.view_layer.update()


def box(number, side=240, **options):
    x, y = 480 + number % 5 * 200, 300 + number // 5 * 250
    call("select_splats_box", xmin=x, xmax=x + side, ymin=y, ymax=y + side, **options)


def path(points):
    return [{"name": "", "loc": point, "time": 0} for point in points.tolist()]


def timed(file):
    import bpy  # noqa: F401 (makes gpu importable)
    import gpu

    from octant.addon.features.splats import panel_counts
    from octant.addon.features.splats.sorted import textures
    from octant.addon.features.splats.sorted.params import Placed
    from octant.addon.features.splats.sorted.self_test import checked_device

    obj, importing, middle, size = imported(file)
    gpu.init()
    device, sent, of_floats = checked_device(), [], textures.of_floats
    textures.of_floats = lambda values, *rest: (
        sent.append(values.nbytes) or of_floats(values, *rest)
    )
    Placed.of(obj)
    rows = [["Import", "", "", "1", f"{sum(sent) / 1e6:,.0f}"]]

    def row(name, edit, prepare=lambda _number: None):
        times, sizes, counts = [], [], []
        for number in range(5):
            prepare(number)
            Placed.of(obj).splats.catch_up(device)
            before = panel_counts.selected(obj)
            sent.clear()
            times.append(
                seconds(lambda n=number: (edit(n), Placed.of(obj).splats.catch_up(device)))
            )
            sizes.append(sum(sent) / 1e6), counts.append(panel_counts.selected(obj) or before)
        time = statistics.median(times)
        shown = f"{time:.2f} ({max(times):.2f})", f"1/{importing / time:.0f}"
        rows.append(
            [name, f"{statistics.median(counts):,}", *shown, f"{statistics.median(sizes):.1f}"]
        )

    turn = np.linspace(0, 2 * np.pi, 200)
    ring = path(np.column_stack([960 + 200 * np.cos(turn), 540 + 150 * np.sin(turn)]))
    for depth in ("THROUGH", "SURFACE"):
        row(f"Box, {depth.lower()}", partial(box, depth=depth))
        for tool in ("lasso", "brush"):
            stroke = partial(call, f"select_splats_{tool}", path=ring, depth=depth)
            row(f"{tool.title()}, {depth.lower()}", lambda _number, stroke=stroke: stroke())
    whole = partial(call, "select_splats_box", xmax=WIDTH, ymax=HEIGHT)
    row("Box over all, through", lambda _number: whole())
    row("Box over all, surface", lambda _number: whole(depth="SURFACE"))
    row("Sphere", lambda _number: call("select_splats_sphere", location=middle, radius=size / 10))
    row("Move", lambda _number: call("translate_splats", value=(0, 0, size / 500)), box)
    row("Rotate", lambda _number: call("rotate_splats", value=0.01), box)
    row("Delete a box", lambda _number: call("delete_splats"), box)

    def faint(number):
        call("select_splats_by_opacity", most=0.03 * (number + 1))

    row("Delete faint splats everywhere", lambda _number: call("delete_splats"), faint)
    return rows


def undone(file, edit, options):
    imported(file)
    box(0)
    before = megabytes()
    for number in range(10):
        box(number), call(edit, **options)
    return before, megabytes()


def times():
    header = ["Edit", "Splats", "Seconds, median (worst) of 5", "Of the import", "MB uploaded"]
    table(header, isolated(timed, playbot(SPLATS)))


def undo():
    rows = []
    for name, edit in {
        "delete": ("delete_splats", {}),
        "move": ("translate_splats", {"value": (0, 0, 0.01)}),
        "rotate": ("rotate_splats", {"value": 0.01}),
    }.items():
        before, after = isolated(undone, playbot(SPLATS), *edit)
        rows.append(
            [f"Select and {name}", f"{before:,.0f}", f"{after:,.0f}", f"{after / before:.2f}x"]
        )
    table(["Ten times, in twenty undo steps", "MiB before", "MiB after", "Ratio"], rows)


if __name__ == "__main__":
    run_parts(times, undo)
