"""Floaters of many kinds, to add to a capture."""

from dataclasses import replace

import numpy as np

from octant.core.splats.model import Splats, constant_term, logit

CLEARANCE = 0.01  # of the capture's longest side: nearer than this is not in the air


def joined(*parts):
    columns = zip(*(vars(part).values() for part in parts), strict=True)
    return Splats(*(np.concatenate(each, axis=-1, dtype="f4") for each in columns))


class Air:
    """Makes splats in the free space in and around a capture. Lengths are in its longest side."""

    def __init__(self, capture, seed):
        self.capture, self.rng = capture, np.random.default_rng(seed)
        self.low, self.high = np.percentile(capture.position, [0.1, 99.9], axis=1)[..., None]
        self.side = (self.high - self.low).max()
        steps = np.mgrid[-1:2, -1:2, -1:2].reshape(3, -1).T @ (1 << 40, 1 << 20, 1)
        self._taken = np.sort(np.unique(self._cells(capture.position))[:, None] + steps, axis=None)

    def _cells(self, points):
        return (1 << 40, 1 << 20, 1) @ np.floor(points / (CLEARANCE * self.side)).astype(np.int64)

    def is_free(self, points):
        cells = self._cells(points)
        return self._taken[np.searchsorted(self._taken[:-1], cells)] != cells

    def places(self, count, spread=1.0, anywhere=False):
        """Evenly in the capture's box, enlarged `spread` times."""
        shares = 0.5 + spread * self.rng.uniform(-0.5, 0.5, (3, 3 * count + 20))
        points = self.low + shares * (self.high - self.low)
        return (points if anywhere else points[:, self.is_free(points)])[:, :count]

    def groups(self, counts, radius, spread=1.2):
        points = self.places(len(counts), spread).repeat(counts, axis=1)
        points += self.rng.normal(0, radius * self.side, points.shape)
        return points[:, self.is_free(points)]

    def copies(self, points):
        chosen = self.rng.integers(len(self.capture), size=points.shape[1])
        return replace(self.capture[chosen], position=points)

    def made(self, points, sizes, opacities, shape=(1, 1, 1)):
        count = points.shape[1]
        size = self.rng.uniform(*np.log(np.multiply(sizes, self.side)), count)
        return replace(
            self.copies(points),
            log_scale=size + np.log(shape)[:, None] + self.rng.normal(0, 0.15, (3, count)),
            rotation=self.rng.normal(size=(4, count)),
            logit_opacity=logit(self.rng.uniform(*opacities, count)),
        )

    def plain(self, splats, grey):
        """Round, unturned and of one colour."""
        return replace(
            splats,
            log_scale=splats.log_scale[[0, 0, 0]],
            rotation=np.eye(4)[:, [0] * len(splats)],
            sh=np.full_like(splats.sh, constant_term(grey)),
        )

    def patch(self, count):
        """A piece of the capture itself, moved into the air."""
        points = self.capture.position
        offsets = points - points[:, [self.rng.integers(len(self.capture))]]
        rows = np.argpartition(np.square(offsets).sum(axis=0), count)[:count]
        points = offsets[:, rows] + self.places(1, 1.2)
        return replace(self.capture[rows], position=points)[self.is_free(points)]

    def share(self, share):
        return max(int(share * len(self.capture)), 20)


FIRM, FAINT = (0.5, 0.99), (0.02, 0.12)
IN_THE_AIR = {
    "copies, 0.1%": lambda a: a.copies(a.places(a.share(0.001))),
    "copies, 5%": lambda a: a.copies(a.places(a.share(0.05))),
    "copies out to 10 times the box, 2%": lambda a: a.copies(a.places(a.share(0.02), 10)),
    "tiny, 2%": lambda a: a.made(a.places(a.share(0.02)), (1e-4, 1e-3), FIRM),
    "opaque, 5%": lambda a: a.made(a.places(a.share(0.05), 1.2), (0.002, 0.01), FIRM),
    "large and opaque, 0.5%": lambda a: a.made(a.places(a.share(0.005), 1.5), (0.01, 0.04), FIRM),
    "faint, 5%": lambda a: a.made(a.places(a.share(0.05)), (0.003, 0.02), FAINT),
    "needles, 1%": lambda a: a.made(a.places(a.share(0.01)), (0.02, 0.1), FIRM, (1, 0.02, 0.02)),
    "discs, 1%": lambda a: a.made(a.places(a.share(0.01)), (0.005, 0.03), FIRM, (1, 1, 0.05)),
    "tight clumps of 3 to 50": lambda a: a.copies(a.groups(a.rng.integers(3, 51, 60), 0.003)),
    "loose clumps of 3 to 50": lambda a: a.made(
        a.groups(a.rng.integers(3, 51, 60), 0.015), (0.002, 0.008), FIRM
    ),
    "300 blobs of haze": lambda a: a.made(a.places(300), (0.03, 0.15), (0.02, 0.25)),
    "haze throughout, 2%": lambda a: a.made(a.places(a.share(0.02)), (0.02, 0.06), FAINT),
    "wide faint clouds": lambda a: a.made(a.groups([500] * 6, 0.06), (0.01, 0.04), (0.02, 0.2)),
    "dense faint clouds": lambda a: a.made(a.groups([1000] * 4, 0.02), (0.003, 0.01), FAINT),
    "thick clouds": lambda a: a.made(a.groups([800] * 4, 0.03), (0.005, 0.02), (0.05, 0.4)),
    "white balls, 2%": lambda a: a.plain(a.made(a.places(a.share(0.02)), (0.002, 0.02), FIRM), 0.9),
    "grey clouds": lambda a: a.plain(a.made(a.groups([400] * 5, 0.04), (0.02, 0.05), FAINT), 0.5),
    "clouds of faint copies": lambda a: replace(
        cloud := a.copies(a.groups([600] * 4, 0.03)),
        log_scale=cloud.log_scale + 1,
        logit_opacity=np.full(len(cloud), -2.5),
    ),
    "torn patches of 3 to 50": lambda a: joined(*map(a.patch, a.rng.integers(3, 51, 60))),
}
KINDS = IN_THE_AIR | {
    "copies, also in surfaces, 1%": lambda a: a.copies(a.places(a.share(0.01), anywhere=True)),
    "copies five times as large, 2%": lambda a: replace(
        copies := a.copies(a.places(a.share(0.02))), log_scale=copies.log_scale + np.log(5)
    ),
}


def sky(air, count=2000):
    """A sparse shell of large discs, far around the capture."""
    x, y, z = ways = (ways := air.rng.normal(size=(3, count))) / np.linalg.norm(ways, axis=0)
    points = (air.low + air.high) / 2 + ways * air.side * air.rng.normal(10, 0.05, count)
    width = 25 / np.sqrt(count)
    discs = air.made(points, (0.6 * width, 1.5 * width), FIRM, (1, 1, 0.05))
    return replace(discs, rotation=np.array([1 + z, -y, x, 0 * x]))


def wire(air, count=150):
    """A single file of needles, clear of the capture."""
    along = np.sort(air.rng.random(count))
    points = air.high + air.side * (0.1 + np.outer([1, 0, 0], along))
    points += air.rng.normal(0, 2e-4 * air.side, points.shape)
    needles = air.made(points, (0.7 / count, 1.5 / count), FIRM, (1, 0.1, 0.1))
    return replace(needles, rotation=np.eye(4)[:, :1] + air.rng.normal(0, 0.03, (4, count)))
