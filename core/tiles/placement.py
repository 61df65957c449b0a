"""Where a whole tileset goes in Blender."""

import numpy as np

from ..arrays import Floats
from . import geodesy
from .geodesy import Origin
from .volumes import Region, Volume, sphere_around

_FARTHEST_UNMOVED = 20_000  # metres; float32 resolves 2 mm there
_NEAR_THE_SURFACE = 20_000
_LARGEST_SITE = 200_000  # the bounds of anything larger say little of where the ground is


def is_global(volume: Volume) -> bool:
    """Whether it holds so much of the Earth that its middle is no place to start from."""
    return sphere_around(volume)[1] > geodesy.EQUATOR * 0.9


def is_on_earth(volume: Volume) -> bool:
    centre, reach = sphere_around(volume)
    if isinstance(volume, Region) or is_global(volume):
        return True
    near_surface = abs(geodesy.geodetic(centre)[2]) < reach + _NEAR_THE_SURFACE
    return bool(near_surface and np.linalg.norm(centre) > geodesy.EQUATOR / 2)


def origin_under(volume: Volume) -> Origin:
    """The place in the middle of a volume's floor."""
    centre, reach = sphere_around(volume)
    middle = Origin.at(centre)
    if reach > _LARGEST_SITE:
        return Origin(middle.latitude, middle.longitude)
    floor = geodesy.geodetic(volume.lines.reshape(-1, 3))[2].min()
    return Origin(middle.latitude, middle.longitude, round(float(floor), 3))


def to_local(volume: Volume, origin: Origin, own_origin: tuple[float, ...] = ()) -> Floats:
    if own_origin:
        return geodesy.translation(-np.array(own_origin))
    if is_on_earth(volume):
        return np.linalg.inv(origin.to_earth())
    centre, _ = sphere_around(volume)
    far = np.abs(centre) > _FARTHEST_UNMOVED  # in a map projection, most likely
    return geodesy.translation(-np.round(centre, -3) * far)
