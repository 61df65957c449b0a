"""The records that may follow an SPZ's header or its splats, of which one names its axes."""

import io
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

import numpy as np

from ...arrays import Floats
from ...errors import OctantError
from ...reading import fields

MOST_BYTES = 1 << 20
_ORBIT_LIMITS, _COORDINATE_SYSTEM = 0xADBE0002, 0xADBE0003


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


def read(path: Path, file: IO[bytes], most: int = MOST_BYTES) -> Extensions:
    """Read the records in the next `most` bytes, or up to the end of the file."""
    records, found = io.BytesIO(file.read(max(0, min(most, MOST_BYTES)))), Extensions()
    unknown = 0
    while len(start := records.read(8)) == 8:
        kind, length = fields("<II", start)
        payload = records.read(length)
        if kind == _COORDINATE_SYSTEM:
            (found.system,) = fields("<I", payload)
        elif kind != _ORBIT_LIMITS:
            unknown = unknown or kind
    if found.system > 16:
        raise OctantError(
            f"{path.name} names coordinate system {found.system}, and Octant knows 1 to 16; "
            "convert it to a PLY."
        )
    if unknown:
        found.notes.append(f"its extension 0x{unknown:08X} is unknown, and was ignored")
    return found
