"""What is left to Blender's importer, with every file beside it so that it reads nothing else."""

from typing import Any

from ...gltf.buffers import Buffers
from ...reading import printable
from ...splats.formats.gltf import holds_splats
from . import materials
from .meshes import MODES, TRIANGLES
from .model import Bundle, Foreign

_COMPRESSIONS = {"KHR_draco_mesh_compression", "EXT_meshopt_compression", "KHR_meshopt_compression"}
# Octant applies these itself, or they do not change the picture.
_HANDLED = {
    *("CESIUM_RTC", "EXT_mesh_gpu_instancing", "KHR_techniques_webgl", "KHR_blend"),
    *("EXT_mesh_features", "EXT_instance_features", "EXT_structural_metadata"),
    *("EXT_feature_metadata", "CESIUM_primitive_outline", "KHR_texture_basisu"),
}
_READ = {"KHR_mesh_quantization", "KHR_texture_transform", "EXT_texture_webp"}
_COPIED = ("asset", "accessors", "bufferViews", "materials", "samplers")
_VERTEX_BYTES = 200  # with its share of the triangles


def importer_features(document: Any) -> list[str]:
    required = {each for each in document.get("extensionsRequired", ()) if "gaussian" not in each}
    found = required - _HANDLED - _READ - materials.EXTENSIONS
    for material in document.get("materials", ()):
        found |= materials.importer_features(material)
    for mesh in document.get("meshes", ()):
        for primitive in plain_primitives(mesh):
            found |= _COMPRESSIONS & set(primitive.get("extensions", ()))
            if primitive.get("mode", TRIANGLES) not in MODES:
                found.add("lines")
    for view in document.get("bufferViews", ()):
        found |= set(view.get("extensions", ()))
    if any("sparse" in accessor for accessor in document.get("accessors", ())):
        found.add("sparse arrays")
    return sorted(map(printable, found))


def meshes(buffers: Buffers, reasons: list[str]) -> list[Foreign]:
    """Bundle a glTF for the importer, with an entry for each of its meshes."""
    document, files = buffers.document, {}
    copy = {key: document[key] for key in _COPIED if key in document}
    for key in ("extensionsUsed", "extensionsRequired"):
        copy[key] = [each for each in document.get(key, ()) if each not in _HANDLED]
    copy["buffers"] = []
    for index, about in enumerate(document.get("buffers", ())):
        if "uri" in about or not index:  # any other is meshopt's placeholder
            about = {**about, "uri": f"{index}.bin"}
            files[about["uri"]] = buffers.buffer(index).read()
        copy["buffers"].append(about)

    copy["images"], copy["textures"], picture_bytes = [], [], 0
    for texture in document.get("textures", ()):
        name = f"image-{(source := materials.image_of(texture, buffers.name))}"
        if name not in files:
            picture = materials.picture(buffers, source)
            files[name], picture_bytes = picture.data, picture_bytes + picture.bytes
            copy["images"].append({"uri": name})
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
