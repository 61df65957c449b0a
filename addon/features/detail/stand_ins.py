"""Simplified versions of dense meshes: built once, cached on disk, and loaded a level at a time."""

import json
from dataclasses import dataclass, field
from itertools import count, islice

import bpy
import numpy as np

from ....core import boxes as box
from ....core.arrays import Floats, Ints
from ....core.detail.meshes import MOST_LEVELS, Triangles
from ....core.errors import OctantError
from ....core.progress import Job
from ...scene import bounds
from . import cache, decimating, mesh_arrays, meshoptimizer
from .plan import Purpose

_numbers = count()


@dataclass(eq=False)
class Ladder:
    """A mesh's levels, from the coarsest to the mesh itself."""

    key: str
    errors: Floats
    triangles: Ints
    vertices: int  # of the mesh itself
    box: Floats
    materials: list[bpy.types.Material | None]
    texture_space: tuple[tuple[float, ...], tuple[float, ...]]
    rendered: tuple[str, str]  # the UV map and the colours that a material gets by default
    holders: dict[int, bpy.types.Object] = field(default_factory=dict)

    @property
    def top(self) -> int:
        return len(self.errors) - 1

    def level(self, level: int) -> Triangles:
        if not (data := cache.get(self.key, self.top - 1 - level)):
            raise OctantError(
                f"The detail cache in {cache.folder()} is too small for this scene; "
                "raise its size in Octant's preferences."
            )
        return Triangles.unpacked(data)

    def holder(self, level: int, purpose: Purpose) -> bpy.types.Object:
        """An object in no scene with a level's mesh. Names sort in the order of their making."""
        if level not in self.holders:
            name = f".Octant Stand-in {next(_numbers):07}"
            mesh = mesh_arrays.new_mesh(name, self.level(level))
            self.holders[level] = obj = bpy.data.objects.new(name, mesh)
            purpose.mark(obj, mesh)
            self._dress(mesh)
        return self.holders[level]

    def _dress(self, mesh: bpy.types.Mesh) -> None:
        for material in self.materials:
            mesh.materials.append(material)
        mesh.use_auto_texspace = False
        mesh.texspace_location, mesh.texspace_size = self.texture_space
        uv_map, colours = self.rendered
        if layer := mesh.uv_layers.get(uv_map):
            layer.active = layer.active_render = True
        if colours in mesh.attributes:
            mesh.attributes.default_color_name = mesh.attributes.active_color_name = colours


def ladder_of(mesh: bpy.types.Mesh, key: str | None = None) -> Job[Ladder]:
    """Builds the levels, unless the cache has them. `key` is that of an earlier ladder of it."""
    simplifier = meshoptimizer if meshoptimizer.simplifier() else decimating
    key = key or f"{simplifier.__name__.rpartition('.')[2]} {mesh_arrays.digest(mesh)}"
    index = cache.get(key)
    # The finest level is stored first, and so is the first that a full cache drops.
    if not index or (len(json.loads(index)) > 1 and not cache.has(key, 0)):
        rows, triangles = list[tuple[float, int]](), mesh_arrays.read(mesh)
        sound = np.isfinite(triangles.positions).all() and triangles.area() > 0
        for level, error in islice(simplifier.levels(triangles), MOST_LEVELS * bool(sound)):
            cache.put(level.packed(), key, len(rows))
            rows.append((float(error), len(level.corners)))
            yield 1 - 0.25 ** len(rows)
        around = box.around(triangles.positions).tolist()
        cache.put(index := json.dumps([around, *rows]).encode(), key)
    around, *rows = json.loads(index)
    errors, counts = np.array([*rows[::-1], (0, bounds.triangle_count(mesh))]).T
    uv_map = next((layer.name for layer in mesh.uv_layers if layer.active_render), "")
    return Ladder(
        key,
        np.nan_to_num(errors, nan=np.inf),
        counts.astype(int),
        len(mesh.vertices),
        np.array(around),
        [each and each.original for each in mesh.materials],
        (mesh.texspace_location[:], mesh.texspace_size[:]),
        (uv_map, mesh.attributes.default_color_name),
    )
