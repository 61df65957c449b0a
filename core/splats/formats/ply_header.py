"""A PLY's header: its elements, their properties, and what its comments say of the splats."""

import io
import math
import re
from codecs import BOM_UTF8
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

import numpy as np
from numpy.typing import DTypeLike
from plyfile import PlyData, PlyElement, PlyParseError

from ...errors import OctantError
from ...reading import FETCH_AGAIN
from ..model import Blocks, Capture, Splats, sh_count
from .refusals import check_count, cut_short

MAX_HEADER_BYTES = 1 << 18
STANDARD = "export it as a standard 3DGS PLY"

_OURS = "Exported from Octant"
_END = re.compile(rb"[\r\n][ \t]*end_header[ \t]*(\r?\n|\r)")
_ELEMENT = re.compile(r"^[^\S\n]*element[^\S\n]+(\S+)[^\S\n]+(\S+)", re.MULTILINE)
# As Brush and Postshot write it.
_ANTIALIASED = re.compile(r"SplatRenderMode:\s*mip|anti_?alias\w*\W+(1|true)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Header:
    path: Path
    data: PlyData  # with no rows
    counts: dict[str, int]  # of each element's rows
    length: int  # in bytes
    notes: list[str] = field(default_factory=list)  # the capture's, which reading rows adds to

    def cut_short(self) -> OctantError:
        return cut_short(self.path, self.counts["vertex"])

    @property
    def comments(self) -> list[str]:
        return [line for each in (self.data, *self.data) for line in each.comments]

    @property
    def is_ours(self) -> bool:
        return _OURS in self.comments

    def capture(self, sh_degree: int, blocks: Blocks[Splats]) -> Capture:
        comments = self.comments
        count, antialiased = self.counts["vertex"], bool(_ANTIALIASED.search("\n".join(comments)))
        return Capture(
            self.path, count, sh_degree, up_axis(comments), blocks, antialiased, self.notes
        )

    def names(self, element: str) -> list[str]:
        return [each.name for each in self.data[element].properties] if element in self.data else []

    def higher_sh(self, element: str) -> tuple[int, list[str]]:
        """The SH degree that an element holds, and its f_rest properties in the model's order."""
        found = {name for name in self.names(element) if name.startswith("f_rest_")}
        degree = math.isqrt(len(found) // 3 + 1) - 1
        if found != set(sh_names(degree)):
            raise OctantError(
                f"{self.path.name} has {len(found)} f_rest properties that make no whole SH "
                f"degree; {STANDARD}."
            )
        return degree, sh_names(degree)


def read(path: Path) -> Header:
    with path.open("rb") as file:
        start = file.read(MAX_HEADER_BYTES)
    end = _END.search(start)
    length = end.end() if end else len(start)
    # plyfile refuses comments in other scripts, blank lines and mixed line ends.
    lines = filter(None, map(bytes.strip, start[:length].removeprefix(BOM_UTF8).splitlines()))
    text = b"\n".join([*lines, b""]).decode("ascii", "ignore")
    try:
        # plyfile reads every row that it is promised, so it is promised none.
        data = PlyData.read(io.BytesIO(_ELEMENT.sub(r"element \1 0", text).encode()), mmap=False)
        counts = {name: int(count) for name, count in _ELEMENT.findall(text)}
    except (PlyParseError, ValueError):
        raise OctantError(f"{path.name} has a damaged header; {FETCH_AGAIN}.") from None
    if "codebook_centers" in counts:
        raise OctantError(f"{path.name} is a PLY with codebooks, from Reduced 3DGS; {STANDARD}.")
    check_count(path, counts.get("vertex", 0))
    if min(counts.values()) < 0:
        raise OctantError(f"{path.name} has a negative count in its header; {FETCH_AGAIN}.")
    return Header(path, data, counts, length)


def write(file: IO[bytes], capture: Capture, **elements: tuple[int, DTypeLike]) -> None:
    """Write the header for these elements, each given as its count and its row type."""
    described = [
        PlyElement.describe(np.broadcast_to(np.zeros(1, row), count), name)
        for name, (count, row) in elements.items()
    ]
    comments = [_OURS, axis_comment(capture.up_axis)]
    comments += ["SplatRenderMode: mip"] * capture.antialiased
    file.write(PlyData(described, byte_order="<", comments=comments).header.encode() + b"\n")


def sh_names(degree: int) -> list[str]:
    """The f_rest properties by coefficient. A file numbers all of red, then green, then blue."""
    each = sh_count(degree) - 1
    return [f"f_rest_{channel * each + k}" for k in range(each) for channel in range(3)]


def axis_comment(up_axis: str) -> str:
    axis = up_axis.replace("NEGATIVE_", "-").lower()
    return "Vertical axis: " + {"-y": "y", "y": "+y"}.get(axis, axis)


def up_axis(comments: list[str]) -> str:
    """The up axis that comments state, or -Y as in COLMAP. Brush's plain "y" means -Y too."""
    stated = re.search(r"vertical axis:\s*([+-]?)([xyz])\b", "\n".join(comments), re.IGNORECASE)
    sign, axis = (stated[1], stated[2].upper()) if stated else ("", "Y")
    return f"NEGATIVE_{axis}" if sign == "-" or (axis == "Y" and not sign) else axis
