"""Telling whether two node trees do the same, wherever their nodes lie and whatever their names."""

from hashlib import blake2b
from typing import Any

import bpy


def digest(tree: bpy.types.NodeTree) -> str:
    """A short hash of the nodes, their settings, values and links. Data-blocks count by name."""
    place = {node: number for number, node in enumerate(tree.nodes)}
    links = sorted(
        [(place[end.node], end.identifier) for end in (link.from_socket, link.to_socket)]
        for link in tree.links
        if not link.is_muted
    )
    parts = list(map(_describe, tree.nodes)), links, bool(tree.animation_data)
    return blake2b(repr(parts).encode(), digest_size=6).hexdigest()


def _describe(node: bpy.types.Node) -> object:
    common = bpy.types.Node.bl_rna.properties
    settings = {
        each.identifier: _plain(getattr(node, each.identifier))
        for each in node.bl_rna.properties
        if each.identifier not in common and not each.is_readonly
    }
    values = {
        socket.identifier: _plain(socket.default_value)
        for socket in (node.outputs if node.type in {"VALUE", "RGB"} else node.inputs)
        if socket.enabled and hasattr(socket, "default_value")
    }
    return node.bl_idname, node.mute, sorted(settings.items()), sorted(values.items())


def _plain(value: Any) -> object:
    if isinstance(value, float):
        return f"{value:.6g}"  # the last digit of a logarithm differs between platforms
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, bpy.types.bpy_struct):
        return getattr(value, "name", "")
    return sorted(value) if isinstance(value, set) else list(map(_plain, value))
