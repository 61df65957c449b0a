"""A mesh's splats on the GPU: 16 bytes of place, 16 of attributes, and up to 32 of SH."""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import bpy
import gpu
import numpy as np

from .....core.arrays import Floats, Ints
from .....core.splats import anchors, packing, repacking
from .....core.splats.detail import tree
from .....core.splats.editing.table import Table
from .....core.splats.packing import PALETTE, POSITION, SH, Attributes, Layout
from .....core.splats.states import STATE
from ....base.session import State
from ....geometry.splats import storage
from .. import registry
from . import programs, textures
from .device import Device
from .status import Status

_SHAPE = POSITION, tree.PARENT, tree.NODE
_MOST_PATCHED = 1 / 4  # of the rows; beyond it, whole textures are as cheap


@dataclass(frozen=True, eq=False)
class Uploaded:
    info: storage.SplatInfo
    row_shift: int
    textures: dict[str, gpu.types.GPUTexture]
    checksums: dict[str, int]  # of the textures that have not been patched
    patches: list[tuple[str, Ints, list[Floats | Ints]]] = field(default_factory=list)

    @property
    def rows(self) -> int:
        return self.info.count + self.info.merged

    def catch_up(self, device: Device) -> None:
        """Apply the edits that have waited for a GPU context."""
        while self.patches:
            name, rows, columns = self.patches.pop(0)
            device.patch(self.textures[name], self.row_shift, rows, columns)


@dataclass
class _Latest(State):
    """Outlives a change of the mesh, most of whose textures will be the same as before."""

    survives_undo = True
    by_mesh: dict[int, Uploaded] = field(default_factory=dict)


def upload(obj: bpy.types.Object) -> Uploaded:
    info, latest = storage.required_info(obj), _Latest.get().by_mesh
    old = latest.pop(obj.data.session_uid, None)
    rows = info.count + info.merged
    checksums = old.checksums if old and old.rows == rows else {}
    kept = {name: old.textures[name] for name in checksums} if old else {}
    del old  # so that what cannot be used again is freed first
    packed = repacking.as_packed(storage.read_attributes(obj), info.layout)
    made = latest[obj.data.session_uid] = of_arrays(info, packed, kept, checksums)
    return made


def of_arrays(
    info: storage.SplatInfo,
    packed: Attributes,
    kept: dict[str, gpu.types.GPUTexture],
    checksums: dict[str, int],
) -> Uploaded:
    """Upload packed splats, emptying `packed`. It reuses `kept` textures that still fit."""
    made = Uploaded(info, ((info.count + info.merged).bit_length() + 1) // 2, {}, {})
    for name, wanted in _contents(info.layout).items():
        arrays = {key: np.ascontiguousarray(packed.pop(key)) for key in wanted if key in packed}
        checksum = made.checksums[name] = hash(tuple(zlib.crc32(a.data) for a in arrays.values()))
        texture = kept.pop(name, None)
        if not texture or checksum != checksums[name]:
            texture = textures.of_columns(_columns(arrays, wanted), shift=made.row_shift)
        made.textures[name] = texture
    for name in programs.SH_TEXTURES:
        made.textures.setdefault(name, made.textures["places"])
    return made


def patched(obj: bpy.types.Object, before: Uploaded, table: Table) -> Uploaded | None:
    """What is on the GPU, with the rows that an edit has changed. None if they are too many."""
    rows = np.unique(np.concatenate([np.zeros(0, np.int32), *table.touched])).astype(np.int32)
    after = replace(before, info=storage.required_info(obj), checksums=dict(before.checksums))
    if len(rows):
        if not Status.get().can_patch or len(rows) > len(table) * _MOST_PATCHED:
            return None
        layout = table.layout
        if table.changed <= {*layout.without_harmonics().data_types, *_SHAPE, STATE}:
            layout = layout.without_harmonics()
        table.need(layout.data_types)
        names = table.attributes.keys() & {*_SHAPE, *layout.data_types}
        block = {
            k: table.attributes[k] if k == PALETTE else table.attributes[k][rows] for k in names
        }
        block[POSITION] = anchors.moved(block[POSITION], np.linalg.inv(table.applied))
        packed = repacking.as_packed(block, layout)
        for name, columns in columns_by_texture(packed, layout).items():
            after.patches.append((name, rows, columns))
            after.checksums.pop(name, None)
    _Latest.get().by_mesh[obj.data.session_uid] = after
    return after


def discard(sparing: Iterable[bpy.types.Object] = ()) -> None:
    """Free the textures of all meshes but these objects'."""
    sparing, latest = list(sparing), _Latest.get()
    registry.discard(upload, sparing)
    spared = {obj.data.session_uid for obj in sparing}
    latest.by_mesh = {uid: each for uid, each in latest.by_mesh.items() if uid in spared}


def texture_names(layout: Layout) -> list[str]:
    return list(_contents(layout))


def columns_by_texture(packed: Attributes, layout: Layout) -> dict[str, list[Floats | Ints]]:
    return {name: _columns(packed, wanted) for name, wanted in _contents(layout).items()}


def _contents(layout: Layout) -> dict[str, list[str]]:
    sh = [SH.format(k) for k in range(layout.sh_words)]
    contents = {
        "places": [POSITION, tree.NODE],
        "attributes": [packing.COLOUR, packing.SCALE, packing.ROTATION, tree.PARENT],
        **dict(zip(programs.SH_TEXTURES, (sh[:4], sh[4:]), strict=True)),
    }
    return {name: wanted for name, wanted in contents.items() if wanted}


def _columns(packed: Attributes, wanted: list[str]) -> list[Floats | Ints]:
    absent = np.zeros(len(packed[wanted[0]]), np.int32)
    arrays = (packed.get(name, absent) for name in wanted)
    return [column for array in arrays for column in (array.T if array.ndim == 2 else [array])]
