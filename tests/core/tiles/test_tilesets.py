"""Volumes, trees and selection, through the core."""

import gzip
import json
import shutil

import cities
import numpy as np
import other_renderer
import pytest
import recordings
import tile_files
import tile_views
from hypothesis import given, settings
from hypothesis import strategies as st
from tile_views import Opened, viewer

from octant import OctantError
from octant.core.tiles import volumes
from octant.core.tiles.selection import Rules

TILE = cities.Glb().quads(cities.square()).bytes()
NEAR = viewer((0, -3, 3), (0, 0, 0))
seeds = st.integers(0, 2**32)


def random_volume(rng):
    """With points all through it, found from the specification's words."""
    kind, shares = (
        rng.choice(["box", "sphere", "region"]),
        np.indices((17,) * 3).reshape(3, -1).T / 16,
    )
    transform = cities.placed_at(*rng.uniform(-80, 80, 2)) @ np.diag([*rng.choice([1, 3], 3), 1])
    if kind == "region":
        size = 10 ** rng.uniform(-5, 0.4) * np.array([1, 0.4])
        low = rng.uniform((-np.pi, -1.5), (np.pi, 1.5 - size[1]))
        east = (low[0] + size[0] + np.pi) % (2 * np.pi) - np.pi
        values = [*low, east, low[1] + size[1], -50, 400]
        coarse = np.indices((9, 9, 2)).reshape(3, -1).T / (8, 8, 1)
        places = np.column_stack(
            [np.degrees(low + coarse[:, :2] * size)[:, ::-1], coarse[:, 2] * 450 - 50]
        )
        points = np.array([cities.placed_at(*place)[:3, 3] for place in places])
    else:
        centre, local = rng.normal(0, 100, 3), 2 * shares - 1
        axes = np.linalg.qr(rng.normal(size=(3, 3)))[0] * rng.choice([0, 1, 40], (3, 1))
        values = [*centre, *axes.ravel()] if kind == "box" else [*centre, 30]
        local = local @ axes if kind == "box" else 30 * local[np.linalg.norm(local, axis=1) <= 1]
        points = (centre + local) @ transform[:3, :3].T + transform[:3, 3]
    return volumes.Volumes([volumes.parse({kind: values}, transform)]), points


@given(seeds)
def test_a_volume_is_never_culled_in_view_nor_farther_than_its_points(seed):
    rng = np.random.default_rng(seed)
    volume, points = random_volume(rng)
    size = np.ptp(points, axis=0).max() + 1
    for _ in range(8):
        eye, target = rng.choice(points, 2) + rng.normal(0, size, (2, 3))
        view = tile_views.view(eye, target)
        local = (points - eye) @ view.to_world[:3, :3]
        if (np.abs(local[:, :2]) < -local[:, 2:] * view.high).all(axis=1).any():
            assert volume.touch(view.frustum().planes)[0]
        nearest = np.linalg.norm(points - eye, axis=1).min()
        assert nearest - 0.9 * size <= volume.distances(eye)[0] <= nearest + 1e-6 * size
    assert max(volume.distances(point)[0] for point in rng.choice(points, 5)) < 1e-3
    away = tile_views.view(eye := points[0] + 3 * size, eye + np.array([1, 1, 0.9]))
    assert not volume.touch(away.frustum().planes)[0]


@pytest.mark.parametrize(
    ("volume", "point", "distance"),
    [
        (cities.box(halves=(1, 2, 3)), (4, 6, 0), 5),
        ({"sphere": [0, 0, 0, 2]}, (0, 3, 4), 3),
        ({"region": [-0.1, -0.1, 0.1, 0.1, 0, 100]}, (6378137 + 350, 0, 0), 250),
        ({"region": [3.1, -0.1, -3.1, 0.1, 0, 100]}, (-6378137 + 70, 0, 0), 70),
    ],
)
def test_nearest_distance(volume, point, distance):
    found = volumes.Volumes([volumes.parse(volume, np.eye(4))]).distances(np.array(point, float))
    assert found[0] == pytest.approx(distance, abs=1e-3)


def two_levels(folder, child=(), **parent):
    (folder / "fine.glb").parent.mkdir(exist_ok=True)
    (folder / "fine.glb").write_bytes(TILE)
    fine = {"boundingVolume": cities.box(), "geometricError": 0, "content": {"uri": "fine.glb"}}
    return cities.single(
        folder, TILE, **{"geometricError": 1, "children": [fine | dict(child)]} | parent
    )


def test_a_transform_scales_the_error(tmp_path):
    between = viewer((0, -100, 0), (0, 0, 0))  # 9 pixels for a unit
    for scale, expected in ((1, "tile.glb"), (3, "fine.glb")):
        transform = np.diag([1, 1, scale, 1]).ravel().tolist()
        with Opened(two_levels(tmp_path, transform=transform)) as opened:
            assert opened.settle(between) == [expected]


def test_a_request_volume_needs_the_viewer_inside(tmp_path):
    source = two_levels(tmp_path, {"viewerRequestVolume": {"sphere": [0, 0, 0, 5]}}, refine="ADD")
    with Opened(source) as opened:
        assert opened.settle(viewer((0, -6, 0), (0, 0, 0))) == ["tile.glb"]
        assert opened.settle(viewer((0, -4, 0), (0, 0, 0))) == ["fine.glb", "tile.glb"]


