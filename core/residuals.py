"""Rebuilding a mesh whose transform was applied from its model, to the last bit.

The fitted model is right but for rounding, so the differences of the floats' bits are tiny.
"""

import zlib

import numpy as np

from .arrays import Floats

Arrays = dict[str, Floats]  # (n, 3) float32: "position", and any directions


def digest(model: Arrays) -> int:
    return zlib.crc32(b"".join(values.tobytes() for values in model.values()))


def of(model: Arrays, fit: Floats, mesh: Arrays) -> bytes:
    steps = _bits(mesh) - _bits(fitted(model, fit))
    zigzag = ((steps << 1) ^ (steps >> 31)).astype("<u4")
    return zlib.compress(zigzag.view(np.uint8).reshape(-1, 4).T.tobytes(), 1)


def rebuilt(model: Arrays, fit: Floats, residuals: bytes) -> Arrays:
    planes = np.frombuffer(zlib.decompress(residuals), np.uint8).reshape(4, -1)
    zigzag = np.ascontiguousarray(planes.T).view("<u4").ravel()
    steps = (zigzag >> 1).astype(np.int32) ^ -(zigzag & 1).astype(np.int32)
    values = (_bits(fitted(model, fit)) + steps).view(np.float32).reshape(-1, 3)
    ends = np.cumsum([len(each) for each in model.values()])
    return dict(zip(model, np.split(values, ends[:-1]), strict=True))


def fitted(model: Arrays, fit: Floats) -> Arrays:
    """Move the model by `fit` term by term, as a matrix product rounds differently by machine."""
    size = np.sqrt(fit[0, 0] * fit[0, 0] + fit[1, 0] * fit[1, 0] + fit[2, 0] * fit[2, 0])
    found = {}
    for name, values in model.items():
        x, y, z = values.astype(float).T[:, :, None]
        turned = x * fit[:3, 0] + y * fit[:3, 1] + z * fit[:3, 2]
        found[name] = (turned + fit[:3, 3] if name == "position" else turned / size).astype("f4")
    return found


def _bits(arrays: Arrays) -> np.ndarray:
    return np.concatenate([values.ravel() for values in arrays.values()]).view(np.int32)
