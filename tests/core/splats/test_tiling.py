"""Converting captures to 3D Tiles. Tiles and buckets are made tiny, so that trees are deep."""

import errno
import json
import os
import shutil
import subprocess
import tracemalloc
from pathlib import Path

import captures
import format_files
import numpy as np
import pytest
import tiled_splats
from tiled_splats import blocks_of, joined, leaves, tiles_under, whole

from octant.addon.features.splats.importing import open_file
from octant.core.errors import OctantError
from octant.core.gltf.buffers import Span, split_binary
from octant.core.progress import finish
from octant.core.splats.axes import upright
from octant.core.splats.detail import cut, tree
from octant.core.splats.formats import spz
from octant.core.splats.model import Loss
from octant.core.splats.synthetic import knot
from octant.core.splats.tiling import converting, describing, destination, levels, sorting
from octant.core.view import Projection, View


@pytest.fixture(autouse=True)
def tiny_tiles(monkeypatch):
    monkeypatch.setattr(levels, "LEAF", 400)
    monkeypatch.setattr(sorting, "BUCKET", 1500)
    monkeypatch.setattr(sorting, "_PIECE_BYTES", 1 << 16)
    monkeypatch.setattr(describing, "_MOST_WHOLE", 16)
    monkeypatch.setattr(describing, "_MOST_IN_TWIG", 16)


@pytest.fixture
def target(tmp_path):
    return tmp_path / "new/folder/tileset.json"


@pytest.fixture
def scan(tmp_path):
    return captures.write_ply(tmp_path / "scan.ply", captures.columns(2000))


def convert(source, target, **options):
    return finish(converting.convert(open_file(source, whole=False), target, **options))


def files_in(folder):
    return {each: each.is_file() and each.read_bytes() for each in folder.rglob("*")}


def assert_holds(target, source, up_axis="NEGATIVE_Y"):
    """The finest tiles have each of the file's splats once, as precisely as an SPZ can."""
    ours, theirs = joined(blocks_of(leaves(target), up_axis)), captures.read(source)
    theirs = theirs[theirs.is_visible()]
    assert len(ours) == len(theirs)
    size = np.exp(theirs.log_scale.max(axis=0))
    # Each is found by its place and colour.
    apart = np.abs(ours.position[:, None] - theirs.position[..., None]).max(axis=0) / size[:, None]
    tint = np.abs(ours.sh[0][:, None] - theirs.sh[0].clip(-3.33, 3.33)[..., None]).max(axis=0)
    twins = (apart + tint + np.abs(ours.opacity - theirs.opacity[:, None])).argmin(axis=1)
    ours = ours[twins]
    assert len(set(twins)) == len(theirs)
    assert (np.abs(ours.position - theirs.position).max(axis=0) < 0.1 * size).all()
    assert np.abs(ours.log_scale.max(axis=0) - np.log(size)).max() < 0.05
    assert np.abs(ours.opacity - theirs.opacity).max() < 0.003
    assert np.abs(ours.sh[1:] - theirs.sh[1:].clip(-1, 1)).max(initial=0) < 0.01
    assert np.abs((ours.unit_rotation * theirs.unit_rotation).sum(axis=0)).min() > 0.9999


def assert_sound(target):
    """Each box holds its tile's centres and its children's boxes, and errors fall to zero."""

    def ends(tile):
        box = np.array(tile["boundingVolume"]["box"])
        return box[:3] - box[3::4] * 1.00001, box[:3] + box[3::4] * 1.00001

    for tile in tiles_under(whole(target)["root"]):
        (low, high), own = ends(tile), joined(blocks_of([tile["content"]["uri"]]))
        assert own.is_valid().all() and len(own) <= levels.LEAF
        corners = [each for child in tile["children"] for each in ends(child)]
        points, slack = np.vstack([own.position.T, *corners]), (high - low).max() * 1e-4
        assert (points >= low - slack).all() and (points <= high + slack).all()
        assert all(child["geometricError"] < tile["geometricError"] for child in tile["children"])
        assert bool(tile["children"]) == (tile["geometricError"] > 0)


