"""Drawing splat objects together into a picture for one view."""

from collections.abc import Iterator
from contextlib import contextmanager

import gpu
import numpy as np

from .....core.arrays import Floats
from .....core.view import View
from . import programs, textures
from .device import Device
from .params import Placed
from .programs import ShaderError
from .sorters import ComputeSorter, NumpySorter


class Ellipses:
    """The chosen splats of every object as they fall on the screen, and their order."""

    def __init__(self, device: Device, most_rows: int, most_drawn: int) -> None:
        if most_drawn > textures.most_slots():
            raise ShaderError(f"the budgets exceed the GPU's {textures.most_slots():,} splats")
        self.capacity, self._device = (most_rows, most_drawn), device
        self.sorter = ComputeSorter(device, *self.capacity) if device.computes else NumpySorter()
        kinds = {"centres": "RGBA32F", "shapes": "RGBA16F", "colours": "RGBA16F"}
        self.textures = {name: textures.empty(most_drawn, kind) for name, kind in kinds.items()}
        self._target = gpu.types.GPUFrameBuffer(color_slots=tuple(self.textures.values()))
        self.counts: list[int] = []

    def update(self, objects: list[Placed], blocks: list[bytes], view: View) -> None:
        self.counts = []
        for placed, block in zip(objects, blocks, strict=True):
            placed.splats.catch_up(self._device)
            inputs, first = placed.inputs(block), sum(self.counts)
            rows, count = self.sorter.choose(placed, view, inputs)
            self.counts.append(count)
            with self._target.bind(), gpu_state("NONE"):
                top = first >> textures.SLOT_SHIFT
                width, bottom = textures.size_for(first + count)
                gpu.state.viewport_set(0, top, width, max(bottom - top, 1))
                self._device.fill(programs.PROJECT, rows=rows, first=first, count=count, **inputs)
        if total := sum(self.counts):
            self.textures["order"] = self.sorter.sort(self.textures["centres"], total)

    def draw(self, size: tuple[int, int]) -> None:
        count = sum(self.counts)
        self._device.draw_quads(programs.ELLIPSES, count, count=count, size=size, **self.textures)


class Renderer:
    """Draws one viewport's splats, redoing only the steps whose inputs have changed."""

    def __init__(self, device: Device) -> None:
        self._device = device
        self.ellipses: Ellipses | None = None
        self.picture: gpu.types.GPUTexture = None  # premultiplied, in the captures' own encoding
        self._sorted_for: object = None
        self.depth: Floats = np.zeros(0)

    def render(
        self,
        objects: list[Placed],
        view: View,
        window: Floats,
        depth: Floats | None = None,
    ) -> None:
        """Draw `picture` against the scene's `depth`."""
        blocks = [placed.block(view, window) for placed in objects]
        inputs = blocks, [(placed.splats, placed.flags) for placed in objects]
        if inputs == self._sorted_for and np.array_equal(np.asarray(depth), self.depth):
            return
        capacity = max(o.splats.rows for o in objects), sum(o.most_drawn for o in objects)
        if not self.ellipses or self.ellipses.capacity != capacity:
            self.ellipses = Ellipses(self._device, *capacity)
        if inputs != self._sorted_for:
            self.ellipses.update(objects, blocks, view)
        self._sorted_for, self.depth = inputs, np.asarray(depth)

        if not self.picture or (self.picture.width, self.picture.height) != view.size:
            self.picture = textures.new(view.size, "RGBA16F")
            self._hidden_beyond = textures.new(view.size, "DEPTH_COMPONENT32F")
            self._target = gpu.types.GPUFrameBuffer(
                depth_slot=self._hidden_beyond, color_slots=self.picture
            )
        with self._target.bind():
            if depth is not None:
                scene_depth = textures.of_floats(depth, view.size, "R32F")
                with gpu_state("NONE", "ALWAYS", write_depth=True):
                    self._device.fill(programs.DEPTH, scene_depth=scene_depth)
            self._target.clear(color=(0, 0, 0, 0))
            with gpu_state("ALPHA_PREMULT", "NONE" if depth is None else "LESS_EQUAL"):
                self.ellipses.draw(view.size)

    def composite(self, backdrop: tuple[float, ...]) -> None:
        """Blend the picture over the bound frame buffer, which is in linear light."""
        with gpu_state("ALPHA_PREMULT"):
            self._device.fill(programs.COMPOSITE, picture=self.picture, backdrop=backdrop)


@contextmanager
def gpu_state(blend: str, depth_test: str = "NONE", write_depth: bool = False) -> Iterator[None]:
    state = gpu.state
    before = state.blend_get(), state.depth_test_get(), state.depth_mask_get()
    setters = state.blend_set, state.depth_test_set, state.depth_mask_set
    try:
        for setter, value in zip(setters, (blend, depth_test, write_depth), strict=True):
            setter(value)
        yield
    finally:
        for setter, value in zip(setters, before, strict=True):
            setter(value)
