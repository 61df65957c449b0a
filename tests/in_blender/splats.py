"""The sorted viewport, the splat panels and a cancelled import, in a real window."""

import math
import sys
import threading
import time
from pathlib import Path

import bpy
import numpy as np
from bpy_extras.view3d_utils import location_3d_to_region_2d
from mathutils import Euler

sys.path.insert(0, str(Path(__file__).parent))
from bl_ext.user_default import octant
from bl_ext.user_default.octant.addon.base import session
from bl_ext.user_default.octant.addon.features.splats import registry
from bl_ext.user_default.octant.addon.features.splats.sorted import (
    drawing,
    programs,
    scene_depth,
    sketches,
    status,
    upload,
)
from bl_ext.user_default.octant.addon.geometry.splats import controls
from bl_ext.user_default.octant.core.splats.detail import budgets
from driver import (
    FOLDER,
    changed,
    drive,
    idle,
    in_viewport,
    open_panels,
    open_sidebar,
    photograph,
    press,
    redrawn,
    region,
    start,
    until,
    viewport,
    window,
    xdotool,
)

RED = np.array([0.895, 0.105, 0.105])
CLEAR, BEHIND_CUBE = (-0.5, 0, 0), (0.6, -2, 0)


def pixel(point):
    return np.rint(location_3d_to_region_2d(region("WINDOW"), region("WINDOW").data, point)).astype(
        int
    )


def red_share(picture, point):
    x, y = pixel(point)
    return (np.abs(picture[y - 25 : y + 25, x - 25 : x + 25] - RED).max(axis=2) < 0.03).mean()


def on_gpu():
    return any(upload.upload in made for made in registry._Derived.get().by_mesh.values())


def redraws_and_refining(wall, cube):
    """The depth is read only after a change, and a view that rests gets all the splats."""
    reads, read, space = [], scene_depth.bound_depth, viewport().spaces.active
    yield from redrawn()
    scene_depth.bound_depth = lambda size: reads.append(size) or read(size)
    yield from redrawn()
    assert not reads
    space.overlay.show_extras = False
    yield from redrawn()
    assert len(reads) == 1
    with in_viewport():
        bpy.ops.view3d.clip_border(xmin=0, xmax=300, ymin=0, ymax=300)
    yield from redrawn()
    assert len(reads) == 2
    space.region_3d.use_clip_planes = False
    for hidden in (True, False):
        yield from redrawn()  # as taking a photograph changes the file
        cube.hide_set(hidden)
        assert red_share((yield from photograph("hiding")), BEHIND_CUBE) == hidden

    (own,) = (each.picture for each in drawing._Resources.get().regions.values())
    fewest, budgets.FEWEST, own.budget.splats = budgets.FEWEST, 300, 300
    space.region_3d.view_distance += 0.01
    yield from until(lambda: 0 < sum(own._quick.counts) <= 300)
    yield from until(lambda: octant.stats(bpy.context.scene).splats_drawn > 2900)
    scene_depth.bound_depth, budgets.FEWEST, own.budget.splats = read, fewest, fewest
    assert wall.octant.automatic_budget


def endless(*_):
    while True:
        time.sleep(0.05)
        yield 0.5


