"""A few bits about each splat on the GPU, which is all that selecting or deleting uploads."""

from dataclasses import dataclass

import bpy
import gpu
import numpy as np

from .....core.arrays import Ints, Mask
from .....core.splats import states
from .....core.splats.crops import Crop
from .....core.splats.packing import POSITION
from ....geometry.splats import storage, tables
from .. import registry
from . import textures


@dataclass(eq=False)
class _Flags:
    planes: list[Ints]  # in the order of stored.glsl
    texture: gpu.types.GPUTexture
    crop: Crop | None


def flags_of(obj: bpy.types.Object, crop: Crop | None) -> gpu.types.GPUTexture:
    """A texel for each 32 rows. A crop by a mesh is worked out here, as no shader can."""
    by_object, crop = registry.derived(obj, _by_object), crop if crop and crop.has_mesh else None
    planes = [*registry.derived(obj, _state_planes), registry.derived(obj, selected_plane)[0]]
    known = by_object.get(obj.session_uid)
    if known and known.crop == crop:
        if all(a is b for a, b in zip(planes, known.planes, strict=False)):
            return known.texture
        cropped = known.planes[-1]
    elif crop:
        cropped = _plane(~crop.keeps(storage.read_attributes(obj, [POSITION])[POSITION].T))
    else:
        cropped = np.zeros_like(planes[0])
    planes.append(cropped)
    made = by_object[obj.session_uid] = _Flags(planes, textures.of_columns([*planes]), crop)
    return made.texture


def selected_plane(obj: bpy.types.Object) -> tuple[Ints, int]:
    """The bits, and how many originals are selected. A merged splat goes with most of its own."""
    selected = tables.selection(obj)
    count = int(np.count_nonzero(selected[storage.required_info(obj).merged :]))
    if count and (nodes := registry.derived(obj, registry.table_of).tree):
        chosen = nodes.count(selected & states.present(nodes.states))
        selected[: len(nodes)] = 2 * chosen > nodes.shown_counts
    return _plane(selected), count


def _state_planes(obj: bpy.types.Object) -> list[Ints]:
    info = storage.required_info(obj)
    found = storage.read_attributes(obj, [states.STATE])
    own = found.get(states.STATE, np.zeros(info.count + info.merged, np.int8))
    return [_plane(own & bits != 0) for bits in (states.GONE, states.STALE)]


def _by_object(_obj: bpy.types.Object) -> dict[int, _Flags]:
    return {}


def _plane(bits: Mask) -> Ints:
    packed = np.packbits(bits, bitorder="little")
    return np.pad(packed, (0, -len(packed) % 4)).view(np.int32)
