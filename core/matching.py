"""Finding the meshes of one topology that are each other moved, turned or uniformly scaled."""

from dataclasses import dataclass

import numpy as np

from .arrays import Floats, Ints, Mask

_SIGNS = 4  # numbers that sum up a shape whatever its pose
_ROUNDING = 4 * float(np.finfo(np.float32).eps)
_MOST_NOISE = 0.01  # a shape that rounding has bent more than this is its own
_NORMAL_TOLERANCE = 0.02
_CHUNK_POINTS = 1 << 20


@dataclass
class Matches:
    model: Ints  # for each shape, the one that it is a copy of, which may be itself
    matrices: Floats  # (shapes, 4, 4), from the model to the shape


def match(shapes: list[Floats], tolerance: float, normals: list[Floats] | None = None) -> Matches:
    """Match (points, 3) shapes to their models, within a tolerance that is a share of their size.

    Only shapes whose pose-free signs agree are fitted to each other, so the work grows with their
    number and not with the number of pairs.
    """
    count = len(shapes)
    found = Matches(np.arange(count), np.tile(np.eye(4), (count, 1, 1)))
    step = max(_CHUNK_POINTS // max(len(shapes[0]), 1), 1)
    with np.errstate(all="ignore"):
        chunks = (np.array(shapes[k : k + step], float) for k in range(0, count, step))
        described = list(map(_describe, chunks))
    signs, noise = (np.concatenate(column) for column in zip(*described, strict=True))
    usable = np.flatnonzero(noise < _MOST_NOISE)
    order, slack = usable[np.argsort(signs[usable, 0])], tolerance + noise
    first, reach = signs[order, 0], 2 * slack[usable].max(initial=0)
    starts, ends = np.searchsorted(first, first - reach), np.searchsorted(first, first + reach)

    free = np.ones(count, bool)
    places = np.argsort(noise[order], kind="stable")  # the most precisely stored become models
    for place in places[(ends - starts > 1)[places]].tolist():
        if not free[model := order[place]]:
            continue
        free[model] = False
        near = order[starts[place] : ends[place]]
        near = near[free[near]]
        near = near[np.abs(signs[near] - signs[model]).max(axis=1) <= 2 * slack[near]]
        for start in range(0, len(near), step):
            rows = near[start : start + step]
            candidates = np.array([shapes[k] for k in rows], float)
            matrices, fits = _fit(shapes[model], candidates, slack[rows])
            if normals:
                fits &= _turns_onto(normals[model], np.array([normals[k] for k in rows]), matrices)
            rows = rows[fits]
            found.model[rows], found.matrices[rows], free[rows] = model, matrices[fits], False
    return found


def _centred(shapes: Floats) -> tuple[Floats, Floats, Floats]:
    """The shapes at unit size about the origin, their centres and their sizes."""
    centres = shapes.mean(axis=-2, keepdims=True)
    offsets = shapes - centres
    sizes = np.sqrt(np.square(offsets).sum(axis=-1, keepdims=True).mean(axis=-2, keepdims=True))
    return offsets / sizes, centres, sizes


def _describe(shapes: Floats) -> tuple[Floats, Floats]:
    """Each shape's pose-free signs, and how much of its size float32 rounding can have bent it."""
    unit, _, sizes = _centred(shapes)
    weights = np.random.default_rng(0).normal(size=(shapes.shape[1], _SIGNS))
    signs = np.linalg.norm(unit, axis=2) @ (weights / np.abs(weights).sum(axis=0))
    return signs, _ROUNDING * np.abs(shapes).max(axis=(1, 2)) / sizes.ravel()


def _fit(model: Floats, shapes: Floats, slack: Floats) -> tuple[Floats, Mask]:
    """The best turn and scale of the model onto each shape, with no mirroring."""
    own, own_centre, own_size = _centred(model.astype(float))
    unit, centres, sizes = _centred(shapes)
    left, _, right = np.linalg.svd(unit.swapaxes(1, 2) @ own)
    left[:, :, 2] *= np.linalg.det(left @ right)[:, None]
    turns = left @ right
    matrices = np.tile(np.eye(4), (len(shapes), 1, 1))
    matrices[:, :3, :3] = turns * sizes / own_size
    matrices[:, :3, 3] = centres[:, 0] - matrices[:, :3, :3] @ own_centre[0]
    return matrices, np.abs(own @ turns.swapaxes(1, 2) - unit).max(axis=(1, 2)) <= slack


def _turns_onto(model: Floats, normals: Floats, matrices: Floats) -> Mask:
    turns = matrices[:, :3, :3] / np.cbrt(np.linalg.det(matrices))[:, None, None]
    return np.abs(model @ turns.swapaxes(1, 2) - normals).max(axis=(1, 2)) <= _NORMAL_TOLERANCE
