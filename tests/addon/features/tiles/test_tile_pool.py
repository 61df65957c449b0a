"""Reused objects show what new ones would, and never overwrite what the user has taken."""

import bpy
import cities
import numpy as np
import pytest
import scenes
import tile_files
import tile_scenes
from tile_scenes import data_names, drawn_points, run_timer, shown, stream

import octant
from octant.addon.features.tiles import registry, streaming


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return cities.city(tmp_path_factory.mktemp("tiles") / "city", 4)


@pytest.fixture
def root(scene, source):
    tile_scenes.flight(scene)
    return stream(source, refine_error=4, collapse_error=4)


def fly(*frames):
    for frame in frames:
        bpy.context.scene.frame_set(frame)
        run_timer()


def image_of(obj):
    return obj.active_material.node_tree.nodes["Image Texture"].image


def contents():
    """Each shown tile's vertices in the world, its UVs and its texture's pixels."""
    objects = [bpy.data.objects[name] for name in shown()]
    return {
        obj.name: (
            drawn_points([obj]).round(3).tolist(),
            [each.vector[:] for each in obj.data.uv_layers[0].uv],
            image_of(obj).pixels[:],
        )
        for obj in objects
    }


def afresh(root):
    tileset = registry.of(root)
    tileset.restart(tileset.opening.source)
    bpy.ops.octant.update_tiles()
    return contents()


def spares():
    return [obj for obj in bpy.context.scene.objects if obj.name.startswith("Spare Tile")]


def test_a_second_flight_makes_and_deletes_nothing_and_shows_the_same(root):
    fly(*range(1, 7), *range(6, 0, -1))
    blocks = {block.session_uid for block in (*bpy.data.objects, *bpy.data.images)}
    for frame in range(1, 7):
        fly(frame)
        contents()  # decodes every image, so that a stale one would show
        assert {block.session_uid for block in (*bpy.data.objects, *bpy.data.images)} == blocks
    assert spares() and not len(drawn_points(spares()))
    assert contents() == afresh(root)


def test_undo_after_reuse_shows_the_right_tiles(root):
    bpy.ops.ed.undo_push(message="Start")
    first = contents()
    fly(2, 4, 6)
    bpy.ops.ed.undo_push(message="Moved")
    last = contents()
    fly(3)
    for step, expected in ((bpy.ops.ed.undo, first), (bpy.ops.ed.redo, last)):
        step()
        fly(bpy.context.scene.frame_current)
        assert contents() == expected


@pytest.mark.parametrize("use", ["material", "image", "mesh", "target", "link"])
def test_what_the_user_has_taken_is_not_reused(scene, root, tmp_path, use):
    mine, material = scenes.cube("Mine"), bpy.data.materials.new("Mine")
    material.node_tree or setattr(material, "use_nodes", True)
    fly(2, 1)
    tile = bpy.data.objects["3-1-1.glb"]
    pixels, count = image_of(tile).pixels[:], len(tile.data.vertices)
    if use == "material":
        mine.data.materials.append(tile.active_material)
    elif use == "image":
        material.node_tree.nodes.new("ShaderNodeTexImage").image = image_of(tile)
        mine.data.materials.append(material)
    elif use == "mesh":
        mine.data = tile.data
    elif use == "target":
        mine.modifiers.new("Ground", "SHRINKWRAP").target = tile
        registry.of(root).changed_at -= 1  # as the time that it takes a user
    else:
        scene.collection.objects.link(tile)
    fly(3, 6, 4, 1, 6)
    bpy.ops.wm.open_mainfile(filepath=str(scenes.save(tmp_path / "a.blend")))
    mine = bpy.data.objects["Mine"]
    if use in {"target", "link"}:
        mine = mine.modifiers[0].target if use == "target" else bpy.data.objects["3-1-1.glb"]
    assert image_of(mine).pixels[:] == pixels
    assert use in {"material", "image"} or len(mine.data.vertices) == count


CHANGES = {
    "unrendered": lambda tile: setattr(tile, "hide_render", True),
    "hidden": lambda tile: tile.hide_set(True),
    "modifier": lambda tile: tile.modifiers.new("Bumps", "DISPLACE"),
    "muted": lambda tile: setattr(tile.active_material.node_tree.nodes[0], "mute", True),
}


