"""The PLY that Gaussian splat trainers write, read by property name."""

from functools import partial
from typing import IO

import numpy as np

from ...arrays import Floats
from ...errors import OctantError
from ...progress import Job
from ..model import MAX_SH_DEGREE, Capture, Lazy, Splats, constant_term, logit, within_full_opacity
from . import ply_header, ply_rows
from .ply_header import STANDARD, Header
from .refusals import TRAINED_FILE

_POSITION = ["x", "y", "z"]
_SCALE = ["scale_0", "scale_1", "scale_2"]
_ROTATION = ["rot_0", "rot_1", "rot_2", "rot_3"]
_BASE_COLOUR = ["f_dc_0", "f_dc_1", "f_dc_2"]
_PLAIN_COLOUR = ["red", "green", "blue"]
_FLATNESS = 9  # a disc's missing log scale lies this far below its narrower one


def open_file(header: Header) -> Capture:
    names = header.names("vertex")
    flat, linear = "scale_2" not in names, "opacity_linear" in names
    plain = "f_dc_0" not in names and "red" in names
    wanted = [*_POSITION, *_SCALE[:2], _SCALE[1 if flat else 2], *_ROTATION]
    wanted.append("opacity_linear" if linear else "opacity")
    wanted += _PLAIN_COLOUR if plain else _BASE_COLOUR
    _check_properties(header, wanted)
    rows = ply_rows.of(header, "vertex")
    degree, higher = header.higher_sh("vertex")
    columns = [names.index(name) for name in wanted + higher[: 3 * (MAX_SH_DEGREE + 1) ** 2 - 3]]
    colour_type = np.dtype(header.data["vertex"].ply_property(wanted[-1]).val_dtype)
    white = np.iinfo(colour_type).max if colour_type.kind == "u" else 1

    def decode(read: Lazy[ply_rows.Rows]) -> Splats:
        block = read()
        values = _columns(block, columns)
        sh = values[11:].reshape(-1, 3, len(block))
        splats = Splats(values[0:3], values[3:6], values[6:10], values[10], sh)
        if block.dtype == np.float64:
            splats.position = block.T[columns[:3]]
        if plain:
            sh[0] = constant_term(sh[0] / white)
        if linear:
            splats.log_scale, splats.logit_opacity = within_full_opacity(values[3:6], values[10])
        if flat:
            splats.log_scale[2] = splats.log_scale[:2].min(axis=0) - _FLATNESS
        if "filter_3D" in names:
            _fold_filter(splats, block[:, names.index("filter_3D")], axes=2 if flat else 3)
        return splats

    return header.capture(degree, lambda: (partial(decode, read) for read in rows()))


def write(file: IO[bytes], capture: Capture) -> Job[None]:
    """Write the original trainer's layout, with the normals that strict readers need."""
    higher = ply_header.sh_names(capture.sh_degree)
    in_order = [f"f_rest_{i}" for i in range(len(higher))]
    names = [*_POSITION, "nx", "ny", "nz", *_BASE_COLOUR, *in_order, "opacity", *_SCALE, *_ROTATION]
    ply_header.write(file, capture, vertex=(capture.count, [(name, "<f4") for name in names]))

    def encode(splats: Splats) -> Floats:
        by_channel = splats.sh[1:].swapaxes(0, 1).reshape(len(higher), len(splats))
        parts = [splats.position, np.zeros_like(splats.position), splats.sh[0], by_channel]
        parts += [splats.logit_opacity, splats.log_scale, splats.rotation]
        return np.ascontiguousarray(np.vstack(parts).T, "<f4")

    yield from capture.each(encode, lambda rows: file.write(rows.data))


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


def _columns(rows: ply_rows.Rows, columns: list[int]) -> Floats:
    values = np.empty((len(columns), len(rows)), np.float32)
    # Turning rows into columns is several times faster in pieces that fit the cache.
    for start in range(0, len(rows), 1024):
        values[:, start : start + 1024] = rows[start : start + 1024].T[columns]
    return values


def _fold_filter(splats: Splats, width: Floats, axes: int) -> None:
    """Bake in Mip-Splatting's 3D filter, which widens each splat and fades it by as much."""
    own = splats.log_scale[:axes]
    widened = np.logaddexp(2 * own, np.log(np.square(width))) / 2
    fade = np.exp(np.where(widened > own, own - widened, 0).sum(axis=0))
    splats.logit_opacity = logit(splats.opacity * fade).astype(np.float32)
    splats.log_scale[:axes] = widened
