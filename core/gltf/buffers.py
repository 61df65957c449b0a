"""The arrays of a glTF document, read a stretch at a time."""

import io
import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from ..errors import OctantError
from ..reading import Damaged, embedded_bytes, fields, parse_json, printable

TYPES = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4}


@dataclass(frozen=True)
class Span:
    """A range of bytes in a file or in memory, which is read only on demand."""

    reopen: Callable[[], IO[bytes]]
    start: int
    length: int

    def within(self, start: int, length: int) -> "Span":
        if not 0 <= start <= start + length <= self.length:
            raise EOFError
        return Span(self.reopen, self.start + start, length)

    def after(self, start: int) -> "Span":
        return self.within(start, self.length - start)

    def read(self) -> bytes:
        with self.reopen() as file:
            file.seek(self.start)
            return file.read(self.length)

    @classmethod
    def of_file(cls, path: Path) -> "Span":
        return cls(lambda: path.open("rb"), 0, path.stat().st_size)

    @classmethod
    def of_bytes(cls, data: bytes) -> "Span":
        return cls(partial(io.BytesIO, data), 0, len(data))


def lenient_json(data: bytes) -> dict[str, Any]:
    """JSON as writers leave it: padded with zeros, or with names in a local encoding."""
    text = data.decode(json.detect_encoding(data), errors="replace")
    return parse_json(text.rstrip("\0 \t\r\n").encode())


def layout(accessor: Any) -> tuple[np.dtype[Any], int]:
    """An accessor's type, and how many numbers an element has."""
    if accessor["componentType"] not in TYPES or accessor["type"] not in WIDTHS:
        raise Damaged("an array is of an unknown type")
    return np.dtype(TYPES[accessor["componentType"]]), WIDTHS[accessor["type"]]


def split_binary(whole: Span) -> tuple[Any, Span]:
    """A GLB's document and its embedded buffer."""
    (length,) = fields("<12xI4x", whole.within(0, 20).read())
    embedded = whole.after(min(28 + length, whole.length))
    return lenient_json(whole.within(20, length).read()), embedded


@dataclass(frozen=True)
class Accessor:
    span: Span
    count: int
    kind: np.dtype[Any]
    width: int
    stride: int
    normalized: bool

    def read(self, start: int, count: int) -> NDArray[Any]:
        """Elements as a (width, count) array, in the stored type."""
        size = (count - 1) * self.stride + self.width * self.kind.itemsize
        data = self.span.within(start * self.stride, size).read()
        strides = self.kind.itemsize, self.stride
        return np.ndarray((self.width, count), self.kind, data, strides=strides)

    def floats(self, start: int, count: int) -> NDArray[np.float32]:
        values = self.read(start, count).astype(np.float32, order="C")
        return np.maximum(values / np.iinfo(self.kind).max, -1) if self.normalized else values

    def indices(self, vertices: int, fault: str) -> NDArray[np.int64]:
        values = self.read(0, self.count)[0] if self.count else np.zeros(0)
        rows = values.astype(np.int64)
        if len(rows) and not 0 <= rows.min() <= rows.max() < vertices:
            raise Damaged(fault)
        return rows


class Buffers:
    """The data of a document that has passed `schema.BUFFERS`, or for accessors `GEOMETRY`."""

    def __init__(
        self, name: str, document: Any, embedded: Span | None, external: Callable[[str], Span]
    ) -> None:
        self.name, self.document, self._embedded = name, document, embedded
        self._external, self._named = external, dict[str, Span]()
        self._added: dict[int, Span] = {}

    def add(self, data: bytes) -> dict[str, int]:
        """Give the document one more buffer. Returns the members of a view of it."""
        listed = self.document.setdefault("buffers", [])
        self._added[len(listed)] = Span.of_bytes(data)
        listed.append({"byteLength": len(data)})
        return {"buffer": len(listed) - 1, "byteOffset": 0, "byteLength": len(data)}

    def view(self, index: int) -> Span:
        view = self.document["bufferViews"][index]
        if view.get("extensions"):
            raise self._unreadable(printable(", ".join(view["extensions"])))
        return self.buffer(view["buffer"]).within(view.get("byteOffset", 0), view["byteLength"])

    def accessor(self, index: int) -> Accessor:
        return self.described(self.document["accessors"][index])

    def described(self, about: Any) -> Accessor:
        if "sparse" in about or "bufferView" not in about:
            raise self._unreadable("sparse or compressed arrays")
        kind, width = layout(about)
        view, count = self.view(about["bufferView"]), about["count"]
        stride = self.document["bufferViews"][about["bufferView"]].get("byteStride", 0)
        stride = max(stride, width * kind.itemsize)
        span = view.after(about.get("byteOffset", 0))
        if (count - 1) * stride + width * kind.itemsize > span.length:
            raise EOFError
        normalized = about.get("normalized", False) and kind.kind != "f"
        return Accessor(span, count, kind, width, stride, normalized)

    def buffer(self, index: int) -> Span:
        if index in self._added:
            return self._added[index]
        uri = self.document["buffers"][index].get("uri")
        if uri is not None:
            return self.named(uri)
        if not self._embedded:
            raise Damaged("a buffer has no 'uri'")
        return self._embedded

    def named(self, uri: str) -> Span:
        if uri not in self._named:
            inline = uri.startswith("data:")
            self._named[uri] = Span.of_bytes(embedded_bytes(uri)) if inline else self._external(uri)
        return self._named[uri]

    def _unreadable(self, what: str) -> OctantError:
        return OctantError(
            f"{self.name} uses {what}, which Octant does not read; export it without."
        )
