"""The depth of what Blender has drawn in a viewport, read back only when it may have changed."""

from dataclasses import dataclass
from functools import cache

import bpy
import gpu
import numpy as np

from .....core.arrays import Floats
from ....base import rna
from ....base.handlers import Handlers
from ....base.session import State


@dataclass
class _Revision(State):
    token: object = None


def _revision() -> object:
    """Something that is equal until the file is edited, an undo is made or the frame changes."""
    state = _Revision.get()
    state.token = state.token or object()
    return state.token


class SceneDepth:
    def __init__(self) -> None:
        self.values: Floats = np.zeros(0, np.float32)  # a new array only when they differ
        self._read_for: object = None

    def update(self, space: bpy.types.SpaceView3D, region: bpy.types.Region) -> None:
        size, view = (region.width, region.height), region.data.perspective_matrix.copy()
        place = size, view, bpy.context.view_layer.as_pointer()
        key = place, _revision(), _settings(space), _clipping(region.data)
        # Sculpting and painting change what is drawn, and tell no handler.
        if key != self._read_for or bpy.context.mode != "OBJECT":
            values = bound_depth(size)
            moved = not isinstance(self._read_for, tuple) or place != self._read_for[0]
            if moved or not np.array_equal(values, self.values):
                self.values = values
            self._read_for = key


def bound_depth(size: tuple[int, int]) -> Floats:
    """Read back the depth of the bound frame buffer, which Python cannot sample."""
    depth = np.empty(size[0] * size[1], np.float32)
    into = gpu.types.Buffer("FLOAT", depth.size, depth)
    gpu.state.active_framebuffer_get().read_depth(0, 0, *size, data=into)
    return depth


def _settings(space: bpy.types.SpaceView3D) -> object:
    """What a viewport shows, which changes with a redraw and no other notice."""
    structs = space, space.overlay, space.shading
    values = [_reader(each.bl_rna.identifier)(each, 0) for each in structs]
    return values, space.shading.type, bool(space.local_view)


def _clipping(view: bpy.types.RegionView3D) -> object:
    return view.use_clip_planes and [tuple(plane) for plane in view.clip_planes]


@cache
def _reader(type_name: str) -> rna.Reader:
    kind = getattr(bpy.types, type_name).bl_rna
    numbers = {p.identifier for p in kind.properties if p.type in {"BOOLEAN", "FLOAT", "INT"}}
    return rna.reader(kind, lambda name: name not in numbers)


def _on_change(*_: object) -> None:
    _Revision.get().token = None


HANDLERS = Handlers(depsgraph_update_post=_on_change, frame_change_post=_on_change)
