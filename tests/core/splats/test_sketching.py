"""The stand-in that is shown while a capture is read."""

import captures
import numpy as np
import pytest
import scenes

from octant.core.progress import finish
from octant.core.splats import packing, sketching
from octant.core.splats.formats import glimpses
from octant.core.splats.formats.opening import open_capture
from octant.core.splats.formats.saving import save
from octant.core.splats.loading import Quality, load
from octant.core.splats.synthetic import knot

COUNT = 40_000


@pytest.fixture
def small_sketches(monkeypatch):
    monkeypatch.setattr(sketching, "_FEW", 0)
    monkeypatch.setattr(sketching, "MOST", COUNT // 4)
    monkeypatch.setattr(glimpses, "_RUNS", 1000)
    monkeypatch.setattr(glimpses, "_SECONDS", 60)


def written(path):
    (capture := knot(COUNT)).path = path
    finish(save(capture))
    return open_capture(path)


@pytest.mark.parametrize("name", ["a.ply", "a.compressed.ply", "a.splat", "a.spz"])
def test_a_glimpse_is_rows_from_all_over_the_file(small_sketches, tmp_path, name):
    glimpsed, every = written(tmp_path / name).glimpse(1), captures.read(tmp_path / name)
    some, keys = (np.vstack([s.position, s.sh[0]]).T.astype("f4") for s in (glimpsed, every))
    row_of = {tuple(key): row for row, key in enumerate(keys)}
    rows = np.array([row_of[tuple(key)] for key in some])
    assert len(rows) == 4000 and np.histogram(rows, 10, (0, COUNT))[0].min() > 200
    np.testing.assert_array_equal(glimpsed.log_scale, every.log_scale[:, rows])


@pytest.mark.parametrize("share", [1, 0.01])
@pytest.mark.parametrize("name", ["splats.glb", "v2.sog", "v4.spz"])
def test_other_tools_files_are_glimpsed_as_they_are_read(name, share):
    path = scenes.ROOT / "tests/data/recorded" / name
    glimpsed, every = captures.open_file(path).glimpse(share), captures.read(path)
    rows = np.abs(glimpsed.position.T[:, None] - every.position.T).sum(axis=2).argmin(axis=1)
    assert len(set(rows)) == len(rows) > min(len(every) - 16, 600 * share)
    for part in ("position", "log_scale", "rotation", "logit_opacity", "colour"):
        np.testing.assert_allclose(getattr(glimpsed, part), getattr(every[rows], part), atol=1e-5)


def test_a_slow_glimpse_is_taken_by_the_reader_before_any_block(small_sketches, tmp_path):
    sketcher = sketching.Sketcher(written(tmp_path / "a.spz"))
    assert not sketcher.has_begun
    next(sketcher.capture.blocks())
    assert sketcher.share_read == 0 and len(sketcher.sketch().attributes["position"]) > 3900


@pytest.mark.parametrize("name", ["a.ply", "a.spz"])
def test_it_sharpens_and_leaves_the_import_as_it_was(small_sketches, reference, tmp_path, name):
    capture = written(tmp_path / name)
    whole = captures.for_reference(reference, captures.read(tmp_path / name))
    framing = reference.orbit_camera(whole), 64, (64, 64)

    def likeness():
        splats = packing.unpack(sketcher.sketch().attributes, sketching.LAYOUT)
        drawn = reference.render(captures.for_reference(reference, splats), *framing)
        return reference.psnr(drawn, expected), len(splats)

    whole.sh = whole.sh[:, :1]
    sketcher, expected = sketching.Sketcher(capture), reference.render(whole, *framing)
    assert sketcher.has_begun == (name == "a.ply")
    first = likeness()[0] if sketcher.has_begun else 21
    watched, plain = (finish(load(c, Quality.BALANCED)) for c in (sketcher.capture, capture))
    last, count = likeness()
    assert 20 < first < last and last > 27 and count == pytest.approx(COUNT / 4, rel=0.05)
    np.testing.assert_equal(watched.attributes, plain.attributes)
