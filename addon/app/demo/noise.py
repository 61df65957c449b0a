"""Fractal noise for generated textures and shapes."""

import numpy as np

from ....core.arrays import Floats

_SIDE = 256


def tiling_noise(rng: np.random.Generator, size: int, smoothness: float) -> Floats:
    """A square that repeats, with a deviation of 1. At a smoothness of 1, all scales are alike."""
    frequency = np.hypot(np.fft.fftfreq(size)[:, None], np.fft.rfftfreq(size))
    frequency[0, 0] = np.inf
    noise = np.fft.irfft2(np.fft.rfft2(rng.normal(size=(size, size))) / frequency**smoothness)
    return noise / noise.std()


class Field:
    """Noise at any place in space, with a deviation of about 1. It repeats every 1 unit."""

    def __init__(self, rng: np.random.Generator, smoothness: float) -> None:
        self._square = tiling_noise(rng, _SIDE, smoothness)

    def __call__(self, places: Floats) -> Floats:
        x, y, z = places * _SIDE
        return (self._at(x + 0.6 * z, y) + self._at(y - 0.4 * z + 99, z + 0.5 * x)) / np.sqrt(2)

    def _at(self, u: Floats, v: Floats) -> Floats:
        (i, s), (j, t) = np.divmod(u, 1), np.divmod(v, 1)
        rows, columns = (np.add.outer([0, 1], k.astype(int)) % _SIDE for k in (i, j))
        low, high = self._square[rows[:, None], columns]
        near, far = low + s * (high - low)
        return near + t * (far - near)
