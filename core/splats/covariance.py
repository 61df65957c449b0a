"""A splat's shape as a covariance: six rows, xx, yy, zz, xy, xz and yz."""

import numpy as np

from ..arrays import Floats

_ENTRIES = (0, 0), (1, 1), (2, 2), (0, 1), (0, 2), (1, 2)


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
    trace = np.maximum(covariance[:3].sum(axis=0), 1e-60)
    diagonal = list((covariance[:3] / trace).astype(np.float32))
    off = list((covariance[:2:-1] / trace).astype(np.float32))  # each opposite its axis
    w, vector = np.ones_like(off[0]), [np.zeros_like(off[0]) for _ in range(3)]
    for k in (0, 1, 2) * 4:
        i, j = (k + 1) % 3, (k + 2) % 3
        gap = diagonal[i] - diagonal[j]
        reach = np.abs(gap) + np.sqrt(gap**2 + 4 * off[k] ** 2) + 1e-20
        tangent = 2 * off[k] / np.copysign(reach, gap)
        cosine = 1 / np.sqrt(1 + tangent**2)
        sine = tangent * cosine
        diagonal[i], diagonal[j] = diagonal[i] + tangent * off[k], diagonal[j] - tangent * off[k]
        off[i], off[j] = cosine * off[i] - sine * off[j], cosine * off[j] + sine * off[i]
        off[k] = np.zeros_like(gap)
        c = np.sqrt((1 + cosine) / 2)
        s = sine / (2 * c)
        w, vector[k] = c * w - s * vector[k], c * vector[k] + s * w
        vector[i], vector[j] = c * vector[i] + s * vector[j], c * vector[j] - s * vector[i]
    return np.log(np.maximum(diagonal, 1e-8) * trace) / 2, np.array([w, *vector])
