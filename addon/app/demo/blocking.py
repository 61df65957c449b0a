"""Where a prop, the camera and the sun go in a capture that nobody has looked at."""

from dataclasses import dataclass

import numpy as np

from ....core.arrays import Floats
from ....core.splats.crowds import crowded

_MOST_POINTS = 8000
_HEADINGS = np.exp(2j * np.pi * np.arange(24) / 24) * -1j  # from the front, which is -Y
# Lengths are in radii of the subject.
_RINGS = np.array([0.0, 0.3, 0.5, 0.7, 0.9, 1.1, 1.3, 1.6])
_CLEARANCE, _GROUND_DEPTH = 0.28, 0.1
_CAMERA_DISTANCE, _CAMERA_HEIGHT = 3.2, 1.3
_TALLEST = 1.75  # that fits the frame


@dataclass(frozen=True)
class Plan:
    foot: Floats
    height: float
    eye: Floats
    target: Floats
    to_sun: Floats


def plan(centres: Floats) -> Plan:
    """Stage a shot among the (3, n) centres of a capture whose ground is at Z = 0.

    The prop stands on free ground beside the subject, and the camera has a clear view of both.
    """
    centres = centres[:, :: centres.shape[1] // _MOST_POINTS + 1]
    middle = np.median(subject := centres[:, crowded(centres)], axis=1)
    spread = np.percentile(np.linalg.norm(subject.T - middle, axis=1), 70)
    top = np.percentile(subject[2], 99)
    radius = float(max(spread, top / _TALLEST)) or 1.0
    # Places on the ground are complex numbers, so that turning one is a product.
    x, y, z = (centres - np.array([*middle[:2], 0])[:, None]) / radius
    places, is_ground = x + 1j * y, np.abs(z) < _GROUND_DEPTH
    is_thing = (z > _GROUND_DEPTH) & (z < _CAMERA_HEIGHT)

    eyes = _HEADINGS * _CAMERA_DISTANCE
    along = places[is_thing] / _HEADINGS[:, None]
    in_the_way = (along.real > 1.2) & (along.real < _CAMERA_DISTANCE) & (np.abs(along.imag) < 0.6)
    best = np.argmin(np.log(in_the_way.sum(axis=1) + 20) - 0.3 * (_HEADINGS / _HEADINGS[0]).real)
    heading, eye = _HEADINGS[best], eyes[best]

    spots = np.outer(_RINGS, _HEADINGS).ravel()
    is_near = np.abs(places - spots[:, None]) < _CLEARANCE
    seen = spots / heading  # real towards the camera, imaginary to its right
    score = np.log(np.minimum((is_near & is_ground).sum(axis=1), 40) + 1)
    score -= 2 * np.log((is_near & is_thing).sum(axis=1) + 2)
    score -= 1.5 * (np.abs(seen.real - 0.3) + np.abs(np.abs(seen.imag) - 0.8))
    spot = spots[np.argmax(score)]

    # The shadow falls across the picture, towards where the capture is sure to be.
    sun = heading * (0.35 + 1j * np.copysign(1, (spot / heading).imag))
    height = float(np.clip(top / radius, 0.7, 0.95))

    def in_world(place: complex, up: float) -> Floats:
        return np.array([*middle[:2], 0]) + radius * np.array([place.real, place.imag, up])

    target = in_world(spot / 4, max(top / radius, height) * 0.45)
    to_sun = np.array([sun.real, sun.imag, 1.0]) / np.hypot(abs(sun), 1)
    return Plan(in_world(spot, 0), height * radius, in_world(eye, _CAMERA_HEIGHT), target, to_sun)