def awkward(kind):
    values = captures.columns(1 if kind == "one splat" else 1200, 0 if kind == "no SH" else 1)
    place, scales = [values[k] for k in "xyz"], [values[f"scale_{k}"] for k in range(3)]

    def resize(rows, factor):
        for each, scale in zip(place, scales, strict=True):
            each[rows] *= factor
            scale[rows] += np.log(factor)

    if kind == "sky":
        resize(slice(300), 1e5 / np.linalg.norm(place, axis=0)[:300])
    elif kind == "mostly sky":
        resize(slice(1100), 1e6 / np.linalg.norm(place, axis=0)[:1100])
    elif kind == "floaters":
        for each in place:
            each[:5] *= 1e7
    elif kind == "uneven":
        resize(slice(1000), 1e-4)
    elif kind in {"tiny", "huge"}:
        resize(slice(None), 1e-7 if kind == "tiny" else 1e7)
    elif kind == "one point":
        for each, scale in zip(place, scales, strict=True):
            each[:], scale[:] = 1, -3
    elif kind == "flat":
        values["y"][:], values["scale_1"][:] = 0, -np.inf
    return values


@pytest.mark.parametrize(
    "kind",
    [
        "sky",
        "mostly sky",
        "floaters",
        "uneven",
        "tiny",
        "huge",
        "one point",
        "flat",
        "one splat",
        "no SH",
    ],
)
def test_an_awkward_capture_is_kept_whole(tmp_path, target, kind, monkeypatch):
    monkeypatch.setattr(sorting, "BUCKET", 500)
    source = captures.write_ply(tmp_path / "scan.ply", awkward(kind))
    assert convert(source, target) == (len(captures.read(source)), [])
    assert_holds(target, source)
    assert_sound(target)


def test_dust_does_not_get_a_tile_for_each_speck(tmp_path, target):
    values = captures.columns(1200, 0)
    values |= {f"scale_{k}": values[f"scale_{k}"] - 25 for k in range(3)}
    assert convert(captures.write_ply(tmp_path / "scan.ply", values), target)[0] == 1200
    assert len(leaves(target)) < 12


def test_every_format_converts(tmp_path, target, monkeypatch):
    monkeypatch.setattr(spz, "_MOST_HELD", 4)
    for source in sorted(format_files.write_each_format(tmp_path).iterdir()):
        convert(source, target)
        assert_holds(target, source, open_file(source).up_axis)


def test_a_large_spz_is_read_as_a_small_one(tmp_path, monkeypatch):
    source = format_files.write_each_format(tmp_path) / "a.spz"
    held = captures.read(source)
    monkeypatch.setattr(spz, "_MOST_HELD", 4)
    captures.assert_same(captures.read(source), held)


def test_unusable_splats_are_dropped_and_counted(tmp_path, target):
    values = captures.columns(100)
    values["x"][:3], values["f_rest_7"][3:5], values["opacity"][5:12] = np.nan, np.inf, -20
    count, notes = convert(captures.write_ply(tmp_path / "scan.ply", values), target)
    assert count == 88 and isinstance(notes[0], Loss)
    assert notes == ["5 splats with NaN were dropped", "7 invisible splats were dropped"]


def test_streamed_levels_look_as_good_as_imported_ones(generated, target, reference):
    convert(generated, target)
    assert_sound(target)
    full, stored = reference.read_ply(generated), captures.stored(generated, "BALANCED", lod=True)
    camera, half = reference.orbit_camera(full, 4), np.full(2, 0.5)
    view = View(camera, Projection.PERSPECTIVE, -half, half, 0.01, 1e4, (48, 48))
    ours = joined(blocks_of(tiled_splats.selected(target, view, "NEGATIVE_Y"), "NEGATIVE_Y"))
    rows = cut.cut(tree.DetailTree.of(stored.attributes), view, np.eye(4), cut.Detail(0, len(ours)))
    theirs = captures.unpacked({k: v[rows] for k, v in stored.attributes.items()}, stored.layout)
    expected, *pictures = (captures.picture(reference, s, camera) for s in (full, ours, theirs))
    streamed, imported = (reference.psnr(each, expected) for each in pictures)
    assert len(ours) < 0.7 * stored.count and streamed > imported - 1


