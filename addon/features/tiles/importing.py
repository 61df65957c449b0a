"""From an address to a root in the scene."""

from contextlib import ExitStack
from pathlib import PurePosixPath
from urllib.parse import unquote, urlsplit

import bpy

from ....core.errors import OctantError
from ....core.progress import Job
from ....core.reading import printable
from ....core.tiles import addresses, services
from ....core.tiles.geodesy import Origin
from ...base import feature, preferences
from ...base.selection import link_to_active_collection, select_only
from . import keys, origin, registry, roots, streaming
from .registry import Tileset
from .stream import Opening, Source


def import_tileset(given: str, place: Origin | None = None) -> Job[Tileset]:
    """Add a root for a path or an address, reading only its first file. Tiles follow later.

    `place` becomes the scene's origin.
    """
    if not (given := given.strip().strip('"')):
        raise OctantError("No tileset was named; give a tileset.json or its address.")
    host_keys = preferences.current().host_keys
    with ExitStack() as undo:
        known = len(host_keys)
        source, key = keys.take_secrets(given)
        if len(host_keys) > known:
            undo.callback(lambda: host_keys.remove(host_keys.find(key)))
        address = roots.address_of(source)
        if not key:
            _require_key(address)
        opening = Opening(Source(address, keys.network(key, address)))
        undo.callback(opening.loader.close)
        yield from opening.waiting()
        undo.pop_all()
    if not source.startswith("//"):
        source = addresses.as_typed(address)
    if place:
        origin.store(bpy.context.scene, place)
    root = roots.create(_name_of(address), source, key, bpy.context.scene)
    link_to_active_collection(root)
    select_only([root])
    streaming.sync()
    feature.announce()
    tileset = registry.of(root) or Tileset(root)
    tileset.opening = opening
    tileset.advance(bpy.context.scene)
    return tileset


def _require_key(address: str) -> None:
    service = services.of(address)
    if service and services.is_official(address) and not keys.is_known(address):
        raise OctantError(
            f"{services.title(address)} needs an {services.SECRET_NAMES[service]}; "
            f"give one in the import dialog, or in the variable {services.VARIABLES[service]}."
        )


def _name_of(address: str) -> str:
    if title := services.title(address):
        return title
    parts = urlsplit(address)
    path = PurePosixPath(unquote(parts.path))
    name = path.parent.name if path.stem.lower() in {"tileset", "root", "lod-meta"} else path.stem
    return printable(name) or parts.hostname or "Tileset"
