"""Dropping what writers get wrong in a glTF, where the picture can do without it."""

from collections.abc import Iterator
from typing import Any

from ...gltf.buffers import WIDTHS
from ...schema import whole

_OPTIONAL_WIDTHS = {"NORMAL": {3}, "TANGENT": {4}, "COLOR": {3, 4}, "TEXCOORD": {2}}


def drop_dangling(document: Any) -> None:
    """Drop optional references to nothing, such as a material of -1. It runs before any check."""

    def drop(owner: Any, key: str, kind: str) -> None:
        if not _names_one(document, kind, owner.get(key)):
            owner.pop(key, None)

    drop(document, "scene", "scenes")
    nodes = list(_objects(document.get("nodes")))
    # A tile that would be left with nothing is better named as damaged than shown as a hole.
    shows_some = any(_names_one(document, "meshes", node.get("mesh")) for node in nodes)
    for node in nodes:
        if shows_some or node.get("mesh") == -1:
            drop(node, "mesh", "meshes")
    for owners, key in ((nodes, "children"), (_objects(document.get("scenes")), "nodes")):
        for owner in (each for each in owners if isinstance(each.get(key), list)):
            sound = [each for each in owner[key] if _names_one(document, "nodes", each)]
            owner[key] = sound if sound or key == "children" else owner[key]
    for mesh in _objects(document.get("meshes")):
        for primitive in _objects(mesh.setdefault("primitives", [])):
            primitive.setdefault("attributes", {})
            drop(primitive, "material", "materials")
            if primitive.get("indices") == -1:
                del primitive["indices"]
    for image in _objects(document.get("images")):
        drop(image, "bufferView", "bufferViews")
    for texture in _objects(document.get("textures")):
        drop(texture, "sampler", "samplers")
        for each in (texture, *_members(texture.get("extensions"))):
            drop(each, "source", "images")
    for owner, key in texture_uses(document):
        if not _names_one(document, "textures", owner[key].get("index")):
            del owner[key]


def drop_misfits(document: Any) -> None:
    """Drop normals, colours and UVs that do not cover the vertices, in a checked document."""
    for mesh in document.get("meshes", ()):
        for attributes in (p["attributes"] for p in mesh["primitives"]):
            arrays = {name: document["accessors"][index] for name, index in attributes.items()}
            for name, about in arrays.items():
                widths = _OPTIONAL_WIDTHS.get(name.partition("_")[0])
                short = about["count"] < arrays.get("POSITION", about)["count"]
                absent = "bufferView" not in about
                if widths and (short or absent or WIDTHS.get(about["type"]) not in widths):
                    del attributes[name]


def texture_uses(document: Any) -> list[tuple[Any, str]]:
    """Each place where a material names a texture, as an object and its key."""
    return [
        (owner, key)
        for material in _objects(document.get("materials"))
        for owner in (material, *_members(material), *_members(material.get("extensions")))
        for key, use in owner.items()
        if key.endswith("Texture") and isinstance(use, dict)
    ]


def _names_one(document: Any, kind: str, index: Any) -> bool:
    return isinstance(listed := document.get(kind), list) and whole(index) and index < len(listed)


def _objects(values: Any) -> Iterator[Any]:
    return (each for each in (values if isinstance(values, list) else ()) if isinstance(each, dict))


def _members(value: Any) -> Iterator[Any]:
    return _objects(list(value.values()) if isinstance(value, dict) else None)
