"""One tile of splats as a GLB. Its arrays are an SPZ, since CesiumJS draws no others."""

import json
import math
import struct
from dataclasses import replace
from typing import Any

import numpy as np

from ...arrays import Floats, Ints
from ...reading import compiled_library
from ..model import Splats
from . import spz
from .gltf import EXTENSION, SIGNATURE

COMPRESSION = f"{EXTENSION}_compression_spz_2"
EXTENSIONS = [EXTENSION, COMPRESSION]

_FLOAT, _BYTE = 5126, 5121
_FRACTION_BITS = 12
_SMALLEST = -3.5  # the log size that a tile's smallest splat gets, with room for thin axes


def glb(splats: Splats, higher: Ints, matrix: Floats, antialiased: bool) -> bytes:
    """From splats with base colours, the SPZ codes of their higher SH, and their node's matrix.

    The node also gets a place and a unit that suit the ranges of an SPZ.
    """
    low, high = splats.position.min(axis=1).astype(float), splats.position.max(axis=1)
    middle, reach = (low + high) / 2, float((high - low).max()) / 2
    sizes = splats.log_scale.max(axis=0)
    fitting = float(sizes.max()) - spz.LOG_SCALES[1], math.log(reach / spz.REACH + 1e-300)
    least = max(float(sizes.min()) - _SMALLEST, *fitting)
    unit = 2.0 ** math.ceil(least / math.log(2))
    bits = min(_FRACTION_BITS, int(math.log2(spz.REACH / max(reach / unit, 1))))
    position = np.rint((splats.position - middle[:, None]) * (2**bits / unit)) / 2**bits
    local = replace(splats, position=position, log_scale=splats.log_scale - math.log(unit))
    sections = spz.laid_out([*spz.encode(local)[:-1], higher], bits, antialiased)
    # Splats are too much like noise for a search for repeats to pay.
    packer = (zlib := gzip_library()).compressobj(wbits=31, strategy=zlib.Z_HUFFMAN_ONLY)
    data = b"".join([*(packer.compress(each.data) for each in sections), packer.flush()])

    to_node = np.diag([unit, unit, unit, 1])
    to_node[:3, 3] = middle
    document = _document(position, math.isqrt(higher.shape[1] // 3 + 1) - 1, len(data))
    document["nodes"] = [{"mesh": 0, "matrix": (matrix @ to_node + 0.0).T.ravel().tolist()}]
    text = json.dumps(document, separators=(",", ":")).encode()
    chunks = _chunk(b"JSON", text, b" ") + _chunk(b"BIN\0", data, b"\0")
    return struct.pack("<4sII", SIGNATURE, 2, 12 + len(chunks)) + chunks


def gzip_library() -> Any:
    return compiled_library("zlib_ng.zlib_ng", "gzip", "A tile of splats")


def _document(position: Floats, degree: int, length: int) -> dict[str, Any]:
    # CesiumJS takes colour and opacity from COLOR_0, and tells the degree by counting SH arrays.
    kinds = {"POSITION": "VEC3", "COLOR_0": "VEC4"}
    kinds |= {f"{EXTENSION}:ROTATION": "VEC4", f"{EXTENSION}:SCALE": "VEC3"}
    for band in range(1, degree + 1):
        kinds |= {f"{EXTENSION}:SH_DEGREE_{band}_COEF_{k}": "VEC3" for k in range(2 * band + 1)}
    count = position.shape[1]
    accessors: list[dict[str, Any]] = [
        {"componentType": _FLOAT, "count": count, "type": kind} for kind in kinds.values()
    ]
    accessors[0] |= {"min": position.min(axis=1).tolist(), "max": position.max(axis=1).tolist()}
    accessors[1] |= {"componentType": _BYTE, "normalized": True}
    about = {"kernel": "ellipse", "colorSpace": "srgb_rec709_display"}
    primitive = {
        "attributes": {name: number for number, name in enumerate(kinds)},
        "mode": 0,
        "material": 0,
        "extensions": {EXTENSION: about | {"extensions": {COMPRESSION: {"bufferView": 0}}}},
    }
    return {
        "asset": {"version": "2.0", "generator": "Octant"},
        "extensionsUsed": ["KHR_materials_unlit", *EXTENSIONS],
        "extensionsRequired": EXTENSIONS,
        "scene": 0,
        "scenes": [{"nodes": [0]}],
        "meshes": [{"primitives": [primitive]}],
        "materials": [{"extensions": {"KHR_materials_unlit": {}}}],
        "accessors": accessors,
        "bufferViews": [{"buffer": 0, "byteLength": length}],
        "buffers": [{"byteLength": length}],
    }


def _chunk(kind: bytes, data: bytes, padding: bytes) -> bytes:
    data += padding * (-len(data) % 4)
    return struct.pack("<I4s", len(data), kind) + data
