"""From a splat file to an object in the scene."""

from collections.abc import Iterator
from contextlib import contextmanager
from math import pi
from pathlib import Path

import bpy

from ...core.errors import OctantError
from ...core.parallel import in_background
from ...core.progress import Job
from ...core.splats.formats.ply import open_ply
from ...core.splats.loading import Quality, StoredSplats, load
from . import controls, drivers, node_group, registry, storage
from .output_nodes import has_native_splats

# The rotation that turns each of a file's axes to Blender's +Z.
UP_ROTATIONS = {
    "X": (0, -pi / 2, 0),
    "Y": (pi / 2, 0, 0),
    "Z": (0, 0, 0),
    "NEGATIVE_X": (0, pi / 2, 0),
    "NEGATIVE_Y": (-pi / 2, 0, 0),
    "NEGATIVE_Z": (pi, 0, 0),
}


def import_splats(
    path: Path, quality: Quality = Quality.BALANCED, lod: bool = True, up_axis: str = "AUTO"
) -> Job[tuple[bpy.types.Object, list[str]]]:
    """Gives the new, active object and notes for the user. Blender data changes only at the end."""
    capture = open_ply(path)
    try:
        stored = yield from in_background(load(capture, quality, lod))
        obj = add_object(path.stem, stored, capture.up_axis if up_axis == "AUTO" else up_axis)
    except MemoryError:
        raise OctantError(
            f"{path.name} does not fit in memory; close other programs, or decimate it."
        ) from None
    return obj, stored.notes


def add_object(name: str, stored: StoredSplats, up_axis: str) -> bpy.types.Object:
    context = bpy.context
    with _all_or_nothing():
        obj = bpy.data.objects.new(name, storage.create_mesh(name, stored))
        obj.rotation_euler = UP_ROTATIONS[up_axis]
        modifier = obj.modifiers.new("Octant Splats", "NODES")
        modifier.node_group = node_group.ensure(stored.layout)
        modifier.show_in_editmode = False
        controls.NATIVE.set(modifier, has_native_splats())
        drivers.attach(modifier)
        if hasattr(obj, "cycles"):  # two cuts of one size are not one shape that has moved
            obj.cycles.use_deform_motion = False
        active = context.view_layer.active_layer_collection
        usable = active.is_visible and active.collection.is_editable
        usable = usable and not active.collection.override_library
        (active.collection if usable else context.scene.collection).objects.link(obj)
    if context.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")
    for other in list(context.view_layer.objects.selected):
        other.select_set(False)
    obj.select_set(True)
    context.view_layer.objects.active = obj
    registry.forget_objects()
    return obj


@contextmanager
def _all_or_nothing() -> Iterator[None]:
    def data_blocks() -> set[bpy.types.ID]:
        data = bpy.data
        return {*data.objects, *data.meshes, *data.node_groups, *data.materials}

    before = data_blocks()
    try:
        yield
    except BaseException:
        bpy.data.batch_remove(data_blocks() - before)
        raise
