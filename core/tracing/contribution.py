"""What each unit gives the picture, by which route, and whether that is enough to keep it."""

import numpy as np

from ..arrays import Floats, Ints, Mask
from .rays import Route

SHARP_PIXELS = 0.25  # a reflection or a shadow that changes more than this many pixels is kept
SOFT_SHARE = 1e-4  # and so is what gives more than this share of the picture's light
LOST_SHARE = 1.5e-3  # the most that all hidden units may give together
_FEW_RAYS = 2
_SOFT = [Route.SHADOW, Route.SKY, Route.BOUNCE, Route.MIRRORED, Route.EMITTER]


class Contribution:
    """A row for each unit. `kept` ones stay anyway; `counted` has the routes that may keep each."""

    def __init__(self, kept: Mask, counted: Mask) -> None:
        count, self._counted = len(kept), counted
        self.shares = np.zeros((count, len(Route)))  # of the picture's light
        self.sharp = np.zeros((count, len(Route)))  # in pixels, where it shows as a shape
        self.via = np.full((count, len(Route)), -1)  # the unit in the frame that shows most of it
        self.refracted = np.zeros(count)  # the part of its mirrored share that is seen in glass
        self.pixels = np.zeros(count)  # its width, by the route that shows it largest
        self.resolution = np.zeros(count)  # the pixels in which a unit of its length can show
        self._by_chance = np.zeros(count)  # the share that it has from only a ray or two
        self.needed, self._kept = kept.copy(), kept
        self.glows = np.zeros(count, bool)  # its light was traced
        self.in_sight = np.zeros(count, bool)  # of the eye, were it to turn

    def routes(self) -> Ints:
        """The route that matters most for each, of those that count."""
        weights = (self.shares + 1e-6 * np.minimum(self.sharp, 1)) * self._counted
        # Whatever light bounces off also keeps the sky away, which then says more.
        weights[:, Route.SKY] *= 1.5
        return np.where(weights.any(axis=1), np.argmax(weights, axis=1), Route.BOUNCE)

    def credit(
        self, units: Ints, route: Route, shares: Floats, via: Ints, pixels: Floats | None = None
    ) -> None:
        """Add what each ray says of a unit: its share of the light, and any pixels it shapes."""
        rows, count = np.flatnonzero((units >= 0) & (shares > 0)), len(self.needed)
        units, shares = units[rows], shares[rows]
        self.shares[:, route] += (found := np.bincount(units, shares, count))
        rare = np.bincount(units, minlength=count) <= _FEW_RAYS
        self._by_chance += found * rare * self._counted[:, route] * ~self._kept
        if pixels is not None:
            self.sharp[:, route] += np.bincount(units, pixels[rows], count)
        keys = units.astype(np.int64) << 32 | via[rows] + 1
        pairs, inverse = np.unique(keys, return_inverse=True)
        pairs = pairs[np.argsort(np.bincount(inverse, shares, len(pairs)), kind="stable")]
        self.via[pairs >> 32, route] = (pairs & 0xFFFFFFFF) - 1  # the last of each unit stands

    def keep_large(self) -> None:
        sharp = (self.sharp * self._counted).sum(axis=1)
        self.needed |= (sharp > SHARP_PIXELS) | (self._soft() > SOFT_SHARE)

    def keep_within_budget(self, groups: Ints, sizes: Floats, fewest: Ints) -> None:
        """Many faint units add up, as the trees of a wood do.

        Where rays met `fewest` units of a group by chance, they missed as much in the others.
        """
        sizes = sizes * ~self.needed
        lucky = np.bincount(groups, (self._by_chance > 0) / fewest) >= 1
        missed = lucky * np.bincount(groups, self._by_chance)
        missed = missed / np.bincount(groups, sizes).clip(1e-30)
        shares = self._soft() * ~self.needed + missed[groups] * sizes * self._counted.any(axis=1)
        order = np.argsort(shares, kind="stable")
        self.needed[order[np.cumsum(shares[order]) > LOST_SHARE]] = True

    def _soft(self) -> Floats:
        return (self.shares * self._counted)[:, _SOFT].sum(axis=1)
