"""Digests of what only a measured bake depends on: all that may cover or light something."""

import zlib
from collections import defaultdict
from collections.abc import Iterator
from pathlib import PureWindowsPath
from typing import Any

import bpy

from ....core.progress import Job
from ...base import bulk, stamps
from ...scene import links
from ...scene.camera_fingerprint import animation_parts, settings
from ...scene.digests import Digests, digest

_STEP = 256  # data-blocks between reports of progress
_FOLLOWED = {"OBJECT", "COLLECTION", "MESH", "CURVE", "CURVES", "POINTCLOUD", "VOLUME", "PARTICLE"}
_FOLLOWED |= {"MATERIAL", "LIGHT", "WORLD", "NODETREE", "IMAGE"}
_SETTINGS = {
    "OBJECT": ("instance_type", "show_instancer_for_render"),
    "MATERIAL": (
        *("use_backface_culling", "use_backface_culling_shadow", "surface_render_method"),
        *("displacement_method", "diffuse_color", "metallic", "roughness"),
    ),
    "LIGHT": ("exposure", "normalize"),
    "WORLD": ("color",),
}


def of(
    scene: bpy.types.Scene, objects: list[bpy.types.Object], reader: Digests
) -> Job[list[bytes]]:
    """Of the objects and all that they use, such as instanced sources outside the scene."""
    layers = [layer for layer in scene.view_layers if layer.use]
    overrides = [each for one in layers for each in (one.material_override, one.world_override)]
    probes = [obj for obj in scene.objects if obj.type == "LIGHT_PROBE"]
    found = [digest([*_picture(scene), *map(reader.nodes, overrides)])]
    blocks = _with_all_used([*objects, *probes, *_background(scene), scene.world, *overrides])
    for number, block in enumerate(blocks):
        if not number % _STEP:
            yield number / len(blocks)
        if parts := list(_parts(block, reader)):
            found.append(digest(parts))
    return found


def _picture(scene: bpy.types.Scene) -> Iterator[object]:
    yield from settings(scene.view_settings, ("exposure",))
    yield from settings(scene.render, ("use_freestyle", "use_simplify"))
    markers = sorted((m for m in scene.timeline_markers if m.camera), key=lambda m: m.frame)
    for camera in filter(None, [marker.camera for marker in markers] or [scene.camera]):
        if camera.type == "CAMERA":
            yield from settings(camera.data.stereo, ("interocular_distance", "pivot"))
            yield bool(camera.data.dof.focus_object)


def _background(scene: bpy.types.Scene) -> Iterator[bpy.types.Object]:
    for each in links.backgrounds(scene):
        yield from each.objects


def _with_all_used(blocks: list[bpy.types.ID | None]) -> list[bpy.types.ID]:
    uses = defaultdict(list)
    for block, users in bpy.data.user_map(key_types=_FOLLOWED, value_types=_FOLLOWED).items():
        for user in users:
            uses[user].append(block)
    found: set[bpy.types.ID] = set()
    while blocks:
        block = (block := blocks.pop()) and block.get(stamps.ORIGINAL_IMAGE, block)
        if block and block not in found and not _is_octants(block):
            found.add(block)
            blocks += uses[block]
            blocks += [stamps.instanced_by(block)] if block.id_type == "OBJECT" else []
    return list(found)


def _is_octants(block: bpy.types.ID) -> bool:
    """Whether Octant may change it with no edit by the user."""
    if block.id_type == "NODETREE":
        return any(key.startswith("octant_") for key in block.keys())  # noqa: SIM118
    if block.id_type == "OBJECT" and (stamps.is_tile(block) or stamps.is_splats(block)):
        return True
    return stamps.BAKE_PART in block or stamps.DETAIL_PART in block


def _parts(block: Any, reader: Digests) -> Iterator[object]:
    kind = block.id_type
    yield from settings(block, _SETTINGS[kind]) if kind in _SETTINGS else ()
    if kind == "OBJECT":
        linking = block.light_linking
        yield reader.rig(block), [reader.nodes(slot.material) for slot in block.material_slots]
        yield reader.rig(linking.receiver_collection), reader.rig(linking.blocker_collection)
    elif kind == "COLLECTION":
        yield block.hide_render, links.never_cull(block), block.instance_offset[:]
        yield reader.rig(block)
    elif kind == "MESH" and not block.is_editmode:
        yield reader.rig(block)
        for attribute in filter(
            None, map(block.attributes.get, (".corner_vert", "material_index"))
        ):
            yield zlib.crc32(bulk.ints(attribute.data, "value").data)
    elif kind == "IMAGE":
        yield PureWindowsPath(block.filepath.lstrip("/")).name  # saving elsewhere changes the rest
    elif tree := block if kind == "NODETREE" else getattr(block, "node_tree", None):
        yield reader.nodes(block), list(animation_parts(block)), *_wiring(tree)


def _wiring(tree: bpy.types.NodeTree) -> Iterator[object]:
    place = {node: number for number, node in enumerate(tree.nodes)}
    yield sorted(
        [(place[end.node], end.identifier) for end in (link.from_socket, link.to_socket)]
        for link in tree.links
        if not link.is_muted
    )
    for node in (each for each in tree.nodes if each.type in {"VALUE", "RGB"}):
        yield from settings(node.outputs[0], ("default_value",))
