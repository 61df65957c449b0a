"""The keys that hosts are sent. They live in the preferences, and must never reach a .blend."""

import base64
import os
import uuid
from collections.abc import Iterator
from urllib.parse import unquote

import bpy

from ....core.tiles import addresses, services
from ....core.tiles.fetching import Key, Network
from ...base.preferences import current, user_folder


def network(key_name: str, address: str) -> Network:
    """How to fetch the tileset at an address, which holds the name of its own key."""
    keys = [key for name, key in _host_keys() if name in {"", key_name}]
    if not any(addresses.may_learn(address, key.host) for key in keys if services.of(address)):
        keys += _service_key(address)
    size = current().cache_megabytes << 20
    return Network(bpy.app.online_access, tuple(keys), user_folder("tiles") if size else None, size)


def is_known(address: str) -> bool:
    """Whether a new tileset at a service's address would have a key."""
    return any(addresses.may_learn(address, key.host) for key in network("", address).keys)


def _service_key(address: str) -> list[Key]:
    """For a service's tileset with no key of its own: the environment's, or the last one given."""
    if not (service := services.of(address)):
        return []
    secret = os.environ.get(services.VARIABLES[service], "").strip()
    if secret and services.is_official(address):
        return [Key(services.HOSTS[service], services.query_for(service, secret))]
    return [key for _, key in _host_keys() if addresses.may_learn(address, key.host)][-1:]


def _host_keys() -> Iterator[tuple[str, Key]]:
    for each in current().host_keys:
        host = each.host.strip() if "://" in each.host else f"https://{each.host.strip()}"
        name, _, value = each.header.partition(":")
        headers = ((name.strip(), value.strip()),) if value else ()
        if addresses.is_remote(host) and addresses.is_valid(host):  # it may be half typed
            yield each.name, Key(host, each.query.strip("?& "), headers)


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
