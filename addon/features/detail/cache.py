"""The disk cache of stand-ins and smaller images, by their content."""

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import bpy
import diskcache

from ....core.errors import OctantError
from ...base import preferences
from ...base.temporary import overridden

_CYCLES = "texture_cache_directory"
_VERSION = 2  # raise it whenever what is built from the same content changes


def folder() -> Path:
    chosen = preferences.current().detail_folder
    return Path(bpy.path.abspath(chosen)) if chosen else preferences.user_folder("detail")


def get(*key: object) -> bytes | None:
    with _opened() as cache:
        return cache.get(repr((_VERSION, *key)), retry=True)


def has(*key: object) -> bool:
    with _opened() as cache:
        return repr((_VERSION, *key)) in cache


def put(value: bytes, *key: object) -> None:
    with _opened() as cache:
        cache.set(repr((_VERSION, *key)), value, retry=True)


def count() -> int:
    """How many things it holds, with Cycles' files."""
    with _opened() as cache:
        return len(cache) + sum(1 for _ in (folder() / "cycles").rglob("*"))


def clear() -> None:
    with _opened() as cache:
        cache.clear(retry=True)
    shutil.rmtree(folder() / "cycles", ignore_errors=True)


@contextmanager
def for_cycles() -> Iterator[None]:
    """Keep Cycles' texture cache here and not beside each image, unless the user chose a place."""
    settings = bpy.context.preferences
    was_dirty, unset = settings.is_dirty, getattr(settings.filepaths, _CYCLES, None) == ""
    try:
        with overridden(
            settings.filepaths, **{_CYCLES: f"{folder() / 'cycles'}/"} if unset else {}
        ):
            yield
    finally:
        settings.is_dirty = was_dirty


@contextmanager
def _opened() -> Iterator[diskcache.Cache]:
    limit = preferences.current().detail_gigabytes * 2**30
    try:
        with diskcache.Cache(str(folder()), size_limit=limit) as cache:
            yield cache
    except (OSError, sqlite3.Error) as error:
        raise OctantError(
            f"The detail cache in {folder()} cannot be used ({error}); "
            "choose another folder in Octant's preferences."
        ) from None