@pytest.mark.parametrize("most", [1, 50, 900])
def test_a_count_limits_the_finest_level(scan, target, most):
    count, _ = convert(scan, target, most=most)
    assert 0.6 * most <= count == len(joined(blocks_of(leaves(target)))) <= most
    named = {Path(each["content"]["uri"]) for each in tiles_under(whole(target)["root"])}
    assert set(target.parent.rglob("*.glb")) == named
    assert_sound(target)


@pytest.mark.parametrize("restore_place", [True, False])
def test_a_far_capture_keeps_its_coordinates_and_its_shape(tmp_path, target, restore_place):
    values, far = captures.columns(300), np.array([500_000.25, 6_350_000.5, 40])
    places = np.array([values[k] for k in "xyz"]) + far[:, None]
    source = captures.write_ply(
        tmp_path / "scan.ply", values | dict(zip("xyz", places, strict=True))
    )
    _, (note,) = convert(source, target, up_axis="X", restore_place=restore_place)
    step = np.array(whole(target)["root"].get("transform", np.eye(4).ravel())[12:15])
    ours = joined(blocks_of(leaves(target))).position + step[:, None]
    if not restore_place:
        places -= np.array(json.loads(f"[{note.split('(')[1].split(')')[0]}]"))[:, None]
    np.testing.assert_allclose(
        np.sort(ours), np.sort(upright("X")[:3, :3] @ places), atol=1e-3, rtol=0
    )


def test_memory_does_not_grow_with_the_capture(tmp_path, monkeypatch):
    monkeypatch.setattr(levels, "LEAF", 4000)
    monkeypatch.setattr(sorting, "BUCKET", 16_000)
    monkeypatch.setattr(levels.parallel, "WORKERS", 1)
    peaks, real = [], levels.build

    def build(*arguments):
        tracemalloc.start()
        root = yield from real(*arguments)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        return root

    monkeypatch.setattr(levels, "build", build)
    for count in (30_000, 150_000):
        capture = knot(count)
        capture.path = tmp_path
        finish(converting.convert(capture, tmp_path / "tileset.json"))
    assert peaks[1] < 2 * peaks[0]


@pytest.mark.parametrize("share", [0.01, 0.12, 0.5, 1])
def test_cancelling_leaves_nothing_and_keeps_an_earlier_result(tmp_path, scan, target, share):
    for _ in range(2):
        before, job = files_in(tmp_path), converting.convert(open_file(scan), target)
        next(done for done in job if done >= share)
        job.close()
        assert files_in(tmp_path) == before
        convert(scan, target)


@pytest.mark.parametrize("failing", ["piece-", "bucket-", ".glb", "draft"])
def test_a_disk_that_fills_leaves_nothing(tmp_path, scan, target, monkeypatch, failing):
    real = Path.open

    def opened(path, mode="r", *others, **named):
        if failing in path.name and "r" not in mode:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return real(path, mode, *others, **named)

    monkeypatch.setattr(Path, "open", opened)
    with pytest.raises(OctantError, match=r"^tileset.json was not written \(No space.*make room"):
        convert(scan, target)
    assert list(tmp_path.iterdir()) == [scan]


def test_too_little_disk_is_refused_first(tmp_path, scan, target, monkeypatch):
    usage = shutil.disk_usage(tmp_path)._replace(free=1_000_000)
    monkeypatch.setattr(destination.shutil, "disk_usage", lambda _path: usage)
    with pytest.raises(OctantError, match=r"needs \d+ MB free, and its disk has 1 MB"):
        next(converting.convert(open_file(scan), target))
    assert list(tmp_path.iterdir()) == [scan]


