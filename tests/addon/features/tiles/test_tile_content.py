"""What tiles hold, as Blender gets it."""

import bpy
import cities
import compressed_tiles
import numpy as np
import pytest
import recordings
import scenes
import tile_files
import tile_scenes
from PIL import Image
from tile_scenes import drawn_points, faults, look, stream

import octant
from octant.addon.features.tiles import registry
from octant.core.tiles.volumes import Volumes, sphere_around

UNREADABLE = {
    "tools/TilesetOfTilesets": "glTF 1.0",
    "tools/upAxis-glTF1-z-up-with-gltfUpAxis-z": "glTF 1.0",
    "samples/TilesetWithDiscreteLOD": "dragon_high.b3dm does not exist",
}
# Their own numbers put scaled or turned instances past the volume, by this share of its radius.
OVERHANGING = {
    "tools/InstancedAxesScaled": 0.19,
    "tools/InstancedOrientation": 0.05,
    "tools/InstancedQuantizedOct32POrientation": 0.05,
    "samples/TilesetWithTreeBillboards": 0.02,
}
NORMAL_MAP = np.full((2, 2, 3), (128, 128, 255), "u1")


def test_every_sample_lies_inside_its_volumes_or_is_listed(scene, samples):
    folder, checked, outside, failed = samples / "tiles", 0, {}, {}
    for source in sorted(folder.rglob("tileset*.json")):
        name = source.parent.relative_to(folder).as_posix()
        root = stream(source, refine_error=0)
        live = registry.of(root).stream
        for refine_error in (0, 1e9):
            root.octant.tiles.refine_error = root.octant.tiles.collapse_error = refine_error
            bpy.ops.octant.update_tiles()
            failed.update((name, fault) for fault in faults())
            for tile in live.scheduler.shown:
                points = drawn_points(live.store.objects_of([tile]))
                to_tileset, volume = np.linalg.inv(live.to_world(root)), Volumes([tile.volume])
                points = points[:: len(points) // 40 + 1] @ to_tileset[:3, :3].T + to_tileset[:3, 3]
                beyond = max(volume.distances(point)[0] for point in points)
                beyond /= sphere_around(tile.volume)[1]
                outside[name], checked = max(beyond, outside.get(name, 0)), checked + 1
        assert name in outside or name in failed, name
        bpy.data.objects.remove(root)
        scene.pop("octant_origin_v1", None)
    assert checked > 150
    assert {name: round(far, 2) for name, far in outside.items() if far > 0.01} == OVERHANGING
    listed = (scenes.ROOT / "docs/tiles.md").read_text()
    assert all(name.partition("/")[2] in listed for name in OVERHANGING)
    for name, fault in failed.items():
        sample = "/".join(name.split("/")[:2])
        assert UNREADABLE[sample] in fault and sample.partition("/")[2] in listed


@pytest.mark.parametrize("unlit", [False, True])
def test_a_tile_looks_as_blender_imports_it(scene, tmp_path, unlit):
    rng, glb = np.random.default_rng(1), cities.Glb()
    texture = glb.texture(rng.integers(256, size=(4, 4, 3), dtype="u1"), "PNG")
    change = {"offset": [0.1, 0.2], "scale": [0.7, 0.5], "rotation": 0.3}
    texture["extensions"] = {"KHR_texture_transform": change}
    pbr = {"baseColorTexture": texture, "baseColorFactor": [1, 0.6, 0.8, 1], "metallicFactor": 0}
    material = {
        "pbrMetallicRoughness": pbr,
        "extensions": {"KHR_materials_unlit": {}} if unlit else {},
    }
    node = {"translation": [0.2, 0, 0.1], "rotation": [0, 0.28, 0, 0.96], "scale": [-1, 1, 0.7]}
    corners = cities.square()
    source = cities.single(
        tmp_path, glb.quads(corners, corners[..., :2] / 2 + 0.5, material, **node).bytes()
    )
    tile_scenes.flight(scene, size=(64, 64)).animation_data_clear()
    look((0, -1.5, 3), (0, 0, 0))
    root = stream(source)
    ours = scenes.render(tmp_path, "ours")
    bpy.data.objects.remove(root)
    bpy.ops.octant.update_tiles()
    bpy.ops.import_scene.gltf(filepath=str(tmp_path / "tile.glb"))
    assert ours.std() > 0.1 and scenes.psnr(ours, scenes.render(tmp_path, "theirs")) > 40


def test_neighbours_on_earth_meet_within_a_millimetre(scene, tmp_path):
    to_earth, children = cities.placed_at(48.858, 2.294, 35), []
    for number, west in enumerate((2000.123, 2300.123)):
        # Each has its own frame, as tiles cut from one survey do.
        own = cities.placed_at(48.858 + number / 700, 2.32 + number / 300, 20)
        moving = np.linalg.inv(own) @ to_earth
        corners = cities.square((west, 0), 300) @ moving[:3, :3].T + moving[:3, 3]
        (tmp_path / f"{number}.glb").write_bytes(cities.Glb().quads(corners).bytes())
        children.append({"boundingVolume": cities.box(halves=(900,) * 3), "geometricError": 0})
        children[-1] |= {"transform": own.T.ravel().tolist(), "content": {"uri": f"{number}.glb"}}
    region = [*np.radians([2.29, 48.85, 2.34, 48.87]), 0, 100]
    root = {"boundingVolume": {"region": region}, "geometricError": 1e4, "children": children}
    scene.octant.origin, scene.octant.origin_height = "48.858, 2.294", 35
    stream(cities.write(tmp_path / "tileset.json", root))
    for number, west in enumerate((2000.123, 2300.123)):
        points = drawn_points([bpy.data.objects[f"{number}.glb"]])
        assert np.abs(points - cities.square((west, 0), 300)[0]).max() < 0.0005


def test_tilesets_share_an_origin_that_the_cursor_can_move(scene, tmp_path):
    first = stream(cities.city(tmp_path / "a", 1, place=(-33.9, 151.2)))
    second = stream(cities.city(tmp_path / "b", 1, place=(-33.89, 151.2)))
    latitude, longitude = map(float, scene.octant.origin.split(","))
    assert (latitude, longitude) == pytest.approx((-33.9, 151.2))

    def middles():
        return [drawn_points(root.children_recursive)[:4].mean(axis=0) for root in (first, second)]

    np.testing.assert_allclose(middles(), [(0, 0, 0), (0, 1109.2, 0)], atol=0.2)
    scene.cursor.location = middles()[1]
    bpy.ops.octant.origin_to_cursor()
    first.location.x = 50
    bpy.ops.octant.update_tiles()
    np.testing.assert_allclose(middles(), [(50, -1109.2, 0), (0, 0, 0)], atol=0.2)


def test_instances_stay_instances_and_copyright_is_shown(scene, tmp_path):
    model = cities.Glb(asset={"version": "2.0", "copyright": "A surveyor"}).quads(cities.square())
    places = tile_files.PLACES.astype("<f4")
    data = tile_files.instanced(model.bytes(), POSITION=places, RTC_CENTER=[1, 2, 3])
    stream(cities.single(tmp_path, data, "tile.i3dm", cities.box(halves=(5, 5, 5))))
    instances = bpy.context.evaluated_depsgraph_get().object_instances
    assert sum(each.is_instance for each in instances) == 25 and len(bpy.data.meshes) == 2
    assert octant.stats(scene).tile_credits == ["A surveyor"]


def test_tiles_share_a_texture(scene, tmp_path):
    source = cities.city(tmp_path, 3, files=False)
    Image.fromarray(NORMAL_MAP).save(tmp_path / "shared.png")
    material = {"pbrMetallicRoughness": {"baseColorTexture": {"index": 0}}}
    for level in range(3):
        for x, y in np.ndindex(2**level, 2**level):
            glb = cities.Glb(images=[{"uri": "shared.png"}], textures=[{"source": 0}])
            corners = cities.square((x, y), 1)
            data = glb.quads(corners, corners[..., :2], material).bytes()
            (tmp_path / f"{level}-{x}-{y}.glb").write_bytes(data)
    stream(source, refine_error=0)
    assert not faults() and len(bpy.data.meshes) >= 16 and len(bpy.data.images) == 1


def test_splat_tiles_become_octant_splats(scene, tmp_path):
    glb = recordings.FOLDER / "splats.glb"
    scenes.set_up_render(scene, size=(32, 32), samples=128)  # the splats blend stochastically
    look((0, -5, 1), (0, 0, 0))
    bpy.ops.octant.import_splats(filepath=str(glb), lod=False)
    imported = scenes.render(tmp_path, "imported")
    bpy.data.objects.remove(bpy.context.object)
    stream(cities.single(tmp_path, glb.read_bytes(), volume=cities.box(halves=(5, 5, 5))))
    assert octant.stats(scene).splats_stored == 300
    assert imported.std() > 0.03 and scenes.psnr(imported, scenes.render(tmp_path)) > 30


def beyond_ordinary(folder):
    glb, corners = cities.Glb(), cities.square((2, 0))
    glb.quads(
        corners,
        corners[..., :2],
        {"normalTexture": glb.texture(NORMAL_MAP, "PNG")},
        translation=[0, 1, 0],
    )
    return cities.single(folder, glb.bytes(), volume=cities.box(halves=(5, 5, 5)))


def test_the_importer_leaves_selection_and_history_alone(scene, tmp_path):
    cube = scenes.cube("Cube", (0, 50, 0))
    bpy.ops.octant.import_tileset(source=str(beyond_ordinary(tmp_path)))
    bpy.context.object.select_set(False)
    cube.select_set(True)
    bpy.context.view_layer.objects.active = cube
    bpy.ops.ed.undo_push(message="Before")
    cube.location.x = 3
    bpy.ops.ed.undo_push(message="Moved")
    bpy.ops.octant.update_tiles()
    tile = bpy.data.objects["tile.glb"]
    np.testing.assert_allclose(drawn_points([tile]).min(axis=0), (2, 0, 1), atol=1e-5)
    assert any(node.type == "NORMAL_MAP" for node in tile.active_material.node_tree.nodes)
    assert all(image.packed_file for image in bpy.data.images) and len(bpy.data.scenes) == 1
    assert bpy.context.selected_objects == [cube] == [bpy.context.object]
    bpy.ops.ed.undo()
    assert bpy.data.objects["Cube"].location.x == 0


def test_in_edit_mode_only_the_importers_tiles_wait(scene, tmp_path):
    bpy.ops.octant.import_tileset(source=str(beyond_ordinary(tmp_path / "a")))
    bpy.ops.octant.import_tileset(source=str(cities.city(tmp_path / "b", 1)))
    bpy.ops.mesh.primitive_cube_add(enter_editmode=True)
    bpy.ops.octant.update_tiles()
    assert bpy.context.mode == "EDIT_MESH" and "go to Object Mode" in faults()[0]
    assert tile_scenes.shown() == ["0-0-0.glb", "Cube"]
    bpy.ops.object.mode_set(mode="OBJECT")
    bpy.ops.octant.update_tiles()
    assert "tile.glb" in tile_scenes.shown() and not faults()


@pytest.mark.parametrize("name", ["draco", "meshopt", "instanced"])
@pytest.mark.parametrize("normal_map", [False, True])
def test_a_compressed_tile_lies_on_its_decoded_twin(scene, tmp_path, name, normal_map):
    data = compressed_tiles.read(f"{name}.glb")
    if normal_map:  # which takes it through Blender's importer
        use = {"normalTexture": {"index": 0}}
        data = compressed_tiles.edited(data, lambda about: about["materials"][0].update(use))
    root = stream(cities.single(tmp_path, data, volume=cities.box(halves=(9, 9, 9))))
    ours = drawn_points()
    assert not faults() and len(ours) == 75 and len(bpy.data.images) == 1
    bpy.data.objects.remove(root)
    bpy.ops.octant.update_tiles()
    bpy.ops.import_scene.gltf(filepath=str(compressed_tiles.FOLDER / f"{name}-decoded.glb"))
    theirs = drawn_points(list(scene.objects))
    assert np.linalg.norm(ours[:, None] - theirs, axis=2).min(axis=0).max() < 1e-4


@pytest.mark.parametrize("slot", ["baseColorTexture", "emissiveTexture"])
def test_blender_gets_the_pixels_of_a_ktx2_texture(scene, tmp_path, slot):
    glb = compressed_tiles.textured(compressed_tiles.read("uastc.ktx2"), slot=slot)
    glb.document["materials"][0]["emissiveFactor"] = [1, 1, 1]
    stream(cities.single(tmp_path, glb.bytes()))
    (image,) = bpy.data.images
    pixels = np.rint(255 * np.reshape(image.pixels[:], (8, 16, 4))[::-1]).astype("u1")
    assert pixels.tobytes() == compressed_tiles.read("uastc.rgba")


def test_the_importer_does_without_a_missing_map(scene, tmp_path):
    glb = compressed_tiles.textured("gone.png", None, "normalTexture")
    stream(cities.single(tmp_path, glb.bytes()))
    assert not faults() and len(drawn_points()) == 4 and not bpy.data.images
