"""What is left to Blender's importer, with every file beside it so that it reads nothing else."""

from copy import deepcopy
from typing import Any

from ...gltf import expanding
from ...gltf.buffers import Buffers
from ...reading import printable
from ...splats.formats.gltf import holds_splats
from . import materials, mending, textures
from .meshes import MODES, TRIANGLES
from .model import Bundle, Foreign
from .textures import Textures

# Octant applies these itself, or they do not change the picture.
_HANDLED = {
    *("CESIUM_RTC", "EXT_mesh_gpu_instancing", "KHR_techniques_webgl", "KHR_blend"),
    *("EXT_mesh_features", "EXT_instance_features", "EXT_structural_metadata"),
    *("EXT_feature_metadata", "CESIUM_primitive_outline", "KHR_materials_common"),
    *expanding.EXTENSIONS,
    *textures.EXTENSIONS,
}
_READ = {"KHR_mesh_quantization", "KHR_texture_transform"}
_COPIED = ("asset", "accessors", "bufferViews", "samplers")
_VERTEX_BYTES = 200  # with its share of the triangles


def importer_features(document: Any) -> list[str]:
    required = {each for each in document.get("extensionsRequired", ()) if "gaussian" not in each}
    found = required - _HANDLED - _READ - materials.EXTENSIONS
    for material in document.get("materials", ()):
        found |= materials.importer_features(material)
    for mesh in document.get("meshes", ()):
        for primitive in plain_primitives(mesh):
            if primitive.get("mode", TRIANGLES) not in MODES:
                found.add("lines")
    return sorted(map(printable, found))


def meshes(buffers: Buffers, pictures: Textures, reasons: list[str]) -> list[Foreign]:
    """Bundle a glTF for the importer, with an entry for each of its meshes."""
    document, files = buffers.document, {}
    copy = {key: document[key] for key in _COPIED if key in document}
    for key in ("extensionsUsed", "extensionsRequired"):
        copy[key] = [each for each in document.get(key, ()) if each not in _HANDLED]
    copy["buffers"] = [{"byteLength": 1} for _ in document.get("buffers", ())]
    for index in {view["buffer"] for view in document.get("bufferViews", ())}:
        files[name := f"{index}.bin"] = buffers.buffer(index).read()
        copy["buffers"][index] = {"uri": name, "byteLength": len(files[name])}

    copy["images"], copy["textures"], picture_bytes = [], [], 0
    copy["materials"] = deepcopy(document.get("materials", []))
    for owner, key in mending.texture_uses(copy):
        if not (picture := pictures.picture(index := owner[key]["index"])):
            del owner[key]
            continue
        if (name := picture.key.hex()) not in files:
            files[name], picture_bytes = picture.data, picture_bytes + picture.bytes
            copy["images"].append({"uri": name})
        texture, owner[key]["index"] = document["textures"][index], len(copy["textures"])
        sampler = {"sampler": texture["sampler"]} if "sampler" in texture else {}
        copy["textures"].append({"source": copy["images"].index({"uri": name}), **sampler})

    copy["meshes"] = [{"primitives": plain_primitives(mesh)} for mesh in document["meshes"]]
    bundle = Bundle(buffers.name, copy, files, reasons)
    share = picture_bytes // len(copy["meshes"])
    return [
        Foreign(bundle, index, share + _VERTEX_BYTES * vertex_count(mesh["primitives"], document))
        for index, mesh in enumerate(copy["meshes"])
    ]


def vertex_count(primitives: list[Any], document: Any) -> int:
    return sum(document["accessors"][p["attributes"]["POSITION"]]["count"] for p in primitives)


def plain_primitives(mesh: Any) -> list[Any]:
    return [p for p in mesh["primitives"] if "POSITION" in p["attributes"] and not holds_splats(p)]
