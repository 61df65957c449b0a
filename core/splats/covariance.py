"""A splat's shape as a covariance: six rows, xx, yy, zz, xy, xz and yz."""

import numpy as np

from ..arrays import Floats

_ENTRIES = (0, 0), (1, 1), (2, 2), (0, 1), (0, 2), (1, 2)
_JACOBI_TURNS = 10


def rotation_matrices(unit: Floats) -> Floats:
    """(3, 3, n) matrices from (4, n) unit quaternions."""
    w, x, y, z = unit
    return 2 * np.array(
        [
            [0.5 - y * y - z * z, x * y - w * z, x * z + w * y],
            [x * y + w * z, 0.5 - x * x - z * z, y * z - w * x],
            [x * z - w * y, y * z + w * x, 0.5 - x * x - y * y],
        ]
    )


def covariance_of(scale: Floats, unit_rotation: Floats) -> Floats:
    return of_axes(rotation_matrices(unit_rotation) * scale)


def of_axes(axes: Floats) -> Floats:
    """The covariances of (3, 3, n) matrices that turn a unit sphere into each splat."""
    return np.stack([(axes[i] * axes[j]).sum(axis=0) for i, j in _ENTRIES])


def area(covariance: Floats) -> Floats:
    """A measure of the area that a splat covers, averaged over all directions."""
    xx, yy, zz, xy, xz, yz = covariance
    minors = xx * yy + (xx + yy) * zz - xy * xy - xz * xz - yz * yz
    return np.sqrt(np.maximum(minors, np.square(xx + yy + zz) * 1e-6))


def principal_axes(covariance: Floats) -> tuple[Floats, Floats]:
    """Log scales and a quaternion, by Jacobi's method: many times faster than `eigh` on 3x3."""
    trace = np.maximum(covariance[:3].sum(axis=0), 1e-60 if covariance.itemsize > 4 else 1e-29)
    scaled = (covariance / trace).astype(np.float32, copy=False)
    diagonal, off = list(scaled[:3]), list(scaled[:2:-1])  # each opposite its axis
    w, vector = np.ones_like(off[0]), [np.zeros_like(off[0]) for _ in range(3)]
    for step in range(_JACOBI_TURNS):
        k, i, j = step % 3, (step + 1) % 3, (step + 2) % 3
        gap = (diagonal[i] - diagonal[j]) / 2
        tangent = off[k] / (gap + np.copysign(np.sqrt(gap * gap + off[k] * off[k] + 1e-30), gap))
        secant, shift = np.sqrt(1 + tangent * tangent), tangent * off[k]
        diagonal[i], diagonal[j] = diagonal[i] + shift, diagonal[j] - shift
        if step:  # the last turn left off[j] at zero
            off[i] = off[i] / secant
            off[j] = tangent * off[i]
        else:
            off[i], off[j] = (
                (off[i] - tangent * off[j]) / secant,
                (off[j] + tangent * off[i]) / secant,
            )
        half = tangent / (1 + secant)
        w, vector[k] = w - half * vector[k], vector[k] + half * w
        vector[i], vector[j] = vector[i] + half * vector[j], vector[j] - half * vector[i]
    rotation = np.array([w, *vector])
    rotation /= np.sqrt(np.square(rotation).sum(axis=0))
    return np.log(np.clip(diagonal, 1e-8, 1) * trace) / 2, rotation
