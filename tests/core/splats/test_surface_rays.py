"""Rays into a capture, against brute force and the reference rasteriser."""

from dataclasses import replace

import captures
import numpy as np
import pytest

from octant.core.splats.assembling import Piece
from octant.core.splats.edits import Edits
from octant.core.splats.rays import Ray, RayIndex


def marched(reference, splats, origin, direction):
    """The surface by every splat's inverse covariance, with no index."""
    axes = reference.rotation_matrices(splats.rotation) * splats.scale[:, None]
    inverse, offset = np.linalg.inv(axes @ axes.transpose(0, 2, 1)), splats.position - origin
    t = np.einsum("ni,nij,j->n", offset, inverse, direction) / (inverse @ direction @ direction)
    miss = offset - t[:, None] * direction
    alpha = splats.opacity * np.exp(-np.einsum("ni,nij,nj->n", miss, inverse, miss) / 2)
    met = sorted((a, min(b, 0.99)) for a, b in np.c_[t, alpha][(t > 0) & (alpha >= 1 / 255)])
    lost = 1 - np.cumprod([1 - b for _, b in met])
    return met[np.argmax(lost >= lost[-1] / 2)][0] if met and lost[-1] >= 0.1 else None


@pytest.mark.parametrize(
    ("quality", "edits"), [("LOSSLESS", Edits()), ("BALANCED", Edits(min_opacity=0.6, scale=2.5))]
)
def test_the_index_misses_nothing(reference, tmp_path, quality, edits):
    values = captures.columns(3000, 0)
    values["scale_0"][:30] += 3
    values["x"][:5] *= 1e4
    piece = Piece(
        captures.stored(captures.write_ply(tmp_path / "a.ply", values), quality, lod=True)
    )
    piece.edits, index = edits, RayIndex.of(piece)
    splats = piece.splats(np.sort(index.rows[index.rows >= 0]))
    assert len(splats) == 3000
    splats = captures.for_reference(reference, splats[splats.opacity >= edits.min_opacity])
    splats.scale *= edits.scale
    rng, found = np.random.default_rng(0), []
    for direction in [*np.eye(3), *rng.normal(size=(30, 3))]:
        origin = rng.normal(0, 2.5, 3)
        found.append(index.hits(piece, Ray(origin, direction)).surface())
        assert found[-1] == pytest.approx(marched(reference, splats, origin, direction), abs=1e-4)
    assert 3 < found.count(None) < 28


@pytest.mark.parametrize("scale", [1, 0.02])
def test_a_pixels_ray_meets_what_the_rasteriser_draws_there(reference, generated, scale):
    piece, size = Piece(captures.stored(generated), edits=Edits(scale=scale)), 48
    splats = captures.for_reference(reference, captures.read(generated))
    camera, index = reference.orbit_camera(splats), RayIndex.of(piece)
    eye, forward = camera[:3, 3], -camera[:3, 2]
    # The colours are the depth, and white.
    depth = (splats.position - eye) @ forward
    sh = (np.stack([depth / 10, *[np.ones_like(depth)] * 2], 1)[:, None] - 0.5) / 0.28209479
    picture = captures.picture(
        reference, replace(splats, sh=sh, scale=splats.scale * scale), camera, size
    )
    errors = []
    for y, x in np.ndindex(12, 12):
        across = (np.array([4 * x + 0.5, size - 4 * y - 0.5]) - size / 2) / size
        ray = Ray(eye, camera[:3, :2] @ across + forward, widening=1 / size)
        t, (far, cover, _) = index.hits(piece, ray).surface(), picture[4 * y, 4 * x]
        assert t is None if cover < 0.03 else (t is not None or cover < 0.3)
        if cover > 0.9:
            errors.append(abs(t - 10 * far / cover))
    assert len(errors) > 30
    assert np.median(errors) < 0.05


def test_haze_is_looked_through_and_is_no_surface_by_itself(tmp_path):
    values = {name: np.zeros(3, "f4") for name in captures.columns(3, 0)}
    values["z"][:], values["opacity"][:] = (2, 5, 50), (-3, 3, 9)
    values["scale_2"][1] = -np.inf
    piece = Piece(captures.stored(captures.write_ply(tmp_path / "a.ply", values)))
    index, up = RayIndex.of(piece), Ray(np.zeros(3), np.array([0, 0, 1.0]))
    assert index.hits(piece, up).surface() == pytest.approx(5)
    assert index.hits(piece, replace(up, end=4)).surface() is None
