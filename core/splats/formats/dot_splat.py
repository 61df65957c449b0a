"""The .splat format: 32 bytes a splat, with no header and no view-dependent colour."""

from pathlib import Path
from typing import IO

import numpy as np

from ...errors import OctantError
from ...progress import Job
from ...reading import FETCH_AGAIN
from ..model import Capture, Splats, constant_term, in_blocks, logit, to_bytes

UP_AXIS = "NEGATIVE_Y"
_ROW = np.dtype(
    [("position", "<f4", 3), ("scale", "<f4", 3), ("rgba", "u1", 4), ("rotation", "u1", 4)]
)


def open_file(path: Path) -> Capture:
    count, rest = divmod(path.stat().st_size, _ROW.itemsize)
    if rest:
        raise OctantError(f"{path.name} is cut short or is not 32 bytes a splat; {FETCH_AGAIN}.")

    def decode(start: int, size: int) -> Splats:
        rows = np.fromfile(path, _ROW, size, offset=start * _ROW.itemsize)
        position, scale, rgba, rotation = (
            rows[name].T.astype(np.float32, order="C") for name in _ROW.fields or ()
        )
        sh = constant_term(rgba[:3] / 255)[None]
        return Splats(position, np.log(scale), rotation / 128 - 1, logit(rgba[3] / 255), sh)

    return Capture(path, count, 0, UP_AXIS, in_blocks(count, decode))


def write(file: IO[bytes], capture: Capture) -> Job[None]:
    def encode(splats: Splats) -> bytes:
        rows = np.empty(len(splats), _ROW)
        rows["position"], rows["scale"] = splats.position.T, np.exp(splats.log_scale.T)
        rows["rgba"] = to_bytes(np.vstack([splats.colour, splats.opacity]).T * 255)
        rows["rotation"] = to_bytes(splats.unit_rotation.T * 128 + 128)
        return rows.tobytes()

    yield from capture.each(encode, file.write)
