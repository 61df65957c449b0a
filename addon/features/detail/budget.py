"""Fitting what a viewport draws into a number of triangles, with the renders' stand-ins."""

from bisect import bisect_left
from dataclasses import dataclass
from functools import cache

import bpy
import numpy as np
from mathutils import Matrix

from ....core import boxes as box
from ....core.arrays import Floats, Ints
from ....core.detail.sizes import least
from ....core.progress import Job, finish, part
from ....core.tracing.shapes import stretches
from ....core.view import View
from ...base import bulk, stamps
from ...geometry import hidden_cells
from ...scene import bounds, links
from . import dense, scatters
from .plan import Plan, Purpose
from .scatters import Scatter
from .stand_ins import Ladder
from .subjects import Subjects, targets_of

_OUT_OF_VIEW = 0.25  # of its size, as the view may turn to it
_NO_COPIES = np.zeros(0, int), np.zeros((0, 4, 4))
_ERRORS = 2.0 ** np.arange(-3, 10, 0.25)  # pixels


@dataclass(eq=False)
class _Copies:
    """A row for each place in which a layer's object, or a collection instance, draws a member."""

    roots: list[bpy.types.Object]
    root: Ints
    member: Ints  # counting the ladders and then the scatters
    matrices: Floats  # in the root's space


@dataclass(eq=False)
class Budget:
    """What one view layer can do without."""

    ladders: dict[bpy.types.Object, Ladder]
    scatters: dict[bpy.types.Object, Scatter]
    fixed: dict[bpy.types.Object, int]  # the triangles of all else
    copies: _Copies
    drawn: int = 0  # by the last plan
    error: float = 0.0  # likewise

    def parts(self) -> set[bpy.types.ID]:
        """What it has made, and may use again."""
        ladders = [*self.ladders.values()]
        ladders += [s.ladder for each in self.scatters.values() for s in each.sources if s.ladder]
        written = [each.written for each in self.scatters.values() if each.written]
        holders = {holder for ladder in ladders for holder in ladder.holders.values()}
        return holders | {part for each in written for part in (each.table, each.stand_ins)}

    def plan(self, views: list[View], triangles: int, layer: bpy.types.ViewLayer) -> Plan:
        """The least error that fits. What is selected keeps its own mesh, to be worked on."""
        chosen = worked_on(layer)

        def is_shown(obj: bpy.types.Object) -> bool:
            return bool(obj.visible_get(view_layer=layer))

        copies, objects, ladders = self.copies, list(self.ladders), list(self.ladders.values())
        matrices = bulk.array_of([obj.matrix_world for obj in copies.roots])[copies.root]
        matrices = matrices @ copies.matrices
        shown = np.array(list(map(is_shown, copies.roots)), bool)[copies.root]

        def resolutions(boxes: Floats, rows: Ints) -> Floats:
            placed = box.transformed(boxes, matrices[rows])
            return _resolutions(placed, views) * stretches(matrices[rows])

        rows = np.flatnonzero(shown & (copies.member < len(objects)))
        boxes = np.reshape([each.box for each in ladders], (-1, 6))[copies.member[rows]]
        fine = np.full(len(objects), 1e-9)
        np.maximum.at(fine, copies.member[rows], resolutions(boxes, rows))
        fine[[obj in chosen or obj.mode != "OBJECT" for obj in objects]] = np.inf
        levels = [
            least(each.errors, _ERRORS / one) for each, one in zip(ladders, fine, strict=True)
        ]
        counts = np.bincount(copies.member, shown, len(objects) + len(self.scatters))
        totals = np.full(len(_ERRORS), float(sum(n for o, n in self.fixed.items() if is_shown(o))))
        for count, ladder, each in zip(counts, ladders, levels, strict=False):
            totals += ladder.triangles[each] * count
        cells, repeats = {}, {}
        for number, (obj, scatter) in enumerate(self.scatters.items(), len(objects)):
            if len(rows := np.flatnonzero(shown & (copies.member == number))):
                low = scatter.grid.coordinates * scatter.grid.size
                boxes = np.tile(np.hstack([low, low + scatter.grid.size]), (len(rows), 1))
                by_copy = resolutions(boxes, rows.repeat(len(low))).reshape(len(rows), -1)
                cells[obj] = by_copy.max(axis=0) + (np.inf if obj in chosen else 0)
                repeats[obj] = len(rows)

        def total(step: int) -> float:
            return totals[step] + sum(
                self.scatters[obj].table(_ERRORS[step] / each)[1].sum() * repeats[obj]
                for obj, each in cells.items()
            )

        # Where the rest is over the budget already, coarser stand-ins would gain little.
        most = max(triangles, 1.1 * total(len(_ERRORS) - 1))
        step = bisect_left(range(len(_ERRORS) - 1), True, key=lambda step: total(step) <= most)
        self.drawn, self.error = int(total(step)), float(_ERRORS[step])
        steps = {obj: ((0, int(each[step])),) for obj, each in zip(objects, levels, strict=True)}
        found = Plan(stand_ins=dense.uses(steps, self.ladders, Purpose.VIEWPORT))
        for obj, by_cell in cells.items():
            if instances := self.scatters[obj].reduced(self.error / by_cell, Purpose.VIEWPORT):
                found.scatters[obj] = instances
        return found


