"""glTF materials of the ordinary kind: one colour, one texture, and numbers."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from ...arrays import Floats
from ...schema import check, number, numbers, text, whole
from .model import MaterialSpec
from .textures import Textures

_SHADERS = "KHR_techniques_webgl"  # they cannot be run, but their inputs say enough
_COMMON = "KHR_materials_common"
EXTENSIONS = {"KHR_materials_unlit", _SHADERS, _COMMON, "KHR_blend"}
_WRAPS = {33071: "EXTEND", 33648: "MIRROR"}
_NEAREST = 9728
_Material = tuple[MaterialSpec, int, Floats]

_UV_CHANGE = {"offset": numbers(2), "scale": numbers(2), "rotation": number, "texCoord": whole}
_PBR = {
    "baseColorFactor": numbers(4),
    "metallicFactor": number,
    "roughnessFactor": number,
    "baseColorTexture": {
        "index!": "textures",
        "texCoord": whole,
        "extensions": {"KHR_texture_transform": _UV_CHANGE},
    },
}
_MATERIAL = {
    "pbrMetallicRoughness": _PBR,
    "emissiveFactor": numbers(3),
    "alphaMode": text,
    "alphaCutoff": number,
    "extensions": {_SHADERS: {"values": {}}, _COMMON: {"values": {}}},
}
SCHEMA = {
    "materials": [_MATERIAL],
    "meshes": [{"primitives": [{"material": "materials"}]}],
}


def importer_features(material: Any) -> set[str]:
    maps = {*material, *material.get("pbrMetallicRoughness", ())}
    maps &= {"normalTexture", "emissiveTexture", "metallicRoughnessTexture"}
    return maps | set(material.get("extensions", ())) - EXTENSIONS


class MaterialReader:
    """Reads a document's materials, each of them once."""

    def __init__(self, document: Any, textures: Textures) -> None:
        self._document, self._textures = document, textures
        self._known: dict[int | None, _Material] = {None: (MaterialSpec(), 0, np.eye(3))}

    def of(self, primitive: Any) -> _Material:
        """A primitive's material, its texture's UV set, and the matrix to Blender's UVs."""
        index, attributes = primitive.get("material"), primitive["attributes"]
        if index not in self._known:
            self._known[index] = self._read(self._document["materials"][index])
        spec, uv_set, uv_matrix = self._known[index]
        if "COLOR_0" in attributes:
            colour = (1.0,) * 4 if index is None else spec.colour
            spec = replace(spec, vertex_colours=True, colour=colour)
        if f"TEXCOORD_{uv_set}" not in attributes:
            spec = replace(spec, picture=None)
        return spec, uv_set, uv_matrix

    def _read(self, material: Any) -> _Material:
        extensions, pbr = material.get("extensions", {}), material.get("pbrMetallicRoughness", {})
        shader = extensions.get(_SHADERS) or extensions.get(_COMMON, {})
        if shader and not pbr:
            pbr = _from_shader_inputs(shader.get("values", {}))
            check(pbr, _PBR, self._document)
        spec = MaterialSpec(
            colour=_shares(pbr.get("baseColorFactor", (1, 1, 1, 1))),
            unlit="KHR_materials_unlit" in extensions or shader.get("technique") == "CONSTANT",
            metallic=float(pbr.get("metallicFactor", 1)),
            roughness=float(pbr.get("roughnessFactor", 1)),
            emission=_shares(material.get("emissiveFactor", (0, 0, 0))),
            alpha_mode=material.get("alphaMode", "OPAQUE"),
            alpha_cutoff=float(material.get("alphaCutoff", 0.5)),
            double_sided=bool(material.get("doubleSided")),
        )
        if not (use := pbr.get("baseColorTexture")):
            return spec, 0, np.eye(3)
        document = self._document
        texture = document["textures"][use["index"]]
        sampler = document["samplers"][texture["sampler"]] if "sampler" in texture else {}
        spec = replace(
            spec,
            picture=self._textures.picture(use["index"]),
            wrap=_WRAPS.get(sampler.get("wrapS", 0), "REPEAT"),
            smooth=sampler.get("magFilter") != _NEAREST,
        )
        change = use.get("extensions", {}).get("KHR_texture_transform", {})
        return spec, change.get("texCoord", use.get("texCoord", 0)), _uv_matrix(change)


def _shares(values: Any) -> tuple[float, ...]:
    return tuple(np.array(values, float).clip(0, 1).tolist())


def _from_shader_inputs(values: dict[str, Any]) -> dict[str, Any]:
    pbr: dict[str, Any] = {"metallicFactor": 0}
    for name, value in values.items():
        if isinstance(value, dict):
            pbr.setdefault("baseColorTexture", value)
        elif "diffuse" in name.lower() and numbers(4)(value):
            pbr["baseColorFactor"] = value
    return pbr


def _uv_matrix(change: Any) -> Floats:
    (x, y), (width, height) = change.get("offset", (0, 0)), change.get("scale", (1, 1))
    cosine, sine = math.cos(turn := change.get("rotation", 0)), math.sin(turn)
    # glTF counts from the top of a picture, and Blender from the bottom.
    return np.array(
        [[cosine * width, sine * height, x], [sine * width, -cosine * height, 1 - y], [0, 0, 1]]
    )
