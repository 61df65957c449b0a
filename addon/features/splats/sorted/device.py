"""Compiled programs, and running them."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import gpu
import numpy as np
from gpu_extras.batch import batch_for_shader

from .....core.arrays import Floats, Ints
from . import programs, textures
from .programs import GROUP, QUADS, RUN, Program


class Device:
    """Runs programs. `checked_device` makes one that `computes` only if this GPU does it right."""

    def __init__(self, computes: bool = True) -> None:
        self.computes = computes
        self.seconds: dict[str, float] | None = None  # if set, each pass is waited for and timed
        self._shaders: dict[Program, gpu.types.GPUShader] = {}
        self._screen = self._batch(programs.FLOAT_WORDS, [(-1, -1), (3, -1), (-1, 3)])
        corners = [(x, y, quad) for quad in range(QUADS) for y in (-1, 1) for x in (-1, 1)]
        triangles = np.add.outer(np.arange(QUADS) * 4, [[0, 1, 2], [2, 1, 3]]).reshape(-1, 3)
        self._quads = self._batch(programs.ELLIPSES, corners, triangles.tolist())
        self._anything = textures.of_floats(np.zeros(1, np.float32), (1, 1), "R32F")

    def compile_all(self) -> None:
        for program in programs.COMPUTE:
            self._shader(program)

    def compute(self, program: Program, threads: int, /, **inputs: Any) -> None:
        with self._timed(program):
            gpu.compute.dispatch(self._bound(program, inputs), -(-threads // GROUP), 1, 1)

    def patch(
        self, texture: gpu.types.GPUTexture, shift: int, rows: Ints, columns: list[Floats | Ints]
    ) -> None:
        """Overwrite some rows of a texture of four channels."""
        self.copy(textures.of_columns(columns), texture, shift, rows)

    def copy(
        self, source: gpu.types.GPUTexture, target: gpu.types.GPUTexture, shift: int, rows: Ints
    ) -> None:
        """Write a working array's first entries to these rows of a texture."""
        new = {"new_rows": textures.of_columns([rows], "R32F"), "new_texels": source}
        threads = -(-len(rows) // RUN)  # a GPU may have no more than four million
        self.compute(
            programs.PATCH, threads, patched=target, count=len(rows), row_shift=shift, **new
        )

    def fill(self, program: Program, /, **inputs: Any) -> None:
        with self._timed(program):
            self._screen.draw(self._bound(program, inputs))

    def draw_quads(self, program: Program, quads: int, /, **inputs: Any) -> None:
        with self._timed(program):
            shader = self._bound(program, inputs)
            self._quads.draw_instanced(shader, instance_count=-(-quads // QUADS))

    def read_words(self, texture: gpu.types.GPUTexture, last_two: bool = False) -> Ints:
        """Two channels of each texel, as (n, 2) words.

        They go through a draw, as Blender puts no barrier between a compute pass and a read.
        """
        target = textures.new((texture.width, texture.height), "RGBA32F")
        program = programs.WORDS if texture.format.endswith("UI") else programs.FLOAT_WORDS
        with gpu.types.GPUFrameBuffer(color_slots=target).bind(), gpu_state("NONE"):
            self._screen.draw(self._bound(program, {"source": texture, "last_two": last_two}))
        halves = textures.read(target, 4).astype(np.uint32)
        return halves[:, ::2] | halves[:, 1::2] << 16

    def wait(self) -> None:
        """Return when the GPU has done all that it was given."""
        self.read_words(self._anything)

    @contextmanager
    def _timed(self, program: Program) -> Iterator[None]:
        start = time.perf_counter()
        yield
        if self.seconds is not None:
            self.wait()
            self.seconds[program.name] += time.perf_counter() - start

    def _shader(self, program: Program) -> gpu.types.GPUShader:
        if program not in self._shaders:
            word_type = "UINT_2D" if self.computes else "FLOAT_2D"
            self._shaders[program] = programs.compile_program(program, word_type)
        return self._shaders[program]

    def _batch(self, program: Program, corners: Any, triangles: Any = None) -> gpu.types.GPUBatch:
        shader = self._shader(program)
        return batch_for_shader(shader, "TRIS", {"corner": corners}, indices=triangles)

    def _bound(self, program: Program, inputs: dict[str, Any]) -> gpu.types.GPUShader:
        shader = self._shader(program)
        shader.bind()
        for name in (*program.samplers, *program.words):
            shader.uniform_sampler(name, inputs[name])
        for name in program.images:
            shader.image(name, inputs[name])
        for name, kind in program.constants.items():
            (shader.uniform_int if kind[0] == "I" else shader.uniform_float)(name, inputs[name])
        if "p" in inputs:
            shader.uniform_block("p", inputs["p"])
        return shader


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
