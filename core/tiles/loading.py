"""Blender's side of loading a tileset: orders for the worker, and tiles from what it delivers."""

import itertools
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, replace
from functools import partial
from threading import Event
from typing import Any, TypeVar

import numpy as np

from ..arrays import Floats
from ..errors import OctantError
from ..reading import reading
from ..worker_process import WorkerProcess
from . import addresses, tileset
from .fetching import Network
from .orders import Connection, Delivery, Opening, TileOrder
from .scheduler import Decoded
from .services import Terms
from .tile import File, Tile

T = TypeVar("T")


class TileWorker(WorkerProcess):
    """The one worker of all tilesets. It ends when the last of them closes."""

    open_tilesets = 0


@dataclass
class _Awaited:
    delivery: Future[Delivery]
    outcome: Future[Any]
    finish: Callable[[Delivery], Any]
    cancelled: Event | None


class TileLoader:
    """Its futures finish inside `receive`, and are running while the worker decodes."""

    _numbers = itertools.count()

    def __init__(self, worker: TileWorker, address: str, network: Network) -> None:
        self.to_local: Floats = np.eye(4)
        self.distrusted: set[Tile] = set()  # their next fetch passes the caches by
        self.is_outdated = False  # its service has renamed the files, so it must be opened again
        self._worker, self._connection = worker, Connection(next(self._numbers), address, network)
        self._awaited: dict[int, _Awaited] = {}
        self._is_open = True
        worker.open_tilesets += 1
        for key in network.keys:
            key.hide()

    @property
    def terms(self) -> Terms:
        """What the publisher asks, once the tileset is open."""
        return grants.current.terms if (grants := self._connection.grants) else Terms()

    def open(self, fresh: bool = False) -> Future[Tile]:
        name = addresses.name_of(self._connection.address)
        return self._order(name, lambda: Opening(self._connection, fresh, name), _root_in)

    def load(self, tile: Tile, cancelled: Event) -> Future[Decoded]:
        fresh, document = tile in self.distrusted, tile.document
        self.distrusted.discard(tile)
        files = tile.name, document.address, tile.uris, bool(tile.make_subtree)
        place = tile.transform, document.up_axis, self.to_local

        def request() -> TileOrder:
            return TileOrder(self._connection, fresh, *files, *place)

        return self._order(tile.name, request, partial(_decoded, tile), cancelled)

    def receive(self, seconds: float, wait: float = 0.0) -> None:
        """Take in what has arrived, for about `seconds` at most, waiting up to `wait` for some."""
        for ticket, awaited in self._awaited.items():
            if awaited.cancelled and awaited.cancelled.is_set():
                self._worker.cancel(ticket)
                awaited.cancelled = None
        has_some = any(awaited.delivery.done() for awaited in self._awaited.values())
        self._worker.receive(seconds, 0 if has_some or not self._awaited else wait)
        for ticket, awaited in list(self._awaited.items()):
            if awaited.delivery.done():
                self._finish(self._awaited.pop(ticket))
            elif awaited.delivery.running() and not awaited.outcome.running():
                awaited.outcome.set_running_or_notify_cancel()

    def close(self) -> None:
        if not self._is_open:
            return
        self._is_open = False
        while self._awaited:
            self._worker.cancel(self._awaited.popitem()[0])
        self._worker.tell(self._connection.number)
        self._worker.open_tilesets -= 1
        if not self._worker.open_tilesets:
            self._worker.stop()

    def _order(
        self,
        name: str,
        request: Callable[[], object],
        finish: Callable[[Delivery], T],
        cancelled: Event | None = None,
    ) -> Future[T]:
        ticket, delivery = self._worker.submit(name, request)
        awaited = self._awaited[ticket] = _Awaited(delivery, Future(), finish, cancelled)
        return awaited.outcome

    def _finish(self, awaited: _Awaited) -> None:
        try:
            delivery = awaited.delivery.result()
            self.is_outdated |= delivery.is_outdated
            if delivery.grants:
                delivery.grants.current.hide()
                self._connection = replace(self._connection, grants=delivery.grants)
            if delivery.fault:
                raise OctantError(delivery.fault)
            awaited.outcome.set_result(awaited.finish(delivery))
        except Exception as error:
            awaited.outcome.set_exception(error)


def _root_in(delivery: Delivery) -> Tile:
    return _roots(delivery, None)[0]


def _roots(delivery: Delivery, link: Tile | None) -> list[Tile]:
    roots = []
    for address, about in delivery.tilesets:
        with reading((file := File(address, b"")).name):
            roots.append(tileset.root_of(file, about, link))
    return roots


def _decoded(tile: Tile, delivery: Delivery) -> Decoded:
    decoded = Decoded(delivery.parts, _roots(delivery, tile))
    if tile.make_subtree and delivery.subtree:
        with reading(tile.name):
            decoded.children = tile.make_subtree(tile, delivery.subtree)
    pictures = {each.key: each.bytes for part in decoded.parts for each in part.pictures}
    own_bytes = delivery.link_bytes + sum(part.bytes for part in decoded.parts)
    decoded.costs = {tile: own_bytes, **pictures}
    # Publishers join the names of their sources with semicolons.
    lines = delivery.credits | {tile.document.copyright}
    decoded.credits = frozenset(name.strip() for line in lines for name in line.split(";")) - {""}
    return decoded
