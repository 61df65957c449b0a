"""glTF and GLB with KHR_gaussian_splatting. All primitives make one capture."""

import io
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np

from ...arrays import Floats, Mask
from ...errors import OctantError
from ...gltf.buffers import Accessor, Buffers, Span
from ...gltf.nodes import mesh_nodes
from ...gltf.schema import GEOMETRY
from ...reading import Damaged
from ...schema import check
from ..model import Capture, Lazy, Splats, constant_term, in_blocks, logit
from ..transforming import Transform
from . import conventions, glimpses, spz
from .folders import Folder
from .refusals import check_count

SIGNATURE = b"glTF"
UP_AXIS = "Y"
EXTENSION = "KHR_gaussian_splatting"
_MOST_AT_ONCE = 100  # primitives that can be glimpsed in a moment


@dataclass
class _Habits:
    """What drafts of the extension allowed. One primitive gives it away for the whole file."""

    logs: bool = False
    logits: bool = False


def open_document(path: Path, document: Any, embedded: Span | None = None) -> Capture:
    def beside(uri: str) -> Span:
        return Span.of_file(Folder.at(path, path.parent).locate(unquote(uri)))

    check(document, GEOMETRY)
    return open_nodes(path, Buffers(path.name, document, embedded, beside), mesh_nodes(document))


def holds_splats(primitive: Any) -> bool:
    return bool(_extensions(primitive))


def open_nodes(path: Path, buffers: Buffers, nodes: Iterable[tuple[Any, Floats]]) -> Capture:
    habits = _Habits()
    placed = [
        (_open_primitive(path, primitive, buffers, habits), matrix, _is_linear(primitive))
        for node, matrix in nodes
        for primitive in buffers.document["meshes"][node["mesh"]]["primitives"]
        if holds_splats(primitive)
    ]
    if not placed:
        raise OctantError(
            f"{path.name} holds no Gaussian splats; for meshes use File > Import > glTF 2.0."
        )

    def finished(decode: Lazy[Splats], transform: Transform, linear: bool) -> Splats:
        splats = decode()
        return transform(_as_srgb(splats) if linear else splats)

    def blocks() -> Iterator[Lazy[Splats]]:
        for each, matrix, linear in placed:
            transform = Transform(matrix, doubles=True)
            yield from (partial(finished, decode, transform, linear) for decode in each.blocks())

    def glimpse(share: float) -> Splats:
        found = []
        for each, matrix, linear in placed:
            if each.glimpse and each.count:
                few = partial(each.glimpse, share * each.count / count)
                found.append(finished(few, Transform(matrix, doubles=True), linear))
        return Splats.joined(found)

    parts = [each for each, _, _ in placed]
    count, degree = sum(each.count for each in parts), max(each.file_sh_degree for each in parts)
    notes = [conventions.LOG_SCALES] * habits.logs + [conventions.LOGITS] * habits.logits
    notes += dict.fromkeys(note for each in parts for note in each.notes)
    antialiased = all(each.antialiased for each in parts)
    is_slow = len(parts) > _MOST_AT_ONCE or any(each.glimpse_is_slow for each in parts)
    return Capture(path, count, degree, UP_AXIS, blocks, antialiased, notes, glimpse, is_slow)


def _extensions(owner: Any) -> dict[str, Any]:
    """An object's splat extensions, under their final name or a draft's."""
    every = owner.get("extensions", {})
    return {name: each for name, each in every.items() if "gaussian_splat" in name}


def _is_linear(primitive: Any) -> bool:
    return _extensions(primitive).get(EXTENSION, {}).get("colorSpace") == "lin_rec709_display"


def _as_srgb(splats: Splats) -> Splats:
    """Linear colours as sRGB. The view-dependent part is scaled by the curve's slope."""
    light = np.maximum(splats.colour, 0.0031308)
    curved = 1.055 * light ** (1 / 2.4)
    sh = splats.sh * (curved / light / 2.4)
    encoded = np.where(splats.colour > 0.0031308, curved - 0.055, splats.colour * 12.92)
    sh[0] = constant_term(encoded)
    return replace(splats, sh=sh)


