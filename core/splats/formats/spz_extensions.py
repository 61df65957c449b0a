"""The records that may follow an SPZ's header or its splats, of which one names its axes."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

import numpy as np

from ...arrays import Floats
from ...errors import OctantError
from ...reading import fields
from ..model import Loss

MOST_BYTES, MOST_RECORDS = 1 << 29, 4096
_ORBIT_LIMITS, _COORDINATE_SYSTEM = 0xADBE0002, 0xADBE0003
# Niantic's library converts to each of these as if it were its opposite in Y and Z, against their
# names. A file that it labelled without converting is true to the name, and nothing tells which.
_DISPUTED = {9: "LFD", 10: "RFD", 15: "LBU", 16: "RBU"}


@dataclass
class Extensions:
    system: int = 0  # 1 to 16, or 0 if none is named
    notes: list[str] = field(default_factory=list)

    @property
    def up_axis(self) -> str:
        down = self.system and not (self.system - 1) & 2
        return ("NEGATIVE_" if down else "") + ("Z" if self.system > 8 else "Y")

    @property
    def to_upright(self) -> Floats:
        """The 4x4 matrix from the named axes to right, front and up. Half of them are mirrors."""
        right, up, third = (1 if (self.system - 1) & bit else -1 for bit in (1, 2, 4))
        if self.system > 8:  # Y is front or back, and Z is up or down
            return np.diag([right, -third, up, 1.0])
        return np.diag([right, third, up, 1.0])[:, [0, 2, 1, 3]]


def read(path: Path, file: IO[bytes], most: float = np.inf) -> Extensions:
    """Read the records in the next `most` bytes, or up to the end of the file."""
    found, unknown, start = Extensions(), 0, file.tell()
    at = records = 0
    while at + 8 <= most and len(head := file.read(8)) == 8:
        kind, length = fields("<II", head)
        at, records = at + 8 + length, records + 1
        if at > MOST_BYTES or records > MOST_RECORDS:
            raise OctantError(
                f"{path.name} has extensions over the limit of {MOST_BYTES >> 20} MiB or "
                f"{MOST_RECORDS:,} records; convert it to a PLY."
            )
        if kind == _COORDINATE_SYSTEM:
            (found.system,) = fields("<I", file.read(min(length, 4)))
        elif kind != _ORBIT_LIMITS:
            unknown = unknown or kind
        file.seek(start + at)
    if found.system > 16:
        raise OctantError(
            f"{path.name} names coordinate system {found.system}, and Octant knows 1 to 16; "
            "convert it to a PLY."
        )
    if found.system in _DISPUTED:
        other = "-Z" if found.up_axis == "Z" else "Z"
        found.notes.append(
            Loss(
                f"the SPZ library can write its coordinate system, {_DISPUTED[found.system]}, "
                f"upside down; if it is, set Up Axis to {other}"
            )
        )
    if unknown:
        found.notes.append(f"its extension 0x{unknown:08X} is unknown, and was ignored")
    return found
