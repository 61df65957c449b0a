"""Choosing and sorting splats in compute shaders."""

import gpu
import numpy as np

from .....core.splats.detail.cut import RANK_LIMIT
from .....core.view import View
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

    @property
    def bytes(self) -> int:
        sums = self._sums.texture, self._gains.texture
        return textures.bytes_in(*sums, *self._bits.values(), self._rows, *self._pairs)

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
        run(
            programs.COMPACT,
            threads,
            sums=sums,
            levels=levels,
            threads=threads,
            rows=self._rows,
            **self._bits,
        )
        return self._rows, self._sums.total()

    def sort(self, centres: gpu.types.GPUTexture, count: int) -> gpu.types.GPUTexture:
        """A stable radix sort by the fourth channel. The result's second channel is the order."""
        run, threads, (source, target) = self._device.compute, _runs(count), self._pairs
        run(programs.SORT_KEYS, threads, centres=centres, target=source, count=count)
        for first_bit in range(0, 32, 4):
            inputs = {"source": source, "sums": self._sums.texture, "count": count}
            run(programs.SORT_COUNT, threads, first_bit=first_bit, **inputs)
            levels = self._sums.scan(16 * threads)
            run(
                programs.SORT_SCATTER,
                threads,
                first_bit=first_bit,
                target=target,
                levels=levels,
                **inputs,
            )
            source, target = target, source
        return source


class _PrefixSums:
    """Entries, then the totals of their runs, then the totals of those runs, in one texture."""

    def __init__(self, device: Device, most: int) -> None:
        self._device = device
        self.texture = textures.empty(most + _runs(most) + _runs(most, RUN * RUN) + 1, "R32UI")
        self._total = gpu.types.GPUTexture((1, 1), format="R32UI")

    def scan(self, count: int) -> tuple[int, int]:
        """Gives where the second and third levels start."""
        starts = [0]
        for run in (RUN, RUN, max(_runs(count, RUN * RUN), 1)):
            images = {"sums": self.texture, "grand_total": self._total}
            threads = _runs(count, run)
            self._device.compute(
                programs.SCAN, threads, first=starts[-1], count=count, run=run, **images
            )
            starts.append(starts[-1] + count)
            count = threads
        return starts[1], starts[2]

    def total(self) -> int:
        """It waits for the GPU. Blender's API has no indirect draw that could spare that."""
        return int(np.ravel(self._total.read())[0])


def _runs(count: int, length: int = RUN) -> int:
    return -(-count // length)
