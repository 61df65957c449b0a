"""Telling a real difference between two renders from their noise.

Pictures are (views, height, width, 4) linear light. A *look* is a pair of them, unculled and
culled, rendered with one seed. What culling changes is the same in two looks, and noise is not.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from .arrays import Floats

Look = tuple[Floats, Floats]

BRIGHTNESS_LIMIT = 0.005  # a share of the picture's mean
_BLOCK_LIMITS = {4: 0.02, 8: 0.015, 16: 0.01}  # shares of white, by a block's side in pixels
_SIGMAS = 4
_DARKEST = 0.05  # a darker picture's brightness is judged as if it were this bright
_TOE, _GAMMA = 0.005, 2.2


@dataclass(frozen=True)
class Region:
    """A rectangle of one view, in shares of the frame from its lower left corner."""

    view: int = 0
    left: float = 0.0
    right: float = 1.0
    bottom: float = 0.0
    top: float = 1.0

    @property
    def area(self) -> float:
        return (self.right - self.left) * (self.top - self.bottom)

    def colour_in(self, pictures: Floats) -> Floats:
        """Its mean colour as displayed."""
        height, width = pictures.shape[1:3]
        rows = slice(round(self.bottom * height), round(self.top * height))
        columns = slice(round(self.left * width), round(self.right * width))
        return _displayed(_block_means(pictures[None, self.view, rows, columns], 8)).mean((0, 1, 2))


@dataclass(frozen=True)
class Difference:
    """What culling does to a picture, less what noise can explain."""

    block: float  # in the worst block, as a share of white
    limit: float  # for a block of that size
    region: Region  # where that block is
    brightness: float  # a share of the mean; above 0 if culling brightens

    @property
    def block_fails(self) -> bool:
        return self.block > self.limit

    @property
    def severity(self) -> float:
        """Up to 1 passes."""
        return max(self.block / self.limit, abs(self.brightness) / BRIGHTNESS_LIMIT)


def of(looks: Sequence[Look]) -> Difference:
    """Judge one look, which takes noise for a difference, or two, which do not."""
    fulls, culleds = (np.stack(each) for each in zip(*looks, strict=True))
    changes = culleds - fulls
    variance = np.square((changes[0] - changes[-1]) / 2)  # of each pixel's mean change
    worst = max(
        _worst_blocks(fulls.mean(axis=0), culleds.mean(axis=0), variance),
        key=lambda found: found[0] / found[1],
    )
    return Difference(*worst, _brightness(fulls, culleds))


def _worst_blocks(
    full: Floats, culled: Floats, variance: Floats
) -> Iterator[tuple[float, float, Region]]:
    height, width = full.shape[1:3]
    for side, limit in _BLOCK_LIMITS.items():
        step = side // 2  # blocks overlap, so that none splits a small object into faint quarters
        cells = [_sums(each, step) for each in (np.ones_like(full), full, culled, variance)]
        pixels, a, b, own = (_windows(each, 0, 1) for each in cells)
        # A few pixels can agree by chance, so the noise around them counts too.
        around = _windows(cells[3], 2, 3) / _windows(cells[0], 2, 3)
        noise = np.sqrt(np.maximum(own / pixels, around) / pixels)
        darker, lighter = np.minimum(a, b) / pixels, np.maximum(a, b) / pixels
        gaps = (_displayed(lighter) - _displayed(darker + _SIGMAS * noise)).max(axis=3)
        view, row, column = map(int, np.unravel_index(gaps.argmax(), gaps.shape))
        x, y = column * step, row * step
        across = x / width, min((x + side) / width, 1), y / height, min((y + side) / height, 1)
        yield max(float(gaps.max()), 0), limit, Region(view, *across)


def _brightness(fulls: Floats, culleds: Floats) -> float:
    """Light is averaged before it is displayed, or a noisier picture would be a darker one."""
    full, culled = (
        np.stack([_displayed(_block_means(look, 8))[..., :3].mean(axis=3) for look in each])
        for each in (fulls, culleds)
    )
    changes = culled - full
    noise = np.linalg.norm(changes[0] - changes[-1]) / 2 / changes[0].size
    change = np.sign(changes.mean()) * max(abs(changes.mean()) - _SIGMAS * noise, 0)
    return float(change / max(full.mean(), _DARKEST))


def _displayed(light: Floats) -> Floats:
    """From 0 to 1, about as a view transform shows it, with highlights that never clip."""
    light = np.maximum(light, 0)
    return (light / (1 + light) + _TOE) ** (1 / _GAMMA) - _TOE ** (1 / _GAMMA)


def _sums(pictures: Floats, side: int) -> Floats:
    for axis in (1, 2):
        pictures = np.add.reduceat(pictures, np.arange(0, pictures.shape[axis], side), axis)
    return pictures


def _block_means(pictures: Floats, side: int) -> Floats:
    return _sums(pictures, side) / _sums(np.ones_like(pictures), side)


def _windows(cells: Floats, before: int, after: int) -> Floats:
    """The sum of each cell and its neighbours, so many to either side."""
    padded = np.pad(cells, [(0, 0), (before, after), (before, after), (0, 0)])
    shape = (before + 1 + after,) * 2
    return np.lib.stride_tricks.sliding_window_view(padded, shape, (1, 2)).sum(axis=(4, 5))
