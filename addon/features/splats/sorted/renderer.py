"""Drawing splat objects together into a picture for one view."""

import gpu

from .....core.arrays import Floats
from .....core.progress import Job, finish, part
from .....core.view import View
from . import programs, textures
from .device import Device, gpu_state
from .params import Placed
from .programs import ShaderError
from .sorters import ComputeSorter, NumpySorter

_ALL = 2**31


class Ellipses:
    """The chosen splats of every object as they fall on the screen, and their order."""

    def __init__(self, device: Device, most_rows: int, most_drawn: int) -> None:
        if most_drawn > textures.most_slots():
            raise ShaderError(f"the budgets exceed the GPU's {textures.most_slots():,} splats")
        self.most_rows, self.most_drawn, self._device = most_rows, most_drawn, device
        self.sorter = (
            ComputeSorter(device, most_rows, most_drawn) if device.computes else NumpySorter()
        )
        kinds = {"centres": "RGBA32F", "shapes": "RGBA16F", "colours": "RGBA16F"}
        self.textures = {name: textures.empty(most_drawn, kind) for name, kind in kinds.items()}
        self._target = gpu.types.GPUFrameBuffer(color_slots=tuple(self.textures.values()))
        self.counts: list[int] = []

    def update(
        self, objects: list[Placed], blocks: list[bytes], view: View, piece: int
    ) -> Job[None]:
        self.counts = []
        for placed, block in zip(objects, blocks, strict=True):
            placed.splats.catch_up(self._device)
            inputs, first = placed.inputs(block), sum(self.counts)
            rows, count = self.sorter.choose(placed, view, inputs)
            self.counts.append(count)
            width, bottom = textures.size_for(first + count)
            band = textures.size_for(piece)[1]
            for top in range(first >> textures.SLOT_SHIFT, bottom, band):
                yield 0.0
                with self._target.bind(), gpu_state("NONE"):
                    gpu.state.viewport_set(0, top, width, min(bottom - top, band))
                    self._device.fill(
                        programs.PROJECT, rows=rows, first=first, count=count, **inputs
                    )
        if total := sum(self.counts):
            self.textures["order"] = yield from self.sorter.sort(self.textures["centres"], total)

    def draw(self, size: tuple[int, int], first: int, piece: int) -> None:
        """Blend some of the ellipses, counted from the farthest."""
        count = sum(self.counts)
        inputs = {"count": count, "first": first, "stop": min(first + piece, count), "size": size}
        self._device.draw_quads(
            programs.ELLIPSES, min(piece, count - first), **inputs, **self.textures
        )


class Renderer:
    """Draws a picture of splats, redoing only the steps whose inputs have changed."""

    def __init__(self, device: Device) -> None:
        self._device = device
        self.ellipses: Ellipses | None = None
        self.counts: list[int] = []  # of each object's splats in the picture
        self.picture: gpu.types.GPUTexture = None  # premultiplied, in the captures' own encoding
        self._sorted_for: object = None

    def render(
        self, objects: list[Placed], view: View, window: Floats, depth: Floats | None = None
    ) -> None:
        """Draw `picture` against the scene's `depth`."""
        finish(self.steps(objects, view, window, depth, _ALL))

    def steps(
        self, objects: list[Placed], view: View, window: Floats, depth: Floats | None, piece: int
    ) -> Job[None]:
        """`render`, in steps that each unpack or draw no more than `piece` splats."""
        blocks = [placed.block(view, window) for placed in objects]
        inputs = blocks, [placed.key for placed in objects]
        ellipses = self._with_room_for(objects)
        if inputs != self._sorted_for:
            self._sorted_for = None
            yield from part(ellipses.update(objects, blocks, view, piece), 0, 0.5)
        self._sorted_for, self.counts = inputs, ellipses.counts
        self._clear(view.size, depth)
        for first in range(0, sum(self.counts), piece):
            yield 0.5 + 0.5 * first / sum(self.counts)
            test = "NONE" if depth is None else "LESS_EQUAL"
            with self._target.bind(), gpu_state("ALPHA_PREMULT", test):
                ellipses.draw(view.size, first, piece)

    def composite(self, backdrop: tuple[float, ...]) -> None:
        """Blend the picture over the bound frame buffer, which is in linear light."""
        with gpu_state("ALPHA_PREMULT"):
            self._device.fill(programs.COMPOSITE, picture=self.picture, backdrop=backdrop)

    def _with_room_for(self, objects: list[Placed]) -> Ellipses:
        rows, drawn = max(o.splats.rows for o in objects), sum(o.most_drawn for o in objects)
        room = self.ellipses
        if not (room and room.most_rows == rows and drawn <= room.most_drawn <= 3 * drawn):
            room = self.ellipses = self._sorted_for = None  # so that it is freed first
            room = self.ellipses = Ellipses(self._device, rows, drawn)
        return room

    def _clear(self, size: tuple[int, int], depth: Floats | None) -> None:
        if not self.picture or (self.picture.width, self.picture.height) != size:
            self.picture = textures.new(size, "RGBA16F")
            self._hidden_beyond = textures.new(size, "DEPTH_COMPONENT32F")
            self._target = gpu.types.GPUFrameBuffer(
                depth_slot=self._hidden_beyond, color_slots=self.picture
            )
            self._depth: Floats | None = None
        with self._target.bind():
            if depth is not None and depth is not self._depth:
                scene_depth, self._depth = textures.of_floats(depth, size, "R32F"), depth
                with gpu_state("NONE", "ALWAYS", write_depth=True):
                    self._device.fill(programs.DEPTH, scene_depth=scene_depth)
            self._target.clear(color=(0, 0, 0, 0))
