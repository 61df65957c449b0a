"""The shot with everything in it, in a real window: streaming, undo, faults, renders, the farm."""

import sys
from pathlib import Path

import bpy

sys.path.insert(0, str(Path(__file__).parent))
from arrangement import first_screen
from bl_ext.user_default import octant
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
    start,
    until,
    viewport,
)


def stats():
    return octant.stats(bpy.context.scene)


def loaded():
    yield
    yield from until(
        lambda: (
            "VISIBLE" in stats().tiles
            and not {"QUEUED", "LOADING", "DECODING"} & set(stats().tiles)
        )
    )


def render(name):
    bpy.context.scene.render.filepath = str(FOLDER / name)
    start(bpy.ops.render.render, animation=True)
    yield from until(idle, 200)


def steps():
    bpy.context.preferences.view.render_display_type = "NONE"
    yield from open_sidebar()
    yield from photograph("empty")
    (FOLDER / "city/1-0-0.glb").rename(FOLDER / "aside")
    bpy.ops.wm.open_mainfile(filepath=str(FOLDER / "shot.blend"), load_ui=False)
    yield from open_sidebar()
    space = viewport().spaces.active
    space.shading.color_type, space.region_3d.view_perspective = "TEXTURE", "CAMERA"
    bpy.context.view_layer.objects.active = bpy.data.objects["city"]
    yield from until(lambda: stats().tile_faults)
    assert (yield from first_screen("statistics")) == ["tileset", "optimize"]
    (FOLDER / "aside").rename(FOLDER / "city/1-0-0.glb")
    bpy.ops.octant.retry_tiles()
    yield from loaded()
    assert not stats().tile_faults
    open_panels("tile_detail", "tile_origin")
    first = yield from photograph("streaming")

    with in_viewport():
        bpy.ops.ed.undo_push(message="Start")
        bpy.ops.screen.animation_play()
    yield 3
    with in_viewport():
        bpy.ops.screen.animation_cancel()
        bpy.data.objects["city"].location.z += 30
        bpy.ops.ed.undo_push(message="Raised")
    yield from loaded()
    assert changed(first, (yield from photograph("raised"))) > 20_000
    press("ctrl+z")
    yield from until(lambda: bpy.data.objects["city"].location.z == 0)
    yield from loaded()
    assert changed(first, (yield from photograph("undone"))) < 5000

    with in_viewport():
        bpy.ops.octant.view_tileset()
    yield from loaded()
    plain, settings = (yield from photograph("all")), bpy.context.scene.octant
    settings.cull_viewport, settings.show_overlay, settings.overlay_splats = False, True, False
    open_panels("tileset", "overlay")
    for settings.overlay_colour in ("STATE", "ERROR"):
        assert changed(plain, (yield from photograph(f"by-{settings.overlay_colour}"))) > 3000
    settings.show_overlay, settings.cull_viewport = False, True

    yield from render("live")
    start(bpy.ops.octant.prepare)
    yield from photograph("dialog")
    press("Return")
    yield from until(lambda: "octant_bake_v3" in bpy.context.scene and idle())
    open_panels("tileset", "bake")
    yield from photograph("prepared")
    with in_viewport():
        bpy.ops.preferences.addon_disable(module=octant.__name__)
    yield from render("farm")

    bpy.ops.preferences.addon_enable(module=octant.__name__)
    bpy.ops.octant.add_key()
    with in_viewport():
        bpy.ops.preferences.addon_show(module=octant.__name__)
    yield 2
    yield from photograph("preferences")


drive(steps())
