"""The .splat format: 32 bytes a splat, with no header and no view-dependent colour."""

from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from ...arrays import Floats, Ints
from ...errors import OctantError
from ...progress import Job
from ...reading import FETCH_AGAIN
from ..model import Capture, Splats, constant_term, in_blocks, logit, to_bytes
from . import conventions, fitting, glimpses
from .conventions import stretches

UP_AXIS = "NEGATIVE_Y"
_ROW = np.dtype(
    [("position", "<f4", 3), ("scale", "<f4", 3), ("rgba", "u1", 4), ("rotation", "u1", 4)]
)


def open_file(path: Path) -> Capture:
    count, rest = divmod(path.stat().st_size, _ROW.itemsize)
    if rest:
        raise OctantError(f"{path.name} is cut short or is not 32 bytes a splat; {FETCH_AGAIN}.")

    sample = [np.fromfile(path, _ROW, n, offset=at * _ROW.itemsize) for at, n in stretches(count)]
    logs = conventions.are_logs(np.concatenate(sample)["scale"])

    def read(start: int, size: int) -> Splats:
        return decode(np.fromfile(path, _ROW, size, offset=start * _ROW.itemsize))

    def decode(rows: NDArray[Any]) -> Splats:
        position, scale, rgba, rotation = (
            rows[name].T.astype(np.float32, order="C") for name in _ROW.fields or ()
        )
        sh = constant_term(rgba[:3] / 255)[None]
        log_scale = scale if logs else np.log(np.abs(scale))
        return Splats(position, log_scale, rotation / 128 - 1, logit(rgba[3] / 255), sh)

    capture = Capture(path, count, 0, UP_AXIS, in_blocks(count, read))
    capture.notes = [conventions.LOG_SCALES] * logs
    capture.glimpse = lambda share: decode(glimpses.read(path, _ROW, 0, count, share)[1])
    return capture


def write(file: IO[bytes], capture: Capture) -> Job[list[str]]:
    def encode(splats: Splats) -> tuple[Floats, Floats, Ints, Ints]:
        rgba = to_bytes(np.vstack([splats.colour, splats.opacity]).T * 255)
        rotation = to_bytes(splats.unit_rotation.T * 128 + 128)
        return splats.position.T, splats.log_scale.T, rgba, rotation

    rows = np.empty(capture.count, _ROW)
    centres, log_scale, rows["rgba"], rows["rotation"] = yield from capture.gathered(encode)
    limits = fitting.Limits(fitting.as_float32)
    centres, log_scale, _, notes = fitting.fit(centres, log_scale, limits)
    rows["position"], rows["scale"] = centres, np.exp(log_scale)
    file.write(rows.data)
    return notes
