"""A glTF model as parts, by way of its nodes, its instances, its centre and its up axis."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ...arrays import Floats
from ...gltf.expanding import expand
from ...gltf.nodes import mesh_nodes
from ...reading import Damaged
from ...schema import LARGEST
from ...splats.axes import upright
from ...splats.formats.gltf import holds_splats, open_nodes
from .. import geodesy
from . import foreign, instances, mending, meshes
from .containers import Model
from .materials import MaterialReader
from .model import Part, check_count

Nodes = Sequence[tuple[Any, Floats]]


def parts(model: Model, transform: Floats, up_axis: str, to_local: Floats) -> list[Part]:
    buffers, document = model.buffers, model.buffers.document
    expand(buffers)
    mending.drop_misfits(document)
    own_centre = document.get("extensions", {}).get("CESIUM_RTC", {}).get("center", 0)
    inner = geodesy.translation(model.centre + own_centre) @ upright(up_axis)
    outer = (to_local @ transform)[None]
    if model.instances:
        outer = outer @ instances.of_table(model.instances, transform)
    else:  # one place is best applied to the vertices, in float64
        inner, outer = outer[0] @ inner, np.eye(4)[None]

    single: list[tuple[Any, Floats]] = []
    groups: list[tuple[Nodes, Floats]] = [(single, outer)]
    for node, matrix in mesh_nodes(document):
        if repeats := node.get("extensions", {}).get("EXT_mesh_gpu_instancing"):
            own = inner @ matrix @ instances.of_attributes(repeats["attributes"], buffers)
            check_count(len(own) * len(outer) + sum(len(p) for _, p in groups), model.name)
            groups.append(([(node, np.eye(4))], (outer[:, None] @ own).reshape(-1, 4, 4)))
        else:
            single.append((node, inner @ matrix))
    reader = _Reader(model)
    return [
        Part(part.geometry, places @ part.places[0])
        for nodes, places in groups
        if len(places)
        for part in (*reader.surfaces(nodes), *reader.splats(nodes))
    ]


class _Reader:
    def __init__(self, model: Model) -> None:
        self._buffers, self._document = model.buffers, model.buffers.document
        self._specs, self._count = MaterialReader(self._document, model.textures), 0
        reasons = foreign.importer_features(self._document) if self._document.get("meshes") else []
        self._foreign = foreign.meshes(model.buffers, model.textures, reasons) if reasons else []

    def surfaces(self, nodes: Nodes) -> list[Part]:
        placed = [
            (primitive, matrix)
            for node, matrix in nodes
            for primitive in foreign.plain_primitives(self._document["meshes"][node["mesh"]])
            if foreign.vertex_count([primitive], self._document)
        ]
        for primitive, _ in placed:
            position = primitive["attributes"]["POSITION"]
            arrays = position, primitive.get("indices", position)
            self._count += max(self._document["accessors"][i]["count"] for i in arrays)
        check_count(self._count, self._buffers.name)
        if not self._foreign:
            return meshes.parts(placed, self._buffers, self._specs)
        as_imported = upright("Y").T  # the importer turns vertices to Z up
        return [Part(self._foreign[n["mesh"]], (matrix @ as_imported)[None]) for n, matrix in nodes]

    def splats(self, nodes: Nodes) -> list[Part]:
        every = self._document.get("meshes")
        nodes = [n for n in nodes if any(map(holds_splats, every[n[0]["mesh"]]["primitives"]))]
        if not nodes:
            return []
        if not all(abs(np.linalg.det(matrix)) > 1 / LARGEST for _, matrix in nodes):
            raise Damaged("its splats are scaled to nothing")
        return [Part.of_splats(open_nodes(Path(self._buffers.name), self._buffers, nodes))]