def worked_on(layer: bpy.types.ViewLayer) -> set[bpy.types.Object]:
    """What is selected, and what an Apply of its modifiers would read."""
    selected = set(layer.objects.selected)
    modifiers = (m for obj in selected for m in obj.modifiers if not stamps.is_own_modifier(m))
    return selected.union(*map(targets_of, modifiers))


def read(layer: bpy.types.ViewLayer, keys: dict[int, str]) -> Job[Budget]:
    """The layer's scatters must show their own instances."""
    subjects = Subjects(layer.id_data)
    objects = sorted(links.with_members(layer.objects), key=lambda obj: obj.name_full)
    meshes = dense.DenseMeshes(subjects, keys)
    ladders = yield from part(meshes.ladders(meshes.among(objects)), 0, 0.9)
    found: dict[bpy.types.Object, Scatter] = {}
    for obj in objects:
        if scatters.may_scatter(obj) and obj.session_uid not in subjects.changing:
            with hidden_cells.showing_all(filter(hidden_cells.CULLERS.on, [obj])):
                layer.update()
                scatter = finish(scatters.read(obj, layer.depsgraph, subjects))
            found |= {obj: scatter} if scatter else {}
            yield 0.9
    layer.update()
    numbers = {obj: number for number, obj in enumerate([*ladders, *found])}
    return Budget(ladders, found, *_drawn_by(layer, numbers))


def _drawn_by(
    layer: bpy.types.ViewLayer, numbers: dict[bpy.types.Object, int]
) -> tuple[dict[bpy.types.Object, int], _Copies]:
    """The triangles that each object draws whatever the budget, and where it draws the numbered."""
    measurer = bounds.Measurer(layer.depsgraph)

    def drawn(obj: bpy.types.Object) -> tuple[int, Ints, Floats]:
        if obj in numbers:
            return 0, np.array([numbers[obj]]), np.eye(4)[None]
        if obj.type == "EMPTY" and obj.instance_type == "COLLECTION" and obj.instance_collection:
            return members(obj.instance_collection)
        return measurer.extent(obj).triangles if bounds.draws(obj) else 0, *_NO_COPIES

    @cache
    def members(collection: bpy.types.Collection) -> tuple[int, Ints, Floats]:
        offset, found = Matrix.Translation(-collection.instance_offset), [(0, *_NO_COPIES)]
        for obj in (each for each in collection.all_objects if not each.hide_viewport):
            triangles, which, matrices = drawn(obj)
            pose = np.array(offset @ obj.evaluated_get(layer.depsgraph).matrix_world)
            found.append((triangles, which, pose @ matrices))
        counts, numbered, poses = zip(*found, strict=True)
        return sum(counts), np.concatenate(numbered), np.concatenate(poses)

    every = {obj: drawn(obj) for obj in layer.objects}
    roots = [obj for obj, (_, which, _) in every.items() if len(which)]
    which, matrices = zip(_NO_COPIES, *(every[obj][1:] for obj in roots), strict=True)
    root = np.repeat(np.arange(len(roots)), list(map(len, which[1:])))
    fixed = {obj: triangles for obj, (triangles, _, _) in every.items() if triangles}
    return fixed, _Copies(roots, root, np.concatenate(which), np.concatenate(matrices))


def _resolutions(boxes: Floats, views: list[View]) -> Floats:
    each = [
        view.pixels_per_unit(np.maximum(box.distances(boxes, view.eye), max(view.near, 1e-3)))
        * np.where(view.frustum().touches(boxes), 1, _OUT_OF_VIEW)
        for view in views
    ]
    return np.max(each, axis=0)
