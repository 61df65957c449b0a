"""What passes between Blender and the tile worker: plain requests in, and arrays out."""

from dataclasses import dataclass, field
from typing import Any

from ..arrays import Floats
from .access import Grants
from .content.model import Part
from .fetching import Network
from .implicit import Availabilities


@dataclass(frozen=True)
class Connection:
    """An open tileset. It is all that a new worker needs to carry on from a dead one."""

    number: int
    address: str
    network: Network
    grants: Grants | None = None  # once it is open


@dataclass(frozen=True)
class Opening:
    connection: Connection
    fresh: bool  # it passes the caches by
    name: str


@dataclass(frozen=True)
class TileOrder:
    connection: Connection
    fresh: bool
    name: str
    base: str  # the address that its own start from
    uris: tuple[str, ...]
    is_subtree: bool
    transform: Floats
    up_axis: str
    to_local: Floats


Order = Opening | TileOrder


@dataclass
class Delivery:
    parts: list[Part] = field(default_factory=list)
    tilesets: list[tuple[str, Any]] = field(default_factory=list)  # each one's address and JSON
    subtree: Availabilities | None = None
    link_bytes: int = 0  # what those two take in memory
    credits: set[str] = field(default_factory=set)
    grants: Grants | None = None  # if they are not those of the order
    fault: str = ""
    is_outdated: bool = False
