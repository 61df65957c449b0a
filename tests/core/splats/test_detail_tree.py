import captures
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from octant.core.errors import OctantError
from octant.core.pictures import halved
from octant.core.splats import packing
from octant.core.splats.covariance import covariance_of, principal_axes
from octant.core.splats.detail import building, curves, cut, harmonics
from octant.core.splats.detail.tree import DetailTree
from octant.core.view import Projection, View

HAZARDS = {
    "none": lambda v, rng: None,
    "duplicates": lambda v, rng: [column.fill(column[0]) for column in v.values()],
    "sky shell": lambda v, rng: [
        np.copyto(v[name][::5], value)
        for axis in range(3)
        for name, value in (("xyz"[axis], v["xyz"[axis]][::5] * 1e5), (f"scale_{axis}", 8))
    ],
    "needles": lambda v, rng: [v["scale_0"].fill(-25), v["scale_1"].fill(-np.inf)],
    "any size": lambda v, rng: [
        np.copyto(v[f"scale_{i}"], rng.uniform(-20, 12, len(v["x"]))) for i in range(3)
    ],
    "far away": lambda v, rng: np.add(v["x"], 3e6, out=v["x"]),
    "a line": lambda v, rng: [v["y"].fill(0), v["z"].fill(0)],
    "opaque": lambda v, rng: v["opacity"].fill(np.inf),
}


def build(folder, values, quality="BALANCED"):
    stored = captures.stored(captures.write_ply(folder / "a.ply", values), quality, lod=True)
    return stored, DetailTree.of(stored.attributes)


def looking_down(eye, projection=Projection.PERSPECTIVE, half=0.5):
    pose = np.eye(4)
    pose[:3, 3] = eye
    return View(pose, projection, np.full(2, -half), np.full(2, half), 0.01, 1e7, (200, 200))


def times_represented(tree, rows):
    """Walks up from every original splat."""
    drawn, counts = set(rows.tolist()), []
    for row in range(len(tree), len(tree.parent)):
        counts.append(0)
        while row >= 0:
            counts[-1] += row in drawn
            row = tree.parent[row]
    return set(counts)


@settings(max_examples=60)
@given(
    st.integers(2, 700),
    st.sampled_from(list(HAZARDS)),
    st.sampled_from(["BALANCED", "LOSSLESS"]),
    st.integers(0, 999),
)
@pytest.mark.filterwarnings("error")
def test_every_cut_holds_each_original_once(tmp_path_factory, count, hazard, quality, seed):
    values, rng = captures.columns(count, seed % 4, seed), np.random.default_rng(seed)
    HAZARDS[hazard](values, rng)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(building, "BLOCK", 128)
        stored, tree = build(tmp_path_factory.getbasetemp(), values, quality)
    assert captures.unpacked(stored.attributes, stored.layout).is_valid().all()
    np.testing.assert_array_equal(np.bincount(tree.parent[1:]), tree.gained + 1)
    assert tree.gained.max() < 8

    for projection in Projection:
        view = looking_down(tree.centre[:, -1] + rng.normal(0, 3, 3), projection)
        to_world = np.vstack([np.eye(3, 4) + rng.normal(0, 0.5, (3, 4)) * (seed % 2), [0, 0, 0, 1]])
        detail = cut.Detail(rng.choice([0, 1, 30]), rng.integers(0, count), 0, rng.random())
        rows = cut.cut(tree, view, to_world, detail)
        assert times_represented(tree, rows) == {1}
        assert len(rows) <= (detail.budget or count)


def test_spheres_hold_their_originals_and_errors_grow_upwards(tmp_path):
    values = captures.columns(3000)
    stored, tree = build(tmp_path, values, "LOSSLESS")
    splats = captures.unpacked(stored.attributes, stored.layout)
    np.testing.assert_array_equal(splats.position[0, len(tree) :], values["x"])
    rows = np.arange(len(tree), len(splats))
    above = tree.parent[rows]
    while len(rows):
        distance = np.linalg.norm(splats.position[:, rows] - tree.centre[:, above], axis=0)
        assert (distance + 3 * np.exp(splats.log_scale[:, rows].max(0)) < tree.radius[above]).all()
        rows, above = rows[above > 0], tree.parent[above[above > 0]]
    assert (tree.log2_error[1:] < tree.log2_error[tree.parent[1 : len(tree)]]).all()


def test_the_root_has_the_moments_of_the_whole(tmp_path, reference):
    values = captures.columns(400)
    values["opacity"] -= 5
    stored, tree = build(tmp_path, values, "LOSSLESS")
    every = captures.for_reference(reference, captures.unpacked(stored.attributes, stored.layout))
    axes = reference.rotation_matrices(every.rotation) * every.scale[:, None]
    covariance, leaves = axes @ axes.transpose(0, 2, 1), slice(len(tree), None)
    areas = np.linalg.norm(every.scale * np.roll(every.scale, 1, axis=1), axis=1)
    weights = (every.opacity * areas)[leaves]
    mean = np.average(every.position[leaves], 0, weights)
    spread = np.cov(every.position[leaves].T, aweights=weights, ddof=0)
    np.testing.assert_allclose(every.position[0], mean, atol=1e-5)
    np.testing.assert_allclose(every.sh[0], np.average(every.sh[leaves], 0, weights), atol=1e-5)
    expected = np.average(covariance[leaves], 0, weights) + spread
    np.testing.assert_allclose(covariance[0], expected, atol=1e-4)
    assert every.opacity[0] * areas[0] == pytest.approx(weights.sum(), rel=1e-3)


