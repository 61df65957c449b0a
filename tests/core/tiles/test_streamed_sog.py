"""PlayCanvas's lod-meta.json, through the selection of 3D Tiles."""

import json

import bpy
import captures
import mutations
import numpy as np
import pytest
from format_files import write_sog
from tile_server import Server
from tile_views import QUICK, Opened, viewer

from octant import OctantError
from octant.core.splats.axes import upright
from octant.core.splats.transforming import Transform
from octant.core.tiles import streamed_sog

NEAR, FAR = viewer((0, -9, 1), (0, 0, 0)), viewer((0, -1e5, 1), (0, 0, 0))
BOUND = {"min": [-2, -2, -2], "max": [2, 2, 2]}


@pytest.fixture(autouse=True)
def _image_library():
    bpy.utils.expose_bundled_modules()


def leaf(**levels):
    keys = "file", "offset", "count"
    return {
        "bound": BOUND,
        "lods": {name[1:]: dict(zip(keys, each, strict=True)) for name, each in levels.items()},
    }


def streamed(folder, **changes):
    """Level 0 is in two files. One leaf lacks the coarse level, and one the fine."""
    names = ["a b", "c", "coarse", "sky"]
    for number, name in enumerate(names):
        ends = {"mins": [-1 + number / 9] * 3, "maxs": [1] * 3}
        write_sog(folder / name, means=ends | {"files": ["a.webp", "b.webp"]})
    leaves = [
        leaf(_0=(0, 0, 9), _1=(2, 0, 4)),
        leaf(_0=(0, 9, 6), _1=(2, 4, 3)),
        leaf(_0=(1, 0, 15)),
        leaf(_1=(2, 7, 8)),
    ]
    pairs = [{"bound": BOUND, "children": leaves[at : at + 2]} for at in (0, 2)]
    about = {"lodLevels": 2, "filenames": [f"{name}/meta.json" for name in names[:3]]}
    about |= {"tree": {"bound": BOUND, "children": pairs}, "environment": "sky/meta.json"}
    (path := folder / "lod-meta.json").write_text(json.dumps(about | changes))
    return path


def shown(opened, *viewers):
    """The centres, colours and opacities of the shown splats, in order of x."""
    opened.settle(*viewers)
    assert not opened.faults
    parts = [part for tile in opened.scheduler.shown for part in opened.shelf.held[tile].parts]
    return described(*(captures.unpacked(p.geometry.attributes, p.geometry.layout) for p in parts))


def described(*every):
    rows = np.hstack([np.vstack([each.position, each.colour, each.opacity]) for each in every]).T
    return rows[np.lexsort(rows.T[2::-1])]


def imported(*paths, up="NEGATIVE_Y"):
    return described(*(Transform(upright(up))(captures.read(path)) for path in paths))


@pytest.mark.parametrize("few", [0, 15, 1000])
def test_each_level_gives_its_splats_upright(tmp_path, monkeypatch, few):
    monkeypatch.setattr(streamed_sog, "_FEW", few)
    path = streamed(tmp_path)
    with Opened(tmp_path) as opened:
        np.testing.assert_allclose(shown(opened, NEAR), imported(path), atol=0.01)
        kept = ["coarse", "sky"] if few else ["coarse", "sky", "c"]
        expected = imported(*(tmp_path / name for name in kept))
        np.testing.assert_allclose(shown(opened, FAR), expected, atol=0.01)


def test_a_stated_up_axis_and_model_hold_for_every_file(tmp_path):
    path = streamed(tmp_path, comments=["Vertical axis: z"], model="antialiased")
    with Opened(path) as opened:
        np.testing.assert_allclose(shown(opened, NEAR), imported(path, up="Z"), atol=0.01)
        assert all(each.parts[0].geometry.antialiased for each in opened.shelf.held.values())


def test_over_http_the_leaves_of_a_file_fetch_it_once(tmp_path, monkeypatch):
    monkeypatch.setattr(streamed_sog, "_FEW", 0)
    path = streamed(tmp_path)
    with Server(tmp_path) as server, Opened(f"{server.address}/{path.name}?k=1", QUICK) as opened:
        np.testing.assert_allclose(shown(opened, NEAR), imported(path), atol=0.01)
    assert len(server.times("c.webp")) == 4
    assert {query for _, query, _, _ in server.requests} == {"k=1"}


def test_playbot_from_afar_is_its_coarsest_level(samples):
    with Opened(folder := samples / "splats/playbot") as opened:
        np.testing.assert_allclose(shown(opened, FAR), imported(folder / "6_0"), atol=0.02)


def nested(depth):
    return {"bound": BOUND, "children": [nested(depth - 1)]} if depth else leaf(_0=(0, 0, 1))


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"version": 2}, "lod-meta.json is streamed SOG version 2"),
        ({"lodLevels": 10**9}, "over 32"),
        ({"tree": nested(100)}, "over 64 levels deep"),
        ({"tree": {"lods": {}}}, "lacks 'bound'"),
        ({"tree": leaf(), "environment": None}, "holds no splats"),
        ({"tree": leaf(_0=(7, 0, 1))}, "a value of 'file'"),
        ({"tree": leaf(_0=(1, 9, 10**12))}, "cut short"),
        ({"environment": "gone/meta.json"}, "In gone, meta.json does not exist"),
    ],
)
def test_a_damaged_index_gets_a_sentence(tmp_path, changes, words):
    assert words in fault_of(streamed(tmp_path, **changes))


def test_a_huge_file_is_refused_before_it_is_decoded(tmp_path):
    path = streamed(tmp_path)
    write_sog(tmp_path / "c", count=10**8)
    assert fault_of(path).startswith("c/meta.json holds over 20,000,000")


def test_a_mutated_index_streams_or_gets_a_sentence(tmp_path):
    path = streamed(tmp_path)
    for data in mutations.of(path.read_bytes()):
        path.write_bytes(data)
        assert "bug" not in fault_of(path)


def fault_of(path):
    try:
        with Opened(path) as opened:
            opened.settle(NEAR)
            return "".join(opened.faults[:1])
    except OctantError as error:
        return str(error)