def test_a_change_to_one_tile_reaches_no_other(root):
    fly(2, 1)
    for name, change in zip([n for n in shown() if n[0] == "3"], CHANGES.values(), strict=False):
        change(bpy.data.objects[name])
    fly(3, 6, 4)
    reused = contents()
    for obj in map(bpy.data.objects.get, shown()):
        assert not (obj.hide_render or obj.modifiers or obj.active_material.node_tree.nodes[0].mute)
    assert reused == afresh(root)


@pytest.mark.parametrize("action", ["edit", "duplicate"])
def test_a_tile_that_is_edited_or_duplicated_is_the_users(scene, root, action):
    fly(2, 1)
    tile = bpy.data.objects["3-1-1.glb"]
    root.select_set(False)
    count, tile.users_collection[0].hide_select = len(tile.data.vertices), False
    bpy.context.view_layer.objects.active = tile
    tile.select_set(True)
    bpy.ops.object.mode_set(mode="EDIT") if action == "edit" else bpy.ops.object.duplicate()
    mine = bpy.context.object
    fly(3, 6)
    bpy.ops.object.mode_set(mode="OBJECT")
    assert mine.name in scene.collection.objects and len(mine.data.vertices) == count
    assert not mine.is_runtime_data
    bpy.data.objects.remove(mine)
    assert contents() == afresh(root)


def test_spares_leave_for_an_export_a_render_and_a_rest(scene, root, tmp_path, monkeypatch):
    def rest():
        monkeypatch.setattr(streaming, "_SPARE_SECONDS", 0)
        streaming.tick()

    fly(6)
    with octant.unculled():
        assert not spares()
        fly(1)
        assert not spares()
    for frame, end in ((6, lambda: scenes.render(tmp_path)), (1, rest)):
        fly(3, frame)
        assert spares()
        end()
        assert not spares() and len(data_names()["images"]) == len(shown())


def test_a_renderer_that_keeps_its_images_gets_new_ones(scene, root, tmp_path):
    scene.render.use_persistent_data = True
    scenes.render(tmp_path)
    fly(3, 6)
    kept = scenes.render(tmp_path)
    scene.render.use_persistent_data = False
    afresh(root)
    assert scenes.psnr(kept, scenes.render(tmp_path)) > 50


def test_a_deleted_material_or_image_returns_for_a_render(scene, root, tmp_path):
    scene.frame_set(2)
    picture = scenes.render(tmp_path)
    scene.frame_set(1)
    bpy.ops.octant.update_tiles()
    bpy.data.batch_remove([*bpy.data.materials[:9], *bpy.data.images[-9:]])
    scene.frame_set(2)
    assert scenes.psnr(picture, scenes.render(tmp_path)) > 50


def test_tiles_that_share_a_texture_keep_one_image(scene, tmp_path):
    source = cities.city(tmp_path, 4, files=False)
    for level, x, y in ((n, *place) for n in range(4) for place in np.ndindex(2**n, 2**n)):
        glb, corners = cities.Glb(), cities.square(*cities._patch(level, x, y))
        atlas = glb.texture(np.full((2, 2, 3), 200 * (x % 2), "u1"))
        glb.quads(corners, corners[..., :2], {"pbrMetallicRoughness": {"baseColorTexture": atlas}})
        (tmp_path / f"{level}-{x}-{y}.glb").write_bytes(glb.bytes())
    tile_scenes.flight(scene)
    root = stream(source, refine_error=4, collapse_error=4)
    fly(2, 4, 6, 3)
    assert len({image_of(bpy.data.objects[name]) for name in shown()}) == 2
    assert contents() == afresh(root)


def test_points_leave_nothing_in_a_file_that_was_saved_with_them(scene, tmp_path):
    tile_scenes.look((0, -30, 10), (0, 0, 0))
    before, points = data_names(), tile_files.points(POSITION=tile_files.PLACES.astype("<f4"))
    name = stream(cities.single(tmp_path / "points", points, "tile.pnts")).name
    assert len(drawn_points()) == len(tile_files.PLACES)
    bpy.ops.wm.open_mainfile(filepath=str(scenes.save(tmp_path / "shot.blend")))
    bpy.data.objects.remove(bpy.data.objects[name])
    bpy.ops.octant.update_tiles()
    assert data_names() == before
