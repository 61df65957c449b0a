"""Detail, as the add-on sees it."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager, nullcontext

import bpy

from ....core.detail.sizes import Sizes
from ....core.progress import Job
from ....core.stats import Stats
from ...base import interface_lock
from ...base.feature import Change, Context, FarmPlan, Feature
from ...geometry import hidden_cells
from . import applying, cache, farm, render, settings, viewport
from .plan import Purpose


class Detail(Feature):
    settings = settings.BY_OWNER

    def sync(self, change: Change) -> None:
        if change.replaces_data:  # an autosave or an undo step holds what was in force
            applying.remove_all(Purpose.RENDER)
        if change is Change.APPEND:
            applying.unlink_parts()
        if change in {Change.LOAD, Change.APPEND}:
            farm.remove_strays()
        if change.replaces_data or (change is Change.SCENE and viewport.is_on()):
            viewport.restart(viewport.BEFORE_DRAWING)

    def before_undo(self) -> None:
        viewport.stop()  # an undo leaves linked objects as they are

    def stop(self) -> None:
        for scene in bpy.data.scenes:
            interface_lock.unlock(scene, interface_lock.Need.DETAIL)
        for purpose in (Purpose.RENDER, Purpose.VIEWPORT):
            applying.remove_all(purpose)

    @contextmanager
    def saving(self) -> Iterator[None]:
        with viewport.set_aside(), render.lifted():
            yield

    def suspended(self) -> Context:
        return viewport.lifted()

    @contextmanager
    def unculled(self) -> Iterator[None]:
        with viewport.lifted(), farm.lifted(), render.FULL_DETAIL:
            yield

    def acts_in_renders(self) -> bool:
        return any(scene.octant.reduce_detail or farm.RECORD in scene for scene in bpy.data.scenes)

    @contextmanager
    def rendering(self, scene: bpy.types.Scene) -> Iterator[None]:
        """What was prepared may be stale, so a render with Octant does not rely on it."""
        is_read = scene.octant.reduce_detail or scene.octant.cull_render
        trusted = (
            hidden_cells.AS_ON_A_FARM and not scene.octant.cull_render and farm.RECORD in scene
        )
        with (
            viewport.set_aside() if is_read else nullcontext(),
            render.FULL_DETAIL if trusted else farm.lifted(),
            cache.for_cycles()
            if scene.octant.reduce_detail and not render.FULL_DETAIL
            else nullcontext(),
        ):
            try:
                yield
            finally:
                render.give_back()

    def before_reading(self, objects: Collection[bpy.types.Object] | None) -> None:
        render.give_back(objects)

    def follow_sizes(self, sizes: Sizes | None, depsgraph: bpy.types.Depsgraph) -> Job[None]:
        return render.follow_sizes(sizes, depsgraph)

    def prepare(self, plan: FarmPlan) -> Job[None] | None:
        plan.cleanup.enter_context(viewport.lifted())
        return farm.prepare(plan)

    def add_stats(self, stats: Stats, view_layer: bpy.types.ViewLayer) -> None:
        stats.reduced = dict(render.Results.get().counts.get(view_layer.id_data.session_uid, {}))
        if budget := viewport.Viewport.get().budget:
            stats.triangles_drawn = budget.drawn
