"""Captures that are too large to import: the refusal, and the tiles that are the way out."""

import bpy
import captures
import numpy as np
import pytest
import scenes
from splat_scenes import import_splats

import octant
from octant.addon.app.cli import parser
from octant.addon.features.tiles import registry
from octant.addon.geometry.splats import storage
from octant.core.splats import room
from octant.core.splats.formats import refusals
from octant.core.splats.packing import POSITION

UTM = 500_000.25, 40, 6_350_000.5  # as far from the origin as the Earth's surface is


def scan_at(path, place=(0, 0, 0), count=200):
    values = captures.columns(count, 1)
    moved = {k: values[k].astype(float) + step for k, step in zip("xyz", place, strict=True)}
    return captures.write_ply(path, values | moved)


def stream(path, **options):
    assert bpy.ops.octant.stream_splats(filepath=str(path), **options) == {"FINISHED"}
    return bpy.context.view_layer.objects.active


def in_world(matrix, centres):
    matrix = np.array(matrix)
    return np.sort(centres @ matrix[:3, :3].T + matrix[:3, 3], axis=0)


def streamed_centres(root):
    if not bpy.context.scene.camera:
        scenes.camera().data.type = "ORTHO"
        bpy.context.scene.camera.data.ortho_scale, bpy.context.scene.camera.data.clip_end = 4e5, 4e5
        bpy.context.scene.camera.location.y = -2e5
    bpy.ops.octant.update_tiles()
    (chunk,) = registry.of(root).stream.store._shown_chunks.values()
    return in_world(root.matrix_world, chunk.stored.attributes[POSITION])


def imported_centres(path, **options):
    obj = import_splats(path, lod=False, **options)
    bpy.context.view_layer.update()
    return in_world(obj.matrix_world, storage.read(obj).attributes[POSITION])


@pytest.mark.parametrize("limit", ["count", "memory"])
def test_a_refusal_names_the_way_out_which_works(scene, tmp_path, monkeypatch, limit):
    scan = scan_at(tmp_path / "scan.ply")
    if limit == "count":
        monkeypatch.setattr(refusals, "MAX_SPLATS", 100)
    else:
        monkeypatch.setattr(room, "free_bytes", lambda: 1000)
    with pytest.raises(RuntimeError, match=r"scan\.ply .*memory.*stream_splats.*octant convert"):
        bpy.ops.octant.import_splats(filepath=str(scan))
    assert not scene.objects
    assert len(streamed_centres(root := stream(scan))) == 200 and root.name == "scan"
    assert parser.main(["convert", str(scan), str(tmp_path / "a/b/tileset.json")]) == 0
    assert list((tmp_path / "a/b").glob("*/*/*.glb"))


def test_this_machine_tells_its_free_memory():
    assert 1e7 < room.free_bytes() < 1e14


@pytest.mark.parametrize(
    ("place", "up_axis"), [((0, 0, 0), "AUTO"), ((30_000, 5, 0), "X"), (UTM, "AUTO"), (UTM, "Z")]
)
def test_tiles_stand_where_an_import_does(scene, tmp_path, place, up_axis):
    scene.unit_settings.scale_length = 0.5
    scan = scan_at(tmp_path / "scan.ply", place)
    ours = streamed_centres(stream(scan, up_axis=up_axis))
    np.testing.assert_allclose(ours, imported_centres(scan, up_axis=up_axis), atol=0.01, rtol=0)


@pytest.mark.parametrize("first", [streamed_centres, None])
def test_far_tiles_line_up_with_a_neighbour(scene, tmp_path, first):
    west, east = (scan_at(tmp_path / f"{x}.ply", np.add(UTM, (x, 0, 0))) for x in (0, 77))
    theirs = first(stream(west)) if first else imported_centres(west)
    np.testing.assert_allclose(
        streamed_centres(stream(east)), np.add(theirs, (77, 0, 0)), atol=0.01
    )


def test_tiles_are_made_again_only_when_they_are_stale(scene, tmp_path):
    scan, folder = scan_at(tmp_path / "scan.ply"), tmp_path / "scan-ply-tiles"
    first = stream(scan)
    (tile,) = folder.rglob("*.glb")
    assert len(streamed_centres(stream(scan))) == 200 and tile.exists()
    tile.unlink()
    assert len(streamed_centres(stream(scan))) == 200
    stream(scan_at(scan, count=30))
    assert len(streamed_centres(first)) == 30 and len(list(folder.rglob("*.glb"))) == 1


def test_one_folder_keeps_the_tiles_of_several_files_and_mends_damaged_ones(scene, tmp_path):
    folder, sources = tmp_path / "tiles", []
    for turn in range(6):
        (scan := tmp_path / str(turn % 3) / "scan.ply").parent.mkdir(exist_ok=True)
        if turn < 3:
            captures.write_ply(scan, captures.columns(10 + turn))
        bpy.ops.octant.stream_splats(filepath=str(scan), folder=str(folder))
        sources.append(bpy.context.object.octant.tiles.source)
        for tile in folder.rglob("*.glb") if turn == 2 else ():
            tile.write_bytes(b"")
    assert len(set(sources)) == 3 and sources[:3] == sources[3:]
    bpy.ops.octant.match_viewport()  # which loads them first
    assert not octant.stats(scene).tile_faults
    with pytest.raises(RuntimeError, match="was not written"):
        bpy.ops.octant.stream_splats(filepath=str(scan), folder="n" * 300)


def test_a_relative_path_stays_relative(scene, tmp_path):
    (old := tmp_path / "old").mkdir()
    scan_at(old / "scan.ply")
    bpy.ops.wm.save_as_mainfile(filepath=str(old / "shot.blend"))
    stream("//scan.ply", folder="//tiles")
    bpy.ops.wm.save_mainfile()
    bpy.ops.wm.open_mainfile(filepath=str(old.rename(tmp_path / "new") / "shot.blend"))
    assert len(streamed_centres(bpy.data.objects["scan"])) == 200


def test_a_failure_leaves_nothing(scene, tmp_path):
    scan = scan_at(tmp_path / "scan.ply")
    with pytest.raises(RuntimeError, match=r"tileset\.json was not written"):
        stream(scan, folder=str(scan))
    assert not bpy.data.objects and list(tmp_path.iterdir()) == [scan]
