"""Bounding volumes, in the tileset's coordinates. Each is a row, so that many are tested at once.

A row is a right-angled box, grown by a radius. A sphere has only the radius. A region has the box
around it, for the frustum test, and its own limits, for distances.
"""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .. import boxes
from ..arrays import Floats, Mask
from ..reading import Damaged
from ..schema import numeral, text
from . import geodesy, s2

_LENGTHS = {"box": 12, "region": 6, "sphere": 4}
_S2 = {"token!": text, "minimumHeight!": numeral, "maximumHeight!": numeral}
SCHEMA = {**{kind: [numeral] for kind in _LENGTHS}, "extensions": {s2.EXTENSION: _S2}}

_CENTRE, _AXES, _HALVES, _RADIUS, _REGION = slice(3), slice(3, 12), slice(12, 15), 15, slice(16, 22)
_NO_REGION = (math.nan,) * 6
_GRID = np.array(list(itertools.product(np.linspace(0, 1, 5), np.linspace(0, 1, 5), (0, 1))))
_ARC = np.linspace(0, 1, 9)


@dataclass(frozen=True)
class Box:
    centre: Floats
    axes: Floats  # rows, from the centre to three faces

    @cached_property
    def row(self) -> Floats:
        # A sheared box gets the right-angled one around it. A flat one has an axis of no length.
        longest_first = self.axes[np.argsort(-np.abs(self.axes).sum(axis=1))]
        directions, parts = np.linalg.qr(longest_first.T)
        halves = np.abs(parts).sum(axis=1)
        return np.concatenate([self.centre, directions.T.ravel(), halves, (0, *_NO_REGION)])

    def part(self, low: Floats, high: Floats) -> "Box":
        """The box between two shares of each axis."""
        return Box(self.centre + (low + high - 1) @ self.axes, (high - low)[:, None] * self.axes)

    @cached_property
    def lines(self) -> Floats:
        return (self.centre + (2 * boxes.CORNER_SIDES - 1) @ self.axes)[boxes.EDGES]


@dataclass(frozen=True)
class Sphere:
    centre: Floats
    radius: float

    @cached_property
    def row(self) -> Floats:
        return np.concatenate([self.centre, np.eye(3).ravel(), (0, 0, 0, self.radius, *_NO_REGION)])

    def part(self, _low: Floats, _high: Floats) -> "Sphere":
        raise Damaged("a sphere cannot be tiled implicitly")

    @cached_property
    def lines(self) -> Floats:
        angles = np.linspace(0, math.tau, 25)
        circle = np.column_stack([np.cos(angles), np.sin(angles), 0 * angles]) * self.radius
        circles = np.array([np.roll(circle, turn, axis=1) for turn in range(3)])
        return _segments(circles + self.centre)


@dataclass(frozen=True)
class Region:
    low: Floats  # longitude and latitude in radians, and height
    high: Floats

    @cached_property
    def row(self) -> Floats:
        longitude, latitude, _ = (self.low + self.high) / 2
        directions = geodesy.east_north_up(latitude, longitude)
        local = self._at(_GRID) @ directions
        low, high = local.min(axis=0), local.max(axis=0)
        steps = (self.high - self.low)[:2] / 4
        radius = 1.01 * geodesy.EQUATOR + abs(self.high[2])
        bulge = radius * (steps**2).sum() / 8  # between samples
        centre, halves = directions @ (low + high) / 2, (high - low) / 2 + bulge
        return np.concatenate([centre, directions.T.ravel(), halves, [0], self.low, self.high])

    def part(self, low: Floats, high: Floats) -> "Region":
        size = self.high - self.low
        return Region(self.low + low * size, self.low + high * size)

    @cached_property
    def lines(self) -> Floats:
        start, end = boxes.CORNER_SIDES[boxes.EDGES].swapaxes(0, 1)[:, :, None]
        return _segments(self._at(start + (end - start) * _ARC[:, None]))

    def _at(self, shares: Floats) -> Floats:
        longitude, latitude, height = np.moveaxis(self.low + shares * (self.high - self.low), -1, 0)
        return geodesy.on_earth(latitude, longitude, height)


@dataclass(frozen=True)
class Cell(Region):
    """An S2 cell. It is tested as the region around it, and divided along its own sides."""

    face: int
    start: Floats  # two shares of the face, and height
    size: Floats

    @classmethod
    def on(cls, face: int, start: Floats, size: Floats) -> "Cell":
        end = start + size
        west, south, east, north = s2.bounds(face, start[:2], end[:2])
        low, high = np.array([(west, south, start[2]), (east, north, end[2])])
        return cls(low, high, face, start, size)

    def part(self, low: Floats, high: Floats) -> "Cell":
        return Cell.on(self.face, self.start + low * self.size, (high - low) * self.size)