def importing_while_working(cube):
    """A far-off neighbour lands on its sketch, in its own scene, once the user's drag is over."""
    home, paths = window().scene, [FOLDER / "west.splat", FOLDER / "east.splat"]
    rows = np.full((1000, 32), 200, "u1")
    for path, x in zip(paths, (200_000, 200_003), strict=True):
        rows.view("f4")[:, :3] = np.add(np.random.default_rng(1).random((1000, 3)), (x, 0, 0))
        rows.view("f4")[:, 3:6] = 0.01
        rows.tofile(path)
    bpy.ops.octant.import_splats(filepath=str(paths[0]))
    bpy.context.object.select_set(False)
    bpy.context.object.location.z, bpy.context.view_layer.objects.active = 2, cube
    cube.hide_set(False)
    cube.select_set(True)
    with in_viewport():
        bpy.ops.object.mode_set(mode="EDIT")
        bpy.ops.octant.import_splats("INVOKE_DEFAULT", filepath=str(paths[1]))
    yield
    with session.JOB_RUNNING:
        press("Return")
        yield from until(lambda: sketches.arriving() and sketches.arriving()[0]._placed)
        press("g")
        yield from until(lambda: len(window().modal_operators) == 2)
    yield 0.5
    assert "east" not in bpy.data.objects
    sketched = sketches.arriving()[0]._placed.to_world
    press("Return")
    yield from until(idle)
    assert cube.mode == "EDIT" and bpy.context.object == cube
    assert np.allclose(bpy.data.objects["east"].matrix_world, sketched, atol=0.01)
    with in_viewport():
        bpy.ops.object.mode_set(mode="OBJECT")
        bpy.ops.octant.import_splats("INVOKE_DEFAULT", filepath=str(paths[1]))
    yield
    with session.JOB_RUNNING:
        press("Return")
        yield from until(sketches.arriving)
        window().scene = bpy.data.scenes.new("Elsewhere")
    yield from until(idle)
    assert "east.001" in home.objects and not window().scene.objects
    window().scene = home
    bpy.data.batch_remove([bpy.data.objects[name] for name in ("west", "east", "east.001")])
    cube.hide_set(True)


def playblast(mode, **options):
    with in_viewport():
        bpy.ops.render.opengl(mode, **options)


def playblast_is_red(name):
    red, green = np.reshape(bpy.data.images.load(str(FOLDER / name)).pixels[:], (-1, 4)).T[:2]
    return (red > 2 * green).mean() > 0.2


def own_playblast(wall):
    scene, space = bpy.context.scene, viewport().spaces.active
    scene.render.filepath, scene.frame_end = str(FOLDER / "own"), 5000
    xdotool("mousemove 500 500")
    start(bpy.ops.octant.playblast)
    yield from until((FOLDER / "own0002.png").exists)
    press("Escape")
    yield from until(idle)
    assert playblast_is_red("own0002.png") and not (FOLDER / "own5000.png").exists()
    assert scene.frame_current == 1 and len(bpy.data.scenes) == 1
    assert wall.octant.drawn_sorted and space.overlay.show_overlays
    scene.frame_end = 1


def viewport_renders(wall):
    scene, windows = bpy.context.scene, bpy.context.window_manager.windows
    scene.frame_set(1)
    assert wall.octant.drawn_sorted  # a frame change alone is no render
    for display, name, mode, options in (
        ("WINDOW", "still-in-new-window", "INVOKE_DEFAULT", {"write_still": True}),
        ("WINDOW", "still-in-same-window", "INVOKE_DEFAULT", {"write_still": True}),
        ("WINDOW", "movie-in-window", "INVOKE_DEFAULT", {"animation": True}),
        ("WINDOW", "script", "EXEC_DEFAULT", {"animation": True}),
        ("NONE", "movie", "INVOKE_DEFAULT", {"animation": True}),
        ("SCREEN", "still-maximized", "INVOKE_DEFAULT", {"write_still": True}),
        ("AREA", "still-in-editor", "INVOKE_DEFAULT", {"write_still": True}),
    ):
        if display == "NONE" and len(windows) > 1:
            with bpy.context.temp_override(window=windows[1]):
                bpy.ops.wm.window_close()
        bpy.context.preferences.view.render_display_type = display
        scene.render.filepath = str(FOLDER / name)
        yield 1
        playblast(mode, **options)
        yield
        for each in windows:  # a still waits for an event in its window
            xdotool(f"mousemove {each.x + 100 + len(name)} {1000 - each.y - each.height // 2}")
        name += "0001.png" if "animation" in options else ".png"
        yield from until((FOLDER / name).exists)
        yield from until(lambda: not any(each.modal_operators for each in windows))
        yield from until(lambda: wall.octant.drawn_sorted)
        assert playblast_is_red(name), name
        for area in (each for each in window().screen.areas if each.type == "IMAGE_EDITOR"):
            with bpy.context.temp_override(window=window(), area=area):
                bpy.ops.render.view_cancel()


