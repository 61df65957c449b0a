"""A mesh as a shape for tracing, and how far modifiers can take it from that shape."""

import math
from collections.abc import Sequence

import bpy
import numpy as np

from ...core import boxes as box
from ...core.arrays import Floats, Ints
from ...core.tracing.shapes import Shape, dots, face_vectors, lengths, unit
from ..base import animation, bulk
from . import bounds, prediction
from .finishes import PLAIN, Finishes

_MOST_SAMPLED = 10_000
KEEP_SHAPE = {
    *("NORMAL_EDIT", "WEIGHTED_NORMAL", "UV_PROJECT", "UV_WARP", "DATA_TRANSFER"),
    *("VERTEX_WEIGHT_EDIT", "VERTEX_WEIGHT_MIX", "VERTEX_WEIGHT_PROXIMITY"),
}


def of_mesh(
    mesh: bpy.types.Mesh,
    slots: Sequence[int],
    finishes: Finishes,
    most: int,
    modifiers: Sequence[bpy.types.Modifier] = (),
) -> Shape | None:
    """The mesh with `slots` as its finishes, standing for what `modifiers` will make of it."""
    if not (count := bounds.triangle_count(mesh)):
        return None
    vertices = bulk.floats(mesh.attributes["position"].data, "vector", 3)
    # A sample covers nothing, so it need not be as fine as a whole mesh may be.
    stride, faces = 1 if count <= most else -(-count // min(most, _MOST_SAMPLED)), None
    if stride > 1:
        corners, faces = sampled_triangles(mesh, stride)
    else:
        corners = bulk.ints(mesh.loop_triangles, "loops", 3)
    triangles = bulk.ints(mesh.attributes[".corner_vert"].data, "value").take(corners)
    rows = np.full(len(corners), slots[0] if slots else PLAIN, np.int32)
    if len(set(slots)) > 1 and (indices := mesh.attributes.get("material_index")):
        faces = bulk.ints(mesh.loop_triangle_polygons, "value") if faces is None else faces
        rows = np.take(slots, bulk.ints(indices.data, "value").take(faces), mode="clip")
    shape = Shape(vertices, triangles, rows, box.around(vertices).astype(float))
    if stride > 1:
        return _enlarged(shape, stride)
    shape.error = _error(mesh, shape, modifiers) if modifiers else 0.0
    if any(finishes.rows[slot].gloss or finishes.rows[slot].refraction for slot in slots):
        shape.bends = _bends(mesh, shape, corners, modifiers)
    for modifier in modifiers:
        if modifier.type == "MIRROR":
            _mirror(shape, modifier)
    return shape


def sampled_triangles(mesh: bpy.types.Mesh, stride: int) -> tuple[Ints, Ints]:
    """The corners and the face of one triangle in each `stride`, taking faces to be fans.

    Blender's own triangles would take a tenth of a second and 16 MB for each million.
    """
    rows = np.arange(0, bounds.triangle_count(mesh) - stride + 1, stride)
    rows += np.random.default_rng(0).integers(stride, size=len(rows))
    starts = face_starts(mesh)
    faces = np.searchsorted(starts - 2 * np.arange(len(starts)), rows, "right") - 1
    second = rows + 2 * faces + 1
    return np.column_stack([starts[faces], second, second + 1]), faces


def face_starts(mesh: bpy.types.Mesh) -> Ints:
    if len(mesh.loops) == 3 * len(mesh.polygons):
        return np.arange(0, len(mesh.loops), 3)
    return bulk.ints(mesh.polygons, "loop_start")


def _enlarged(shape: Shape, stride: int) -> Shape:
    """A sample of triangles, each grown to stand for `stride` of them."""
    corners = shape.vertices[shape.triangles]
    middles = corners.mean(axis=1, keepdims=True)
    corners = (middles + (corners - middles) * math.sqrt(stride)).reshape(-1, 3)
    corners = corners.clip(shape.bounds[:3], shape.bounds[3:])
    indices = np.arange(len(corners)).reshape(-1, 3)
    return Shape(corners, indices, shape.finishes, shape.bounds, math.inf)


def _rounds(modifier: bpy.types.Modifier) -> bool:
    return modifier.type == "SUBSURF" and modifier.subdivision_type != "SIMPLE"


def _error(mesh: bpy.types.Mesh, shape: Shape, modifiers: Sequence[bpy.types.Modifier]) -> float:
    if any(path.startswith("modifiers[") for path in animation.paths(modifiers[0].id_data)):
        return math.inf
    error = 0.0
    for modifier in modifiers:
        kind = modifier.type
        if kind == "DISPLACE":
            error += prediction.displacement(modifier) * (
                1.74 if modifier.direction == "RGB_TO_XYZ" else 1
            )
        elif kind in {"SUBSURF", "TRIANGULATE"} and not _rounds(modifier):
            error += _warp(mesh, shape)
        elif kind == "BEVEL" and modifier.offset_type in {"OFFSET", "ABSOLUTE"}:
            error += 2 * modifier.width
        elif kind == "SOLIDIFY":
            error += abs(modifier.thickness) * (1 + abs(modifier.offset)) / 2
        elif kind == "MIRROR" and not any(modifier.use_bisect_axis):
            error += modifier.merge_threshold
        elif kind not in KEEP_SHAPE and (kind != "EDGE_SPLIT" or modifier != modifiers[-1]):
            return math.inf
    return error


def _warp(mesh: bpy.types.Mesh, shape: Shape) -> float:
    """How far from flat the faces are, which is how far another way of splitting them can be."""
    faces = bulk.ints(mesh.loop_triangle_polygons, "value")
    normals = bulk.floats(mesh.polygon_normals, "vector", 3)[faces]
    corners = shape.vertices[shape.triangles]
    return float(np.ptp(dots(corners, normals[:, None]), axis=1).max()) * 2


def _bends(
    mesh: bpy.types.Mesh, shape: Shape, corners: Ints, modifiers: Sequence[bpy.types.Modifier]
) -> Floats:
    points = shape.vertices[shape.triangles]
    flat = face_vectors(points)
    if any(map(_rounds, modifiers)):
        shaded = bulk.floats(mesh.vertex_normals, "vector", 3)[shape.triangles]
    else:
        shaded = bulk.floats(mesh.corner_normals, "vector", 3)[corners]
    bends = lengths(shaded - unit(flat)[:, None]).max(axis=1)
    bends += any(modifier.type == "BEVEL" for modifier in modifiers)  # by up to 45 degrees
    levels = sum(m.render_levels for m in modifiers if m.type == "SUBSURF")
    height = sum(prediction.displacement(m) for m in modifiers if m.type == "DISPLACE")
    height += sum(abs(m.height) for m in modifiers if m.type == "WAVE")
    return bends + np.minimum(height * 2**levels / np.sqrt(lengths(flat) / 2 + 1e-20), 0.5)


def _mirror(shape: Shape, modifier: bpy.types.MirrorModifier) -> None:
    for axis in np.flatnonzero(modifier.use_axis):
        flipped = shape.vertices * (1 - 2 * np.eye(3, dtype=np.float32)[axis])
        shape.triangles = np.vstack([shape.triangles, shape.triangles[:, ::-1] + len(flipped)])
        shape.vertices, shape.finishes = (
            np.vstack([shape.vertices, flipped]),
            np.tile(shape.finishes, 2),
        )
        shape.bends = None if shape.bends is None else np.tile(shape.bends, 2)
