"""A tile store whose splat tiles make one capture, so that they sort and render with no seams."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import bpy
import numpy as np

from ....core.arrays import Mask
from ....core.splats import mosaic
from ....core.splats.loading import StoredSplats
from ....core.splats.mosaic import Chunk, Mosaic
from ....core.tiles.content.model import Part
from ....core.tiles.scheduler import Decoded
from ....core.tiles.tile import Document, Tile
from ....core.tiles.volumes import Sphere
from ...base import stamps
from ...geometry import frozen_splats, streamed_splats
from . import capture_settings
from .tile_objects import TileObjects


class SplatTiles(TileObjects):
    """Keeps splats as arrays. To Blender, their capture is the object of one more tile."""

    def __init__(self, root: bpy.types.Object) -> None:
        super().__init__(root)
        self._chunks: dict[Tile, Chunk] = {}
        self._shown_chunks: dict[Tile, Chunk] = {}
        self._whole = Tile(Document(""), None, Sphere(np.zeros(3), 0), 0, False, np.eye(4))
        self._feed: streamed_splats.Feed | None = None  # while the capture is shown

    @property
    def capture(self) -> bpy.types.Object | None:
        return next(iter(self.objects_of([self._whole])), None) if self._feed else None

    def note_settings(self) -> None:
        """Have the root keep what was set on the capture, which is not saved."""
        for capture in self.objects_of([self._whole]):
            capture_settings.note(capture, self.root)

    def commit(self, tile: Tile, decoded: Decoded) -> None:
        own = [(part, _splats_in_place(part)) for part in decoded.parts]
        super().commit(tile, replace(decoded, parts=[part for part, splats in own if not splats]))
        if parts := [splats for _, splats in own if splats]:
            whole = mosaic.joined(parts) if len(parts) > 1 else parts[0]
            self._chunks[tile] = Chunk(whole, tile.error)
            streamed_splats.note_arrival()

    def show(self, coming: Sequence[Tile], going: Sequence[Tile]) -> None:
        if not all(map(self._has_only_splats, (*coming, *going))):
            super().show(coming, going)
        gone = [self._shown_chunks.pop(tile) for tile in going if tile in self._shown_chunks]
        new = {tile: self._chunks[tile] for tile in coming if tile in self._chunks}
        self._shown_chunks |= new
        if gone or new:
            self._show_chunks()

    def evict(self, tiles: Sequence[Tile]) -> None:
        super().evict(tiles)
        for tile in tiles:
            self._chunks.pop(tile, None)
            self._shown_chunks.pop(tile, None)

    def reconcile(self, present: dict[int, bpy.types.ID], shown: Sequence[Tile]) -> list[Tile]:
        lost = super().reconcile(present, [*shown, *[self._whole] * bool(self._feed)])
        if self._whole in lost:
            self._feed = None
        if lost:
            self._show_chunks()
        elif self._feed:  # an undo may have brought back an earlier mesh
            streamed_splats.catch_up_soon()
        return [tile for tile in lost if tile is not self._whole]

    def frozen_capture(self, visible: Mapping[Tile, Mask], start: int) -> bpy.types.Object | None:
        """An ordinary capture of these tiles' splats, each shown in some frames from `start`."""
        tiles = [(self._chunks[t].stored, visible[t]) for t in visible if t in self._chunks]
        if not tiles:
            return None
        obj = frozen_splats.create(name := f"{self.root.name} Splats", tiles, start)
        if stamps.TILE in bpy.data.objects.get(name, ()):  # the streamed one, which is about to go
            obj.rename(name, mode="ALWAYS")
        obj.parent = self.root
        capture_settings.give(obj, self.root)
        return obj

    def _has_only_splats(self, tile: Tile) -> bool:
        return tile in self._chunks and not self.objects_of([tile])

    def _show_chunks(self) -> None:
        self._link_coarser()
        shown, was_shown = Mosaic(self._shown_chunks.values()), bool(self._feed)
        if not shown.shown:
            self._feed = None
            if was_shown:
                super().show([], [self._whole])
            return
        if not self.objects_of([self._whole]):
            sample = Part(streamed_splats.sample_of(shown), np.eye(4)[None])
            super().commit(self._whole, Decoded([sample]))
            (capture,) = self.objects_of([self._whole])
            capture.name = f"{self.root.name} Splats"
            capture_settings.give(capture, self.root)
        self._feed = streamed_splats.show(self.objects_of([self._whole])[0], shown)
        if not was_shown:
            super().show([self._whole], [])

    def _link_coarser(self) -> None:
        """Note what may replace each chunk in a moving view. Tiles arrive in any order."""
        for tile, chunk in self._chunks.items():
            above = tile.parent
            while above and (above.additive or above not in self._chunks):
                above = above.parent
            chunk.coarser = self._chunks[above] if above else None


def _splats_in_place(part: Part) -> StoredSplats | None:
    """A part's splats, unless they are instanced and so need an object of their own."""
    in_place = np.array_equal(part.places, np.eye(4)[None])
    return part.geometry if in_place and isinstance(part.geometry, StoredSplats) else None
