"""From the Earth's coordinates to a local frame that float32 can hold."""

from dataclasses import dataclass

import numpy as np
import pymap3d

from ..arrays import Floats

EQUATOR = pymap3d.Ellipsoid.from_name("wgs84").semimajor_axis


def east_north_up(latitude: Floats | float, longitude: Floats | float) -> Floats:
    """The local axes at angles in radians, as the columns of (..., 3, 3) matrices."""
    up = pymap3d.enu2uvw(0, 0, 1, latitude, longitude, deg=False)
    north = pymap3d.enu2uvw(0, 1, 0, latitude, longitude, deg=False)
    columns = [np.stack(np.broadcast_arrays(*each), axis=-1) for each in (north, up)]
    return np.stack([np.cross(columns[0], columns[1]), *columns], axis=-1)


def on_earth(latitude: Floats | float, longitude: Floats | float, height: Floats | float) -> Floats:
    """Earth-centred (..., 3) points for angles in radians."""
    place = pymap3d.geodetic2ecef(latitude, longitude, height, deg=False)
    return np.stack(np.broadcast_arrays(*place), axis=-1)


def geodetic(points: Floats) -> tuple[Floats, Floats, Floats]:
    """Latitude and longitude in radians, and height."""
    with np.errstate(all="ignore"):  # the Earth's centre has none
        found = pymap3d.ecef2geodetic(*points.T, deg=False)
    latitude, longitude, height = (np.nan_to_num(v).reshape(points.shape[:-1]) for v in found)
    return latitude, longitude, height


@dataclass(frozen=True)
class Origin:
    """The place on Earth that becomes Blender's origin, with X east, Y north and Z up."""

    latitude: float  # degrees
    longitude: float
    height: float = 0.0  # metres above the ellipsoid

    @classmethod
    def at(cls, point: Floats) -> "Origin":
        latitude, longitude, height = map(float, geodetic(point))
        return cls(float(np.degrees(latitude)), float(np.degrees(longitude)), height)

    def to_earth(self) -> Floats:
        angles = np.radians(self.latitude), np.radians(self.longitude)
        matrix = np.eye(4)
        matrix[:3, :3], matrix[:3, 3] = east_north_up(*angles), on_earth(*angles, self.height)
        return matrix


def translation(offset: Floats) -> Floats:
    matrix = np.eye(4)
    matrix[:3, 3] = offset
    return matrix


def moved(points: Floats, matrix: Floats) -> Floats:
    return points @ matrix[:3, :3].T + matrix[:3, 3]
