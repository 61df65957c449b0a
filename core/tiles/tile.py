"""One node of a tileset's tree."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from ..arrays import Floats
from ..errors import Bugs, OctantError
from ..gltf.buffers import Span
from ..reading import reading
from . import addresses
from .volumes import Volume

DEEPEST = 128  # levels, through external tilesets too


class TileState(StrEnum):
    UNLOADED = "UNLOADED"
    QUEUED = "QUEUED"
    LOADING = "LOADING"
    DECODING = "DECODING"
    READY = "READY"
    VISIBLE = "VISIBLE"
    FAILED = "FAILED"
    EVICTING = "EVICTING"


@dataclass(frozen=True)
class File:
    address: str  # after any redirect
    data: bytes

    @property
    def name(self) -> str:
        return addresses.name_of(self.address)

    @property
    def is_empty_answer(self) -> bool:
        """Whether a server says that there is nothing here. An empty local file is a bad copy."""
        return not self.data and addresses.is_remote(self.address)


Fetch = Callable[[str], File]


def span_beside(base: str, fetch: Fetch, uri: str) -> Span:
    return Span.of_bytes(fetch(addresses.resolve(base, uri)).data)


@dataclass(frozen=True)
class Document:
    """A tileset file."""

    address: str
    above: "Document | None" = None  # the one that names it
    up_axis: str = "Y"  # of its glTF content
    copyright: str = ""
    bugs: Bugs = field(default_factory=Bugs, compare=False)  # one for a whole tree
    origin: tuple[float, ...] = ()  # of a converted capture: its point that goes to the root


@dataclass(eq=False, slots=True)
class Tile:
    document: Document
    parent: "Tile | None"
    volume: Volume
    error: float  # of drawing it and not its children, in the tileset's units
    additive: bool
    transform: Floats
    uris: tuple[str, ...] = ()
    request_volume: Volume | None = None
    # A tree may have millions of tiles, so they are made only when a view comes to them.
    make_children: "Callable[[Tile], list[Tile]] | None" = None
    make_subtree: "Callable[[Tile, Any], list[Tile]] | None" = None  # from its file's contents

    is_link: bool = False  # its file holds more tiles, and nothing to draw
    children: "list[Tile]" = field(default_factory=list)
    linked: "list[Tile]" = field(default_factory=list)  # the children that its file gave
    credits: frozenset[str] = frozenset()
    fault: str = ""  # why it failed, or why its children could not be read
    state: TileState = TileState.UNLOADED
    costs: dict[Hashable, int] = field(default_factory=dict)  # bytes; tiles share equal keys
    bytes: int = 0
    depth: int = 0
    has_fallback: bool = False  # an ancestor is drawn in its place until it is ready

    def __post_init__(self) -> None:
        if parent := self.parent:
            self.depth = parent.depth + 1
            self.has_fallback = parent._covers_children
        if self.depth > DEEPEST:
            raise OctantError(
                f"{addresses.name_of(self.document.address)} is over {DEEPEST} levels deep; "
                "tile it again with fewer levels."
            )

    @property
    def draws(self) -> bool:
        return bool(self.uris) and not self.is_link

    @property
    def is_resident(self) -> bool:
        return self.state is TileState.READY or self.state is TileState.VISIBLE

    @property
    def name(self) -> str:
        return addresses.name_of(self.uris[0] if self.uris else self.document.address)

    @property
    def _covers_children(self) -> bool:
        return not self.additive if self.draws else self.has_fallback

    def link(self, children: "list[Tile]", draws: bool) -> None:
        self.is_link, self.linked, self.children = not draws, children, self.children + children
        for child in self.children:
            child.has_fallback = self._covers_children

    def unlink(self) -> None:
        self.children, self.linked = [c for c in self.children if c not in self.linked], []

    def expand(self) -> "list[Tile]":
        if make := self.make_children:
            self.make_children, name = None, addresses.name_of(self.document.address)
            try:
                with reading(name):
                    self.children = make(self) + self.children
            except Exception as error:
                self.fault = str(self.document.bugs.as_user_error(error, f"Reading {name}"))
        return self.children
