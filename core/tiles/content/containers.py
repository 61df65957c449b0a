"""Taking a tile's file apart, and fetching the files that it names. Its bytes say what it is."""

import codecs
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from ...arrays import Floats
from ...errors import OctantError
from ...gltf import expanding
from ...gltf.buffers import Buffers, Span, lenient_json, split_binary
from ...gltf.schema import GEOMETRY
from ...reading import FETCH_AGAIN, Damaged, fields
from ...schema import check, number, numbers, text
from .. import addresses, streamed_sog
from ..tile import Fetch, File, span_beside
from . import materials, mending, sog_stretches, textures
from .sog_stretches import Stretches
from .tables import Table
from .textures import Textures

# Before 1.0, b3dm headers were shorter. A length this large is really the text that follows one.
_NO_LENGTH = 0x22000000
_DEEPEST_COMPOSITE = 16
_INSTANCING = {"EXT_mesh_gpu_instancing": {"attributes!": {"*": "accessors"}}}
_PLACING = {
    "extensionsUsed": [text],
    "extensionsRequired": [text],
    "extensions": {"CESIUM_RTC": {"center": numbers(3)}},
    "buffers": [{"extensions": {"*": {}}}],
    "nodes": [{"extensions": _INSTANCING}],
}


@dataclass
class Model:
    name: str
    buffers: Buffers
    centre: Floats
    instances: Table | None = None
    textures: Textures = field(init=False)

    def __post_init__(self) -> None:
        self.textures = Textures(self.buffers)


@dataclass
class Linked:
    name: str
    file: File
    about: Any


Content = Model | Table | Linked | Stretches  # a table alone is a point cloud


def as_tileset(file: File) -> Any:
    """A file's tileset JSON, or None if it is something else."""
    about = _as_json(file.data)
    if about and streamed_sog.fits(about):
        return streamed_sog.as_tileset(about, file.name)
    return about if about and "root" in about else None


def unpack(file: File, base: str, fetch: Fetch, depth: int = 0) -> list[Content]:
    """The models, point clouds and tilesets in a file, whose addresses start from `base`."""
    data, name, magic = file.data, file.name, file.data[:4]
    if not depth and file.is_empty_answer:
        return []
    states_length = magic in {b"b3dm", b"i3dm", b"pnts", b"cmpt", b"glTF"}
    if states_length and (len(data) < 16 or fields("<8xI", data)[0] > len(data)):
        raise EOFError
    if magic == b"cmpt":
        if depth == _DEEPEST_COMPOSITE:
            raise Damaged(f"its composites are over {depth} levels deep")
        contents, at = [], 16
        for _ in range(fields("<12xI", data)[0]):
            (length,) = fields("<8xI", data, at)
            contents += unpack(File(file.address, data[at : at + length]), base, fetch, depth + 1)
            at += length
        return contents
    if magic == b"pnts":
        return [_tables(file, 28, "POINTS_LENGTH")[0]]
    if magic == b"b3dm":
        table, body = _batched(file)
        return [Model(name, _gltf(name, body, base, fetch), table.centre())]
    if magic == b"i3dm":
        table, body = _tables(file, 32, "INSTANCES_LENGTH")
        if not fields("<28xI", data)[0]:
            model = fetch(addresses.resolve(base, body.rstrip(b"\0 ").decode(errors="replace")))
            body, base = model.data, model.address
        return [Model(name, _gltf(name, body, base, fetch), np.zeros(3), table)]
    if about := as_tileset(file):
        return [Linked(name, file, about)]
    embedded = _as_json(data) if file.address.startswith("data:") else None
    if embedded and streamed_sog.STRETCHES in embedded:
        return [sog_stretches.read(embedded, base, fetch)]
    return [Model(name, _gltf(name, data, base, fetch), np.zeros(3))]


def _as_json(data: bytes) -> Any:
    marks = codecs.BOM_UTF8 + codecs.BOM_UTF16_LE + b"\0 \t\r\n"
    return lenient_json(data) if data[:4096].lstrip(marks).startswith(b"{") else None


def _tables(file: File, at: int, count_key: str = "") -> tuple[Table, bytes]:
    """The feature table, and what follows the batch table."""
    end, length, binary, *batch = fields("<8x5I", file.data)
    data, binary_at = file.data, at + length
    table = Table(file.name, data[at:binary_at], data[binary_at : binary_at + binary], count_key)
    return table, data[binary_at + binary + sum(batch) : end]


def _batched(file: File) -> tuple[Table, bytes]:
    first, second, third, fourth = fields("<12x4I", file.data)
    if max(third, fourth) < _NO_LENGTH:
        return _tables(file, 28)
    start = 20 + second if third >= _NO_LENGTH else 24 + first + second
    return Table(file.name, b"", b""), file.data[start:]


def _gltf(name: str, data: bytes, base: str, fetch: Fetch) -> Buffers:
    old = OctantError(
        f"{name} holds glTF 1.0, which Blender cannot read; run 3d-tiles-tools upgrade on it."
    )
    if data.startswith(b"glTF\x01"):
        raise old
    binary = data.startswith(b"glTF")
    document, embedded = split_binary(Span.of_bytes(data)) if binary else (_as_json(data), None)
    if binary:
        document.setdefault("asset", {})
    if not document or "asset" not in document:
        raise OctantError(
            f"{name} is not glTF, b3dm, i3dm, pnts, cmpt or a tileset; {FETCH_AGAIN}."
        )
    check(document, {"asset!": {"version": (text, number)}})
    if str(document["asset"].get("version")).startswith("1"):
        raise old
    mending.drop_dangling(document)
    for schema in (GEOMETRY, _PLACING, textures.SCHEMA, materials.SCHEMA):
        check(document, schema)
    buffers = Buffers(name, document, embedded, partial(span_beside, base, fetch))
    for each in document.get("buffers", ()):
        if not (each.get("uri", "data:").startswith("data:") or expanding.is_stand_in(each)):
            buffers.named(each["uri"])
    return buffers
