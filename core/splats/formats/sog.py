"""PlayCanvas's SOG, versions 1 to 3: splats as the pixels of a few images, and their codebooks."""

import math
import posixpath
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ... import images, parallel
from ...arrays import Floats, Ints
from ...errors import OctantError
from ...reading import Damaged
from ...schema import check, finite, number, numbers, one_of, text, whole
from ..model import BLOCK, Capture, Lazy, Splats, sh_count, within_full_opacity
from ..packing import from_smallest_three
from . import glimpses, ply_header
from .folders import Folder
from .refusals import check_count, cut_short

PALETTE_COLUMNS = 64  # entries in a row of the SH palette

_DOCUMENTS = ("lod-meta.json", "meta.json")
_IMAGES = [("means", 0), ("means", 1), ("quats", 0), ("scales", 0), ("sh0", 0)]
_SH_IMAGES = [("shN", 1), ("shN", 0)]  # the labels, then the palette
_SPARE_PIXELS = 1 << 23  # room for padding, and for the largest SH palette
_FILES = {"files!": [text]}
# Writers leave null, which is read as NaN, in entries that they do not use.
_CODED = _FILES | {"codebook!": [lambda v: v is None or isinstance(v, float) or finite(v)]}
_MEANS = _FILES | {"mins!": numbers(3), "maxs!": numbers(3)}
_UNIT = {
    "count!": whole,
    "means!": _MEANS,
    "quats!": _FILES,
    "scales!": _CODED,
    "sh0!": _CODED,
}
_HIGHER_SH = {"shN": _CODED | {"bands": one_of(0, 1, 2, 3, 4), "count": whole}}
# Version 1 has ranges where later ones have codebooks.
_FIRST_UNIT = {
    "means!": _MEANS | {"shape!": numbers(2, whole)},
    "quats!": _FILES,
    "scales!": _MEANS,
    "sh0!": _FILES | {"mins!": numbers(4), "maxs!": numbers(4)},
}
_FIRST_HIGHER_SH = {"shN": _FILES | {"mins!": number, "maxs!": number}}
STREAMED = {"tree!": {}, "filenames": [text], "environment": text}
STRETCH = {"file!": "filenames", "offset!": whole, "count!": whole}


@dataclass
class Pixels:
    """The decoded images of one meta.json."""

    images: list[Ints]
    palette: Floats | None

    @property
    def bytes(self) -> int:
        return sum(each.nbytes for each in (*self.images, self.palette) if each is not None)


