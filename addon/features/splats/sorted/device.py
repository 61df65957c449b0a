"""Compiled programs, and running them."""

from typing import Any

import gpu
import numpy as np
from gpu_extras.batch import batch_for_shader

from .....core.arrays import Floats, Ints
from . import programs, textures
from .programs import GROUP, QUADS, Program, ShaderError
from .status import Status

# Two kinds of denormal float and two of NaN.
_AWKWARD_WORDS = np.array([0x00010001, 0x80000001, 0x7F800001, 0xFFFFFFFF], np.uint32)


class Device:
    def __init__(self) -> None:
        self.computes = True
        try:
            self._shaders = {each: programs.compile_program(each) for each in programs.COMPUTE}
        except ShaderError:
            self._shaders, self.computes = {}, False
        self._screen = self._batch(programs.ECHO, [(-1, -1), (3, -1), (-1, 3)])
        corners = [(x, y, quad) for quad in range(QUADS) for y in (-1, 1) for x in (-1, 1)]
        triangles = np.add.outer(np.arange(QUADS) * 4, [[0, 1, 2], [2, 1, 3]]).reshape(-1, 3)
        self._quads = self._batch(programs.ELLIPSES, corners, triangles.tolist())
        source = textures.of_floats(_AWKWARD_WORDS.view(np.float32), (1, 1), "RGBA32F")
        if not self._holds_awkward_words(source):
            raise ShaderError("the GPU alters packed data")
        Status.get().can_patch = self.computes and self._patches_exactly()

    def compute(self, program: Program, threads: int, /, **inputs: Any) -> None:
        gpu.compute.dispatch(self._bound(program, inputs), -(-threads // GROUP), 1, 1)

    def patch(
        self, texture: gpu.types.GPUTexture, shift: int, rows: Ints, columns: list[Floats | Ints]
    ) -> None:
        """Overwrite some rows of a texture of four channels."""
        new = {"new_rows": textures.of_columns([rows], "R32F")}
        new["new_texels"] = textures.of_columns(columns)
        count = len(rows)
        self.compute(programs.PATCH, count, patched=texture, count=count, row_shift=shift, **new)

    def fill(self, program: Program, /, **inputs: Any) -> None:
        self._screen.draw(self._bound(program, inputs))

    def draw_quads(self, program: Program, quads: int, /, **inputs: Any) -> None:
        if quads:
            shader = self._bound(program, inputs)
            self._quads.draw_instanced(shader, instance_count=-(-quads // QUADS))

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

    def _holds_awkward_words(self, source: gpu.types.GPUTexture) -> bool:
        """Whether the GPU has left odd floats alone. Tidying them would garble packed splats."""
        target = gpu.types.GPUTexture((1, 1), format="RGBA32F")
        gpu.state.blend_set("NONE")
        with gpu.types.GPUFrameBuffer(color_slots=target).bind():
            self.fill(programs.ECHO, source=source)
        return np.ravel(target.read()).tolist() == ((_AWKWARD_WORDS >> 16) * 2 + 1).tolist()

    def _patches_exactly(self) -> bool:
        texture = textures.of_floats(np.zeros(4, np.float32), (1, 1), "RGBA32F")
        try:
            self.patch(texture, 0, np.zeros(1, np.int32), list(_AWKWARD_WORDS[:, None]))
        except ShaderError:
            return False
        return self._holds_awkward_words(texture)