def test_bad_input_leaves_nothing(tmp_path, target):
    values = captures.columns(20)
    source = captures.write_ply(tmp_path / "scan.ply", values | {"x": values["x"] * np.nan})
    with pytest.raises(OctantError, match=r"scan\.ply holds only splats with NaN"):
        convert(source, target)
    capture = open_file(captures.write_ply(source, values))
    source.write_bytes(source.read_bytes()[:-99])
    with pytest.raises(OctantError, match=r"scan\.ply is cut short"):
        finish(converting.convert(capture, target))
    assert list(tmp_path.iterdir()) == [source]


def test_converting_again_replaces_only_its_own_files(tmp_path, scan, target):
    convert(scan, target)
    copy = Path(shutil.copy(target, target.with_name("copy.json")))
    convert(scan, copy)
    assert len(joined(blocks_of(leaves(target)))) == 2000
    theirs = [target.with_name("notes.txt"), Path(leaves(target)[0]).with_name("mine.glb")]
    for each in theirs:
        each.write_text("mine")
    assert convert(captures.write_ply(scan, captures.columns(10)), target)[0] == 10
    left = {each for each in target.parent.rglob("*") if each.is_file()}
    left = {each for each in left if "copy" not in each.relative_to(tmp_path).as_posix()}
    assert left == {target, *theirs, *map(Path, leaves(target))}


@pytest.mark.parametrize("text", ["", "[1]", '{"asset": {"version": "1.1"}, "root": {}}'])
def test_another_file_of_that_name_is_not_replaced(tmp_path, scan, text):
    (target := tmp_path / "tileset.json").write_text(text)
    with pytest.raises(OctantError, match="no tileset that Octant wrote"):
        convert(scan, target)
    assert target.read_text() == text and len(list(tmp_path.iterdir())) == 2


def test_splat_transform_reads_a_tile(tmp_path, scan, target, splat_transform):
    """It reads no SPZ inside a glTF, so it gets that part, and the test places it."""
    convert(scan, target)
    tile = Path(leaves(target)[0])
    document, data = split_binary(Span.of_file(tile))
    (inner := tmp_path / "tile.spz").write_bytes(
        data.read()[: document["buffers"][0]["byteLength"]]
    )
    theirs = captures.read(splat_transform(inner, tmp_path / "tile.ply"))
    captures.assert_same(captures.read(inner), theirs, 2e-3)
    matrix = np.reshape(document["nodes"][0]["matrix"], (4, 4)).T
    placed = upright("NEGATIVE_Y").T @ upright("Y") @ matrix
    centres = placed[:3, :3] @ theirs.position + placed[:3, 3:]
    apart = np.abs(centres[..., None] - captures.read(scan).position[:, None]).max(axis=0)
    assert apart.min(axis=1).max() < 1e-3


def test_cesiums_validator_accepts_a_tileset(tmp_path, generated, target):
    program = os.environ.get("TILES_VALIDATOR") or shutil.which("3d-tiles-validator")
    if not program:
        pytest.skip("no 3d-tiles-validator: set TILES_VALIDATOR, or put it on PATH")
    convert(generated, target)
    assert list(target.parent.glob("*/*.json"))
    report = tmp_path / "report.json"
    subprocess.run([program, "--tilesetFile", target, "--reportFile", report], check=True)

    def causes(issues):
        return [c for each in issues for c in causes(each.get("causes", ())) or [each]]

    found = causes(json.loads(report.read_text())["issues"])
    unknown = [each for each in found if "not supported by the validator" in each["message"]]
    assert len(unknown) == 2 * len(list(target.parent.rglob("*.glb")))  # it has opened them all
    # Its glTF part is older than the extension, and so refuses the names that the extension gives.
    faults = [each for each in found if each["severity"] != "INFO"]
    assert not [
        each
        for each in faults
        if each["message"] != "Invalid attribute name."
        or "/attributes/KHR_gaussian_splatting:" not in each["path"]
    ]
