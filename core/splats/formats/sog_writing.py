"""Writing SOG version 2, which more viewers read than 3: a zip of lossless WebP images."""

import json
import math
import zipfile
from typing import IO, Any

import numpy as np

from ... import images, parallel
from ...arrays import Floats, Ints
from ...progress import Job, part
from ..detail.curves import curve_order
from ..model import Capture, Splats, to_bytes
from ..packing import smallest_three
from . import codebooks, fitting, ply_header
from .sog import PALETTE_COLUMNS

UP_AXIS = "NEGATIVE_Y"

_LEVEL = math.sqrt(12 * math.pi) / 255  # the SH distance that changes colours by 1/255, RMS
_PALETTE_ERROR, _ENTRY_ERROR = 1.5 * _LEVEL, 0.75 * _LEVEL
_FLATTEST = 12  # of log scale below the typical; JSON has no minus infinity


def write(file: IO[bytes], capture: Capture) -> Job[list[str]]:
    images.require_writer(capture.path)

    def encode(splats: Splats) -> tuple[Any, ...]:
        three, largest = smallest_three(splats.unit_rotation)
        turn = np.vstack([to_bytes((three / math.sqrt(2) + 0.5) * 255), 252 + largest]).astype("u1")
        higher = splats.sh[1:].reshape(3 * len(splats.sh) - 3, len(splats)).clip(-1e4, 1e4)
        parts = splats.position, splats.log_scale, turn, splats.sh[0], splats.opacity
        return *(each.T for each in parts), higher.T.astype(np.float16)

    gathered = yield from part(capture.gathered(encode), 0, 0.15)
    centres, log_scale, turn, base, opacity, higher = gathered
    centres, log_scale, typical, notes = fitting.fit(centres, log_scale, fitting.Limits(_rounded))
    log_scale = np.maximum(log_scale, math.log(typical) - _FLATTEST)
    weights = _weights(log_scale, opacity, typical)
    fixed, least, most = _fixed(centres)
    scale_book, base_book = codebooks.levels(log_scale, weights), codebooks.levels(base, weights)
    pixels = {
        "means_l": (fixed & 255).astype(np.uint8),
        "means_u": (fixed >> 8).astype(np.uint8),
        "quats": turn,
        "scales": codebooks.codes(log_scale, scale_book),
        "sh0": np.column_stack([codebooks.codes(base, base_book), to_bytes(opacity * 255)]),
    }
    means = {"mins": least.tolist(), "maxs": most.tolist()}
    meta = _described(capture) | {
        "means": means | {"files": ["means_l.webp", "means_u.webp"]},
        "scales": _coded(scale_book, "scales"),
        "quats": {"files": ["quats.webp"]},
        "sh0": _coded(base_book, "sh0"),
    }
    yield 0.2
    pictures = {}
    if capture.sh_degree:
        job = codebooks.palette(higher, weights, _PALETTE_ERROR)
        entries, labels = yield from part(job, 0.2, 0.8)
        uses = np.bincount(labels, weights, len(entries)) + weights.min()
        book = codebooks.levels(entries, uses, _ENTRY_ERROR * math.sqrt(12 / entries.shape[1]))
        rows = np.pad(
            codebooks.codes(entries, book), ((0, -len(entries) % PALETTE_COLUMNS), (0, 0))
        )
        pictures["shN_centroids"] = rows.reshape(len(rows) // PALETTE_COLUMNS, -1, 3)
        pixels["shN_labels"] = np.column_stack([labels & 255, labels >> 8, 0 * labels]).astype("u1")
        meta["shN"] = {"count": len(entries), "bands": capture.sh_degree}
        meta["shN"] |= _coded(book, "shN_centroids", "shN_labels")
    order = curve_order(centres.T)
    pictures |= {name: _picture(values[order]) for name, values in pixels.items()}
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo("meta.json"), json.dumps(meta, separators=(",", ":")))
        encoded = zip(
            pictures, parallel.mapped(images.lossless_webp, pictures.values()), strict=True
        )
        for done, (name, data) in enumerate(encoded, 1):
            archive.writestr(zipfile.ZipInfo(f"{name}.webp"), data)
            yield 0.8 + 0.2 * done / len(pictures)
    return notes


def _described(capture: Capture) -> dict[str, Any]:
    meta = {"version": 2, "asset": {"generator": "Octant"}, "count": capture.count}
    if capture.antialiased:
        meta["model"] = "antialiased"
    if capture.up_axis != UP_AXIS:
        meta["comments"] = [ply_header.axis_comment(capture.up_axis)]
    return meta


def _weights(log_scale: Floats, opacity: Floats, typical: float) -> Floats:
    """How much each splat shows. It is bounded, or a sky would take every level and entry."""
    log_area = log_scale.sum(axis=1) - log_scale.min(axis=1) - 2 * math.log(typical)
    return (opacity + 0.01) * (np.exp(np.minimum(log_area, 4), dtype=float) + 0.1)


def _fixed(centres: Floats) -> tuple[Ints, Floats, Floats]:
    """Centres as 16-bit shares of a logarithmic range, and its ends."""
    logged = np.copysign(np.log1p(np.abs(centres), dtype=float), centres)
    least, most = logged.min(axis=0), logged.max(axis=0)
    # Readers take an empty range to be 1 wide, which does no harm at a share of 0.
    shares = (logged - least) / np.where(most > least, most - least, 1)
    return np.rint(shares * 65535).astype(np.uint16), least, most


def _rounded(centres: Floats, _typical: float) -> Floats:
    """As viewers read them, which is in float32."""
    fixed, least, most = _fixed(centres)
    logged = (least + (most - least) * (fixed / 65535)).astype(np.float32)
    return np.copysign(np.expm1(np.abs(logged)), logged)


def _coded(book: Floats, *names: str) -> dict[str, Any]:
    padded = np.pad(book, (0, codebooks.LEVELS - len(book)), "edge")
    codebook = [float(f"{level:.7g}") for level in padded]
    return {"codebook": codebook, "files": [f"{name}.webp" for name in names]}


def _picture(pixels: Ints) -> Ints:
    """Rows of pixels as an image that is about square, with sides that are multiples of four."""
    width = math.ceil(math.sqrt(len(pixels)) / 4) * 4
    padded = np.pad(pixels, ((0, -len(pixels) % (4 * width)), (0, 0)), "edge")
    return padded.reshape(-1, width, pixels.shape[1])
