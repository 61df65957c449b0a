"""Every format keeps the shape of a huge, tiny or far-off capture, or says what it changed."""

import json
import zipfile

import bpy
import captures
import numpy as np
import pytest
import recordings
from captures import picture

from octant.addon.features.splats.exporting import convert
from octant.addon.features.splats.importing import open_file
from octant.core import images
from octant.core.progress import finish
from octant.core.splats import precision
from octant.core.splats.formats import codebooks

FORMATS = "a.ply", "a.compressed.ply", "a.spz", "a.splat", "a.sog"
COUNT, SIZE = 700, 0.02
BALL = np.random.default_rng(0).normal(size=(COUNT, 3))
BALL /= np.linalg.norm(BALL, axis=1, keepdims=True)
UTM = np.array([500_000.0, 5_400_000, 100])


def write(path, centres, size=SIZE):
    values = captures.columns(len(centres), 0) | dict(zip("xyz", centres.T, strict=True))
    values |= {f"scale_{k}": np.full(len(centres), np.log(size), "f4") for k in range(3)}
    return captures.write_ply(path, values)


def through(source, path):
    _, notes = finish(convert(source, path, "NEGATIVE_Y"))
    stored = captures.stored(path, origin=None)
    sizes = np.exp(stored.attributes["octant_scale"].astype(float))
    return stored.attributes["position"] + np.array(stored.origin), sizes, "; ".join(notes)


def worst_move(expected, centres):
    return np.abs(expected[:, None] - centres).max(axis=2).min(axis=1).max()


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("factor", [1e-11, 1e-4, 1, 1e5, 1e12])
def test_a_capture_of_any_size(tmp_path, name, factor):
    source = write(tmp_path / "in.ply", BALL * factor, SIZE * factor)
    centres, sizes, notes = through(source, tmp_path / name)
    scaled = float(notes.partition("scaled by ")[2].partition(",")[0] or 1)
    assert scaled != 1 or not notes
    assert worst_move(BALL, centres / factor / scaled) < SIZE / 4
    np.testing.assert_allclose(sizes, SIZE * factor * scaled, rtol=0.04)


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("middle", [0 * UTM, UTM], ids=["near", "far"])
@pytest.mark.parametrize("distance", [1, 1e3, 1e9])
def test_outliers_and_distance_leave_the_subject_whole(tmp_path, name, middle, distance):
    source = write(tmp_path / "in.ply", np.vstack([BALL, BALL[:5] * distance]) + middle)
    centres, _, notes = through(source, tmp_path / name)
    moved = "(500000, 5400000, 100) was moved to the origin" in notes
    assert moved == (middle.any() and name != "a.ply")
    centres -= 0 if moved else middle
    assert len(centres) == COUNT + 5 and worst_move(BALL, centres) < SIZE / 4
    assert "drawn in" in notes or worst_move(BALL[:5] * distance, centres) < 0.01 * distance


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize(("distance", "middle"), [(300, 0 * UTM), (1e7, UTM)], ids=["near", "far"])
def test_a_sky_that_outnumbers_the_subject_leaves_it_whole(tmp_path, name, distance, middle):
    centres = np.vstack([BALL[:300], BALL * distance]) + middle
    sizes = np.repeat([SIZE, SIZE * distance], [300, COUNT])
    centres, sizes, notes = through(write(tmp_path / "in.ply", centres, sizes), tmp_path / name)
    centres -= 0 if "moved to the origin" in notes else middle
    assert len(centres) == 300 + COUNT and worst_move(BALL[:300], centres) < SIZE / 4
    assert "moved visibly" not in notes
    distances = np.maximum(np.linalg.norm(centres, axis=1), 1)
    np.testing.assert_allclose(sizes[:, 0] / distances, SIZE, rtol=0.1)


def test_dust_is_not_taken_for_the_subject():
    logs = np.log(np.repeat([1e-9, SIZE], [200, COUNT - 200]))[:, None]
    assert len(precision.subject(BALL, logs)) == COUNT
    assert len(precision.subject(BALL * (logs > -9), logs)) == COUNT


