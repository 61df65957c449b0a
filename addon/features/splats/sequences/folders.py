"""Where a sequence's files are. Blender mends no add-on's paths on Save As or Append."""

import os
from contextlib import suppress
from pathlib import Path

import bpy

from ....base.stamps import SEQUENCE


def written(obj: bpy.types.Object) -> str:
    """The folder as the user sees it, which may be relative to the .blend."""
    return obj[SEQUENCE]["folder"] if SEQUENCE in obj else ""


def write(obj: bpy.types.Object, folder: str) -> None:
    obj[SEQUENCE].update({"folder": folder, "absolute": str(_absolute(folder))})


def choose(obj: bpy.types.Object, folder: Path) -> None:
    write(obj, str(folder))
    if bpy.context.preferences.filepaths.use_relative_paths:
        _relate(obj, bpy.data.filepath)


def of(obj: bpy.types.Object) -> Path:
    """The folder, or where it last was if the .blend has moved without it."""
    library = obj.library or (obj.override_library and obj.override_library.reference.library)
    named, last = _absolute(written(obj), library), Path(obj[SEQUENCE]["absolute"])
    return named if named.is_dir() or not last.is_dir() else last


def after_load(objects: list[bpy.types.Object]) -> None:
    for obj in filter(_is_local, objects):
        if (folder := of(obj)).is_dir():
            obj[SEQUENCE]["absolute"] = str(folder)


def relate_to(objects: list[bpy.types.Object], blend: str) -> None:
    """Make the relative folders right for a .blend. A first save makes all of them relative."""
    first = not bpy.data.filepath and bpy.context.preferences.filepaths.use_relative_paths
    for obj in filter(_is_local, objects):
        if (first or written(obj).startswith("//")) and Path(obj[SEQUENCE]["absolute"]).is_dir():
            _relate(obj, blend)


def _relate(obj: bpy.types.Object, blend: str) -> None:
    folder = obj[SEQUENCE]["absolute"]
    with suppress(ValueError):  # it is on another drive
        folder = bpy.path.relpath(folder, start=str(Path(blend).parent)) if blend else folder
    obj[SEQUENCE]["folder"] = folder


def _absolute(folder: str, library: bpy.types.Library | None = None) -> Path:
    relative = folder.replace("\\", "/") if folder.startswith("//") else folder
    return Path(os.path.abspath(bpy.path.abspath(relative, library=library)))  # noqa: PTH100


def _is_local(obj: bpy.types.Object) -> bool:
    return not (obj.library or obj.override_library)
