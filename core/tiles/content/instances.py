"""Where an i3dm file or EXT_mesh_gpu_instancing repeats a model: (n, 4, 4) matrices."""

import numpy as np

from ...arrays import Floats
from ...gltf.buffers import Buffers
from ...reading import Damaged
from ...splats.covariance import rotation_matrices
from .. import geodesy
from .model import check_count
from .tables import Table


def of_table(table: Table, tile_transform: Floats) -> Floats:
    positions = table.positions()
    axes = _orientations(table, positions, tile_transform)
    if "SCALE" in table:
        axes = axes * table.column("SCALE", "<f4", 1)[:, None]
    if "SCALE_NON_UNIFORM" in table:
        axes = axes * table.column("SCALE_NON_UNIFORM", "<f4", 3)[:, None]
    return _matrices(axes, positions)


def of_attributes(attributes: dict[str, int], buffers: Buffers) -> Floats:
    count = buffers.accessor(next(iter(attributes.values()))).count if attributes else 1
    check_count(count, buffers.name)

    def read(name: str, *default: float) -> Floats:
        if name not in attributes:
            return np.tile(np.array(default, float)[:, None], count)
        accessor = buffers.accessor(attributes[name])
        if accessor.count < count or accessor.width != len(default):
            raise Damaged(f"its {name} does not match its instances")
        return accessor.floats(0, count)

    turns = np.roll(read("ROTATION", 0, 0, 0, 1), 1, axis=0)
    axes = rotation_matrices(turns / np.linalg.norm(turns, axis=0)) * read("SCALE", 1, 1, 1)
    return _matrices(axes.transpose(2, 0, 1), read("TRANSLATION", 0, 0, 0).T)


def _orientations(table: Table, positions: Floats, tile_transform: Floats) -> Floats:
    right: Floats
    up: Floats
    if "NORMAL_UP" in table:
        right, up = (table.column(f"NORMAL_{each}", "<f4", 3) for each in ("RIGHT", "UP"))
    elif "NORMAL_UP_OCT32P" in table:
        right, up = (_unfolded(table, f"NORMAL_{each}_OCT32P") for each in ("RIGHT", "UP"))
    elif table.about.get("EAST_NORTH_UP") and table.count:
        if not np.linalg.det(tile_transform[:3, :3]):
            raise Damaged("its tile is scaled to nothing")
        latitude, longitude, _ = geodesy.geodetic(geodesy.moved(positions, tile_transform))
        axes = np.linalg.inv(tile_transform[:3, :3]) @ geodesy.east_north_up(latitude, longitude)
        return axes / np.linalg.norm(axes, axis=1, keepdims=True)
    else:
        return np.eye(3)
    return np.stack([right, up, np.cross(right, up)], axis=-1)


def _unfolded(table: Table, key: str) -> Floats:
    """Unit vectors from points on an octahedron that was folded flat."""
    flat = table.column(key, "<u2", 2) / 65535 * 2 - 1
    height = 1 - np.abs(flat).sum(axis=1, keepdims=True)
    vectors = np.hstack([flat - np.copysign(np.maximum(-height, 0), flat), height])
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def _matrices(axes: Floats, positions: Floats) -> Floats:
    matrices = np.tile(np.eye(4), (len(positions), 1, 1))
    matrices[:, :3, :3], matrices[:, :3, 3] = axes, positions
    return matrices
