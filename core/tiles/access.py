"""Fetching one tileset's files with whatever its service grants, and renewing that when it ends.

Google's root names its tiles with a session that lasts about three hours, and ion's endpoint lends
a token for about one. All of it follows from an address and a `Network`, which are plain data.
"""

import math
import time
from dataclasses import dataclass, field, replace
from threading import Event, Lock
from typing import Any

from ..errors import OctantError
from ..reading import Damaged, parse_json
from . import addresses, services
from .fetching import Fetcher, Key, Network, Refused
from .services import Service, Terms
from .tile import File

_MOST_RENEWALS = 3  # for one file
_REST_SECONDS = 30  # after a renewal that failed, as a service bills for each


class Outdated(OctantError):
    """The service no longer knows a file by the name that it once gave. Open the tileset again."""


@dataclass(frozen=True)
class Grant:
    """What a service has allowed for a while."""

    root: str = field(repr=False)
    keys: tuple[Key, ...]
    terms: Terms
    session: str = field(default="", repr=False)
    probe: str = field(default="", repr=False)  # a file that is served for as long as this lasts

    def hide(self) -> None:
        """Keep its secrets out of this process's log."""
        for key in (*self.keys, Key("", f"session={self.session}")):
            key.hide()

    def may_have_ended(self, address: str, status: int) -> bool:
        statuses = {400, 401, 403, 404} if self.session else {401, 403}
        return bool(self.probe) and status in statuses and addresses.may_learn(address, self.probe)

    def applied(self, address: str) -> str:
        """An address with this session in the place of the one that it was named with."""
        if not (self.session and addresses.may_learn(address, self.probe)):
            return address
        named_with = addresses.parameter(address, "session")
        bare = addresses.without_pairs(address, f"session={named_with}")
        return addresses.with_query(bare, f"session={self.session}")


@dataclass(frozen=True)
class Grants:
    first: Grant  # the tiles are named as this one named them
    current: Grant


class Access:
    """Any thread may call it. Those that are refused at the same time share one renewal."""

    def __init__(self, address: str, network: Network, closed: Event) -> None:
        self._network, self._closed, self._fetcher = network, closed, Fetcher(network)
        self._address, self._lock = address, Lock()
        self._first = self._grant = Grant("", network.keys, Terms())
        self._failure, self._failed_at = "", -math.inf

    @property
    def grants(self) -> Grants:
        return Grants(self._first, self._grant)

    def resume(self, grants: Grants) -> None:
        """Carry on from another process, without the new session that a service would bill."""
        self._first, self._grant = grants.first, grants.current
        self._first.hide()
        self._grant.hide()

    def open(self, fresh: bool = False) -> File:
        """The tileset's first file."""
        self._first, file = self._sign_in(fresh)
        self._grant = self._first
        return file

    def get(self, address: str, cancelled: Event, fresh: bool = False) -> File:
        renewals = 0
        while True:
            grant = self._grant
            try:
                return self._get(grant, address, cancelled, fresh)
            except Refused as refusal:
                if renewals == _MOST_RENEWALS or not grant.may_have_ended(address, refusal.status):
                    raise
                if self._renew(grant, fresh):
                    renewals += 1
                elif (grant.root, grant.session) == (self._first.root, self._first.session):
                    raise
                else:
                    raise Outdated(
                        f"{addresses.name_of(address)} is not in the renewed session; retry."
                    ) from None

    def close(self) -> None:
        self._fetcher.close()

    def _get(self, grant: Grant, address: str, cancelled: Event, fresh: bool) -> File:
        address = grant.applied(address)
        return self._fetcher.get(address, cancelled, fresh, grant.keys, grant.terms.may_keep)

    def _renew(self, grant: Grant, at_once: bool) -> bool:
        """Replace a grant that has ended. Returns False if it holds, and the file is at fault."""
        with self._lock:
            if self._grant is not grant:
                return True
            if not at_once and time.monotonic() - self._failed_at < _REST_SECONDS:
                raise OctantError(self._failure)
            if self._holds(grant):
                return False
            try:
                renewed, _ = self._sign_in(fresh=True)
                if renewed.session and not self._holds(renewed):
                    raise OctantError(
                        f"{self._title} refuses the tiles of a new session; "
                        "check the key's restrictions and quota, and retry."
                    )
            except OctantError as error:
                self._failure, self._failed_at = str(error), time.monotonic()
                raise
            self._grant = renewed
            return True

    def _holds(self, grant: Grant) -> bool:
        try:
            self._get(grant, grant.probe, self._closed, fresh=True)
        except Refused:
            return False
        return True

    @property
    def _title(self) -> str:
        return services.title(self._address) or addresses.name_of(self._address)

    def _sign_in(self, fresh: bool) -> tuple[Grant, File]:
        address, service = self._address, services.of(self._address)
        grant = Grant(address, self._network.keys, services.terms_of(address))
        if service is Service.ION:
            asset = services.asset_in(self._first_file(service), self._title)
            asset.key.hide()
            others = [key for key in grant.keys if not addresses.may_learn(address, key.host)]
            terms = services.terms_of(asset.address, asset.credits)
            grant = Grant(asset.address, (asset.key, *others), terms, probe=asset.address)
        if service is Service.GOOGLE:
            file = self._first_file(service)
        else:
            file = self._get(grant, grant.root, self._closed, fresh)
        if link := _link_with_session(file):
            session = addresses.parameter(link, "session")
            grant = replace(grant, session=session, probe=link)
            grant.hide()
        return grant, file

    def _first_file(self, service: Service) -> File:
        """A service's answer to the user's own secret. It starts a session, so it is never kept."""
        secret = services.SECRET_NAMES[service]
        try:
            return self._fetcher.get(self._address, self._closed, cached=False)
        except Refused as refusal:
            advice = {
                Service.GOOGLE: "of a project with billing and the Map Tiles API enabled",
                Service.ION: "that may read this asset, and check the asset's ID",
            }[service]
            raise OctantError(
                f"{self._title} was refused with error {refusal.status}; give an {secret} {advice}."
            ) from None
        except OctantError as error:
            name = addresses.name_of(self._address)
            raise OctantError(str(error).replace(name, self._title, 1)) from None


def _link_with_session(root: File) -> str:
    """The address of the first file that a tileset names with a session, on its own host."""
    if not (addresses.is_remote(root.address) and b"session" in root.data):
        return ""
    try:
        waiting: list[Any] = [parse_json(root.data).get("root")]
    except Damaged:
        return ""  # its reader says so
    for each in waiting:
        if isinstance(each, list):
            waiting += each
        elif isinstance(each, dict):
            uri = each.get("uri", each.get("url"))
            if isinstance(uri, str) and addresses.parameter(uri, "session"):
                link = addresses.redirected(root.address, uri.strip())
                if link and addresses.may_learn(link, root.address):
                    return link
            waiting += [each.get(name) for name in ("content", "contents", "children")]
    return ""