@given(st.integers(0, 999))
def test_principal_axes_give_the_covariance_back(seed):
    rng = np.random.default_rng(seed)
    rotation = rng.normal(size=(4, 50))
    scale = np.exp(rng.integers(-3, 3, (3, 50)) + rng.uniform(-20, 20))
    covariance = covariance_of(scale, rotation / np.linalg.norm(rotation, axis=0))
    log_scale, unit = principal_axes(covariance)
    trace = covariance[:3].sum(axis=0)
    again = covariance_of(np.exp(log_scale), unit)
    np.testing.assert_allclose(again / trace, covariance / trace, atol=1e-5)


@pytest.mark.parametrize("degree", [1, 2, 3])
def test_harmonics_by_channel_are_packed_as_any_others(tmp_path, degree):
    path = captures.write_ply(tmp_path / "a.ply", captures.columns(200, degree))
    stored = captures.stored(path, "BALANCED")
    splats = packing.unpack(stored.attributes, stored.layout)
    sh = np.stack(list(harmonics.unpack(stored.attributes, stored.layout, splats.sh[0])))
    np.testing.assert_array_equal(sh.transpose(2, 0, 1), splats.sh)
    words = list(harmonics.pack(sh, stored.layout).values())
    np.testing.assert_array_equal(words, packing.pack_sh(splats.sh[1:]))


@pytest.mark.parametrize(("stray", "shrunk"), [(0, 1), (1e6, 1), (0, 3e-5)])
def test_curves_keep_neighbours_together_where_a_coarse_grid_cannot(monkeypatch, stray, shrunk):
    monkeypatch.setattr(curves, "_CHUNK", 1000)
    points = np.random.default_rng(0).random((3, 9000), np.float32)
    points[:, :3000] *= shrunk
    points[0, -1] += stray
    order = curves.block_order(points, 1, without=np.arange(0, 9000, 9))
    assert sorted(order) == [row for row in range(9000) if row % 9]
    steps = np.linalg.norm(np.diff(points[:, order[order < 3000]]), axis=0)
    assert np.median(steps) < 0.3 * shrunk  # and 0.66 in a random order
    blocks = curves.in_blocks(points, 100)
    assert sorted(np.concatenate(blocks)) == list(range(9000))
    spreads = [
        points[:, rows[rows < 3000]].std(axis=1).mean() for rows in blocks if min(rows) < 3000
    ]
    assert np.median(spreads) < 0.15 * shrunk  # and 0.29


@pytest.mark.parametrize("varied", ["f_dc_0", "f_rest_1"])
def test_colour_raises_the_error(tmp_path, varied):
    values = captures.columns(300)
    for name in values:
        if name.startswith("f_"):
            values[name].fill(0)
    plain = build(tmp_path, values)[1].log2_error.mean()
    values[varied][::2], values[varied][1::2] = 6, -6
    assert build(tmp_path, values)[1].log2_error.mean() > plain + 0.1


@pytest.mark.parametrize("degree", [0, 1, 2, 3])
def test_the_tree_adds_at_most_four_fifths(tmp_path, degree):
    with_tree = build(tmp_path, captures.columns(2000, degree))[0]
    without = captures.stored(tmp_path / "a.ply", "BALANCED")
    sizes = [sum(v.nbytes for v in each.attributes.values()) for each in (with_tree, without)]
    assert sizes[0] <= 1.8 * sizes[1]


def test_invisible_splats_are_dropped_except_in_lossless(tmp_path):
    values = captures.columns(100)
    values["opacity"][:30] = -9
    stored, _ = build(tmp_path, values)
    assert (stored.count, stored.notes) == (70, ["30 invisible splats were dropped"])
    assert build(tmp_path, values, "LOSSLESS")[0].count == 100
    values["opacity"][:99] = -9
    assert build(tmp_path, values)[1] is None
    values["opacity"][:] = -9
    with pytest.raises(OctantError, match=r"a\.ply holds only invisible splats"):
        build(tmp_path, values)


def test_playbot_keeps_its_look(reference, playbot):
    original, stored = reference.read_ply(playbot), captures.stored(playbot, "BALANCED", lod=True)
    camera, tree = reference.orbit_camera(original), DetailTree.of(stored.attributes)
    view = View(
        camera, Projection.PERSPECTIVE, -np.full(2, 0.5), np.full(2, 0.5), 0.01, 99, (320,) * 2
    )
    every = captures.unpacked(stored.attributes, stored.layout)

    def picture(splats):
        return halved(reference.render(splats, camera, 640, (640, 640), blur_px2=0))

    expected = picture(original)
    for detail, decibels in (
        (cut.Detail(0, 125_000), 35.5),
        (cut.Detail(0, 50_000), 32.5),
        (cut.Detail(), 42),
    ):
        chosen = captures.for_reference(reference, every[cut.cut(tree, view, np.eye(4), detail)])
        assert reference.psnr(picture(chosen), expected) >= decibels
