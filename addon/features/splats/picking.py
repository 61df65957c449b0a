"""The point of a capture's visible surface that lies on a ray."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

import bpy
import numpy as np
from mathutils import Vector

from ....core.arrays import Floats
from ....core.splats.assembling import Piece
from ....core.splats.detail import tree
from ....core.splats.loading import StoredSplats
from ....core.splats.mosaic import Chunk
from ....core.splats.packing import POSITION
from ....core.splats.rays import Hits, Ray, RayIndex
from ....core.splats.states import STATE
from ...base.session import State
from ...geometry.splats import storage
from . import modifier_values, mosaics, registry


@dataclass
class _Indices(State):
    survives_undo = True
    by_chunk: WeakKeyDictionary[Chunk, RayIndex] = field(default_factory=WeakKeyDictionary)


def surface_point(
    obj: bpy.types.Object, origin: Sequence[float], direction: Sequence[float]
) -> Vector | None:
    """Where a ray in the world has passed half of the opacity that it meets in the shown splats."""
    return surface_on([obj], Ray(np.array(origin, float), np.array(direction, float)))


def surface_on(objects: Iterable[bpy.types.Object], ray: Ray) -> Vector | None:
    """The same for several captures, which may be seen through one another."""
    hits = [_hits(obj, ray) for obj in objects if ray.direction.any() and is_pickable(obj)]
    t = Hits.joined(hits).surface() if hits else None
    return None if t is None else Vector(ray.at(t))


def pixel_ray(region: bpy.types.Region, x: int, y: int) -> Ray:
    """The ray through a pixel of the window, between a 3D view's clipping planes."""
    near, far = (pixel_point(region, x, y, depth) for depth in (0, 1))
    width = float(np.linalg.norm(pixel_point(region, x + 1, y, 0) - near))
    far_width = float(np.linalg.norm(pixel_point(region, x + 1, y, 1) - far))
    return Ray(near, far - near, 1, width, far_width - width)


def pixel_point(region: bpy.types.Region, x: int, y: int, depth: float) -> Floats:
    """The point of the world at a pixel of the window and a depth buffer's value."""
    to_clip = np.array(region.data.window_matrix) @ np.array(region.data.view_matrix)
    place = (x - region.x + 0.5) / region.width, (y - region.y + 0.5) / region.height, depth
    point = np.linalg.solve(to_clip, [*(2 * np.array(place) - 1), 1])
    return point[:3] / max(point[3], 1e-12)  # rounding can put a distant far plane past infinity


def is_pickable(obj: bpy.types.Object) -> bool:
    info = storage.info(obj)
    readable = info and info.count > 0 and not (info.fault or obj.data.is_editmode)
    return bool(readable and np.linalg.det(np.array(obj.matrix_world)))


def shapes_of(obj: bpy.types.Object) -> Piece:
    """An object's splats without their harmonics, in its own frame, with its present edits."""
    return Piece(registry.derived(obj, _read_shapes), edits=modifier_values.edits_of(obj))


def _hits(obj: bpy.types.Object, ray: Ray) -> Hits:
    own_ray = ray.moved(np.linalg.inv(registry.to_world(obj)))
    if not (shown := mosaics.of(obj)):
        return registry.derived(obj, index_of).hits(shapes_of(obj), own_ray)
    edits, indices = modifier_values.edits_of(obj), _Indices.get().by_chunk
    hits = [Hits(np.zeros(0), np.zeros(0))]
    for chunk in (each for each in shown.shown if each.may_meet(own_ray)):
        piece = Piece(chunk.shapes, edits=edits)
        if chunk not in indices:
            indices[chunk] = RayIndex.of(piece)
        hits.append(indices[chunk].hits(piece, own_ray))
    return Hits.joined(hits)


def _read_shapes(obj: bpy.types.Object) -> StoredSplats:
    info = storage.required_info(obj)
    layout = info.layout.without_harmonics()
    attributes = storage.read_attributes(obj, [POSITION, tree.NODE, STATE, *layout.data_types])
    return StoredSplats(attributes, layout, info.count, [], info.antialiased)


def index_of(obj: bpy.types.Object) -> RayIndex:
    return RayIndex.of(Piece(registry.derived(obj, _read_shapes)))
