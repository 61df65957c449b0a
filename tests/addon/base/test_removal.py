"""Quick deletion leaves what Blender's own deletion leaves."""

import bpy
import scenes

from octant.addon.base import removal


def test_removal_leaves_no_pointer_to_what_it_deleted(scene, tmp_path):
    scenes.cube("Loaded")
    bpy.ops.wm.open_mainfile(filepath=str(scenes.save(tmp_path / "start.blend")))
    scene, home = bpy.context.scene, scenes.collection("Props")
    second = scene.view_layers.new("Second")
    plain, parent, pinned, child = map(scenes.cube, ("Plain", "Parent", "Pinned", "Child"))
    home.objects.link(plain)
    child.parent = parent
    areas = (area for screen in bpy.data.screens for area in screen.areas)
    space = next(area.spaces.active for area in areas if area.type == "VIEW_3D")
    space.lock_object = pinned
    second.objects.active = plain
    second.update()

    going = [bpy.data.objects["Loaded"], plain, parent, pinned]
    meshes = [obj.data for obj in going]
    removal.remove(going, bpy.data.objects)
    removal.remove(meshes, bpy.data.meshes)
    assert (child.parent, space.lock_object, second.objects.active) == (None, None, None)
    second.update()
    assert list(second.depsgraph.objects) == [child.evaluated_get(second.depsgraph)]
    bpy.ops.wm.open_mainfile(filepath=str(scenes.save(tmp_path / "end.blend")))
    assert bpy.data.objects.keys() == ["Child"] and len(bpy.data.meshes) == 1
