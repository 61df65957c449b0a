"""Blender's glTF importer, run in a scene of its own so that it selects nothing of the user's."""

import json
import tempfile
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout
from io import StringIO
from pathlib import Path

import bpy

from ....core import threads
from ....core.errors import OctantError
from ....core.tiles.content.model import Bundle
from . import blocks

_INDEX = "octant_mesh"


class NeedsObjectMode(OctantError):
    pass


def meshes(bundle: Bundle, own: Callable[[bpy.types.ID], object]) -> dict[int, bpy.types.Mesh]:
    """Import a bundle's meshes, by their index in it. `own` gets each data-block that stays."""
    if bpy.context.mode != "OBJECT":
        raise NeedsObjectMode(f"{bundle.name} needs Blender's glTF importer; go to Object Mode.")
    before, scene = _data_blocks(), bpy.data.scenes.new(".Octant Import")
    try:
        ran = _run(bundle, scene)
        found = {obj[_INDEX]: obj.data for obj in scene.objects if obj.data and _INDEX in obj}
        if not (ran and any(mesh.vertices for mesh in found.values())):
            what = ", ".join(bundle.importer_features)
            raise OctantError(
                f"{bundle.name} uses {what}, which this Blender's glTF importer could not decode; "
                "tile it without that."
            )
    except BaseException:
        bpy.data.batch_remove(_data_blocks() - before)
        raise
    made = _data_blocks() - before
    staying = {block for block in made if block.id_type in {"MESH", "MATERIAL", "IMAGE"}}
    for block in staying:
        block.rename(f".{block.name}")
        own(block)
    bpy.data.batch_remove(made - staying)
    return found


def _data_blocks() -> set[bpy.types.ID]:
    """Node groups are left out: the importer shares them between imports."""
    return {*blocks.of_tile_kinds(), *bpy.data.scenes} - set(bpy.data.node_groups)


def _run(bundle: Bundle, scene: bpy.types.Scene) -> bool:
    nodes = [{"mesh": i, "extras": {_INDEX: i}} for i in range(len(bundle.document["meshes"]))]
    scenes = [{"nodes": list(range(len(nodes)))}]
    document = bundle.document | {"nodes": nodes, "scenes": scenes, "scene": 0}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "tile.gltf"
        for name, data in {**bundle.files, path.name: json.dumps(document).encode()}.items():
            path.with_name(name).write_bytes(data)
        if bpy.app.version < (5, 0):  # it can crash in an override while another thread runs
            threads.wait_for_all()
        with (
            bpy.context.temp_override(scene=scene, view_layer=scene.view_layers[0]),
            redirect_stdout(StringIO()),
            redirect_stderr(StringIO()),
        ):
            try:
                bpy.ops.import_scene.gltf(filepath=str(path), import_select_created_objects=False)
            except (RuntimeError, AttributeError):  # the second, where the importer is disabled
                return False
    return True
