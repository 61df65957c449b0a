"""Splat objects of format 1: opened, appended and linked."""

import bpy
import pytest
import scenes
from splat_edits import assert_unchanged, join, select
from splat_scenes import drawn_count

from octant.addon.geometry.splats import storage


@pytest.mark.parametrize("link", [None, False, True])
def test_format_1_is_upgraded_unless_it_is_linked(scene, look, link):
    path = str(scenes.ROOT / "tests/data/format-1.blend")
    if link is None:
        bpy.ops.wm.open_mainfile(filepath=path)
    else:
        with bpy.data.libraries.load(path, link=link) as (stored, wanted):
            wanted.objects = stored.objects
        for obj in filter(storage.info, wanted.objects):
            scene.collection.objects.link(obj)
    objects = [obj for obj in bpy.context.scene.objects if storage.info(obj)]
    before = look(False)
    assert {obj.data[storage.STAMP]["version"] for obj in objects} == {1 if link else 3}
    assert all(drawn_count(obj) for obj in objects)
    if not link:
        select(*objects)
        bpy.ops.object.transform_apply()
        assert_unchanged(look(False), before)
        assert storage.info(join(*objects)).count == len(before[1])
        assert_unchanged(look(False), before)


def test_an_old_lossless_mesh_draws_alike_linked_and_upgraded(scene, add, look, tmp_path):
    obj = add(quality="LOSSLESS")
    before, old = look(), obj.data.copy()
    for name in [each.name for each in old.attributes if each.name.startswith("octant_anchor")]:
        old.attributes.remove(old.attributes[name])
    for name in [each.name for each in old.attributes if each.name.endswith("_float")]:
        old.attributes[name].name = name.removesuffix("_float")
    old[storage.STAMP]["version"] = 1
    bpy.data.libraries.write(path := str(tmp_path / "old.blend"), {old})
    for link in (False, True):
        with bpy.data.libraries.load(path, link=link) as (stored, wanted):
            wanted.meshes = stored.meshes
        obj.data = wanted.meshes[0]
        assert_unchanged(look(), before)
        assert obj.data[storage.STAMP]["version"] == (1 if link else 3)
    join(add(seed=1, quality="LOSSLESS"), obj)
    with pytest.raises(RuntimeError, match="make them local first"):
        look(False)
