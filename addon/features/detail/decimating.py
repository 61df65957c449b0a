"""Simplifying with the Decimate modifier, for a Blender that has no meshoptimizer."""

import math
from collections.abc import Iterator
from contextlib import ExitStack

import bpy
import numpy as np
from mathutils.bvhtree import BVHTree

from ....core.arrays import Ints
from ....core.detail import meshes
from ....core.detail.meshes import NORMAL, Triangles
from ....core.tracing.shapes import cross, dots, face_vectors, lengths, unit
from ...scene import evaluation
from . import mesh_arrays

_SHADING = "octant_normal"  # Decimate blends it as it does any attribute
_PROBES = 6000
_PEAK = 2  # the worst smear, against the mean


def levels(mesh: Triangles) -> Iterator[tuple[Triangles, float]]:
    """Ever coarser meshes, each with its error."""
    wedges, area = meshes.wedges_of(mesh), mesh.area()
    vertices = mesh.rows("POINT", wedges.corners)
    on_seams = vertices[meshes.on_seams(mesh.positions[vertices], wedges.seams)]
    locked = np.isin(np.arange(len(mesh.positions)), on_seams) | mesh.on_border()
    error = wedges.facets * math.sqrt(area / len(mesh.corners)) / 2
    fixed = meshes.point_keys(mesh.positions[locked])
    while len(mesh.corners) // 4 >= meshes.FEWEST_TRIANGLES:
        coarse = _decimated(
            mesh, np.flatnonzero(~np.isin(meshes.point_keys(mesh.positions), fixed))
        )
        if not 0 < len(coarse.corners) < len(mesh.corners) * meshes.LEAST_GAIN:
            return
        error += _error(mesh, coarse, math.sqrt(area / len(coarse.corners)))
        yield (mesh := coarse), error


def _decimated(mesh: Triangles, free: Ints) -> Triangles:
    renamed = [a._replace(name=_SHADING) if a.name == NORMAL else a for a in mesh.attributes]
    with ExitStack() as undo:
        data = mesh_arrays.new_mesh(
            ".Octant Scratch", Triangles(mesh.positions, mesh.corners, renamed)
        )
        undo.callback(bpy.data.batch_remove, [obj := bpy.data.objects.new(data.name, data), data])
        (group := obj.vertex_groups.new(name=".free")).add(free.tolist(), 1, "REPLACE")
        modifier = obj.modifiers.new("Decimate", "DECIMATE")
        modifier.ratio, modifier.vertex_group = 0.25, group.name
        modifier.use_collapse_triangulate, modifier.vertex_group_factor = True, 1e-6
        at = undo.enter_context(evaluation.at_other_frames([obj], bpy.context.scene, shapes=True))
        found = mesh_arrays.read(obj.evaluated_get(at(1)).data)
    by_name = {each.name: each for each in found.attributes}
    by_name[NORMAL] = by_name[NORMAL]._replace(values=unit(by_name[_SHADING].values))
    found.attributes = [by_name[each.name] for each in mesh.attributes if each.name in by_name]
    meshes.wedges_of(found)  # each corner was blended apart from the others at its vertex
    return found


def _error(fine: Triangles, coarse: Triangles, spacing: float) -> float:
    """Decimate tells no error, so it is measured at a fixed number of the fine mesh's corners."""
    # A thin part has few corners, but they bend the surface most.
    flat = np.repeat(unit(face_vectors(fine.positions[fine.corners])), 3, axis=0)
    bends = lengths(fine.attributes[0].values - flat)
    even = np.arange(0, fine.corners.size, fine.corners.size // _PROBES + 1)
    probes = np.concatenate([even, np.argsort(bends)[-_PROBES // 4 :]])
    tree = BVHTree.FromPolygons(
        coarse.positions.tolist(), coarse.corners.tolist(), all_triangles=True
    )
    places, _, faces, gaps = zip(
        *map(tree.find_nearest, fine.positions[fine.rows("POINT", probes)].tolist()), strict=True
    )
    corners = np.array(faces)[:, None] * 3 + np.arange(3)
    spokes = coarse.positions[coarse.rows("POINT", corners)] - np.array(places)[:, None]
    opposite = [lengths(cross(spokes[:, k - 2], spokes[:, k - 1])) for k in range(3)]
    shares = np.column_stack(opposite) + 1e-30
    shares /= shares.sum(axis=1, keepdims=True)
    (changes, painted), known = (
        np.zeros((2, len(probes))),
        {each.name: each for each in coarse.attributes},
    )
    for each in (a for a in fine.attributes if a.domain != "FACE" and a.name in known):
        around = known[each.name].values[coarse.rows(each.domain, corners)]
        change = (
            np.einsum("nk,nki->ni", shares, around) - each.values[fine.rows(each.domain, probes)]
        )
        change *= fine.weights(each, spacing)
        is_paint = each.name != NORMAL and each.data_type != "FLOAT2"
        (painted if is_paint else changes)[:] += dots(change, change)
    # Decimate heeds only the shape, and may smear a colour along a whole long triangle.
    smears = (painted * lengths(spokes).max(axis=1) ** 2)[: len(even)]
    smear = _PEAK * math.sqrt(np.minimum(smears, np.quantile(smears, 0.98)).mean())
    # Beside a seam, the nearest face may be across it.
    return max(gaps) + smear + spacing * math.sqrt(np.quantile(changes[: len(even)], 0.8))