@pytest.mark.parametrize("scheme", ["QUADTREE", "OCTREE"])
def test_subtrees_load_on_demand(tmp_path, scheme):
    with Opened(tile_files.implicit(tmp_path, scheme)) as opened:
        opened.settle(viewer((0, -9000, 0), (0, 0, 0)))
        assert [tile.name[-8:] for tile in opened.scheduler.memory.tiles].count(".subtree") == 1
        shown = opened.settle(viewer((0.5, -3, 0.5), (0.5, 0, 0.5)))
        assert [tile.name[-8:] for tile in opened.scheduler.memory.tiles].count(".subtree") == 2
    assert shown == sorted(path.name for path in (tmp_path / "content").iterdir())


def test_gzipped_files_and_every_way_of_saving_json(tmp_path):
    source = two_levels(tmp_path)
    text = json.dumps(json.loads(source.read_text()), indent=1).replace("\n", "\r\n")
    (tmp_path / "fine.glb").write_bytes(gzip.compress(TILE))
    for data in (gzip.compress(text.encode()), text.encode("utf-8-sig"), text.encode("utf-16")):
        source.write_bytes(data)
        with Opened(tmp_path) as opened:
            assert opened.settle(NEAR) == ["fine.glb"]


def test_cycles_and_depth_are_refused(tmp_path):
    cities.single(tmp_path / "b", b"", content={"uri": "../tileset.json?again"})
    with Opened(two_levels(tmp_path, {"content": {"uri": "b/tileset.json"}})) as opened:
        assert opened.settle(NEAR) == ["tile.glb"]
        assert opened.faults == [
            "tileset.json includes itself; remove that cycle from the tileset."
        ]
    tile = {"boundingVolume": cities.box(), "geometricError": 1}
    for _ in range(140):
        tile = tile | {"children": [tile]}
    with Opened(cities.write(tmp_path / "deep.json", tile)) as opened:
        opened.settle(NEAR)
        assert "deep.json is over 128 levels deep" in opened.faults[0]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is not a 3D Tiles tileset"),
        ('{"asset": {"version": "2.0"}}', "is not a 3D Tiles tileset"),
        ('{"root": {"geometricEr', "is damaged"),
        ('{"root": {"geometricError": 1}}', "lacks 'boundingVolume'"),
        ('{"root": {"geometricError": NaN}}', "out of range"),
        ('{"root": {}, "extensionsRequired": ["3DTILES_content_voxels"]}', "needs 3DTILES_c"),
    ],
)
def test_a_bad_tileset_gets_one_sentence(tmp_path, text, cause):
    (tmp_path / "bad.json").write_text(text)
    with pytest.raises(OctantError, match=f"^bad.json .*{cause}.*;"):
        Opened(tmp_path / "bad.json")


@settings(max_examples=60)
@given(st.data())
def test_a_damaged_tile_fails_with_a_sentence(tmp_path_factory, data):
    places, model = tile_files.PLACES.astype("<f4"), tile_files.batched(RTC_CENTER=[1, 2, 3])
    cloud = tile_files.points(POSITION=places, RGB=np.arange(75, dtype="u1"))
    files = [tile_files.composite(model, tile_files.instanced(POSITION=places)), cloud, model]
    content = bytearray(files[data.draw(st.integers(0, 2))])
    rng = np.random.default_rng(data.draw(seeds))
    for place in rng.integers(rng.choice([40, len(content)]), size=3):
        content[place] = rng.choice([0, 255, *b"0129-"])
    content = content[: data.draw(st.sampled_from([None, None, 30, len(content) // 2]))]
    with Opened(cities.single(tmp_path_factory.mktemp("damaged"), content)) as opened:
        assert opened.settle(NEAR) or opened.faults
        assert all(f.startswith("tile.glb ") and ";" in f for f in opened.faults)


def assert_selects(source, cameras, theirs):
    assert len(set(map(frozenset, theirs))) > 3
    rules = Rules(other_renderer.PIXEL_ERROR, other_renderer.PIXEL_ERROR)
    for camera, expected in zip(cameras, theirs, strict=True):
        with Opened(source) as opened:
            opened.settle(viewer(*camera), rules=rules)
            found = opened.scheduler.plan.found
            assert {tile.name for tile in opened.scheduler.shown if found[tile].in_view} == expected


def test_selection_in_a_city_agrees_with_3d_tiles_renderer(tmp_path):
    source, cameras = other_renderer.city(tmp_path / "city")
    recorded = list(map(set, json.loads(recordings.CITY_SELECTION.read_text())))
    assert_selects(source, cameras, recorded)
    if other_renderer.IS_PRESENT:
        assert other_renderer.shown(source, cameras, tmp_path) == recorded


@pytest.mark.skipif(
    not other_renderer.IS_PRESENT, reason="no 3d-tiles-renderer and three: set NODE_MODULES"
)
@pytest.mark.parametrize("name", ["SparseImplicitQuadtree", "SparseImplicitOctree"])
def test_selection_in_a_sample_agrees_with_3d_tiles_renderer(samples, tmp_path, name):
    source = shutil.copytree(samples / "tiles/samples" / name, tmp_path / name) / "tileset.json"
    about, cameras = json.loads(source.read_text()), other_renderer.cameras(0.5, 0.4)
    # With ADD it also drops each child for which its parent's error would be small.
    about["root"] |= {"refine": "REPLACE", "geometricError": 0.5}
    source.chmod(0o644)
    source.write_text(json.dumps(about))
    assert_selects(source, cameras, other_renderer.shown(source, cameras, tmp_path))
