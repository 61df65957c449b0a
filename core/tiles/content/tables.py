"""The feature table of a b3dm, i3dm or pnts file."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...arrays import Floats
from ...reading import parse_json
from .model import check_count


class Table:
    def __init__(self, name: str, text: bytes, binary: bytes, count_key: str = "") -> None:
        text = text.rstrip(b"\0 ")
        self.name, self.about, self._binary = name, parse_json(text) if text else {}, binary
        self.count = int(self.constant(count_key, "<u4", 1)[0]) if count_key else 0
        check_count(self.count, name)
        if self.count < 0:
            raise ValueError("its count is negative")

    def __contains__(self, key: str) -> bool:
        return key in self.about

    def constant(self, key: str, kind: str = "<f4", width: int = 3) -> Floats:
        value = self.about[key]
        if isinstance(value, dict):
            value = np.frombuffer(self._binary, kind, width, value["byteOffset"])
        return np.array(value, float).reshape(width)

    def column(self, key: str, kind: str, width: int) -> NDArray[Any]:
        start = self.about[key]["byteOffset"]
        if start + self.count * width * np.dtype(kind).itemsize > len(self._binary):
            raise EOFError
        return np.frombuffer(self._binary, kind, self.count * width, start).reshape(-1, width)

    def centre(self) -> Floats:
        return self.constant("RTC_CENTER") if "RTC_CENTER" in self else np.zeros(3)

    def positions(self) -> Floats:
        if "POSITION" in self or "POSITION_QUANTIZED" not in self:
            return self.column("POSITION", "<f4", 3) + self.centre()
        scale, offset = (self.constant(f"QUANTIZED_VOLUME_{each}") for each in ("SCALE", "OFFSET"))
        return (
            self.column("POSITION_QUANTIZED", "<u2", 3) * (scale / 65535) + offset + self.centre()
        )
