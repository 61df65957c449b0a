"""Simplifying with the meshoptimizer library, which Blender ships from 5.2 on."""

import ctypes
import math
from collections.abc import Iterator
from ctypes import POINTER, c_float, c_size_t, c_uint, c_void_p
from functools import cache
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ....core.detail import meshes
from ....core.detail.meshes import Triangles

_LOCK_BORDER, _ABSOLUTE_ERROR, _PERMISSIVE, _PROTECTED = 1, 4, 32, 2
_MOST_COLUMNS = 32
_PEAK = 1.5  # its error is a mean over the faces around a vertex


@cache
def simplifier() -> Any:
    """The library's function, or None if this Blender has none."""
    home = Path(bpy.utils.resource_path("LOCAL")).parent
    for path in (p for d in ("lib", "blender.shared") for p in (home / d).glob("*meshoptimizer*")):
        try:
            library = ctypes.CDLL(str(path))
            function, _as_new_as_permissive = (
                library.meshopt_simplifyWithAttributes,
                library.meshopt_simplifyWithUpdate,
            )
        except (OSError, AttributeError):
            continue
        function.restype = c_size_t
        function.argtypes = [
            *(c_void_p, c_void_p, c_size_t, c_void_p, c_size_t, c_size_t),
            *(c_void_p, c_size_t, c_void_p, c_size_t, c_void_p),
            *(c_size_t, c_float, c_uint, POINTER(c_float)),
        ]
        return function
    return None


def levels(mesh: Triangles) -> Iterator[tuple[Triangles, float]]:
    """Ever coarser meshes, each with its error. They are made of the mesh's own corners."""
    wedges, area = meshes.wedges_of(mesh), mesh.area()
    blended = [a for a in mesh.attributes if a.domain != "FACE"]
    if sum(a.values.shape[1] for a in blended) > _MOST_COLUMNS:
        return
    columns = [a.values[mesh.rows(a.domain, wedges.corners)] for a in blended]
    values = np.hstack(columns, dtype=np.float32)
    positions = mesh.positions[mesh.rows("POINT", wedges.corners)] + np.float32(0)  # and no -0
    locks = meshes.on_seams(positions, wedges.seams).astype(np.uint8) * _PROTECTED
    corners, triangles = wedges.corners, wedges.triangles.astype(np.uint32)
    error = wedges.facets * math.sqrt(area / len(triangles)) / 2
    while (wanted := len(triangles) // 4) >= meshes.FEWEST_TRIANGLES:
        spacing = math.sqrt(area / wanted)
        weights = np.concatenate([mesh.weights(a, spacing) for a in blended], dtype=np.float32)
        result, step = np.empty_like(triangles), c_float()
        count = simplifier()(
            *(result.ctypes.data, triangles.ctypes.data, triangles.size),
            *(positions.ctypes.data, len(positions), positions.strides[0]),
            *(values.ctypes.data, values.strides[0], weights.ctypes.data, len(weights)),
            *(locks.ctypes.data, 3 * wanted, 1e30),
            *(_LOCK_BORDER | _ABSOLUTE_ERROR | _PERMISSIVE, ctypes.byref(step)),
        )
        if not 0 < count < triangles.size * meshes.LEAST_GAIN:
            return
        used, which = np.unique(result[: count // 3], return_inverse=True)
        triangles, error = which.reshape(-1, 3).astype(np.uint32), error + _PEAK * step.value
        corners, positions, values, locks = (
            corners[used],
            positions[used],
            values[used],
            locks[used],
        )
        yield mesh.picked(corners[triangles]), error
