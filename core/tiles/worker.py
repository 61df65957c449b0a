"""The tile worker's side: fetching and decoding, each on its own threads, for every tileset."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from threading import Event

from ..errors import Bugs, OctantError, as_user_error
from ..parallel import WORKERS
from ..reading import damaged_on, reading
from ..worker_process import Caller, Pipe, Word
from . import addresses, implicit, tileset
from .access import Access, Outdated
from .content import containers, gltf, points, sog_stretches
from .content.containers import Content, Linked
from .content.tables import Table
from .fetching import Refused
from .orders import Connection, Delivery, Opening, Order, TileOrder
from .scheduler import Limits
from .tile import File

Answer = Callable[[Word, object], None]

_PARSED_BYTES = 8  # for each byte of JSON
_RECENT_FILES, _RECENT_BYTES = 16, 4 << 20


def main(pipe: Pipe) -> None:
    """Serve as a process of its own, whose log is the caller's."""
    caller = Caller(pipe)
    caller.take_the_log()
    serve(caller)


def serve(caller: Caller) -> None:
    readers: dict[int, _Reader] = {}
    running: dict[int, Event] = {}
    decoders = ThreadPoolExecutor(WORKERS)

    def answer(ticket: int, word: Word, value: object) -> None:
        if word is not Word.HALFWAY:
            running.pop(ticket, None)
        caller.send(word, ticket, value)

    for word, ticket, value in caller.messages():
        if word is Word.DO:
            number, running[ticket] = value.connection.number, Event()
            try:
                if number not in readers:
                    readers[number] = _Reader(value.connection, decoders)
                readers[number].start(value, running[ticket], partial(answer, ticket))
            except Exception as error:  # the cache on disk is damaged, say
                answer(ticket, Word.DONE, Delivery(fault=str(as_user_error(error, "Streaming"))))
        elif word is Word.CANCEL:
            running.get(ticket, Event()).set()
        elif reader := readers.pop(value, None):
            reader.close()
    for cancelled in running.copy().values():
        cancelled.set()
    for reader in readers.values():
        reader.close()


class _Reader:
    """One tileset's files. It has its own fetchers, so a silent server holds up no other."""

    def __init__(self, connection: Connection, decoders: ThreadPoolExecutor) -> None:
        self._closed, self._bugs = Event(), Bugs()
        self._fetchers, self._decoders = ThreadPoolExecutor(Limits.fetches), decoders
        self._recent: deque[tuple[str, File]] = deque(maxlen=_RECENT_FILES)
        self._access = Access(connection.address, connection.network, self._closed)
        if connection.grants:
            self._access.resume(connection.grants)

    def start(self, order: Order, cancelled: Event, answer: Answer) -> None:
        delivery = Delivery()

        def deliver(given: Delivery) -> None:
            if self._access.grants != order.connection.grants:
                given.grants = self._access.grants
            with reading(order.name), damaged_on((RecursionError,), "it is nested too deeply"):
                answer(Word.DONE, given)

        def guarded(step: Callable[..., None], *arguments: object) -> None:
            try:
                step(*arguments)
            except Exception as error:
                fault = str(self._bugs.as_user_error(error, f"Loading {order.name}"))
                deliver(Delivery(fault=fault, is_outdated=isinstance(error, Outdated)))

        def fetch() -> None:
            if isinstance(order, Opening):
                self._open(order, delivery)
                return deliver(delivery)
            contents = self._fetch(order, cancelled, delivery)
            answer(Word.HALFWAY, None)
            self._decoders.submit(guarded, decode, order, contents)

        def decode(order: TileOrder, contents: list[Content]) -> None:
            self._decode(order, contents, cancelled, delivery)
            deliver(delivery)

        self._fetchers.submit(guarded, fetch)

    def close(self) -> None:
        self._closed.set()
        self._fetchers.shutdown(wait=False)
        self._access.close()

    def _open(self, order: Opening, delivery: Delivery) -> None:
        file = self._access.open(order.fresh)
        with reading(file.name):
            if not (about := containers.as_tileset(file)):
                raise OctantError(
                    f"{file.name} is not a 3D Tiles tileset, which is plain JSON with a root tile; "
                    "give the tileset.json as it was exported."
                )
        delivery.tilesets.append((file.address, about))

    def _fetch(self, order: TileOrder, cancelled: Event, delivery: Delivery) -> list[Content]:
        contents, outages = list[Content](), list[OctantError]()

        def beside(address: str) -> File:
            try:
                return self._shared_file(cancelled, order.fresh, address)
            except OctantError as error:
                if addresses.is_remote(address) and not isinstance(error, Refused):
                    outages.append(error)
                raise

        for uri in order.uris:
            address = addresses.resolve(order.base, uri)
            file = self._access.get(address, cancelled, order.fresh)
            with reading(file.name):
                if order.is_subtree:
                    delivery.subtree = implicit.read_subtree(file, beside)
                    delivery.link_bytes += len(file.data)
                else:
                    base = order.base if address.startswith("data:") else file.address
                    contents += containers.unpack(file, base, beside)
        if outages:  # a tile does without a texture that is absent, but not one that may yet come
            raise outages[0]
        return contents

    def _shared_file(self, cancelled: Event, fresh: bool, address: str) -> File:
        """Fetch a file that a tile names, keeping a few: neighbours often share a texture."""
        if not fresh and (known := dict(self._recent.copy()).get(address)):
            return known
        file = self._access.get(address, cancelled, fresh)
        if len(file.data) < _RECENT_BYTES and addresses.is_remote(address):
            self._recent.append((address, file))
        return file

    def _decode(
        self, order: TileOrder, contents: list[Content], cancelled: Event, delivery: Delivery
    ) -> None:
        for content in contents:
            if cancelled.is_set():
                raise OctantError(f"{order.name} was cancelled; retry it.")
            with reading(content.name):
                if isinstance(content, Linked):
                    delivery.tilesets.append((content.file.address, content.about))
                    delivery.link_bytes += _PARSED_BYTES * len(content.file.data)
                elif isinstance(content, Table):
                    delivery.parts += points.parts(content, order.to_local @ order.transform)
                elif isinstance(content, sog_stretches.Stretches):
                    delivery.parts += sog_stretches.parts(content, order.to_local @ order.transform)
                else:
                    place = order.transform, order.up_axis, order.to_local
                    delivery.parts += gltf.parts(content, *place)
                    delivery.credits.add(tileset.credit_of(content.buffers.document["asset"]))
                    for flaw in content.textures.flaws:
                        with self._bugs.logged(content.name):
                            raise OctantError(flaw)
