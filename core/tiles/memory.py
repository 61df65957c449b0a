"""Counting the bytes of loaded tiles, which may share data, and choosing which to evict."""

from collections import Counter
from collections.abc import Hashable, Iterable

from .planning import LOW_WATERMARK
from .tile import Tile

LINK_GRACE = 120.0  # seconds. A link is small, and what is known of the tiles below goes with it.


class Memory:
    def __init__(self) -> None:
        self.bytes = 0
        self.tiles: dict[Tile, float | None] = {}  # when each was last wanted; None while it is
        self._uses: Counter[Hashable] = Counter()

    def add(self, tile: Tile) -> None:
        self.tiles[tile] = None
        for key, size in tile.costs.items():
            self._uses[key] += 1
            self.bytes += size * (self._uses[key] == 1)

    def remove(self, tile: Tile) -> None:
        del self.tiles[tile]
        for key, size in tile.costs.items():
            self._uses[key] -= 1
            if not self._uses[key]:
                del self._uses[key]
                self.bytes -= size

    def note(self, tiles: Iterable[Tile], unwanted_since: float | None) -> None:
        self.tiles.update((tile, unwanted_since) for tile in tiles if tile in self.tiles)

    def trim(self, budget: float, now: float, grace: float) -> tuple[list[Tile], bool]:
        """Fit the budget. Returns the tiles removed, and whether more can go after their grace.

        A parent is wanted for as long as any tile below it, so it goes after them all.
        """
        if self.bytes <= budget:
            return [], False
        unwanted = [(since, tile) for tile, since in self.tiles.items() if since is not None]
        removed: list[Tile] = []
        for since, tile in sorted(unwanted, key=lambda pair: (pair[0], -pair[1].depth)):
            if self.bytes <= LOW_WATERMARK * budget:
                break
            if now - since < grace:
                return removed, self.bytes > budget
            if tile.draws or now - since > LINK_GRACE:
                self.remove(tile)
                removed.append(tile)
        return removed, False
