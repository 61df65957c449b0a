"""Choosing and sorting splats in numpy, for GPUs that cannot run the compute shaders."""

from dataclasses import replace

import bpy
import gpu
import numpy as np

from .....core.arrays import Ints
from .....core.splats.detail import cut, tree
from .....core.splats.packing import POSITION
from .....core.view import View
from ....geometry.splats import storage
from .. import registry, statistics
from . import textures
from .params import Placed


class NumpySorter:
    name = "numpy"
    bytes = 0

    def choose(
        self, placed: Placed, view: View, _inputs: dict[str, object]
    ) -> tuple[gpu.types.GPUTexture, int]:
        if detail_tree := registry.derived(placed.obj, statistics.read_tree):
            detail = replace(placed.detail, budget=placed.most_drawn)
            rows = cut.cut(detail_tree, view, placed.to_world, detail, placed.edits.crop)
        else:
            rows = registry.derived(placed.obj, _originals)
            rows = rows[cut.thinned(placed.splats.rows, placed.most_drawn)[rows]]
        return textures.of_columns([rows.astype(np.int32)], "R32F"), len(rows)

    def sort(self, centres: gpu.types.GPUTexture, count: int) -> gpu.types.GPUTexture:
        depths = textures.read(centres, 4)[:count, 3]
        order = np.argsort(depths, kind="stable").astype(np.int32)
        return textures.of_columns([order, order], "RG32F")


def _originals(obj: bpy.types.Object) -> Ints:
    return tree.originals(storage.read_attributes(obj, [POSITION, tree.NODE]))
