"""Drawing the scene and its sorted splats through a camera, into an array."""

from functools import reduce

import bpy
import gpu
import numpy as np

from .....core.arrays import Floats
from .....core.errors import OctantError
from .....core.view import View
from ....base.temporary import overridden
from ....scene import cameras
from ....scene.preview import Preview
from . import drawing, pooling, programs, textures
from .device import Device, gpu_state
from .programs import ShaderError
from .renderer import Renderer
from .scene_depth import bound_depth
from .self_test import checked_device

_SAMPLES = 2  # of the meshes, along each side of a pixel


class Painter:
    """Keeps the shaders and arrays from frame to frame. Its methods need a GPU context."""

    def __init__(self, preview: Preview) -> None:
        self._preview = preview
        self._tools: tuple[Device, Renderer] | None = None

    def paint(self, camera: bpy.types.Object, objects: list[bpy.types.Object]) -> Floats:
        """The frame as it is displayed: (height, width, 4), premultiplied, bottom row first."""
        try:
            return self._paint(camera, list(filter(drawing.can_be_read, objects)))
        except ShaderError as error:
            raise OctantError(
                f"The splats were not drawn, as {error}; use Blender's own playblast."
            ) from None

    def close(self) -> None:
        self._tools = None
        if bpy.app.background:  # no viewport has a use for them
            pooling.discard()

    def _paint(self, camera: bpy.types.Object, objects: list[bpy.types.Object]) -> Floats:
        scene, depsgraph = self._preview.scene, self._preview.view_layer.depsgraph
        view = cameras.camera_view(camera, scene, depsgraph)
        window = cameras.window_matrix(camera, scene, depsgraph)
        (width, height), largest = view.size, gpu.capabilities.max_texture_size_get()
        if not (samples := min(_SAMPLES, largest // max(view.size))):
            raise OctantError(f"This GPU draws up to {largest:,} pixels; lower the resolution.")
        if not self._tools:
            self._tools = (device := checked_device()), Renderer(device)
        device, renderer = self._tools

        meshes = _offscreen((width * samples, height * samples))
        depth = self._draw_scene(meshes, view, window)
        inputs = {"scene_colour": meshes.texture_color, "samples": samples}
        inputs["scene_depth"] = textures.of_floats(depth, (meshes.width, meshes.height), "R32F")
        result, nothing = textures.new(view.size, "RGBA32F"), textures.new(view.size, "RGBA16F")
        for texture in (result, nothing):
            texture.clear(format="FLOAT", value=(0, 0, 0, 0))
        placed = list(filter(None, (pooling.placed(obj, view, device, True) for obj in objects)))
        # More samples would sharpen the splats, so they are drawn for each side of a mesh's edge.
        depths = [depth[y::samples, x::samples] for y, x in np.ndindex(samples, samples)]
        for far_side, extreme in enumerate((np.minimum, np.maximum)):
            if placed:
                renderer.render(placed, view, window, reduce(extreme, depths).ravel())
            picture = renderer.picture if placed else nothing
            with gpu.types.GPUFrameBuffer(color_slots=result).bind(), gpu_state("ADDITIVE_PREMULT"):
                device.fill(programs.RESOLVE, picture=picture, far_side=far_side, **inputs)
        return textures.read(result, 4).reshape(height, width, 4)

    def _draw_scene(self, target: gpu.types.GPUOffScreen, view: View, window: Floats) -> Floats:
        """Have Blender draw all but the sorted splats, and return its depth."""
        shading = self._preview.space.shading
        with overridden(shading, type="SOLID"):  # Material Preview leaves no depth off screen
            self._preview.draw(target, view, window)
        with target.bind():
            depth = bound_depth((target.width, target.height))
        if shading.type != "SOLID":
            self._preview.draw(target, view, window)
        return depth.reshape(-1, target.width)


def _offscreen(size: tuple[int, int]) -> gpu.types.GPUOffScreen:
    try:
        return gpu.types.GPUOffScreen(*size, format="RGBA16F")
    except RuntimeError as error:
        raise MemoryError from error
