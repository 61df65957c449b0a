"""Fitting what a viewport draws into a number of triangles, with the renders' stand-ins."""

from bisect import bisect_left
from dataclasses import dataclass

import bpy
import numpy as np

from ....core import boxes as box
from ....core.arrays import Floats
from ....core.detail.sizes import least
from ....core.progress import Job, finish, part
from ....core.tracing.shapes import stretches
from ....core.view import View
from ...base import bulk
from ...geometry import hidden_cells
from ...scene import bounds
from . import dense, scatters
from .plan import Plan, Purpose
from .scatters import Scatter
from .stand_ins import Ladder
from .subjects import Subjects

_OUT_OF_VIEW = 0.25  # of its size, as the view may turn to it
_ERRORS = 2.0 ** np.arange(-3, 10, 0.25)  # pixels


@dataclass(eq=False)
class Budget:
    """What one view layer can do without."""

    ladders: dict[bpy.types.Object, Ladder]
    boxes: Floats  # of those objects, in their own space
    scatters: dict[bpy.types.Object, Scatter]
    fixed: dict[bpy.types.Object, int]  # the triangles of all else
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
        chosen = set(layer.objects.selected)

        def is_shown(obj: bpy.types.Object) -> bool:
            return bool(obj.visible_get(view_layer=layer))

        objects, ladders = list(self.ladders), list(self.ladders.values())
        matrices = bulk.array_of([obj.matrix_world for obj in objects])
        fine = _resolutions(box.transformed(self.boxes, matrices), views) * stretches(matrices)
        fine[[obj in chosen or obj.mode != "OBJECT" for obj in objects]] = np.inf
        levels = [
            least(each.errors, _ERRORS / one) for each, one in zip(ladders, fine, strict=True)
        ]
        totals = np.full(len(_ERRORS), float(sum(n for o, n in self.fixed.items() if is_shown(o))))
        for obj, ladder, each in zip(objects, ladders, levels, strict=True):
            totals += ladder.triangles[each] * is_shown(obj)
        cells = {
            obj: _by_cell(obj, scatter, views) + (np.inf if obj in chosen else 0)
            for obj, scatter in self.scatters.items()
            if is_shown(obj)
        }

        def total(step: int) -> float:
            tables = (self.scatters[obj].table(_ERRORS[step] / each) for obj, each in cells.items())
            return totals[step] + sum(counts.sum() for _, counts in tables)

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


def read(layer: bpy.types.ViewLayer, keys: dict[int, str]) -> Job[Budget]:
    """The layer's scatters must show their own instances."""
    subjects, objects = Subjects(layer.id_data), list(layer.objects)
    meshes = dense.DenseMeshes(subjects, keys)
    ladders = yield from part(meshes.ladders(meshes.among(objects)), 0, 0.9)
    boxes = np.reshape([ladder.box for ladder in ladders.values()], (-1, 6))
    found: dict[bpy.types.Object, Scatter] = {}
    for obj in objects:
        if scatters.may_scatter(obj) and obj.session_uid not in subjects.changing:
            with hidden_cells.showing_all(filter(hidden_cells.CULLERS.on, [obj])):
                layer.update()
                scatter = finish(scatters.read(obj, layer.depsgraph, subjects))
            found |= {obj: scatter} if scatter else {}
            yield 0.9
    layer.update()
    measurer = bounds.Measurer(layer.depsgraph)
    rest = (obj for obj in objects if obj not in ladders and obj not in found and bounds.draws(obj))
    return Budget(ladders, boxes, found, {obj: measurer.extent(obj).triangles for obj in rest})


def _resolutions(boxes: Floats, views: list[View]) -> Floats:
    each = [
        view.pixels_per_unit(np.maximum(box.distances(boxes, view.eye), max(view.near, 1e-3)))
        * np.where(view.frustum().touches(boxes), 1, _OUT_OF_VIEW)
        for view in views
    ]
    return np.max(each, axis=0)


def _by_cell(obj: bpy.types.Object, scatter: Scatter, views: list[View]) -> Floats:
    low, matrix = scatter.grid.coordinates * scatter.grid.size, bulk.array_of([obj.matrix_world])
    boxes = box.transformed(np.hstack([low, low + scatter.grid.size]), matrix)
    return _resolutions(boxes, views) * stretches(matrix)
