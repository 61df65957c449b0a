"""Triangle meshes as arrays, which is how stand-ins are simplified and stored."""

import hashlib
import io
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats, Ints, Mask
from ..tracing.shapes import areas, dots, lengths

NORMAL = "custom_normal"
FEWEST_TRIANGLES = 64
MOST_LEVELS = 8
LEAST_GAIN = 0.7  # a level with more of the last one's triangles is not worth having
_CREASE = 0.35  # radians between a corner's normal and its vertex's


class Attribute(NamedTuple):
    name: str
    domain: str  # POINT, FACE or CORNER
    data_type: str
    values: NDArray[Any]  # (elements, width)


@dataclass(eq=False)
class Triangles:
    positions: Floats
    corners: Ints  # (n, 3) vertices
    attributes: list[Attribute]

    def packed(self) -> bytes:
        named = {"/".join((a.domain, a.data_type, a.name)): a.values for a in self.attributes}
        np.savez(file := io.BytesIO(), self.positions, self.corners.astype(np.int32), **named)  # type: ignore[arg-type]
        return file.getvalue()

    @classmethod
    def unpacked(cls, data: bytes) -> "Triangles":
        arrays = dict(np.load(io.BytesIO(data)))
        positions, corners = arrays.pop("arr_0"), arrays.pop("arr_1")
        keys = (key.split("/", 2) for key in arrays)
        attributes = [
            Attribute(name, domain, kind, values)
            for (domain, kind, name), values in zip(keys, arrays.values(), strict=True)
        ]
        return cls(positions, corners, attributes)

    def area(self) -> float:
        return float(areas(self.positions[self.corners]).sum())

    def on_border(self) -> Mask:
        """The vertices of the edges that have one triangle, or more than two."""
        ends = np.sort([self.corners.ravel(), np.roll(self.corners, 1, axis=1).ravel()], axis=0)
        edges, counts = np.unique(ends[0].astype(np.int64) << 32 | ends[1], return_counts=True)
        found = np.zeros(len(self.positions), bool)
        found[edges[counts != 2] >> 32] = found[edges[counts != 2] & 0xFFFFFFFF] = True
        return found

    def rows(self, domain: str, corners: Ints) -> Ints:
        """The elements of a domain that these corners belong to."""
        if domain == "POINT":
            return self.corners.ravel()[corners]
        return corners // 3 if domain == "FACE" else corners

    def picked(self, corners: Ints) -> "Triangles":
        """The mesh whose triangles are made of these (n, 3) corners of this one."""
        used, vertices = np.unique(self.rows("POINT", corners.ravel()), return_inverse=True)
        rows = {"POINT": used, "FACE": corners[:, 0] // 3, "CORNER": corners.ravel()}
        attributes = [a._replace(values=a.values[rows[a.domain]]) for a in self.attributes]
        return Triangles(self.positions[used], vertices.reshape(-1, 3), attributes)

    def weights(self, attribute: Attribute, spacing: float) -> Floats:
        """What a unit of change in each column is worth, as a contrast over a triangle's width."""
        values = attribute.values
        if attribute.name == NORMAL or "COLOR" in attribute.data_type:
            return np.full(values.shape[1], 0.5)
        if attribute.domain == "CORNER" and attribute.data_type == "FLOAT2":
            # A texture that slides is as wrong as the distance that it slides.
            sample = slice(None, None, len(self.corners) // 4096 + 1)
            flat = np.pad(values.reshape(-1, 3, 2)[sample], ((0, 0), (0, 0), (0, 1)))
            mapped = areas(flat).sum()
            own = areas(self.positions[self.corners[sample]]).sum()
            return np.full(2, np.sqrt(own / mapped) / spacing if mapped else 0)
        return 1 / np.ptp(values.astype(np.float32), axis=0).clip(1e-20)


@dataclass(eq=False)
class Wedges:
    """A mesh's vertices, split wherever an attribute jumps, as a simplifier wants them."""

    corners: Ints  # one corner of the mesh for each
    triangles: Ints  # (n, 3) wedges
    seams: Ints  # a hash of what must not be blended, which leaves out the normal
    facets: float  # the mean angle between a flat face and the smooth surface that replaces it


def wedges_of(mesh: Triangles) -> Wedges:
    """Also gives each corner its vertex's normal, unless it is beside a crease."""
    vertices, every = mesh.corners.ravel(), np.arange(mesh.corners.size)
    seams: Ints = np.zeros(len(vertices), np.uint64)
    for each in mesh.attributes:
        if each.name == NORMAL:
            normals = each.values
        elif each.domain != "POINT":
            seams = _hashed(seams, each.values[mesh.rows(each.domain, every)])
    sums = np.column_stack([np.bincount(vertices, column) for column in normals.T]).astype(float)
    smooth = (sums / lengths(sums).clip(1e-20)[:, None]).astype(np.float32)[vertices]
    angles = np.sqrt((2 - 2 * dots(smooth, normals)).clip(0))
    creased = angles > _CREASE
    normals[~creased] = smooth[~creased]
    sides = np.round(normals * 4).astype(np.int32) * creased[:, None]
    keys = _hashed(seams, np.column_stack([vertices.astype(np.int32), sides]))
    _, firsts, which = np.unique(keys, return_index=True, return_inverse=True)
    order = np.argsort(firsts)  # in the mesh's order, neighbours stay close in memory
    triangles = np.argsort(order)[which].reshape(-1, 3)
    return Wedges(firsts[order], triangles, seams[firsts[order]], float((angles * ~creased).mean()))


def point_keys(positions: Floats) -> Ints:
    return _hashed(np.zeros(len(positions), np.uint64), positions + np.float32(0))


def on_seams(positions: Floats, seams: Ints) -> Mask:
    """The wedges that share their place with one of another material, UV or the like."""
    _, first, place = np.unique(point_keys(positions), return_index=True, return_inverse=True)
    return np.bincount(place, seams != seams[first][place])[place] > 0


def _hashed(keys: Ints, values: NDArray[Any]) -> Ints:
    whole = values.view(np.uint32) if values.itemsize == 4 else values
    for column in whole.T:
        keys = (keys ^ keys >> np.uint64(29) ^ column.astype(np.uint64)) * np.uint64(
            0x9E3779B97F4A7C15
        )
    return keys


def digest(parts: list[NDArray[Any] | str]) -> str:
    found = hashlib.sha1(usedforsecurity=False)  # the fastest that every Python has
    for part in parts:
        found.update(part.encode() if isinstance(part, str) else np.ascontiguousarray(part).data)
    return found.hexdigest()
