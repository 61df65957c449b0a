"""PlayCanvas's SOG, versions 2 and 3: splats as the pixels of a few images, and their codebooks."""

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
from ...schema import check, finite, numbers, one_of, text, whole
from ..model import BLOCK, Capture, Lazy, Splats, sh_count, within_full_opacity
from ..packing import from_smallest_three
from . import ply_header
from .folders import Folder
from .refusals import check_count, cut_short

_DOCUMENTS = ("lod-meta.json", "meta.json")
_IMAGES = [("means", 0), ("means", 1), ("quats", 0), ("scales", 0), ("sh0", 0)]
_SH_IMAGES = [("shN", 1), ("shN", 0)]  # the labels, then the palette
_SPARE_PIXELS = 1 << 23  # room for padding, and for the largest SH palette
_FILES = {"files!": [text]}
# Writers leave null, which is read as NaN, in entries that they do not use.
_CODED = _FILES | {"codebook!": [lambda v: v is None or isinstance(v, float) or finite(v)]}
_UNIT = {
    "count!": whole,
    "means!": _FILES | {"mins!": numbers(3), "maxs!": numbers(3)},
    "quats!": _FILES,
    "scales!": _CODED,
    "sh0!": _CODED,
}
_HIGHER_SH = {"shN": _CODED | {"bands!": one_of(0, 1, 2, 3, 4), "count": whole}}
_STREAMED = {"tree!": {}, "filenames": [text], "environment": text}
_STRETCH = {"file!": "filenames", "offset!": whole, "count!": whole}


@dataclass
class _Unit:
    """One meta.json with its images, and the stretches of its splats that are wanted."""

    folder: Folder
    name: str
    meta: Any
    wanted: list[range]

    @classmethod
    def named(cls, folder: Folder, name: str, wanted: Iterable[range] = ()) -> "_Unit":
        if name.lower().endswith(".sog"):
            folder, name = Folder.of_zip(folder.opened, folder.read(name)), _DOCUMENTS[1]
        meta = folder.json(name)
        check(meta, {"version": whole})
        if meta.get("version") not in (2, 3):
            raise OctantError(
                f"{folder.opened.name} is SOG version {meta.get('version', 1)}, and Octant reads 2 "
                "and 3; convert it with splat-transform."
            )
        check(meta, _UNIT | _HIGHER_SH if meta.get("shN") else _UNIT)
        check_count(folder.opened, meta["count"])
        in_order = sorted(wanted, key=lambda rows: rows.start)
        unit = cls(folder, name, meta, in_order or [range(meta["count"])])
        if any(rows.stop > meta["count"] for rows in unit.wanted):
            raise cut_short(folder.opened, max(rows.stop for rows in unit.wanted))
        for image in unit.images:
            folder.locate(image)
        return unit

    @property
    def sh_degree(self) -> int:
        return self.meta["shN"]["bands"] if self.meta.get("shN") else 0

    @property
    def images(self) -> list[str]:
        wanted = _IMAGES + _SH_IMAGES if self.sh_degree else _IMAGES
        if any(k >= len(self.meta[key]["files"]) for key, k in wanted):
            raise Damaged("it names too few images")
        names = (self.meta[key]["files"][k] for key, k in wanted)
        return [posixpath.join(posixpath.dirname(self.name), name) for name in names]

    def blocks(self) -> Iterator[Lazy[Splats]]:
        count = self.meta["count"]
        decode = partial(images.pixels, most=4 * count + _SPARE_PIXELS, opened=self.folder.opened)
        pixels: list[Ints] = []
        for image in parallel.mapped(decode, map(self.folder.read, self.images)):
            if len(pixels) < 6 and len(image) < count:
                raise cut_short(self.folder.opened, count)
            pixels.append(image)
        palette = self._palette(pixels.pop()) if self.sh_degree else None
        for rows in self.wanted:
            for start in rows[::BLOCK]:
                stretch = slice(start, min(start + BLOCK, rows.stop))
                yield partial(self._decode, [image[stretch] for image in pixels], palette)

    def _looked_up(self, key: str, codes: Ints) -> Floats:
        codebook = np.array(self.meta[key]["codebook"], np.float32)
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
        if self.meta["version"] == 2:
            three = (turn[:3] / np.float32(255) - 0.5) * math.sqrt(2)
            rotation, opacity = from_smallest_three(three, turn[3] & 3), base[3] / np.float32(255)
        else:
            axis = (turn[:3] - np.float32(128)) / 127
            half = np.sqrt(np.square(axis).sum(axis=0)) / 2
            rotation = np.vstack([np.cos(math.pi * half), axis * np.sinc(half) * (math.pi / 2)])
            opacity = np.square(base[3] / np.float32(204))
        log_scale, opacity = within_full_opacity(self._looked_up("scales", scale[:3]), opacity)
        sh = self._looked_up("sh0", base[:3])[None]
        if palette is not None:
            label_mask = 0xFFFF if self.meta["version"] == 2 else 0xFFFFFF
            higher = palette.take(pixels[5].view("<u4")[:, 0] & label_mask, axis=0, mode="clip")
            sh = np.concatenate([sh, higher.T.reshape(-1, 3, len(higher))])
        return Splats(position, log_scale, rotation, opacity, sh)


def open_folder(path: Path, folder: Folder) -> Capture:
    """Open the SOG in a folder, or in its only subfolder, which zipping a folder makes."""
    inner = {each.name for each in folder.root.iterdir() if each.is_dir()} - {"__MACOSX"}
    for start in ["", f"{inner.pop()}/"] if len(inner) == 1 else [""]:
        for name in _DOCUMENTS:
            if (folder.root / f"{start}{name}").is_file():
                return open_document(path, folder, f"{start}{name}")
    raise OctantError(
        f"{path.name} has no meta.json, as a SOG does; pick the splat file inside it."
    )


def open_document(path: Path, folder: Folder, name: str) -> Capture:
    meta = folder.json(name)
    check(meta, {"comments": [text]})
    streamed = "lodLevels" in meta
    units = _finest_units(folder, name, meta) if streamed else [_Unit.named(folder, name)]
    count = sum(len(rows) for unit in units for rows in unit.wanted)
    check_count(path, count)

    def blocks() -> Iterator[Lazy[Splats]]:
        return (decode for unit in units for decode in unit.blocks())

    degree = max(unit.sh_degree for unit in units)
    up_axis = ply_header.up_axis(meta.get("comments", []))
    antialiased = meta.get("model", units[0].meta.get("model")) == "antialiased"
    return Capture(path, count, degree, up_axis, blocks, antialiased)


def _finest_units(folder: Folder, name: str, meta: Any) -> list[_Unit]:
    """The finest level of a streamed SOG, a tree whose leaves each name a stretch of a unit."""
    check(meta, _STREAMED)
    wanted, nodes = defaultdict(list), [meta["tree"]]
    for node in nodes:
        check(node, {"children": [{}], "lods": {"0": _STRETCH}}, meta)
        nodes += node.get("children", [])
        if finest := node.get("lods", {}).get("0"):
            unit = meta["filenames"][finest["file"]]
            wanted[unit].append(range(finest["offset"], finest["offset"] + finest["count"]))
    if meta.get("environment"):
        wanted[meta["environment"]] = []  # all of it
    start = posixpath.dirname(name)
    return [_Unit.named(folder, posixpath.join(start, unit), rows) for unit, rows in wanted.items()]
