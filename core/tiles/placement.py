"""Where a whole tileset goes in Blender."""

import numpy as np

from ..arrays import Floats
from . import geodesy
from .geodesy import Origin
from .volumes import Region, Volume, Volumes

_FARTHEST_UNMOVED = 20_000  # metres; float32 resolves 2 mm there
_NEAR_THE_SURFACE = 20_000
_LARGEST_SITE = 200_000  # the bounds of anything larger say little of where the ground is


def is_on_earth(volume: Volume) -> bool:
    measured = Volumes([volume])
    height = geodesy.geodetic(measured.centres[0])[2]
    return isinstance(volume, Region) or bool(
        measured.reach[0] > geodesy.EQUATOR * 0.9
        or (
            np.linalg.norm(measured.centres[0]) > geodesy.EQUATOR / 2
            and abs(height) < measured.reach[0] + _NEAR_THE_SURFACE
        )
    )


def origin_under(volume: Volume) -> Origin:
    """In the middle of its floor."""
    measured = Volumes([volume])
    middle = Origin.at(measured.centres[0])
    if measured.reach[0] > _LARGEST_SITE:
        return Origin(middle.latitude, middle.longitude)
    floor = geodesy.geodetic(volume.lines.reshape(-1, 3))[2].min()
    return Origin(middle.latitude, middle.longitude, round(float(floor), 3))


def to_local(volume: Volume, origin: Origin) -> Floats:
    if is_on_earth(volume):
        return np.linalg.inv(origin.to_earth())
    centre = Volumes([volume]).centres[0]
    far = np.abs(centre) > _FARTHEST_UNMOVED  # in a map projection, most likely
    return geodesy.translation(-np.round(centre, -3) * far)