def test_what_cannot_be_kept_is_said(tmp_path):
    twins = np.vstack([BALL[:400], BALL[400:] + UTM])
    source = write(tmp_path / "in.ply", twins)
    assert "too far from the rest" in captures.stored(source, origin=None).notes[0]
    values = captures.columns(COUNT, 0)
    values["scale_0"][:14] = 30
    source = captures.write_ply(tmp_path / "in.ply", values)
    assert "2% of the splats are too large" in through(source, tmp_path / "a.spz")[2]
    assert "2% of the splats are too large" in captures.stored(source, "BALANCED").notes[0]


def test_a_far_off_float_ply_converts_bit_for_bit(tmp_path):
    centres = (BALL * 50 + UTM).astype("f4")
    back, _, notes = through(write(tmp_path / "in.ply", centres), tmp_path / "a.ply")
    assert np.array_equal(back, centres) and not notes


@pytest.mark.parametrize("theirs", ["v2.sog", "v3.sog"])
def test_a_sog_is_as_small_and_as_true_as_splat_transforms(tmp_path, reference, theirs):
    finish(convert(recordings.ORIGINAL, ours := tmp_path / "a.sog"))
    original, both = reference.read_ply(recordings.ORIGINAL), (ours, recordings.FOLDER / theirs)
    camera = reference.orbit_camera(original)
    expected = picture(reference, original, camera)
    decibels = [
        reference.psnr(picture(reference, captures.read(p), camera), expected) for p in both
    ]
    assert decibels[0] >= decibels[1] and both[0].stat().st_size < 1.15 * both[1].stat().st_size


@pytest.mark.parametrize(("count", "degree"), [(1, 3), (2, 0), (65, 1), (40, 2)])
def test_a_sog_of_few_flat_or_faint_splats(tmp_path, count, degree):
    values = captures.columns(count, degree)
    values["scale_2"][0], values["opacity"][1:2], values["y"][:] = -np.inf, -np.inf, 2
    values["x"].sort()
    original = captures.read(source := captures.write_ply(tmp_path / "in.ply", values))
    finish(convert(source, path := tmp_path / "a.sog"))
    with zipfile.ZipFile(path) as archive:
        json.loads(archive.read("meta.json"), parse_constant=pytest.fail)
    back = captures.read(path)
    back = back[back.position[0].argsort()]
    assert back.log_scale[2, 0] < -12
    back.log_scale[2, 0], seen = -np.inf, original.opacity > 0
    captures.assert_same(back[seen], original[seen], 0.025)


def test_the_palette_grows_until_its_error_is_met(monkeypatch):
    monkeypatch.setattr(codebooks, "PALETTE_SIZES", (8, 64, 512))
    rng = np.random.default_rng(0)
    vectors, weights = rng.uniform(size=(3000, 2)).astype("f4"), np.ones(3000)
    entries, labels = finish(codebooks.palette(vectors, weights, 0.07))
    assert 32 < len(entries) <= 64
    assert np.sqrt(np.square(entries[labels] - vectors).sum(axis=1).mean()) <= 0.07


def test_a_build_without_openimageio_writes_the_same_splats(tmp_path, monkeypatch):
    if bpy.app.version < (5, 2):
        pytest.skip("imbuf writes to memory from Blender 5.2")
    finish(convert(recordings.ORIGINAL, tmp_path / "a.sog"))
    with monkeypatch.context() as patch:
        patch.setattr(images, "has_openimageio", lambda: False)
        finish(convert(recordings.ORIGINAL, tmp_path / "b.sog"))
    captures.assert_same(captures.read(tmp_path / "a.sog"), captures.read(tmp_path / "b.sog"), 1e-6)


def test_scattered_floaters_cost_a_compressed_ply_little_padding(tmp_path):
    floaters = np.random.default_rng(1).uniform(-1e3, 1e3, (60, 3))
    source = write(tmp_path / "in.ply", np.vstack([BALL, floaters]))
    centres, _, notes = through(source, path := tmp_path / "a.compressed.ply")
    assert worst_move(BALL, centres) < SIZE / 4 and "scattered splats moved" in notes
    assert open_file(path).count <= COUNT + 60 + 256
