import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from octant.core.matching import match


def posed(points, rng, reach=50):
    turn, _ = np.linalg.qr(rng.normal(size=(3, 3)))
    turn *= np.linalg.det(turn) * rng.uniform(0.2, 5)
    return (points @ turn.T + rng.uniform(-reach, reach, 3)).astype("f4")


@given(st.integers(0, 9999), st.integers(4, 40), st.integers(1, 6), st.booleans())
def test_posed_copies_are_found_and_others_are_not(seed, points, kinds, flat):
    rng = np.random.default_rng(seed)
    models = rng.normal(size=(kinds, points, 3)) * (1, 1, not flat)
    kind = rng.integers(0, kinds, 30)
    shapes = [posed(models[k], rng) for k in kind]
    found = match(shapes, 1e-4)
    np.testing.assert_array_equal(found.model[:, None] == found.model, kind[:, None] == kind)
    for shape, model, matrix in zip(shapes, found.model, found.matrices, strict=True):
        np.testing.assert_allclose(
            shapes[model] @ matrix[:3, :3].T + matrix[:3, 3], shape, atol=2e-3
        )


@given(st.integers(0, 9999))
def test_mirrored_stretched_dented_and_broken_shapes_are_their_own(seed):
    rng = np.random.default_rng(seed)
    model = rng.normal(size=(12, 3))
    dented = model + np.eye(12, 3) * 0.01
    others = [model, model * (-1, 1, 1), model * (1, 1.01, 1), dented, model * 0, model * np.nan]
    assert match([posed(each, rng, 5) for each in others], 1e-4).model.tolist() == list(range(6))
    assert len(set(match([posed(each, rng, 5) for each in (model, dented)], 0.05).model)) == 1


def test_normals_must_turn_with_the_shape():
    rng = np.random.default_rng(0)
    model, normals, turn = rng.normal(size=(9, 3)), np.eye(3), np.roll(np.eye(3), 1, 0)
    found = match([model, model @ turn, model @ turn + 1], 1e-4, [normals, normals @ turn, normals])
    assert found.model[0] == found.model[1] != found.model[2]