def steps():
    scene, space = bpy.context.scene, viewport().spaces.active
    cube, view = bpy.data.objects["Cube"], space.region_3d
    cube.location, cube.scale = BEHIND_CUBE, (0.4, 0.4, 0.4)
    view.view_rotation, view.view_distance = Euler((math.pi / 2, 0, 0)).to_quaternion(), 7
    view.view_location = (0, 0, 0.2)
    space.overlay.show_cursor = space.overlay.show_floor = False
    yield from open_sidebar()
    open_panels("splat_detail", "splat_crop", "splat_look")
    bpy.ops.ed.undo_push(message="Start")
    bpy.ops.octant.import_splats(
        "EXEC_DEFAULT", True, filepath=str(FOLDER / "wall.ply"), up_axis="Z"
    )
    wall = bpy.data.objects["wall"]
    assert wall.octant.display == "SORTED"
    yield from until(lambda: octant.stats(scene).splats_drawn > 1000)
    picture = yield from photograph("behind-a-cube")
    assert red_share(picture, CLEAR) == 1 and red_share(picture, BEHIND_CUBE) == 0
    assert not status.Status.get().numpy_because
    yield from redraws_and_refining(wall, cube)

    # A mesh just in front of the splats has no holes where the dots are.
    cube.location.y, cube.scale.y = -0.1, 0.001
    wall.scale.y, wall.location.y = 0.001, -0.095
    picture, (x, y) = (yield from photograph("touching")), pixel(cube.location)
    assert np.ptp(picture[y - 40 : y + 40, x - 40 : x + 40], axis=2).max() < 0.1
    wall.scale.y, wall.location.y = 1, 0

    cube.location.y = 2
    view.view_perspective = "ORTHO"
    picture = yield from photograph("orthographic")
    assert red_share(picture, CLEAR) == 1 and red_share(picture, (0.5, 0, 0)) == 1
    scene.camera.location, scene.camera.rotation_euler = (0, -7, 0), (math.pi / 2, 0, 0)
    view.view_perspective = "CAMERA"
    assert red_share((yield from photograph("camera")), CLEAR) == 1
    scene.render.use_multiview = True
    yield from photograph("stereo")  # which waits until both eyes are refined
    assert len(drawing._Resources.get().regions) == 2
    scene.render.use_multiview, view.view_perspective = False, "PERSP"
    for regions in (4, 1):
        with in_viewport():
            bpy.ops.screen.region_quadview()
        yield from photograph(f"{regions}-views")
        assert len(drawing._Resources.get().regions) == regions
    view = space.region_3d
    view.view_rotation, view.view_perspective = Euler((math.pi / 2, 0, 0)).to_quaternion(), "PERSP"

    wall.select_set(False)
    cube.select_set(True)
    with in_viewport():
        bpy.ops.view3d.localview(frame_selected=False)
    assert red_share((yield from photograph("local-view")), CLEAR) == 0
    with in_viewport():
        bpy.ops.view3d.localview(frame_selected=False)
    yield
    x, y = pixel(CLEAR)
    xdotool(f"mousemove {region('WINDOW').x + x} {1000 - region('WINDOW').y - y} click 1")
    yield from until(wall.select_get)

    plain = yield from photograph("selected")
    wall.octant.viewport_budget, scene.octant.show_overlay = 200, True
    controls.SHOW_LEVELS.set(wall.modifiers[0], True)
    bpy.ops.octant.add_crop(sphere=True)
    assert changed(plain, (yield from photograph("levels"))) > 50_000
    wall.octant.viewport_budget, scene.octant.show_overlay = 0, False
    controls.SHOW_LEVELS.set(wall.modifiers[0], False)

    # Viewport Render shows the geometry, which is chips in Solid mode.
    scene.render.resolution_percentage, scene.frame_end, view.view_distance = 10, 1, 5
    cube.hide_set(True)
    yield from viewport_renders(wall)
    yield from own_playblast(wall)

    scene.render.engine, space.shading.type = "BLENDER_WORKBENCH", "RENDERED"
    yield from until(lambda: not wall.octant.drawn_sorted)
    yield from photograph("rendered")
    space.shading.type = "SOLID"
    yield from until(lambda: wall.octant.drawn_sorted)

    user = bpy.data.objects.new("Instance", None)
    user.instance_type, user.instance_collection = "COLLECTION", wall.users_collection[0]
    scene.collection.objects.link(user)
    yield from until(lambda: not wall.octant.drawn_sorted)
    bpy.data.objects.remove(user)
    yield from until(lambda: wall.octant.drawn_sorted)

    wall.octant.display = "POINTS"
    points = yield from photograph("points")
    assert red_share(points, CLEAR) < 0.2 and (points[..., 0] > 3 * points[..., 1]).sum() > 1000
    wall.octant.display = "GEOMETRY"
    assert not on_gpu()
    source, programs._source = programs._source, lambda _names: "not GLSL"
    wall.octant.display = "SORTED"
    yield from until(lambda: status.Status.get().failure and not wall.octant.drawn_sorted)
    yield from photograph("failed")
    assert wall.octant.display == "SORTED" and "did not compile" in status.Status.get().failure
    programs._source, wall.octant.display = source, "SORTED"
    yield from until(on_gpu)

    bpy.ops.ed.undo_push(message="Edited")
    bpy.data.objects.remove(wall)
    bpy.ops.ed.undo_push(message="Deleted")
    yield from until(lambda: not on_gpu() and not drawing._Resources.get().regions)
    with in_viewport():
        bpy.ops.ed.undo()
    yield from until(on_gpu)
    assert red_share((yield from photograph("undone")), CLEAR) > 0.8

    with in_viewport():
        bpy.ops.octant.export_splats("INVOKE_DEFAULT")
    yield 2
    yield from photograph("exporting")
    press("Escape")
    yield from until(lambda: len(bpy.context.window_manager.windows) == 1)

    xdotool("mousemove 500 500")
    yield from importing_while_working(bpy.data.objects["Cube"])
    rows = np.random.default_rng(0).integers(0, 256, (400_000, 32), "u1")
    rows.view("f4")[:, :6] = np.random.default_rng(1).random((len(rows), 6), "f4")
    rows.view("f4")[:, 3:6] /= 500
    rows.view("f4")[:, 1:3] += (0.5, -3)  # before the wall
    rows.tofile(FOLDER / "large.splat")
    xdotool("mousemove 500 500")
    before = yield from photograph("before-import")
    with in_viewport():
        bpy.ops.octant.import_splats("INVOKE_DEFAULT", filepath=str(FOLDER / "large.splat"))
    yield
    sys.modules[f"{octant.__name__}.core.splats.loading"].add_tree = endless
    press("Return")
    yield from until(lambda: window().modal_operators)
    yield from until(lambda: sketches.arriving()[0]._placed)
    assert changed(before, (yield from photograph("importing"))) > 5000
    assert "large" not in bpy.data.meshes
    with in_viewport():
        bpy.ops.octant.import_splats("INVOKE_DEFAULT", filepath=str(FOLDER / "large.splat"))
    yield
    press("Return")
    yield from until(lambda: len(window().modal_operators) == 2)
    press("Escape")
    yield from until(lambda: len(window().modal_operators) < 2)
    yield 0.5  # for the key's release
    assert len(window().modal_operators) == 1
    press("Escape")
    yield from until(lambda: not window().modal_operators, seconds=5)
    assert "large" not in bpy.data.meshes and not sketches.arriving()
    assert changed(before, (yield from photograph("cancelled"))) < 500

    with in_viewport():
        bpy.ops.octant.import_splats("INVOKE_DEFAULT", filepath=str(FOLDER / "large.splat"))
    yield
    press("Return")
    yield from until(sketches.arriving)
    bpy.ops.preferences.addon_disable(module="bl_ext.user_default.octant")
    assert threading.active_count() == 1
    yield from redrawn()
    assert not on_gpu() and not drawing._HANDLER._handle
    geometry = bpy.data.objects["wall"].evaluated_get(bpy.context.evaluated_depsgraph_get())
    assert len(geometry.data.polygons) > 1000


drive(steps())
