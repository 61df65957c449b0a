"""Scripts and files from every release keep working."""

import json
from pathlib import Path

import bpy
import captures
import numpy as np
import public_names
import pytest
import scenes
from duplicates import drawn_vertices
from splat_edits import select
from splat_scenes import drawn_count

import octant
from octant.addon.base import preferences
from octant.addon.features.culling import bake_record
from octant.addon.features.detail import applying
from octant.addon.features.detail.plan import Purpose
from octant.addon.geometry import capture_proxies
from octant.addon.geometry.splats import controls, storage
from octant.core.splats.synthetic import knot

DATA = Path(__file__).parent / "data"


def test_every_released_name_remains(scene, tmp_path):
    released = json.loads((DATA / "public-names-0c9d6da.json").read_text())
    assert len(released) > 300 and set(released) - set(public_names.collect(tmp_path)) == set()


@pytest.mark.parametrize("version", [1, 2, 3, 4, 5, 6, 7, 8])
def test_a_file_of_each_format_opens_whole(scene, tmp_path, version):
    bpy.ops.wm.open_mainfile(filepath=str(DATA / f"format-{version}.blend"))
    preferences.current().detail_folder = str(tmp_path / "cache")
    scene, objects = bpy.context.scene, bpy.data.objects
    assert scene.octant.cull_render and scene.octant.origin.startswith("48.8")
    assert objects["Exact"].octant.pixel_error == 2.5 and objects["city"].octant.pixel_error == 6
    assert (
        octant.stats(scene).splats_stored == {6: 185, 7: 235, 8: 235}.get(version, 140)
        and scenes.render(tmp_path).std() > 0.1
    )

    for name, count, tolerance in (("Exact", 20, 1e-6), ("Statue", 60, 0.02), ("Arch", 60, 0.02)):
        bpy.ops.object.select_all(action="DESELECT")
        objects[name].select_set(True)
        bpy.ops.octant.export_splats(filepath=str(tmp_path / "a.ply"))
        stored, made = captures.read(tmp_path / "a.ply"), next(knot(count).blocks())()
        growth = np.log(objects[name].scale.x)
        np.testing.assert_allclose(stored.log_scale - growth, made.log_scale, atol=tolerance)
        np.testing.assert_allclose(stored.sh[0], made.sh[0], atol=tolerance)

    if version >= 6:
        select(objects["Edited"])
        for count in (27, 32):
            bpy.ops.octant.export_splats(filepath=str(tmp_path / "a.ply"))
            left = captures.read(tmp_path / "a.ply")
            assert len(left) == count and np.ptp(left.colour, axis=0).max() < 1e-5
            bpy.ops.octant.reveal_splats(), bpy.ops.octant.remove_crop(index=0)
        scene.frame_set(2)
        assert storage.info(objects["Take"]).count == 20  # from the file, as its folder is gone
        scene.frame_set(1)

    if version >= 7:
        for frame, count in ((scene.frame_end, 10), (1, 40)):
            scene.frame_set(frame)
            assert drawn_count(objects["Bush Splats"]) == count

    if version >= 8:
        assert controls.SATURATION.get(storage.modifier_of(objects["Bush Splats"])) == 0.5
        assert objects["Bush"]["octant_capture_v8"]["Saturation"] == 0.5

    assert objects["city"].children and any(obj.hide_render for obj in objects)
    assert bake_record.outdated_by(scene) is None
    assert bake_record.of(scene).instancers == (2 if version >= 3 else 0)
    assert len(applying.in_file(Purpose.FARM).counts()) == (5 if version >= 4 else 0)
    bpy.ops.octant.clear_bake()
    if version >= 8:
        assert objects["Statue"].octant.never_cull and scene.octant.detail_error < 0.35
        bpy.ops.octant.remove_optimizations()
        assert not objects["Statue"].octant.never_cull and scene.octant.detail_error > 0.35
    if version >= 4:
        assert objects["Ball"].modifiers[0].render_levels == 4 and not objects["Scan"].modifiers
        assert objects["Scan"].active_material.node_tree.nodes[-1].image.name == "scan.jpg"
    if version >= 5:
        assert scene.octant.exact_colours and objects["Statue"].octant.receive_shadows
        assert capture_proxies.capture_of(objects["Statue Proxy"]) == objects["Statue"]
        objects.remove(objects["Statue Proxy"])
        bpy.ops.octant.unmatch_viewport()
        assert scene.view_settings.view_transform == "AgX" and len(scene.view_layers) == 1
        assert not scene.view_layers[0].aovs and "Statue Bounce" not in objects
    assert not [each for each in (*objects, *bpy.data.collections) if "Bake" in each.name]
    assert version < 3 or objects["Yard"].instance_collection.objects.keys() == [
        "Far",
        "Near",
        "Well",
    ]
    bpy.ops.octant.unfreeze_tiles()
    bpy.ops.object.select_all(action="SELECT")
    bpy.ops.octant.release_instances()
    assert {obj.name for obj in objects if obj.hide_render} <= {"Hole"} and not objects[
        "city"
    ].children
    assert objects["city"].octant.tiles.source == "//city/tileset.json"
    assert tuple(objects["Tree"].location) == (12, 0, 7)
    kinds = [obj.name.split()[0] for obj in objects]
    assert (kinds.count("Crate"), kinds.count("Tree")) == (12, 6)


def test_an_instancer_of_format_1_is_upgraded(scene, tmp_path):
    """Its four rocks differ in rotation mode, parent, collection, mesh and custom properties."""
    bpy.ops.wm.open_mainfile(filepath=str(DATA / "format-1-instancer.blend"))
    bpy.context.object.location.z = 5
    shown = drawn_vertices()
    bpy.ops.object.transform_apply()
    bpy.ops.wm.open_mainfile(filepath=str(scenes.save(tmp_path / "a.blend")))
    bpy.ops.octant.release_instances()
    np.testing.assert_allclose(drawn_vertices(), shown, atol=1e-4)
    first, second, third, fourth = (bpy.data.objects[f"Rock{k}"] for k in range(4))
    assert (first.rotation_mode, second.rotation_mode) == ("QUATERNION", "XYZ")
    assert first["level"] == 0.5 and first.id_properties_ui("level").as_dict()["max"] == 2
    assert not first.cycles.use_camera_cull and "level" not in second
    assert third.parent.name == "Parent" and third.data == first.data != fourth.data
    assert [each.name for each in fourth.users_collection] == ["Props"]
