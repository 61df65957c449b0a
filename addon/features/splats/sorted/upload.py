"""A mesh's splats on the GPU: 16 bytes of place, 16 of attributes, and up to 32 of SH."""

from dataclasses import dataclass

import bpy
import gpu
import numpy as np

from .....core.splats import packing, repacking
from .....core.splats.detail import tree
from ....geometry.splats import storage
from . import textures


@dataclass(frozen=True, eq=False)
class Uploaded:
    info: storage.SplatInfo
    row_shift: int
    textures: dict[str, gpu.types.GPUTexture]

    @property
    def rows(self) -> int:
        return self.info.count + self.info.merged


def upload(obj: bpy.types.Object) -> Uploaded:
    info = storage.required_info(obj)
    packed = repacking.as_packed(storage.read_attributes(obj), info.layout)
    position = packed.pop(packing.POSITION)
    shift, absent = (len(position).bit_length() + 1) // 2, np.zeros(len(position), np.int32)
    sh = [packing.SH.format(k) for k in range(info.layout.sh_words)]
    places = [*position.T, packed.pop(tree.NODE, absent)]
    made = {"places": textures.of_columns(places, shift=shift)}
    for texture, names in {
        "attributes": [packing.COLOUR, packing.SCALE, packing.ROTATION, tree.PARENT],
        "sh_low": sh[:4],
        "sh_high": sh[4:],
    }.items():
        columns = [packed.pop(name, absent) for name in names]
        made[texture] = textures.of_columns(columns, shift=shift) if names else made["places"]
    return Uploaded(info, shift, made)
