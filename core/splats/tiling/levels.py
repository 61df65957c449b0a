"""From buckets of splats to a tree of tiles, each of which is its children merged."""

from collections import deque
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from itertools import count, islice
from pathlib import Path
from threading import Event
from typing import Any

import numpy as np

from ... import parallel
from ...arrays import Floats, Ints
from ...progress import Job
from ..axes import upright
from ..covariance import covariance_of
from ..formats import gltf, gltf_writing
from ..model import Splats
from ..origins import translation
from . import rows as records
from . import sorting, splitting
from .patches import Patch
from .rows import Rows

LEAF = 8000  # the most splats in a tile; siblings with more than this get a parent
_SHRINK = 2.0  # how many times fewer splats it has
_WIDEST = 2**19  # a leaf's width in small splats, beyond which their centres would be too coarse
_DUST = 1e4  # splats that are strewn over more of their sizes than this are not worth more tiles
_POLL_SECONDS = 0.1


@dataclass(eq=False)
class Tile:
    name: str  # of its file, within the folder of tiles
    count: int
    low: Floats  # its box, in the file's axes and relative to the capture's origin
    high: Floats
    error: float = 0.0  # see `Patch.error`
    children: list["Tile"] = field(default_factory=list)


Orphans = list[tuple[Tile, Patch]]  # tiles that have no parent yet


@dataclass(frozen=True)
class Content:
    """What all of a capture's tiles have in common."""

    folder: Path
    kind: np.dtype[Any]
    origin: Floats
    up_axis: str
    antialiased: bool


def build(content: Content, root: sorting.Cell, total: int, most: int) -> Job[Tile]:
    """Write every tile. Returns the root, which has at most `most` splats unless that is 0."""
    stop, names = Event(), map(str, count())
    top, builders = _Builder(content, "top", stop), list[_Builder]()
    waiting, running = iter(root.buckets()), deque[Future[Orphans]]()

    def over(cell: sorting.Cell) -> Job[Orphans]:
        if cell.halves:
            first = yield from over(cell.halves[0])
            return top.gathered(first + (yield from over(cell.halves[1])))
        for path in islice(waiting, parallel.WORKERS + 1 - len(running)):
            builders.append(builder := _Builder(content, next(names), stop))
            running.append(threads.submit(builder.over_file, path))
        while True:
            is_done = wait([running[0]], _POLL_SECONDS).done
            yield 0.99 * sum(each.done for each in builders) / total
            if is_done:
                return running.popleft().result()

    with ThreadPoolExecutor(parallel.WORKERS) as threads:
        try:
            orphans = yield from over(root)
        finally:
            stop.set()  # the threads end within a tile, and before their folder is deleted
    stop.clear()
    if len(orphans) > 1:
        orphans = [top.parent_of(orphans)]
    if 0 < most < orphans[0][0].count:
        orphans = [top.parent_of(orphans, most)]
    return orphans[0][0]


class _Builder:
    """Writes the tiles of one subfolder, on one thread."""

    def __init__(self, content: Content, name: str, stop: Event) -> None:
        self._content, self._name, self._stop, self._numbers = content, name, stop, count()
        self.done = 0  # originals

    def over_file(self, path: Path) -> Orphans:
        rows = sorting.read(path, self._content.kind)
        return self.over(rows) if len(rows) else []

    def over(self, rows: Rows) -> Orphans:
        if len(rows) > LEAF or _is_too_wide(rows):
            first = splitting.choose(rows).is_first(rows)
            if first.all():
                first[len(rows) // 2 :] = False
            orphans = self.over(rows.compress(first))
            return self.gathered(orphans + self.over(rows.compress(~first)))
        origin = np.median(rows["position"][:: len(rows) // 64 + 1], axis=0)
        splats, self.done = records.splats_of(rows, origin), self.done + len(rows)
        return [(self._written(splats, rows["sh"], origin), Patch.of(splats, rows["sh"], origin))]

    def gathered(self, orphans: Orphans) -> Orphans:
        is_family = sum(tile.count for tile, _ in orphans) > LEAF or len(orphans) >= 8
        return [self.parent_of(orphans)] if is_family and len(orphans) > 1 else orphans

    def parent_of(self, orphans: Orphans, most: int = 0) -> tuple[Tile, Patch]:
        children, patch = [tile for tile, _ in orphans], Patch.joined([p for _, p in orphans])
        patch = patch.merged(most or max(min(int(len(patch) / _SHRINK), LEAF), 1))
        tile = self._written(*patch.splats(), patch.origin)
        for each in children:
            tile.low, tile.high = np.minimum(tile.low, each.low), np.maximum(tile.high, each.high)
        rounding = (tile.high - tile.low).max() / _WIDEST
        tile.error = max(patch.error, rounding, *(1.01 * each.error for each in children))
        tile.children = children
        return tile, patch

    def _written(self, splats: Splats, higher: Ints, origin: Floats) -> Tile:
        if self._stop.is_set():
            raise CancelledError
        content, name = self._content, f"{self._name}/{next(self._numbers)}.glb"
        step = origin - content.origin
        matrix = upright(gltf.UP_AXIS).T @ upright(content.up_axis) @ translation(step)
        (path := content.folder / name).parent.mkdir(exist_ok=True)
        path.write_bytes(gltf_writing.glb(splats, higher, matrix, content.antialiased))
        scale = np.exp(splats.log_scale.clip(-40, 40))
        reach = splitting.REACH * np.sqrt(covariance_of(scale, splats.unit_rotation)[:3])
        low, high = (splats.position - reach).min(axis=1), (splats.position + reach).max(axis=1)
        return Tile(name, len(splats), low + step, high + step)


def _is_too_wide(rows: Rows) -> bool:
    """Whether one tile could not hold its small splats precisely beside the far or large ones."""
    sizes, places = records.sizes(rows), np.ascontiguousarray(rows["position"].T)
    width = max(np.ptp(places, axis=1).max(), 8 * sizes.max())
    small = np.partition(sizes, len(sizes) // 20)[len(sizes) // 20]
    if width <= _WIDEST * small:
        return False
    own = places[:, sizes <= small]
    spread = np.median(np.abs(own - np.median(own, axis=1, keepdims=True)).max(axis=0))
    return len(rows) > 1 and bool(width > _WIDEST * spread / _DUST)
