"""The keys that hosts are sent. They live in the preferences, and must never reach a .blend."""

import base64
import uuid
from urllib.parse import unquote

import bpy

from ....core.tiles import addresses
from ....core.tiles.fetching import Key, Network
from ...base.preferences import current, user_folder


def network(key_name: str) -> Network:
    settings, keys = current(), []
    for each in settings.host_keys:
        host = each.host.strip() if "://" in each.host else f"https://{each.host.strip()}"
        name, _, value = each.header.partition(":")
        headers = ((name.strip(), value.strip()),) if value else ()
        usable = addresses.is_remote(host) and addresses.is_valid(host)  # it may be half typed
        if usable and each.name in {"", key_name}:
            keys.append(Key(host, each.query.strip("?& "), headers))
    size = settings.cache_megabytes << 20
    return Network(bpy.app.online_access, tuple(keys), user_folder("tiles") if size else None, size)


def take_secrets(source: str) -> tuple[str, str]:
    """Move a query and password to a host key. Returns the bare source and the key's name."""
    scheme, login, place, path, query = addresses.parts_of(source).values()
    if source.lower().startswith("file:"):
        return source.partition("?")[0], ""
    if len(scheme) < 2:  # one letter is a drive
        return source, ""
    host = f"{scheme.lower()}://{place}"
    bare = host + path
    if not (login or query):
        return bare, ""
    header = login and f"Authorization: Basic {base64.b64encode(unquote(login).encode()).decode()}"
    values, keys = (host, query, header), current().host_keys
    key = next((k for k in keys if k.name and (k.host, k.query, k.header) == values), None)
    if not key:
        key = keys.add()
        key.name, (key.host, key.query, key.header) = uuid.uuid4().hex, values
        bpy.context.preferences.is_dirty = True
    return bare, key.name