def _open_primitive(path: Path, primitive: Any, buffers: Buffers, habits: _Habits) -> Capture:
    extensions = _extensions(primitive)
    for name, each in (extensions | _extensions(extensions.get(EXTENSION, {}))).items():
        if "spz" in name:
            check(each, {"bufferView!": "bufferViews"}, buffers.document)
            data = buffers.view(each["bufferView"]).read()
            return spz.open_file(path, partial(io.BytesIO, data), in_gltf=True)

    attributes, prefix = primitive["attributes"], f"{EXTENSION}:"
    named = {name.removeprefix(prefix).lstrip("_"): i for name, i in attributes.items()}
    degree = next((d for d in range(4) if f"SH_DEGREE_{d + 1}_COEF_0" not in named), 4)
    sh_names = [f"SH_DEGREE_{d}_COEF_{k}" for d in range(degree + 1) for k in range(2 * d + 1)]
    # Drafts kept the base colour and opacity in COLOR_0.
    sources = {name: name if name in named else "COLOR_0" for name in ("OPACITY", sh_names[0])}
    names = ["POSITION", "SCALE", "ROTATION", *sources.values(), *sh_names[1:16]]
    if missing := [name for name in names if name not in named]:
        raise Damaged(f"its splats lack {missing[0]}")
    accessors = [buffers.accessor(named[name]) for name in names]
    count = accessors[0].count
    check_count(path, count)
    widths = [each.width for each in accessors]
    if (
        {each.count for each in accessors} != {count}
        or widths[:3] != [3, 3, 4]
        or widths[4] not in ((3, 4) if names[4] == "COLOR_0" else (3,))
        or set(widths[5:]) - {3}
    ):
        raise Damaged("its attributes do not match")
    used = _used(buffers.accessor(primitive["indices"]), count) if "indices" in primitive else None
    for k in (3, 4):  # some writers forget to say that bytes are shares
        accessors[k] = replace(accessors[k], normalized=accessors[k].kind.kind != "f")
    opaque = widths[3] == 3  # a COLOR_0 with no alpha
    scales, opacities = (
        np.hstack([accessors[k].floats(*rows) for rows in conventions.stretches(count)])
        for k in (1, 3)
    )
    habits.logs |= conventions.are_logs(scales)
    habits.logits |= not opaque and conventions.are_logits(opacities[-1])

    def splats_of(arrays: list[Accessor], start: int, size: int) -> Splats:
        position, scale, turn, alpha, *sh = (each.floats(start, size) for each in arrays)
        if sources[sh_names[0]] == "COLOR_0":
            sh[0] = constant_term(sh[0][:3])
        opacity = np.ones(size, np.float32) if opaque else alpha[-1]
        opacity = opacity if habits.logits and not opaque else logit(opacity.clip(0, 1))
        log_scale = scale if habits.logs else np.log(np.abs(scale))
        return Splats(position, log_scale, np.roll(turn, 1, axis=0), opacity, np.array(sh))

    def decode(start: int, size: int) -> Splats:
        splats = splats_of(accessors, start, size)
        return splats if used is None else splats[used[start : start + size]]

    def glimpse(share: float) -> Splats:
        rows, few = glimpses.of_accessors(accessors[:5], share)
        splats = splats_of(few, 0, len(rows))
        return splats if used is None else splats[used[rows]]

    kept = count if used is None else int(used.sum())
    return Capture(path, kept, degree, UP_AXIS, in_blocks(count, decode), glimpse=glimpse)


def _used(indices: Accessor, count: int) -> Mask:
    fault = "its indices name splats that are not there"
    if not len(rows := indices.indices(count, fault)):
        raise Damaged(fault)
    used = np.zeros(count, bool)
    used[rows] = True
    return used
