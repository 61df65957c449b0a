"""In a window, reused objects draw what new ones do, also after their worker was killed."""

import os
import sys
import threading
from pathlib import Path

import bpy
from bl_ext.user_default import octant
from bl_ext.user_default.octant.addon.features.tiles import registry

sys.path.append(str(Path(__file__).parent))
from driver import FOLDER, changed, drive, photograph, until, viewport


def settled(tileset):
    yield
    yield from until(lambda: tileset.stream and tileset.stream.scheduler.is_idle)


def steps():
    bpy.data.objects.remove(bpy.data.objects["Cube"])
    space = viewport().spaces.active
    space.shading.color_type, space.clip_end, space.overlay.show_overlays = "TEXTURE", 1e4, False
    space.show_region_ui, space.region_3d.view_distance = True, 150
    bpy.ops.octant.import_tileset(source=str(FOLDER / "city"))
    (tileset,) = registry.tilesets()
    settings = tileset.root.octant.tiles
    settings.follow, settings.refine_error, settings.collapse_error = "VIEWPORT", 18, 18
    for step in range(6):
        space.region_3d.view_location = (130 * step - 350, 350 - 130 * step, 0)
        if step == 2:
            os.kill(int(Path(f"/proc/self/task/{os.getpid()}/children").read_text()), 9)
        yield from settled(tileset)
    assert not octant.stats(bpy.context.scene).tile_faults and threading.active_count() == 1
    assert any(obj.name != obj.data.name[1:] for obj in bpy.data.objects if obj.type == "MESH")
    reused = yield from photograph("reused")
    tileset.restart(tileset.opening.source)
    bpy.ops.octant.update_tiles()
    fresh = yield from photograph("fresh")
    assert fresh.std() > 0.05 and changed(reused, fresh) < 200


drive(steps())
