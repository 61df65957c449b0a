"""Choosing and sorting splats: in compute shaders, or in numpy where the GPU cannot run them."""

from dataclasses import replace

import bpy
import gpu
import numpy as np

from .....core.arrays import Ints
from .....core.splats import states
from .....core.splats.detail import cut, tree
from .....core.splats.detail.cut import RANK_LIMIT
from .....core.splats.packing import POSITION
from .....core.view import View
from ....geometry.splats import storage
from .. import registry, statistics
from . import programs, textures
from .device import Device
from .params import Placed
from .programs import RUN


class ComputeSorter:
    name = "Compute shaders"

    def __init__(self, device: Device, most_rows: int, most_drawn: int) -> None:
        self._device, words = device, _runs(most_rows, 32)
        self._sums = _PrefixSums(device, max(words, 16 * _runs(most_drawn)))
        self._gains = _PrefixSums(device, 2 * RANK_LIMIT)
        self._bits = {name: textures.empty(words, "R32UI") for name in ("refined", "chosen")}
        self._rows = textures.empty(most_drawn, "R32UI")
        self._pairs = [textures.empty(most_drawn, "RG32UI") for _ in range(2)]

    def choose(
        self, placed: Placed, _view: View, inputs: dict[str, object]
    ) -> tuple[gpu.types.GPUTexture, int]:
        """The rows of one object that are in its cut and in the frame, and how many they are."""
        run, info, inputs = self._device.compute, placed.splats.info, inputs | self._bits
        if threads := _runs(info.merged, 32):
            levels = (0, 0)
            if placed.most_drawn < info.count:
                self._gains.texture.clear(format="UINT", value=(0,))
                run(programs.HISTOGRAM, threads, sums=self._gains.texture, **inputs)
                levels = self._gains.scan(2 * RANK_LIMIT)
            run(programs.REFINE, threads, sums=self._gains.texture, levels=levels, **inputs)
        threads, sums = _runs(placed.splats.rows, 32), self._sums.texture
        run(programs.CHOOSE, threads, sums=sums, **inputs)
        levels = self._sums.scan(threads)
        images = {"sums": sums, "rows": self._rows, **self._bits}
        run(programs.COMPACT, threads, levels=levels, threads=threads, **images)
        return self._rows, min(self._sums.total(), placed.most_drawn)  # thinning is not exact

    def sort(self, centres: gpu.types.GPUTexture, count: int) -> gpu.types.GPUTexture:
        """A stable radix sort by the fourth channel. The result's second channel is the order."""
        run, threads, (source, target) = self._device.compute, _runs(count), self._pairs
        sums = self._sums.texture
        run(programs.SORT_KEYS, threads, centres=centres, target=source, count=count)
        for first_bit in range(0, 32, 4):
            inputs = {"source": source, "count": count, "first_bit": first_bit}
            run(programs.SORT_COUNT, threads, sums=sums, **inputs)
            levels = self._sums.scan(16 * threads)
            run(programs.SORT_SCATTER, threads, sums=sums, target=target, levels=levels, **inputs)
            source, target = target, source
        return source


class _PrefixSums:
    """Entries, then the totals of their runs, then the totals of those runs, in one texture."""

    def __init__(self, device: Device, most: int) -> None:
        self._device = device
        self.texture = textures.empty(most + _runs(most) + _runs(most, RUN * RUN) + 1, "R32UI")
        self._total = gpu.types.GPUTexture((1, 1), format="R32UI")

    def scan(self, count: int) -> tuple[int, int]:
        """Sum `count` entries in place. Returns where the second and third levels start."""
        starts, images = [0], {"sums": self.texture, "grand_total": self._total}
        for run in (RUN, RUN, max(_runs(count, RUN * RUN), 1)):
            threads, first = _runs(count, run), starts[-1]
            self._device.compute(
                programs.SCAN, threads, first=first, count=count, run=run, **images
            )
            starts.append(starts[-1] + count)
            count = threads
        return starts[1], starts[2]

    def total(self) -> int:
        """Read back the total, waiting for the GPU: Blender's API has no indirect draw."""
        return int(np.ravel(self._total.read())[0])


def _runs(count: int, length: int = RUN) -> int:
    return -(-count // length)


class NumpySorter:
    name = "numpy"

    def choose(
        self, placed: Placed, view: View, _inputs: dict[str, object]
    ) -> tuple[gpu.types.GPUTexture, int]:
        if detail_tree := registry.derived(placed.obj, statistics.read_tree):
            detail = replace(placed.detail, budget=placed.most_drawn)
            rows = cut.cut(detail_tree, view, placed.to_world, detail, placed.edits.crop)
        else:
            rows = registry.derived(placed.obj, _originals)
            rows = rows[cut.thinned(placed.splats.rows, placed.thinning_rate)[rows]][
                : placed.most_drawn
            ]
        return textures.of_columns([rows.astype(np.int32)], "R32F"), len(rows)

    def sort(self, centres: gpu.types.GPUTexture, count: int) -> gpu.types.GPUTexture:
        depths = textures.read(centres, 4)[:count, 3]
        order = np.argsort(depths, kind="stable").astype(np.int32)
        return textures.of_columns([order, order], "RG32F")


def _originals(obj: bpy.types.Object) -> Ints:
    attributes = storage.read_attributes(obj, [POSITION, tree.NODE, states.STATE])
    rows = tree.originals(attributes)
    return rows[states.present(states.of(attributes)[rows])]
