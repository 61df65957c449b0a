"""The PLY that Gaussian splat trainers write, read by property name."""

from functools import partial
from typing import IO

import numpy as np

from ...arrays import Floats, columns_of
from ...errors import OctantError
from ...progress import Job
from .. import precision
from ..model import MAX_SH_DEGREE, Capture, Lazy, Splats, constant_term, logit, within_full_opacity
from . import conventions, ply_header, ply_rows
from .ply_header import STANDARD, Header
from .refusals import TRAINED_FILE

_POSITION = ["x", "y", "z"]
_SCALE = ["scale_0", "scale_1", "scale_2"]
_ROTATION = ["rot_0", "rot_1", "rot_2", "rot_3"]
_OPACITY = ["opacity_linear", "opacity", "alpha"]
_BASE_COLOUR = ["f_dc_0", "f_dc_1", "f_dc_2"]
_PLAIN_COLOUR = ["red", "green", "blue"]
_STRICTER = 0.2  # than the packed formats, as a PLY is the one that keeps every value
_FLATNESS = 9  # a disc's missing log scale lies this far below its narrower one


def open_file(header: Header) -> Capture:
    names = header.names("vertex")
    flat = "scale_1" in names and "scale_2" not in names
    plain = "f_dc_0" not in names and "red" in names
    # A writer of round splats gives one scale, and one of discs gives two.
    given = [name for name in _SCALE if name in names]
    scales = (given + given[-1:] * 2)[:3] if given and given == _SCALE[: len(given)] else _SCALE
    opacity = next((name for name in _OPACITY if name in names), "opacity")
    wanted = [*_POSITION, *scales, *_ROTATION, opacity, *(_PLAIN_COLOUR if plain else _BASE_COLOUR)]
    _check_properties(header, wanted)
    rows = ply_rows.of(header, "vertex")
    degree, higher = header.higher_sh("vertex")
    columns = [names.index(name) for name in wanted + higher[: 3 * (MAX_SH_DEGREE + 1) ** 2 - 3]]

    sample = ply_rows.sample(header, "vertex").T[columns[:14]]
    white = _full_value(header, wanted[-1]) or (255 if np.nanmedian(sample[11:]) > 2 else 1)
    opaque = _full_value(header, opacity)
    stated = bool(opaque) or opacity != "opacity"
    lengths = not header.is_ours and conventions.are_lengths(sample[3:6], sample[:3])
    told = not (stated or header.is_ours) and conventions.are_opacities(sample[10], lengths)

    def decode(read: Lazy[ply_rows.Rows]) -> Splats:
        block = read()
        values = columns_of(block, columns).astype(np.float32, copy=False)
        sh = values[11:].reshape(-1, 3, len(block))
        log_scale = np.log(np.abs(values[3:6])) if lengths else values[3:6]
        splats = Splats(values[0:3], log_scale, values[6:10], values[10], sh)
        if block.dtype == np.float64:
            splats.position = block.T[columns[:3]]
        if plain:
            sh[0] = constant_term(sh[0] / white)
        if stated or told:
            share = values[10] / (opaque or 1)
            splats.log_scale, splats.logit_opacity = within_full_opacity(log_scale, share)
        if flat:
            splats.log_scale[2] = splats.log_scale[:2].min(axis=0) - _FLATNESS
        if "filter_3D" in names:
            _fold_filter(splats, block[:, names.index("filter_3D")], axes=2 if flat else 3)
        return splats

    capture = header.capture(degree, lambda: (partial(decode, read) for read in rows()))
    if not header.data.text:
        capture.glimpse = lambda share: decode(lambda: ply_rows.glimpse(header, "vertex", share)[1])
    capture.notes += [conventions.PLAIN_SCALES] * lengths + [conventions.PLAIN_OPACITIES] * told
    return capture


def write(file: IO[bytes], capture: Capture) -> Job[list[str]]:
    """Write the original trainer's layout, with the normals that strict readers need."""
    try:
        yield from _write(file, capture, "<f4")
        return []
    except _TooFarOff:
        file.seek(0)  # what follows is longer
    yield from _write(file, capture, "<f8")
    return [
        "it is so far from the origin that its centres were written as doubles, which some "
        "viewers refuse or round; for those, export it near the origin"
    ]


class _TooFarOff(Exception):
    """Float32 would spoil the centres."""


def _write(file: IO[bytes], capture: Capture, centre_type: str) -> Job[None]:
    higher = ply_header.sh_names(capture.sh_degree)
    in_order = [f"f_rest_{i}" for i in range(len(higher))]
    names = ["nx", "ny", "nz", *_BASE_COLOUR, *in_order, "opacity", *_SCALE, *_ROTATION]
    row = [(name, centre_type) for name in _POSITION] + [(name, "<f4") for name in names]
    ply_header.write(file, capture, vertex=(capture.count, row))

    def encode(splats: Splats) -> Floats:
        centres = splats.position.T.astype(centre_type, order="C")
        if centres.itemsize < splats.position.itemsize and _is_spoiled(splats, centres):
            raise _TooFarOff
        by_channel = splats.sh[1:].swapaxes(0, 1).reshape(len(higher), len(splats))
        parts = [centres.view("<f4").T, np.zeros((3, len(splats)), "f4"), splats.sh[0], by_channel]
        parts += [splats.logit_opacity, splats.log_scale, splats.rotation]
        return np.ascontiguousarray(np.vstack(parts, dtype="<f4").T)

    yield from capture.each(encode, lambda rows: file.write(rows.data))


def _is_spoiled(splats: Splats, rounded: Floats) -> bool:
    centres, sizes = splats.position.T, splats.log_scale.T

    def moves(typical: float) -> bool:
        allowed = _STRICTER * precision.tolerance(sizes, typical)
        return bool(precision.moved(centres, rounded, allowed).mean() > precision.FEW)

    # The first test is quicker, and nearly every capture passes it.
    return moves(0) and moves(precision.typical_size(sizes[precision.subject(centres, sizes)]))


def _check_properties(header: Header, wanted: list[str]) -> None:
    names = set(header.names("vertex"))
    if missing := [name for name in dict.fromkeys(wanted) if name not in names]:
        if header.counts.get("face"):
            cause = "is a mesh, not Gaussian splats; use File > Import > Stanford PLY"
        elif names.isdisjoint(_SCALE + _ROTATION):
            cause = f"is a plain point cloud, not Gaussian splats; {TRAINED_FILE}"
        else:
            cause = f"lacks {', '.join(missing)}; {STANDARD}"
        raise OctantError(f"{header.path.name} {cause}.")


def _full_value(header: Header, name: str) -> int:
    """What stands for 1 in a property of whole numbers. 0 for any other."""
    kind = np.dtype(header.data["vertex"].ply_property(name).val_dtype)
    return int(np.iinfo(kind).max) if kind.kind == "u" else 0


def _fold_filter(splats: Splats, width: Floats, axes: int) -> None:
    """Bake in Mip-Splatting's 3D filter, which widens each splat and fades it by as much."""
    own = splats.log_scale[:axes]
    widened = np.logaddexp(2 * own, np.log(np.square(width))) / 2
    fade = np.exp(np.where(widened > own, own - widened, 0).sum(axis=0))
    splats.logit_opacity = logit(splats.opacity * fade).astype(np.float32)
    splats.log_scale[:axes] = widened
