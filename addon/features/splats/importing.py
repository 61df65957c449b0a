"""From splat files to objects in the scene."""

from functools import cache
from pathlib import Path

import bpy

from ....core.errors import OctantError
from ....core.parallel import in_background
from ....core.progress import Job, part
from ....core.splats.axes import UP_ROTATIONS
from ....core.splats.formats.opening import open_capture
from ....core.splats.loading import Quality, StoredSplats, load
from ....core.splats.model import Capture
from ...base import feature
from ...base.selection import link_to_active_collection, select_only
from ...base.transactions import all_or_nothing
from ...geometry.splats import modifiers, storage
from . import orientation


def import_splats(
    paths: list[Path], quality: Quality = Quality.BALANCED, lod: bool = True, up_axis: str = "AUTO"
) -> Job[tuple[list[bpy.types.Object], list[str]]]:
    """Gives the new objects and notes for the user. Blender data changes only at the end."""
    captures = [open_file(path) for path in paths]
    loaded, done, total = [], 0, sum(capture.count for capture in captures)
    try:
        for capture in captures:
            job = in_background(load(capture, quality, lod))
            loaded.append(
                (yield from part(job, done / total, (done := done + capture.count) / total))
            )
        with all_or_nothing():
            objects = [
                add_object(
                    _name_of(each.path), stored, each.up_axis if up_axis == "AUTO" else up_axis
                )
                for each, stored in zip(captures, loaded, strict=True)
            ]
    except MemoryError:
        raise out_of_memory(capture.path) from None
    select_only(objects)
    feature.announce()
    named = [f"{path.name}: " if len(paths) > 1 else "" for path in paths]
    return objects, [name + note for name, s in zip(named, loaded, strict=True) for note in s.notes]


def open_file(path: Path) -> Capture:
    _expose_image_library()
    return open_capture(path)


def out_of_memory(path: Path) -> OctantError:
    return OctantError(f"{path.name} does not fit in memory; close other programs, or decimate it.")


def add_object(name: str, stored: StoredSplats, up_axis: str) -> bpy.types.Object:
    obj = bpy.data.objects.new(name, storage.create_mesh(name, stored))
    obj.rotation_euler, obj[orientation.RECORD] = UP_ROTATIONS[up_axis], up_axis
    modifiers.add(obj)
    link_to_active_collection(obj)
    return obj


@cache
def _expose_image_library() -> None:
    """The Blender program has OpenImageIO on its path, and the bpy module does not."""
    if not bpy.app.binary_path:
        bpy.utils.expose_bundled_modules()


def _name_of(path: Path) -> str:
    if path.is_dir() or path.name.lower() in {"meta.json", "lod-meta.json"}:
        return (path if path.is_dir() else path.parent).resolve().name
    return path.stem.removesuffix(".compressed")