Volume = Box | Sphere | Region


def parse(about: Any, transform: Floats) -> Volume:
    """Read a bounding volume. A tile's transform moves a box or a sphere, and not a region."""
    if cell := about.get("extensions", {}).get(s2.EXTENSION):
        face, corner, side = s2.square_of(cell["token"])
        bottom, top = sorted(float(cell[key]) for key in ("minimumHeight", "maximumHeight"))
        return Cell.on(face, np.array([*corner, bottom]), np.array([side, side, top - bottom]))
    # Some writers list all three kinds, and leave two empty.
    kind = next((k for k, length in _LENGTHS.items() if len(about.get(k, ())) >= length), None)
    if not kind:
        raise Damaged("a bounding volume is no box, region or sphere")
    values = np.array(about[kind][: _LENGTHS[kind]], float)
    if kind == "region":
        low, high = values[[0, 1, 4]], values[[2, 3, 5]]
        low[2], high[2] = sorted(values[4:])
        high[0] += math.tau * (high[0] < low[0])  # it crosses the antimeridian
        low[1], high[1] = np.clip([low[1], high[1]], -math.pi / 2, math.pi / 2)  # rounded poles
        return Region(low, high)
    centre = geodesy.moved(values[:3], transform)
    if kind == "sphere":
        return Sphere(centre, values[3] * float(np.linalg.norm(transform[:3, :3], 2)))
    return Box(centre, values[3:].reshape(3, 3) @ transform[:3, :3].T)


def is_in_range(volume: Volume) -> bool:
    """Whether distances to it can be squared."""
    return bool(np.abs(volume.row[: _RADIUS + 1]).max() < 1e100)


def sphere_around(volume: Volume) -> tuple[Floats, float]:
    return volume.row[_CENTRE], float(np.linalg.norm(volume.row[_HALVES]) + volume.row[_RADIUS])


class Volumes:
    def __init__(self, volumes: Sequence[Volume]) -> None:
        rows = np.array([volume.row for volume in volumes])
        self.centres, self._axes = rows[:, _CENTRE], rows[:, _AXES].reshape(-1, 3, 3)
        self._halves, self._radii = rows[:, _HALVES], rows[:, _RADIUS]
        self._regions = rows[:, _REGION]

    def touch(self, planes: Floats) -> Mask:
        """Which volumes reach inside all of the (k, 4) planes, whose unit normals point in."""
        normals = planes[:, :3].T
        reach = np.einsum("na,nak->nk", self._halves, np.abs(self._axes @ normals))
        depths = self.centres @ normals + planes[:, 3] + reach + self._radii[:, None]
        return np.logical_and.reduce(depths >= 0, axis=1)

    def distances(self, point: Floats) -> Floats:
        """From a point to the nearest point of each volume; 0 from inside."""
        beyond = np.abs(np.einsum("nak,nk->na", self._axes, point - self.centres)) - self._halves
        found = np.maximum(np.linalg.norm(np.maximum(beyond, 0), axis=1) - self._radii, 0)
        if (regions := ~np.isnan(self._regions[:, 0])).any():
            found[regions] = _region_distances(self._regions[regions], point)
        return found


def _region_distances(regions: Floats, point: Floats) -> Floats:
    """Distances to regions, each solved in the plane of its nearest meridian."""
    west, south, bottom, east, north, top = regions.T
    longitude = math.atan2(point[1], point[0])
    from_middle = (longitude - (west + east) / 2 + math.pi) % math.tau - math.pi
    turn = np.maximum(np.abs(from_middle) - (east - west) / 2, 0)
    out = math.hypot(*point[:2])
    flat = np.column_stack([out * np.cos(turn), 0 * turn, np.full_like(turn, point[2])])
    # From the far side of the Earth, either end may be the nearest.
    latitudes = np.array([np.clip(geodesy.geodetic(flat)[0], south, north), south, north])
    offsets = flat - geodesy.on_earth(latitudes, 0.0, 0.0)
    ups = np.stack([np.cos(latitudes), 0 * latitudes, np.sin(latitudes)], axis=-1)
    heights = np.clip((offsets * ups).sum(axis=-1), bottom, top)
    in_plane = np.linalg.norm(offsets - ups * heights[..., None], axis=-1).min(axis=0)
    return np.hypot(in_plane, out * np.sin(turn))


def _segments(paths: Floats) -> Floats:
    return np.stack([paths[:, :-1], paths[:, 1:]], axis=2).reshape(-1, 2, 3)
