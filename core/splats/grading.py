"""Changes of colour as 4x4 matrices, which act exactly on view-dependent colour too."""

from dataclasses import replace

import numpy as np

from ..arrays import Floats
from .model import Splats, constant_term

GAMMA = 2.2  # a gain in light is this root of it in a capture's own colours
LUMA = 0.2126, 0.7152, 0.0722
WARMTH = 0.5, 0.0, -0.5  # the stops that each channel gains at a temperature of 1
LEAST_RANGE = 1e-3  # between the black and the white point


def grade(
    tint: tuple[float, ...] = (1, 1, 1),
    exposure: float = 0,
    temperature: float = 0,
    black_point: float = 0,
    white_point: float = 1,
    contrast: float = 1,
    saturation: float = 1,
) -> Floats:
    """The matrix of the look controls, which act in this order on a capture's own colours."""
    light = np.maximum(tint[:3], 0) * 2 ** (exposure + temperature * np.array(WARMTH))
    slope = contrast / max(white_point - black_point, LEAST_RANGE)
    matrix = np.eye(4)
    mixing = saturation * np.eye(3) + (1 - saturation) * np.array([LUMA])
    matrix[:3, :3] = mixing * light ** (1 / GAMMA) * slope
    matrix[:3, 3] = (1 - contrast) / 2 - black_point * slope
    return matrix


def painting(method: str, colour: Floats, strength: float) -> Floats:
    """The matrix that recolours by "COLOUR", "MULTIPLY" or "MIX", in a capture's own encoding."""
    matrix = np.diag([0.0, 0, 0, 1])
    if method == "COLOUR":
        matrix[:3, :3] = np.outer(colour / max(float(colour @ LUMA), 0.05), np.array(LUMA))
    elif method == "MULTIPLY":
        matrix[:3, :3] = np.diag(colour)
    else:
        matrix[:3, 3] = colour
    return matrix * strength + np.eye(4) * (1 - strength)


def graded(splats: Splats, matrix: Floats) -> Splats:
    linear, lift = matrix[:3, :3].astype(np.float32), matrix[:3, 3:].astype(np.float32)
    sh = linear @ splats.sh
    sh[0] = constant_term(linear @ splats.colour + lift)
    return replace(splats, sh=sh)
