"""The main job from the installed extension, under `blender -b`."""

import sys
from pathlib import Path

import bpy
import plyfile
from bl_ext.user_default import octant

folder = Path(sys.argv[sys.argv.index("--") + 1])
assert "extensions" in Path(plyfile.__file__).parts  # the bundled wheel

scene, cube = bpy.context.scene, bpy.data.objects["Cube"]
cube.select_set(False)
cube.location = (50, -50, 0)
scene.octant.cull_viewport = True
assert not cube.visible_get()
bpy.ops.octant.import_splats(filepath=str(folder / "dropped.ply"))
assert octant.stats(scene).splat_bytes > 0
scene.frame_end, scene.render.resolution_percentage = 1, 5
bpy.ops.octant.playblast(filepath=str(folder / "shot"))
assert max(bpy.data.images.load(str(folder / "shot0001.png")).pixels[:][::4]) > 0.5
bpy.ops.preferences.addon_disable(module="bl_ext.user_default.octant")
assert cube.visible_get()
print("ALL STEPS PASSED")
