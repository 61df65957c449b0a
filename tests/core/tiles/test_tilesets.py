"""Volumes, trees and selection, through the core."""

import gzip
import json
import os
import shutil
import subprocess
from pathlib import Path

import cities
import numpy as np
import pytest
import tile_views
from hypothesis import given, settings
from hypothesis import strategies as st
from tile_server import Server
from tile_views import Opened, viewer

from octant import OctantError
from octant.core.tiles import addresses, volumes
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


def test_subtrees_load_on_demand(samples):
    with Opened(samples / "tiles/samples/SparseImplicitOctree") as opened:
        opened.settle(viewer((0, -9000, 0), (0, 0, 0)))
        assert list(opened.scheduler.memory.tiles) == [opened.root]
        shown = opened.settle(viewer((0.5, -3, 0.5), (0.5, 0, 0.5)))
    files = (samples / "tiles/samples/SparseImplicitOctree/content").iterdir()
    assert shown == sorted(path.name for path in files)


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
        ('{"root": {}, "extensionsRequired": ["3DTILES_bounding_volume_S2"]}', "needs 3DTILES_b"),
    ],
)
def test_a_bad_tileset_gets_one_sentence(tmp_path, text, cause):
    (tmp_path / "bad.json").write_text(text)
    with pytest.raises(OctantError, match=f"^bad.json .*{cause}.*;"):
        Opened(tmp_path / "bad.json")


@settings(max_examples=60)
@given(st.data())
def test_a_damaged_tile_fails_with_a_sentence(samples, tmp_path_factory, data):
    files = ["Composite/composite.cmpt", "PointCloudRGB/pointCloudRGB.pnts"]
    files += ["BatchedTextured/batchedTextured.b3dm"]
    content = bytearray((samples / "tiles/tools" / data.draw(st.sampled_from(files))).read_bytes())
    rng = np.random.default_rng(data.draw(seeds))
    for place in rng.integers(rng.choice([40, 3000]), size=3):
        content[place] = rng.choice([0, 255, *b"0129-"])
    content = content[: data.draw(st.sampled_from([None, None, 30, 5000]))]
    with Opened(cities.single(tmp_path_factory.mktemp("damaged"), content)) as opened:
        assert opened.settle(NEAR) or opened.faults
        assert all(f.startswith("tile.glb ") and ";" in f for f in opened.faults)


@pytest.fixture(scope="module")
def other_renderer(tmp_path_factory):
    modules = Path(os.environ.get("NODE_MODULES", "node_modules")).resolve()
    if not (modules / "3d-tiles-renderer").is_dir() or not shutil.which("node"):
        pytest.skip("no 3d-tiles-renderer and three: set NODE_MODULES")
    folder = tmp_path_factory.mktemp("node")
    (folder / "node_modules").symlink_to(modules)
    script = shutil.copy(Path(cities.__file__).with_name("select_tiles.mjs"), folder)

    def shown(address, views):
        common = {"address": address, "size": tile_views.SIZE, "halfHeight": tile_views.HALF_HEIGHT}
        asked = [common | {"pose": v.to_world.T.ravel().tolist(), "threshold": 18} for v in views]
        output = subprocess.check_output(
            ["node", script], input=json.dumps(asked), text=True, timeout=200
        )
        return [set(map(addresses.name_of, uris)) for uris in json.loads(output)]

    return shown


@pytest.mark.parametrize("name", ["city", "SparseImplicitQuadtree", "SparseImplicitOctree"])
def test_selection_agrees_with_3d_tiles_renderer(other_renderer, samples, tmp_path, name):
    if name == "city":
        source, middle, size = cities.city(tmp_path, 5, 4, 0), 0, 400
        for path in tmp_path.glob("*.glb"):
            path.write_bytes(TILE)  # Node decodes no textures
    else:
        source = shutil.copytree(samples / "tiles/samples" / name, tmp_path / name) / "tileset.json"
        about, middle, size = json.loads(source.read_text()), 0.5, 0.4
        # With ADD it also drops each child for which its parent's error would be small.
        about["root"] |= {"refine": "REPLACE", "geometricError": 0.5}
        source.write_text(json.dumps(about))
    rng = np.random.default_rng(8)
    eyes, targets = middle + rng.normal(0, size, (2, 8, 3)) * [[(2, 2, 1)], [(1, 1, 0)]]
    with Server(source.parent) as server:
        theirs = other_renderer(
            f"{server.address}/tileset.json", map(tile_views.view, eyes, targets)
        )
    assert len(set(map(frozenset, theirs))) > 3
    for eye, target, expected in zip(eyes, targets, theirs, strict=True):
        with Opened(source) as opened:
            opened.settle(viewer(eye, target), rules=Rules(18, 18))
            found = opened.scheduler.plan.found
            assert {tile.name for tile in opened.scheduler.shown if found[tile].in_view} == expected
