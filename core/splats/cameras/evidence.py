"""What a capture's splats say of a placement of its cameras."""

import numpy as np

from ...arrays import Floats, Ints
from .. import origins
from .model import Shot

_CELLS = 8, 16, 32, 64, 128, 256  # in the capture's radius
_SLIDE = 3  # cells
_SLOT_BITS = 23
_MIXERS = np.array([0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F, 0xD6E8FEB86659FD93], np.uint64)
_LEAST_GAIN, _LEAST_SIGMAS = 1.4, 4
_PLANES, _GROUND = 128, 0.08  # tried; half the ground's thickness, in the points' radius
_CAMERAS, _SPLATS, _GLIMPSE = 64, 2048, 0.002


def fits(centres: Floats, points: Floats, placements: list[Floats]) -> Floats:
    """How surely each placement puts points on the splats, in sigmas. Zero where it does not.

    Points that belong there meet far fewer splats once they are slid aside, whichever way. That
    tells them from points that are merely among the splats, or share only the ground with them.
    """
    middle, _ = origins.bulk(centres)
    radius = float(np.median(np.linalg.norm(centres - middle, axis=1))) or 1.0
    best, parts = np.zeros(len(placements)), (points, _off_the_ground(points))
    clouds = [
        (k, part @ m[:3, :3].T + m[:3, 3]) for k, m in enumerate(placements) for part in parts
    ]
    off = np.zeros(len(placements), bool)  # a slide does better, so it is only nearly right
    for cells in _CELLS:
        occupied = np.zeros(1 << _SLOT_BITS, bool)
        occupied[_slots((centres - middle) * (cells / radius))] = True
        for k, cloud in clouds:
            placed = (cloud - middle) * (cells / radius)
            if (hits := len(on := placed[occupied[_slots(placed)]])) < _LEAST_SIGMAS**2:
                continue
            axes = np.linalg.eigh(np.cov(on.T))[1].T
            nudged, aside = (
                max(occupied[_slots(placed + step * far)].sum() for step in (*axes, *-axes))
                for far in (1, _SLIDE)
            )
            off[k] |= max(nudged, aside) > hits + _LEAST_SIGMAS * np.sqrt(hits)
            if hits >= max(_LEAST_GAIN * aside, nudged):
                best[k] = max(best[k], (hits - aside) / np.sqrt(hits + aside))
    return best * (best >= _LEAST_SIGMAS) * ~off


def share_seeing(centres: Floats, shots: list[Shot], placement: Floats) -> float:
    """The share of the cameras that have some of the splats in view."""
    back = np.linalg.inv(placement)
    points = centres[:: len(centres) // _SPLATS + 1] @ back[:3, :3].T + back[:3, 3]

    def sees(shot: Shot) -> bool:
        lens, (x, y, z) = shot.lens, ((points - shot.pose[:3, 3]) @ shot.pose[:3, :3]).T
        across, down = lens.fx * x - lens.cx * z, -lens.fy * y - lens.cy * z  # times the depth
        inside = (across > 0) & (across < -z * lens.width) & (down > 0) & (down < -z * lens.height)
        return lens.is_panorama or inside.mean() > _GLIMPSE

    return float(np.mean([sees(shot) for shot in shots[:: len(shots) // _CAMERAS + 1]]))


def _off_the_ground(points: Floats) -> Floats:
    """Leave out the fullest plane, whose points stay on the splats when they slide along it."""
    points = points - (middle := np.median(points, axis=0))
    a, b, c = np.random.default_rng(0).choice(points, (3, _PLANES))
    normals = np.cross(b - a, c - a)
    heights = np.abs(points @ normals.T - (a * normals).sum(axis=1))
    thickness = _GROUND * np.median(np.linalg.norm(points, axis=1))
    on = heights < thickness * np.linalg.norm(normals, axis=1)
    return points[~on[:, on.sum(axis=0).argmax()]] + middle


def _slots(points: Floats) -> Ints:
    cells = np.floor(points.clip(-1e15, 1e15)).astype(np.int64).view(np.uint64)
    mixed = cells @ _MIXERS
    return ((mixed ^ mixed >> np.uint64(29)) * _MIXERS[0] >> np.uint64(64 - _SLOT_BITS)).astype(int)
