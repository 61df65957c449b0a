"""The main job from the installed extension, under `blender -b`."""

import json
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
recorded = Path(__file__).parent.parent / "data/recorded/tiles"
contents = [{"uri": (recorded / f"{n}.glb").as_uri()} for n in ("draco", "instanced", "ktx2")]
tile = {"boundingVolume": {"sphere": [0, 0, 0, 9]}, "contents": contents}
(folder / "tileset.json").write_text(json.dumps({"root": tile}))
bpy.ops.octant.import_tileset(source=str(folder / "tileset.json"))
bpy.ops.octant.update_tiles()
assert octant.stats(scene).tiles.get("VISIBLE"), octant.stats(scene).tile_faults
assert sum(tuple(image.size) == (16, 8) for image in bpy.data.images) == 2  # a PNG, and the KTX2
bpy.ops.preferences.addon_disable(module="bl_ext.user_default.octant")
assert cube.visible_get()
print("ALL STEPS PASSED")