@dataclass
class Unit:
    """One meta.json with its images, and the stretches of its splats that are wanted."""

    folder: Folder
    name: str
    meta: Any
    wanted: list[range]

    @classmethod
    def named(cls, folder: Folder, name: str, wanted: Iterable[range] = ()) -> "Unit":
        if name.lower().endswith(".sog"):
            folder, name = Folder.of_zip(folder.opened, folder.read(name)), _DOCUMENTS[1]
        meta = folder.json(name)
        check(meta, {"version": whole})
        _check_unit(folder.opened, meta)
        check_count(folder.opened, meta["count"])
        in_order = sorted(wanted, key=lambda rows: rows.start)
        unit = cls(folder, name, meta, in_order or [range(meta["count"])])
        if any(rows.stop > meta["count"] for rows in unit.wanted):
            raise cut_short(folder.opened, max(rows.stop for rows in unit.wanted))
        for image in unit.images:
            folder.locate(image)
        if meta.get("shN") and "bands" not in meta["shN"]:
            meta["shN"]["bands"] = _bands(folder.read(unit.images[-1]))
        return unit

    @property
    def sh_degree(self) -> int:
        return self.meta["shN"]["bands"] if self.meta.get("shN") else 0

    @property
    def images(self) -> list[str]:
        higher = self.meta.get("shN")
        wanted = _IMAGES + _SH_IMAGES if higher and higher.get("bands", 1) else _IMAGES
        if any(k >= len(self.meta[key]["files"]) for key, k in wanted):
            raise Damaged("it names too few images")
        names = (self.meta[key]["files"][k] for key, k in wanted)
        return [posixpath.join(posixpath.dirname(self.name), name) for name in names]

    @property
    def is_antialiased(self) -> bool:
        return self.meta.get("model") == "antialiased" or self.meta.get("antialias") is True

    def pixels(self) -> Pixels:
        count = self.meta["count"]
        decode = partial(images.pixels, most=4 * count + _SPARE_PIXELS, opened=self.folder.opened)
        pixels: list[Ints] = []
        for image in parallel.mapped(decode, map(self.folder.read, self.images)):
            if len(pixels) < 6 and len(image) < count:
                raise cut_short(self.folder.opened, count)
            pixels.append(image)
        palette = self._palette(pixels.pop()) if self.sh_degree else None
        return Pixels(pixels, palette)

    def blocks(self, pixels: Pixels | None = None) -> Iterator[Lazy[Splats]]:
        pixels = pixels or self.pixels()
        for rows in self.wanted:
            for start in rows[::BLOCK]:
                stretch = slice(start, min(start + BLOCK, rows.stop))
                yield partial(
                    self._decode, [each[stretch] for each in pixels.images], pixels.palette
                )

    def glimpse(self, pixels: Pixels, share: float) -> Splats:
        rows = glimpses.chosen(self.meta["count"], share)
        return self._decode([each[rows] for each in pixels.images[:5]], None)

    def _looked_up(self, key: str, codes: Ints) -> Floats:
        """The values of (channels, n) codes."""
        about = self.meta[key]
        if self.meta["version"] == 1:
            least, most = (
                np.reshape(about[end], (-1, 1))[: len(codes)] for end in ("mins", "maxs")
            )
            return (least + (most - least) / 255 * codes).astype(np.float32)
        codebook = np.array(about["codebook"], np.float32)
        if key == "scales":  # JSON has no minus infinity, with which a flat splat's begins
            codebook[: np.isnan(codebook).argmin()] = -np.inf
        if codes.size and codes.max() >= len(codebook):
            raise Damaged(f"its codebook for '{key}' is too short")
        return codebook.take(codes)

    def _palette(self, centroids: Ints) -> Floats:
        """The SH palette, (entries, coefficients * 3), ending in zeros for stray labels."""
        each = sh_count(self.sh_degree) - 1
        entries = min(self.meta["shN"].get("count", math.inf), len(centroids) // each)
        values = self._looked_up("shN", centroids[: entries * each, :3]).reshape(entries, 3 * each)
        return np.pad(values, ((0, 1), (0, 0)))

    def _decode(self, pixels: list[Ints], palette: Floats | None) -> Splats:
        low, high, turn, scale, base = (np.ascontiguousarray(each.T) for each in pixels[:5])
        least, most = (np.reshape(self.meta["means"][end], (3, 1)) for end in ("mins", "maxs"))
        logged = least + (most - least) * ((high[:3] * 256.0 + low[:3]) / 65535)
        position = np.copysign(np.expm1(np.abs(logged)), logged)
        if self.meta["version"] < 3:
            three = (turn[:3] / np.float32(255) - 0.5) * math.sqrt(2)
            rotation, opacity = from_smallest_three(three, turn[3] & 3), base[3] / np.float32(255)
        else:
            axis = (turn[:3] - np.float32(128)) / 127
            half = np.sqrt(np.square(axis).sum(axis=0)) / 2
            rotation = np.vstack([np.cos(math.pi * half), axis * np.sinc(half) * (math.pi / 2)])
            opacity = np.square(base[3] / np.float32(204))
        log_scale, opacity = within_full_opacity(self._looked_up("scales", scale[:3]), opacity)
        if self.meta["version"] == 1:
            opacity = self._looked_up("sh0", base)[3]
        sh = self._looked_up("sh0", base[:3])[None]
        if palette is not None:
            label_mask = 0xFFFF if self.meta["version"] < 3 else 0xFFFFFF
            higher = palette.take(pixels[5].view("<u4")[:, 0] & label_mask, axis=0, mode="clip")
            sh = np.concatenate([sh, higher.T.reshape(-1, 3, len(higher))])
        return Splats(position, log_scale, rotation, opacity, sh)


def _check_unit(path: Path, meta: Any) -> None:
    """Check a meta.json, and give one of version 1 the version and count that it lacks."""
    check(meta, {"scales": {}})
    version = meta.setdefault("version", 2 if "codebook" in meta.get("scales", {}) else 1)
    if version not in (1, 2, 3):
        raise OctantError(
            f"{path.name} is SOG version {version}, and Octant reads 1 to 3; "
            "convert it with splat-transform."
        )
    if "opacities" in meta:
        raise OctantError(
            f"{path.name} is gsplat's PNG compression or a draft of SOG, which Octant does not "
            "read; export it as a PLY."
        )
    unit, higher = (_FIRST_UNIT, _FIRST_HIGHER_SH) if version == 1 else (_UNIT, _HIGHER_SH)
    check(meta, unit | higher if meta.get("shN") else unit)
    if version == 1:
        meta["count"] = meta["means"]["shape"][0]
        if meta.get("shN"):
            meta["shN"] = {key: meta["shN"][key] for key in ("files", "mins", "maxs")}
    elif all(value is None for value in meta["scales"]["codebook"]):
        raise OctantError(
            f"{path.name} has lost its scales, as early splat-transform did with flat splats; "
            "convert the original again with a newer one."
        )


def _bands(centroids: bytes) -> int:
    """The SH degree of a palette, which early writers leave to be told from its image's width."""
    widths = {PALETTE_COLUMNS * (sh_count(degree) - 1): degree for degree in (1, 2, 3)}
    if not (degree := widths.get(images.size(centroids)[0])):
        raise Damaged("its SH palette has an unknown width")
    return degree


def open_folder(path: Path, folder: Folder) -> Capture:
    """Open the SOG in a folder, or in its only subfolder, which zipping a folder makes."""
    inner = {each.name for each in folder.root.iterdir() if each.is_dir()} - {"__MACOSX"}
    for start in ["", f"{inner.pop()}/"] if len(inner) == 1 else [""]:
        for name in _DOCUMENTS:
            if (folder.root / f"{start}{name}").is_file():
                return open_document(path, folder, f"{start}{name}")
    raise OctantError(
        f"{path.name} is no splat file, and has no meta.json; pick the splat file inside it."
    )


def open_document(path: Path, folder: Folder, name: str) -> Capture:
    meta = folder.json(name)
    check(meta, {"comments": [text]})
    streamed = "lodLevels" in meta
    units = _finest_units(folder, name, meta) if streamed else [Unit.named(folder, name)]
    count = sum(len(rows) for unit in units for rows in unit.wanted)
    check_count(path, count)

    glimpsed: list[Pixels] = []  # kept for the blocks, as decoding them is most of the reading

    def glimpse(share: float) -> Splats:
        glimpsed[:] = [units[0].pixels()]
        return units[0].glimpse(glimpsed[0], share)

    def blocks() -> Iterator[Lazy[Splats]]:
        for unit in units:
            yield from unit.blocks(glimpsed.pop() if glimpsed else None)

    degree = max(unit.sh_degree for unit in units)
    up_axis = ply_header.up_axis(meta.get("comments", []))
    antialiased = meta["model"] == "antialiased" if meta.get("model") else units[0].is_antialiased
    capture = Capture(path, count, degree, up_axis, blocks, antialiased, glimpse_is_slow=True)
    capture.glimpse = None if streamed else glimpse
    return capture


def _finest_units(folder: Folder, name: str, meta: Any) -> list[Unit]:
    """The finest level of a streamed SOG, a tree whose leaves each name a stretch of a unit."""
    check(meta, STREAMED)
    wanted, nodes = defaultdict(list), [meta["tree"]]
    for node in nodes:
        check(node, {"children": [{}], "lods": {"0": STRETCH}}, meta)
        nodes += node.get("children", [])
        if finest := node.get("lods", {}).get("0"):
            unit = meta["filenames"][finest["file"]]
            wanted[unit].append(range(finest["offset"], finest["offset"] + finest["count"]))
    if meta.get("environment"):
        wanted[meta["environment"]] = []  # all of it
    start = posixpath.dirname(name)
    return [Unit.named(folder, posixpath.join(start, unit), rows) for unit, rows in wanted.items()]
