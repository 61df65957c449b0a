"""Comparing (height, width, 3) pictures with values from 0 to 1."""

import numpy as np

from .arrays import Floats

IDENTICAL_DB = 99.0


def psnr(a: Floats, b: Floats) -> float:
    error = max(float(np.mean(np.square(a - b))), 1e-30)
    return min(float(-10 * np.log10(error)), IDENTICAL_DB)


def halved(picture: Floats) -> Floats:
    height, width = picture.shape[0] // 2, picture.shape[1] // 2
    if not height or not width:
        return picture
    return picture[: 2 * height, : 2 * width].reshape(height, 2, width, 2, 3).mean(axis=(1, 3))


def comparison(a: Floats, b: Floats) -> Floats:
    """Side by side: `a`, `b`, and their difference glowing red to white over a dim copy."""
    difference = np.abs(a - b).max(axis=2, keepdims=True)
    glow = np.clip(difference * np.array([16, 4, 1]), 0, 1)
    return np.concatenate([a, b, np.maximum(glow, a.mean(axis=2, keepdims=True) / 4)], axis=1)


def to_linear(encoded: Floats) -> Floats:
    return np.where(encoded > 0.04045, ((encoded.clip(0) + 0.055) / 1.055) ** 2.4, encoded / 12.92)


def to_srgb(light: Floats) -> Floats:
    return np.where(light > 0.0031308, 1.055 * light.clip(0) ** (1 / 2.4) - 0.055, light * 12.92)
