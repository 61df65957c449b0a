"""A capture made from a formula, for timing a GPU."""

from pathlib import Path

import numpy as np

from ..arrays import Floats
from .model import Capture, Splats, constant_term

_TUBE = 0.45


def knot(count: int) -> Capture:
    """Discs on a trefoil tube, whose hue runs along it and which is brighter seen head on."""
    along, around = np.random.default_rng(0).uniform(0, 2 * np.pi, (2, count))
    centre = _trefoil(along)
    tangent = _unit(_trefoil(along + 1e-3) - centre)
    side = _unit(np.cross(tangent, [0, 0, 1], axis=0))
    normal = side * np.cos(around) + np.cross(tangent, side, axis=0) * np.sin(around)

    hue = 0.5 + 0.4 * np.cos(along + np.array([[0], [2.1], [4.2]]))
    sh = np.zeros((4, 3, count))
    sh[0] = constant_term(hue * (0.7 + 0.25 * normal[1]))
    sh[1:] = 0.4 * np.array([normal[1], -normal[2], normal[0]])[:, None]
    width = np.sqrt(70 / count)
    log_scale = np.log([[width], [width], [width / 8]]).repeat(count, axis=1)
    rotation = np.array([1 + normal[2], -normal[1], normal[0], np.zeros(count)])  # turns Z to it
    parts = (centre + _TUBE * normal, log_scale, rotation, np.full(count, 2.5), sh)
    splats = Splats(*(values.astype(np.float32) for values in parts))
    return Capture(Path("knot"), count, 1, "Y", lambda: iter([lambda: splats]))


def _trefoil(t: Floats) -> Floats:
    return np.array([np.sin(t) + 2 * np.sin(2 * t), np.cos(t) - 2 * np.cos(2 * t), -np.sin(3 * t)])


def _unit(vectors: Floats) -> Floats:
    return vectors / np.linalg.norm(vectors, axis=0)
