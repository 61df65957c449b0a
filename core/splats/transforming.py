"""Moving splats by a matrix: their centres, their shapes and their view-dependent colour."""

from dataclasses import replace

import numpy as np

from ..arrays import Floats
from .covariance import of_axes, principal_axes, rotation_matrices
from .model import Splats

_ROUNDING = 1e-6  # of Blender's float32 matrices


class Transform:
    def __init__(self, matrix: Floats, doubles: bool = False) -> None:
        """With `doubles`, centres that move come out as float64, to keep far-off ones apart."""
        self._linear, self._offset = matrix[:3, :3], matrix[:3, 3:]
        whole = np.rint(self._linear)
        if np.abs(self._linear - whole).max() < _ROUNDING and np.linalg.det(whole):
            self._linear = whole
        self._kind = "f8" if doubles and self._offset.any() else "f4"
        self._only_moves = np.array_equal(self._linear, np.eye(3))
        self._sh = np.eye(16, dtype=np.float32) if self._only_moves else _sh_matrix(self._linear)
        stretches = np.linalg.svd(self._linear, compute_uv=False)
        self._size = stretches[0] if stretches[2] > stretches[0] * (1 - 10 * _ROUNDING) else None

    def __call__(self, splats: Splats) -> Splats:
        if self._only_moves and not self._offset.any():
            return splats
        position = self._linear @ splats.position + self._offset
        position = position.astype(np.result_type(self._kind, splats.position), copy=False)
        if self._only_moves:
            return replace(splats, position=position)
        log_scale: Floats
        rotation: Floats
        if self._size:
            # A splat is symmetric about its centre, so a mirror turns it as its negative does.
            turn = self._linear * np.sign(np.linalg.det(self._linear)) / self._size
            product = _left_product(turn)
            log_scale, rotation = splats.log_scale + np.log(self._size), product @ splats.rotation
            rotation[:, ~rotation.any(axis=0)] = product[:, :1]
        else:
            axes = rotation_matrices(splats.unit_rotation) * np.exp(splats.log_scale, dtype=float)
            log_scale, rotation = principal_axes(of_axes(np.tensordot(self._linear, axes, 1)))
        count = min(len(splats.sh), len(self._sh))
        sh = np.tensordot(self._sh[:count, :count], splats.sh[:count], 1)
        log_scale, rotation = log_scale.astype(np.float32), rotation.astype(np.float32)
        return Splats(position, log_scale, rotation, splats.logit_opacity, sh)


def _left_product(turn: Floats) -> Floats:
    """The matrix that multiplies quaternions by that of a rotation matrix."""
    products = np.eye(4) * (1 - np.trace(turn))
    products[1:, 1:] += turn + turn.T
    products[0, 0] = 1 + np.trace(turn)
    products[0, 1:] = products[1:, 0] = (turn - turn.T)[[2, 0, 1], [1, 2, 0]]
    surest = products[np.argmax(np.diag(products))]
    w, x, y, z = surest / np.linalg.norm(surest)
    return np.array([[w, -x, -y, -z], [x, w, -z, y], [y, z, w, -x], [z, -y, x, w]])


def _sh_matrix(linear: Floats) -> Floats:
    """The matrix that transforms SH: a least-squares fit, exact for rotations and mirrors."""
    heights, weights = np.polynomial.legendre.leggauss(16)
    angles, z = np.meshgrid(np.arange(32) * np.pi / 16, heights)
    rays = np.array([np.sqrt(1 - z * z) * np.cos(angles), np.sqrt(1 - z * z) * np.sin(angles), z])
    rays = rays.reshape(3, -1)
    before = np.linalg.pinv(linear) @ rays
    before /= np.maximum(np.linalg.norm(before, axis=0), 1e-30)
    matrix = _basis(rays) * weights.repeat(32) * (np.pi / 16) @ _basis(before).T
    return matrix.astype(np.float32)


def _basis(rays: Floats) -> Floats:
    """Real spherical harmonics, in the order and with the signs that trainers use."""
    x, y, z = rays
    xx, yy, polar = x * x, y * y, 1 - 5 * z * z
    shapes = [np.ones_like(x), -y, z, -x, x * y, -y * z, 3 * z * z - 1, -x * z, xx - yy]
    shapes += [y * (yy - 3 * xx), x * y * z, y * polar, -z * (polar + 2), x * polar]
    shapes += [z * (xx - yy), x * (3 * yy - xx)]
    squares = np.array([8, 24, 24, 24, 120, 120, 10, 120, 30, 35, 840, 21, 14, 21, 210, 35])
    return np.array(shapes) * np.sqrt(squares / (32 * np.pi))[:, None]
