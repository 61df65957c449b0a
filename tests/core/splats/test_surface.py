"""The dense surface of captures whose true shape is known."""

import captures
import numpy as np
import pytest
from known_shapes import ball, discs, ground, strays, together

from octant.core.progress import finish
from octant.core.splats.assembling import Piece
from octant.core.splats.surface import building
from octant.core.splats.surface.blobs import blobs_of


@pytest.fixture
def mesh_of(tmp_path):
    def made(values, resolution=48, **options):
        stored = captures.stored(captures.write_ply(tmp_path / "scan.ply", values))
        blobs = finish(blobs_of(Piece(stored)))
        if not (surface := finish(building.surface_of(blobs, resolution, **options))):
            return None
        starts, ends = surface.triangles.ravel(), np.roll(surface.triangles, 1, axis=1).ravel()
        edges = starts << 32 | ends
        assert np.array_equal(np.unique(edges), np.sort(ends << 32 | starts)), "not manifold"
        return surface.density.grid.placed(surface.vertices), surface.triangles

    return made


def volume(vertices, triangles):
    return np.linalg.det((vertices - vertices.mean(axis=0))[triangles]).sum() / 6


CLUTTER = {
    "nothing": lambda: ball(10, opacity=0.001),
    "floaters": lambda: strays(300, 5, 0.06),
    "a clump": lambda: ball(5, 0.05, (0, 0, 1.4)),
    "haze": lambda: discs(np.eye(3).repeat(30, axis=0), (0, 0, 1), 0.7, 0.1, thickness=1),
    "a near sky": lambda: ball(1000, 5),
    "a far sky": lambda: ball(2000, 1000),
    "a giant": lambda: discs([(0, 0, 0)], (0, 0, 1), 1e6, thickness=1),
}


@pytest.mark.parametrize("clutter", CLUTTER)
def test_a_ball_is_found_among_clutter(mesh_of, clutter):
    vertices, triangles = mesh_of(together(ball(), CLUTTER[clutter]()))
    assert np.abs(np.linalg.norm(vertices, axis=1) - 1).max() < 0.04
    assert volume(vertices, triangles) == pytest.approx(4 / 3 * np.pi, rel=0.1)


@pytest.mark.parametrize("across", [4, 100])
def test_flat_ground_is_thin_and_whole(mesh_of, across):
    vertices, triangles = mesh_of(ground(across, thickness=1e-9))
    assert np.abs(vertices[:, 2]).max() < 0.1 / across**0.3
    assert (np.ptp(vertices[:, :2], axis=0) > 2).all() and volume(vertices, triangles) > 0
    assert len(vertices) - len(triangles) / 2 == 2  # Euler's formula: one piece, and no hole


def test_coarse_ground_stays_under_a_fine_subject(mesh_of):
    vertices, _ = mesh_of(together(ball(), ground(8, 4, -1.5)), 96)
    floor = vertices[vertices[:, 2] < -1.2]
    assert (np.ptp(floor[:, :2], axis=0) > 8).all() and np.abs(floor[:, 2] + 1.5).max() < 0.15


def test_a_second_subject_far_off_stays(mesh_of):
    vertices, _ = mesh_of(together(ball(), ball(1000, 0.6, (14, 0, 0))), 128)
    assert vertices[:, 0].min() < -0.9 and vertices[:, 0].max() > 14.5


def test_a_room_keeps_its_inside_if_it_holds_something_or_if_asked(mesh_of):
    assert volume(*mesh_of(ball(), hollow=True)) < 1
    vertices, _ = mesh_of(together(ball(), ball(1000, 0.4)))
    assert (np.abs(np.linalg.norm(vertices, axis=1) - 0.4) < 0.04).sum() > 100


@pytest.mark.parametrize(("radius", "centre"), [(1e-4, 0), (1e5, 0), (1, 3000)])
def test_units_do_not_matter(mesh_of, radius, centre):
    vertices, _ = mesh_of(ball(1000, radius, centre), 32)
    assert np.abs(np.linalg.norm(vertices - centre, axis=1) / radius - 1).max() < 0.06


@pytest.mark.parametrize("count", [1, 2, 40])
def test_a_few_splats_in_one_place(mesh_of, count):
    vertices, triangles = mesh_of(discs(np.ones((count, 3)), (0, 0, 1), 0.1, thickness=1))
    assert np.abs(vertices - 1).max() < 0.4 and volume(vertices, triangles) > 0


def test_a_tangle_is_manifold_and_made_coarser_to_fit(mesh_of, monkeypatch):
    monkeypatch.setattr(building, "_MOST_QUADS", 6000)
    assert len(mesh_of(captures.columns(3000))[1]) < 12_000


def test_a_faint_capture_has_none(mesh_of):
    assert mesh_of(ball(opacity=0.01)) is None
