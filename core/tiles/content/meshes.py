"""glTF primitives as few meshes, moved in float64."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...arrays import Floats, Ints
from ...gltf.buffers import Buffers
from ...reading import Damaged
from .. import geodesy
from . import points
from .materials import MaterialReader
from .model import Mesh, Part, centred

POINTS, TRIANGLES, STRIP, FAN = 0, 4, 5, 6
MODES = {POINTS, TRIANGLES, STRIP, FAN}


def parts(
    placed: Sequence[tuple[Any, Floats]], buffers: Buffers, specs: MaterialReader
) -> list[Part]:
    """Join primitives, each under its matrix, into as few meshes and clouds as possible."""
    alike, clouds = defaultdict(list), []
    for primitive, matrix in placed:
        mesh = _read(primitive, matrix, buffers, specs)
        if primitive.get("mode") == POINTS:
            colours = np.ones((len(mesh.positions), 4)) if mesh.colours is None else mesh.colours
            clouds.append((mesh.positions, (colours * mesh.specs[0].colour).astype(np.float32)))
        elif len(mesh.triangles):
            alike[mesh.normals is None, mesh.colours is None, mesh.uvs is None].append(mesh)
    made = [_joined(meshes) for meshes in alike.values()]
    if clouds:
        made.append(points.part_of(*map(np.concatenate, zip(*clouds, strict=True))))
    return made


def _read(primitive: Any, matrix: Floats, buffers: Buffers, specs: MaterialReader) -> Mesh:
    attributes = primitive["attributes"]
    count = buffers.accessor(attributes["POSITION"]).count

    def values(name: str, *widths: int) -> Floats:
        accessor = buffers.accessor(attributes[name])
        if accessor.count < count or accessor.width not in widths:
            raise Damaged(f"its {name} does not match its vertices")
        return accessor.floats(0, count).T

    spec, uv_set, uv_matrix = specs.of(primitive)
    triangles, linear = _triangles(primitive, count, buffers), matrix[:3, :3]
    if np.linalg.det(linear) < 0:
        triangles = triangles[:, ::-1]
    positions = geodesy.moved(values("POSITION", 3), matrix)
    mesh = Mesh(positions, triangles, None, None, None, [spec], np.zeros(0, np.int32))
    if "NORMAL" in attributes and not spec.unlit:
        normals = values("NORMAL", 3) @ np.linalg.pinv(linear)
        mesh.normals = np.nan_to_num(normals / np.linalg.norm(normals, axis=1, keepdims=True))
    if spec.vertex_colours:
        colours = values("COLOR_0", 3, 4)
        mesh.colours = np.pad(colours, ((0, 0), (0, 4 - colours.shape[1])), constant_values=1)
    if spec.picture:
        uvs = values(f"TEXCOORD_{uv_set}", 2) @ uv_matrix[:2, :2].T + uv_matrix[:2, 2]
        mesh.uvs = np.nan_to_num(uvs).astype(np.float32).take(triangles.ravel(), axis=0)
    return mesh


def _triangles(primitive: Any, count: int, buffers: Buffers) -> Ints:
    order, mode = np.arange(count), primitive.get("mode", TRIANGLES)
    if "indices" in primitive:
        accessor = buffers.accessor(primitive["indices"])
        order = accessor.indices(count, "a triangle names a vertex that is not there")
    if mode in {STRIP, FAN}:
        step = np.arange(max(len(order) - 2, 0))
        strip = [step, step + 1 + step % 2, step + 2 - step % 2]
        fan = [step + 1, step + 2, 0 * step]
        triangles = order[np.column_stack(strip if mode == STRIP else fan)]
    else:
        triangles = order[: len(order) // 3 * 3 * (mode == TRIANGLES)].reshape(-1, 3)
    # Blender allows no edge from a vertex to itself.
    a, b, c = triangles.T
    return triangles[(a != b) & (b != c) & (c != a)].astype(np.int32)


def _joined(meshes: list[Mesh]) -> Part:
    def column(name: str) -> Floats | None:
        each = [getattr(mesh, name) for mesh in meshes]
        return None if each[0] is None else np.ascontiguousarray(np.concatenate(each), np.float32)

    positions, centre = centred(np.concatenate([mesh.positions for mesh in meshes]))
    starts = np.cumsum([0, *(len(mesh.positions) for mesh in meshes[:-1])]).tolist()
    triangles = np.concatenate([m.triangles + at for m, at in zip(meshes, starts, strict=True)])
    slots = {spec: slot for slot, spec in enumerate(dict.fromkeys(m.specs[0] for m in meshes))}
    chosen = np.array([slots[mesh.specs[0]] for mesh in meshes], np.int32)
    indices = np.repeat(chosen, [len(mesh.triangles) for mesh in meshes])
    normals, colours, uvs = map(column, ("normals", "colours", "uvs"))
    whole = Mesh(positions, triangles, normals, colours, uvs, list(slots), indices)
    return Part(whole, geodesy.translation(centre)[None])
