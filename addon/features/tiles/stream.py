"""One tileset, from its address to its tiles under a root."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import bpy
import numpy as np

from ....core.arrays import Floats
from ....core.errors import OctantError, as_user_error
from ....core.progress import Job
from ....core.tiles import addresses, geodesy, placement, services
from ....core.tiles.fetching import Network
from ....core.tiles.loading import TileLoader
from ....core.tiles.scheduler import Limits, Scheduler
from ....core.tiles.selection import Rules, Viewer
from ....core.tiles.volumes import sphere_around
from ...base.stamps import TILESET
from . import blocks, keys, origin, roots, worker
from .splat_tiles import SplatTiles

_PATIENT = Limits(commits=64, seconds=0.1, replan=0, grace=0)
_PLACE_METRES = 500.0  # around the origin, which stand for a whole globe


@dataclass(frozen=True)
class Source:
    address: str
    network: Network

    @classmethod
    def of(cls, root: bpy.types.Object) -> "Source":
        address = roots.address_of(roots.source_of(root), root.library)
        return cls(address, keys.network(root[TILESET]["key"], address))


class Opening:
    """A tileset's first file, on its way."""

    def __init__(self, source: Source, fresh: bool = False) -> None:
        self.source = source
        self.loader = TileLoader(worker.shared(), source.address, source.network)
        self.tree = self.loader.open(fresh)
        self._fault = ""

    def is_done(self, wait: float = 0.0) -> bool:
        if not self.tree.done():
            self.loader.receive(Limits.seconds, wait)
        return self.tree.done()

    @property
    def fault(self) -> str:
        if not self._fault and self.tree.done() and (error := self.tree.exception()):
            subject = f"Opening {addresses.name_of(self.source.address)}"
            self._fault = str(as_user_error(error, subject))
        return self._fault

    def waiting(self) -> Job[None]:
        while not self.is_done(wait=0.02):
            yield 0.0
        if self.fault:
            raise OctantError(self.fault)


class Stream:
    """An open tileset: its scheduler, its objects and its place in the scene."""

    def __init__(self, opening: Opening, store: SplatTiles, scene: bpy.types.Scene) -> None:
        self.loader, self.store = opening.loader, store
        tree = opening.tree.result()
        own_origin = tree.document.origin  # a capture's coordinates may only look like the Earth's
        self.is_on_earth = not own_origin and placement.is_on_earth(tree.volume)
        self.is_global = self.is_on_earth and placement.is_global(tree.volume)
        self._has_place = bool(origin.of(scene))
        self.origin = origin.of(scene) or placement.origin_under(tree.volume)
        if self.is_on_earth and not (self.is_global or self._has_place) and scene.is_editable:
            origin.store(scene, self.origin)
        self.to_local = self.loader.to_local = placement.to_local(
            tree.volume, self.origin, own_origin
        )
        self.scheduler = Scheduler(tree, self.loader, store)

    @property
    def faults(self) -> list[str]:
        return list(dict.fromkeys(tile.fault for tile in self.scheduler.failed))

    @property
    def credits(self) -> list[str]:
        of_tiles = [tile.credits for tile in self.scheduler.shown]
        of_tileset = [self.scheduler.root.document.copyright]
        return services.ranked(self.loader.terms, of_tiles or [of_tileset])

    @property
    def progress(self) -> float:
        return 1 - self.scheduler.pending / max(len(self.scheduler.plan.needed), 1)

    def to_world(self, root: bpy.types.Object) -> Floats:
        """The matrix from the tileset's coordinates to the world. `root` may be evaluated."""
        return np.array(root.matrix_world, float) @ self.to_local

    def bounds(self) -> tuple[Floats, float]:
        """The centre and radius of a sphere around it, or around a globe's place, in the world."""
        centre, reach = sphere_around(self.scheduler.root.volume)
        if self.is_global and self._has_place:
            centre, reach = self.origin.to_earth()[:3, 3], _PLACE_METRES
        matrix = self.to_world(self.store.root)
        radius = float(reach * np.linalg.norm(matrix[:3, :3], 2))
        return geodesy.moved(centre, matrix), max(radius, 1e-3)

    def move_origin_to_cursor(self, root: bpy.types.Object, scene: bpy.types.Scene) -> None:
        if not self.is_on_earth or not root.matrix_world.determinant():
            raise OctantError(f'"{root.name}" has no place on Earth; move its root object instead.')
        place = geodesy.moved(np.array(scene.cursor.location), np.linalg.inv(self.to_world(root)))
        origin.store(scene, geodesy.Origin.at(place))
        scene.cursor.location = root.matrix_world.translation  # it moves with that place

    def tick(
        self, viewers: Sequence[Viewer], rules: Rules, limits: Limits, ahead: Sequence[Viewer] = ()
    ) -> None:
        if self.store.is_behind:
            self.scheduler.lose(self.store.reconcile(blocks.present(), self.scheduler.shown))
        if self.store.await_object_mode and bpy.context.mode == "OBJECT":
            self.scheduler.retry(self.store.await_object_mode)
            self.store.await_object_mode.clear()
        budget = self.store.root.octant.tiles.memory_budget << 20
        ahead = ahead if self.loader.terms.may_keep else ()
        self.scheduler.tick(viewers, rules, replace(limits, memory=budget), ahead)
        while self.store.failures:
            self.scheduler.reject(*self.store.failures.popitem())

    def settle(self, viewers: Sequence[Viewer], rules: Rules) -> Job[None]:
        """Tick until all that these views need is shown, or has failed."""
        self.store.was_left_alone = True
        while True:
            self.store.may_reuse = False
            self.tick(viewers, rules, _PATIENT)
            if self.scheduler.is_settled or self.loader.is_outdated:
                return self.store.remove_spares()
            if self.scheduler.is_waiting:
                self.loader.receive(0, wait=0.02)
            yield self.progress

    def retry(self) -> None:
        self.loader.distrusted.update(self.scheduler.failed)
        self.scheduler.retry(self.scheduler.failed)
