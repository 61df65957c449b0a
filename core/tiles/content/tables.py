"""The feature table of a b3dm, i3dm or pnts file."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...arrays import Floats
from ...gltf import decoders
from ...gltf.buffers import lenient_json
from ...reading import Damaged
from ...schema import LARGEST, check, number, numbers, whole
from .model import check_count

_IN_BINARY = {"byteOffset!": whole}
_DRACO = "3DTILES_draco_point_compression"
_COMPRESSED = {"properties!": {"*": whole}, "byteOffset": whole, "byteLength!": whole}


class Table:
    def __init__(self, name: str, text: bytes, binary: bytes, count_key: str = "") -> None:
        text = text.rstrip(b"\0 ")
        self.name, self.about, self._binary = name, lenient_json(text) if text else {}, binary
        self._decoded: dict[str, NDArray[Any]] = {}
        check(self.about, {"extensions": {_DRACO: _COMPRESSED}})
        self.count = int(self.constant(count_key, "<u4", 1)[0]) if count_key else 0
        check_count(self.count, name)
        if self.count < 0:
            raise Damaged("its count is negative")

    def __contains__(self, key: str) -> bool:
        return key in self.about or key in self._decoded

    def has_column(self, key: str) -> bool:
        about = self.about.get(key)
        return key in self._decoded or (isinstance(about, dict) and whole(about.get("byteOffset")))

    def decompress(self) -> None:
        """Decode the columns that Draco holds. The others stay where they are."""
        if about := self.about.get("extensions", {}).get(_DRACO):
            start = about.get("byteOffset", 0)
            decoded = decoders.draco(self._binary[start : start + about["byteLength"]], self.name)
            self._decoded = {k: decoded.attribute(i) for k, i in about["properties"].items()}

    def constant(self, key: str, kind: str = "<f4", width: int = 3) -> Floats:
        check(self.about, {f"{key}!": (_IN_BINARY, numbers(width), *[number] * (width == 1))})
        value = self.about[key]
        if isinstance(value, dict):
            value = self._values(key, kind, width)
            if not np.abs(value).max() <= LARGEST:
                raise Damaged(f"its {key} is out of range")
        return np.array(value, float).reshape(width)

    def column(self, key: str, kind: str, width: int) -> NDArray[Any]:
        if key in self._decoded:
            if len(values := self._decoded[key]) < self.count or values.shape[1:] != (width,):
                raise Damaged(f"its {key} does not match its points")
            return values[: self.count]
        check(self.about, {f"{key}!": _IN_BINARY})
        return self._values(key, kind, self.count * width).reshape(-1, width)

    def _values(self, key: str, kind: str, count: int) -> NDArray[Any]:
        start = self.about[key]["byteOffset"]
        if start + count * np.dtype(kind).itemsize > len(self._binary):
            raise EOFError
        return np.frombuffer(self._binary, kind, count, start)

    def centre(self) -> Floats:
        return self.constant("RTC_CENTER") if "RTC_CENTER" in self else np.zeros(3)

    def positions(self) -> Floats:
        if "POSITION" in self or "POSITION_QUANTIZED" not in self:
            return self.column("POSITION", "<f4", 3) + self.centre()
        scale, offset = (self.constant(f"QUANTIZED_VOLUME_{each}") for each in ("SCALE", "OFFSET"))
        steps = self.column("POSITION_QUANTIZED", "<u2", 3)
        return steps * (scale / 65535) + offset + self.centre()
