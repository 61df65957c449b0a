"""Choosing each thing's detail from how large a frame shows it."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

import bpy
import numpy as np

from ....core.arrays import Floats
from ....core.detail.sizes import Sizes, least
from ....core.progress import Job, part
from ...base import bulk
from . import dense, dials, scatters, sky_map
from .dials import Dial
from .layers import Layers
from .neighbours import Neighbours
from .plan import Plan, Purpose, Steps
from .scatters import Scatter
from .stand_ins import Ladder
from .subjects import Subjects
from .textures import Textures
from .values import read


@dataclass
class Choice:
    """What one view layer of one frame needs of what it shows."""

    values: dict[tuple[bpy.types.ID, str], int] = field(default_factory=dict)
    own: dict[tuple[bpy.types.ID, str], int] = field(default_factory=dict)  # the user's
    levels: dict[bpy.types.Object, int] = field(default_factory=dict)  # of stand-ins
    allowed: dict[bpy.types.Object, Floats] = field(default_factory=dict)  # in a scatter's cells
    widths: dict[bpy.types.Image, float] = field(default_factory=dict)  # pixels for one repeat


class Planner:
    """Reads each object once, while it has its own shape, and again only after `forget`."""

    def __init__(self, scene: bpy.types.Scene, purpose: Purpose) -> None:
        self._purpose, self._subjects = purpose, Subjects(scene)
        self._subdivisions = dials.Subdivisions(self._subjects)
        self._dense, self._neighbours = dense.DenseMeshes(self._subjects), Neighbours()
        self._sky = {key: (value, read(*key)) for key, value in sky_map.values(scene).items()}
        self.textures = Textures(self._subjects, purpose)
        self._objects = dict(
            zip(bulk.uids(bpy.data.objects).tolist(), bpy.data.objects, strict=True)
        )
        self._layers = Layers(self._objects)
        self._met = np.zeros(0, np.int32)
        self._dials: dict[int, list[Dial] | None] = {}  # None until the object is shown
        self._curves: dict[bpy.types.Curve, list[Dial]] = {}
        self._heavy: dict[int, float] = {}  # with how strictly each is judged
        self._ladders: dict[bpy.types.Object, Ladder] = {}
        self._scatters: dict[int, Scatter] = {}
        self.deforming: set[bpy.types.Object] = set()  # whose errors hold for one frame

    @property
    def changing(self) -> list[bpy.types.Object]:
        return [self._objects[uid] for uid in self._subjects.changing if uid in self._objects]

    @property
    def dialled(self) -> list[bpy.types.Object]:
        """The objects whose settings it may have tried out."""
        return [self._objects[uid] for uid in self._dials]

    def forget(self, objects: Collection[bpy.types.Object]) -> None:
        uids = [obj.session_uid for obj in objects]
        self._met = np.setdiff1d(self._met, uids)
        for uid in uids:
            self._scatters.pop(uid, None)

    def choose(self, sizes: Sizes, depsgraph: bpy.types.Depsgraph) -> Job[Choice]:
        error, found = depsgraph.scene.octant.detail_error, Choice()
        yield from part(self._meet(np.setdiff1d(sizes.uids, self._met).tolist(), depsgraph), 0, 0.1)

        def allowed(uids: Collection[int]) -> dict[int, float]:
            """The error that each shown object may have, in its own space."""
            each = sizes.of(np.array(list(uids), np.int32)).tolist()
            return {uid: error / fine for uid, fine in zip(uids, each, strict=True) if fine}

        heavy = allowed(self._heavy)
        objects = [self._objects[uid] for uid, each in heavy.items() if each]
        self._ladders |= yield from part(self._dense.ladders(objects), 0.1, 0.8)
        shown = {obj: self._ladders[obj] for obj in objects if obj in self._ladders}
        exact = dict.fromkeys(self._layers.among(shown, sizes) if shown else (), 0.0)
        dialled = {uid: exact.get(uid, each) for uid, each in allowed(self._dials).items()}
        self._turn_dials(found, dialled, sizes, depsgraph)
        for uid, each in heavy.items():
            if ladder := self._ladders.get(obj := self._objects[uid]):
                found.levels[obj] = int(
                    least(ladder.errors, exact.get(uid, each) / self._heavy[uid])
                )
        for uid, each in allowed(self._scatters).items():
            count = len(self._scatters[uid].grid.coordinates)
            by_cell = uid in sizes.grids and len(sizes.grids[uid].coordinates) == count
            cells = error / sizes.by_cell(uid) if by_cell else np.full(count, each)
            found.allowed[self._objects[uid]] = cells
        for key, (value, own) in self._sky.items():
            found.values[key], found.own[key] = value, own
        found.widths = self.textures.widths(sizes, error)
        return found

    def _meet(self, uids: list[int], depsgraph: bpy.types.Depsgraph) -> Job[None]:
        """Read now what only this evaluation tells: a hidden object is evaluated no more."""
        self._met = np.union1d(self._met, uids).astype(np.int32)
        objects = [self._objects[uid] for uid in uids if uid in self._objects]
        self._neighbours.meet(objects)
        for obj in self._dense.among(objects):
            self._heavy[obj.session_uid] = self._dense.strictness(obj)
        for obj in objects:
            uid = obj.session_uid
            if obj.type == "MESH" and obj.modifiers and dials.subdividers(obj):
                if uid in self._subjects.changing and not dials.is_predictable(obj):
                    self.deforming.add(obj)
                waits = dials.is_predictable(obj) or not dials.is_as_rendered(obj, depsgraph)
                self._dials[uid] = None if waits else self._subdivision(obj, depsgraph)
            elif obj.type in {"CURVE", "FONT"}:
                self._dials[uid] = self._curve(obj)
            readable = obj.modifiers and scatters.may_scatter(obj) and self._sees_all_of(obj)
            if readable and (scatter := (yield from scatters.read(obj, depsgraph, self._subjects))):
                self._scatters[uid] = scatter

    def _sees_all_of(self, scatter: bpy.types.Object) -> bool:
        """Whether its instances are now those that will be rendered."""
        uid, subjects = scatter.session_uid, self._subjects
        live = self._purpose is Purpose.RENDER
        return live or not (uid in subjects.changing or uid in subjects.unlike_render)

    def _subdivision(self, obj: bpy.types.Object, depsgraph: bpy.types.Depsgraph) -> list[Dial]:
        return list(filter(None, [self._subdivisions.dial(obj, depsgraph)]))

    def _curve(self, obj: bpy.types.Object) -> list[Dial]:
        if (curve := obj.data) not in self._curves:
            users = [obj] if curve.users == 1 else [o for o in bpy.data.objects if o.data == curve]
            looks = [self._subjects.look_of(each) for each in users]
            free = all(self._subjects.allows(each) and not each.modifiers for each in users)
            plain = free and all(look and not look.displacement for look in looks)
            glossy = any(look and look.glossy for look in looks)
            self._curves[curve] = dials.of_curve(curve, glossy) if plain else []
        return self._curves[curve]

    def _turn_dials(
        self, found: Choice, allowed: dict[int, float], sizes: Sizes, depsgraph: bpy.types.Depsgraph
    ) -> None:
        places: dict[Dial, int] = defaultdict(int)
        subdivided: dict[int, Dial] = {}
        for uid, error in allowed.items():
            if (own := self._dials[uid]) is None:
                own = self._dials[uid] = self._subdivision(self._objects[uid], depsgraph)
            for dial in own:
                places[dial] = max(places[dial], int(least(dial.errors, error)))
                if dial.block.id_type == "OBJECT":
                    subdivided[uid] = dial
        drops = {uid: len(dial.values) - 1 - places[dial] for uid, dial in subdivided.items()}
        for uid, drop in self._neighbours.agreed(drops, sizes).items():
            places[subdivided[uid]] = len(subdivided[uid].values) - 1 - drop
        for dial, place in places.items():
            found.values[dial.block, dial.path] = dial.values[place]
            found.own[dial.block, dial.path] = dial.values[-1]

    def plan(
        self,
        values: Mapping[tuple[bpy.types.ID, str], Steps],
        levels: Mapping[bpy.types.Object, Steps],
        needs: Choice,
    ) -> Job[Plan]:
        """Make what these values and levels need, and the scatters and images of `needs`."""
        lowered = {k: s for k, s in values.items() if any(v != needs.own[k] for _, v in s)}
        plan = Plan(lowered, dense.uses(levels, self._ladders, self._purpose))
        for obj, allowed in needs.allowed.items():
            if instances := self._scatters[obj.session_uid].reduced(allowed, self._purpose):
                plan.scatters[obj] = instances
        yield from self.textures.add_to(plan, needs.widths)
        return plan

    def top(self, obj: bpy.types.Object) -> int:
        return self._ladders[obj].top
