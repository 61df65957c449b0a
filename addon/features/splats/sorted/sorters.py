"""Choosing and sorting splats: in compute shaders, or in numpy where the GPU cannot run them."""

from dataclasses import replace

import bpy
import gpu
import numpy as np

from .....core.arrays import Ints
from .....core.progress import Job
from .....core.splats import states
from .....core.splats.detail import cut, tree
from .....core.splats.packing import POSITION
from .....core.view import View
from ....geometry.splats import storage
from .. import registry, statistics
from . import programs, textures
from .device import Device, gpu_state
from .params import Placed
from .programs import RUN, TALLY_BINS, TALLY_RUN

_COVER_SHARE = 4  # the cut that finds what is covered has this many times fewer splats
_COVER_MOST = 250_000
_COVER_PIXELS = 4  # along each side of one of its texels


class ComputeSorter:
    def __init__(self, device: Device, most_rows: int, most_drawn: int) -> None:
        self._device, words, most_merged = device, _runs(most_rows, 32), most_rows // 2
        tallies = TALLY_BINS * _runs(most_merged, TALLY_RUN) + 1
        self._sums = _PrefixSums(device, max(words, tallies, 16 * _runs(most_drawn)))
        lengths = {"ranks": most_merged, "limit": 2}
        lengths |= dict.fromkeys(("affordable", "refined", "chosen"), words)
        self._images = {name: textures.empty(n, "R32UI") for name, n in lengths.items()}
        self._images |= {"rows": textures.empty(most_drawn, "R32UI"), "sums": self._sums.texture}
        self._pairs = [textures.empty(most_drawn, "RG32UI") for _ in range(2)]
        self._cover: gpu.types.GPUTexture = None  # the depth of the nearest dense splat

    def choose(
        self, placed: Placed, view: View, inputs: dict[str, object]
    ) -> tuple[gpu.types.GPUTexture, int]:
        """The rows of one object that are in its cut and in the frame, and how many they are."""
        if merged := placed.splats.info.merged:
            self._run(programs.RANK, _runs(merged, 32), **inputs)
            if placed.favours_seen and placed.budget and not placed.as_points:
                self._refine_what_is_seen(placed, view, inputs)
            else:
                self._refine(merged, placed.budget)
        self._list_cut(placed.splats.rows, inputs)
        count = min(self._sums.total(), placed.most_drawn)  # thinning is not exact
        return self._images["rows"], count

    def sort(self, centres: gpu.types.GPUTexture, count: int) -> Job[gpu.types.GPUTexture]:
        """A stable radix sort by the fourth channel. The result's second channel is the order."""
        threads, (source, target) = _runs(count), self._pairs
        self._run(programs.SORT_KEYS, threads, centres=centres, target=source, count=count)
        for first_bit in range(0, 32, 4):
            yield first_bit / 32
            inputs = {"source": source, "count": count, "first_bit": first_bit}
            self._run(programs.SORT_COUNT, threads, **inputs)
            levels = self._sums.scan(16 * threads)
            self._run(programs.SORT_SCATTER, threads, target=target, levels=levels, **inputs)
            source, target = target, source
        return source

    def _list_cut(self, rows: int, inputs: dict[str, object]) -> None:
        threads = _runs(rows, 32)
        self._run(programs.CHOOSE, threads, **inputs)
        self._run(programs.COMPACT, threads, levels=self._sums.scan(threads), threads=threads)

    def _refine_what_is_seen(self, placed: Placed, view: View, inputs: dict[str, object]) -> None:
        """Draw the depth of a coarse cut, and spend the budget on what that does not cover."""
        merged, few = placed.splats.info.merged, min(placed.budget // _COVER_SHARE + 1, _COVER_MOST)
        self._refine(merged, few)
        self._list_cut(merged, inputs)  # so coarse a cut has too few originals to search for
        with self._cleared_cover(view.size).bind(), gpu_state("NONE", "LESS", write_depth=True):
            listed = {"rows": self._images["rows"], "grand_total": self._sums.grand_total}
            self._device.draw_quads(programs.COVER, few, **listed, **inputs)
        self._run(programs.WEIGH, _runs(merged, 32), cover=self._cover, **inputs)
        self._refine(merged, placed.budget, into="affordable")
        self._run(programs.PRUNE, _runs(merged, 32), **inputs)

    def _cleared_cover(self, frame: tuple[int, int]) -> gpu.types.GPUFrameBuffer:
        size = _runs(frame[0], _COVER_PIXELS), _runs(frame[1], _COVER_PIXELS)
        if not self._cover or (self._cover.width, self._cover.height) != size:
            self._cover = textures.new(size, "R32F")
            self._nearest = textures.new(size, "DEPTH_COMPONENT32F")
            self._cover_target = gpu.types.GPUFrameBuffer(
                depth_slot=self._nearest, color_slots=self._cover
            )
        with self._cover_target.bind():
            self._cover_target.clear(color=(1e30, 0, 0, 0), depth=1.0)
        return self._cover_target

    def _refine(self, merged: int, budget: int, into: str = "refined") -> None:
        threads = _runs(merged, TALLY_RUN)
        for finer in (False, True) if budget else ():
            inputs = {"threads": threads, "finer": finer}
            self._run(programs.TALLY, threads, count=merged, **inputs)
            levels = self._sums.scan(TALLY_BINS * threads + 1)
            self._run(programs.AFFORD, 1, levels=levels, budget=budget, **inputs)
        bits = self._images[into]
        self._run(programs.REFINE, _runs(merged, 32), refined=bits, count=merged, budget=budget)

    def _run(self, program: programs.Program, threads: int, /, **inputs: object) -> None:
        self._device.compute(program, threads, **self._images | inputs)


class _PrefixSums:
    """Entries, then the totals of their runs, then the totals of those runs, in one texture."""

    def __init__(self, device: Device, most: int) -> None:
        self._device = device
        self.texture = textures.empty(most + _runs(most) + _runs(most, RUN * RUN) + 1, "R32UI")
        self.grand_total = gpu.types.GPUTexture((1, 1), format="R32UI")

    def scan(self, count: int) -> tuple[int, int]:
        """Sum `count` entries in place. Returns where the second and third levels start."""
        starts, images = [0], {"sums": self.texture, "grand_total": self.grand_total}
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
        return int(self._device.read_words(self.grand_total)[0, 0])


def _runs(count: int, length: int = RUN) -> int:
    return -(-count // length)


class NumpySorter:
    def choose(
        self, placed: Placed, view: View, _inputs: dict[str, object]
    ) -> tuple[gpu.types.GPUTexture, int]:
        obj, total = placed.obj, placed.splats.rows
        if detail_tree := obj and registry.derived(obj, statistics.read_tree):
            detail = replace(placed.detail, budget=placed.most_drawn)
            rows = cut.cut(detail_tree, view, placed.to_world, detail, placed.edits.crop)
        else:
            rows = registry.derived(obj, _originals) if obj else np.arange(total)
            rows = rows[cut.thinned(total, placed.thinning_rate)[rows]][: placed.most_drawn]
        return textures.of_columns([rows.astype(np.int32)], "R32F"), len(rows)

    def sort(self, centres: gpu.types.GPUTexture, count: int) -> Job[gpu.types.GPUTexture]:
        depths = textures.read(centres, 4)[:count, 3]
        yield 0.5
        order = np.argsort(depths, kind="stable").astype(np.int32)
        return textures.of_columns([order, order], "RG32F")


def _originals(obj: bpy.types.Object) -> Ints:
    attributes = storage.read_attributes(obj, [POSITION, tree.NODE, states.STATE])
    rows = tree.originals(attributes)
    return rows[states.present(states.of(attributes)[rows])]
