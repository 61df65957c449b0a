"""What a measured frame found for each object, to show to the user."""

from dataclasses import dataclass

import numpy as np

from .arrays import Columns, Floats, Ints
from .reasons import Reason
from .tracing.contribution import Contribution
from .tracing.rays import Route


@dataclass(eq=False)
class Findings(Columns):
    uids: Ints
    reasons: Ints
    shares: Floats  # (n, routes), of the picture's light
    via: Ints  # (n, routes): the uid of the object in the frame that shows most of it, or -1
    pixels: Floats  # its width, by the route that shows it largest

    @classmethod
    def of_units(
        cls,
        uids: Ints,
        rows: Ints,
        units: Ints,
        reasons: Ints,
        found: Contribution,
        unit_uids: Ints,
    ) -> "Findings":
        """Gather each of `units` into the object of its row, which gets the best reason."""
        count = len(uids)
        best = np.full(count, len(Reason), np.int8)
        np.minimum.at(best, rows, reasons[units])
        best[best == len(Reason)] = Reason.NONE
        pixels, via = np.zeros(count), np.full((count, len(Route)), -1)
        np.maximum.at(pixels, rows, found.pixels[units])
        shares = np.zeros((count, len(Route)))
        for route in Route:
            shares[:, route] = np.bincount(rows, found.shares[units, route], count)
            named = np.flatnonzero(found.via[units, route] >= 0)
            named = named[np.argsort(found.shares[units[named], route], kind="stable")]
            via[rows[named], route] = unit_uids[found.via[units[named], route]]  # the last stands
        return cls(uids, best, shares, via, pixels)
