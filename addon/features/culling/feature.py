"""Culling, as the add-on sees it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

import bpy

from ....core.progress import Job
from ....core.stats import Stats
from ...base import interface_lock, visibility
from ...base.feature import Change, Context, FarmPlan, Feature, OverlayLayer
from . import bake, bake_guard, bake_watch, cullers, overlay, render, results, settings, viewport


class Culling(Feature):
    settings = settings.BY_OWNER

    def sync(self, change: Change) -> None:
        if change is Change.LOAD:  # an autosave skips the save handlers
            visibility.restore_everything()
        if change.replaces_data:
            bake_guard.repair()
            bake_watch.watch()
            (viewport.show_strays if change is Change.APPEND else viewport.adopt_records)()
        elif change is Change.SCENE:
            bake_watch.watch()
            viewport.settings_changed(bpy.context.scene, reread=True)

    def stop(self) -> None:
        for scene in bpy.data.scenes:
            interface_lock.unlock(scene, interface_lock.Need.OBJECTS)
        visibility.restore_everything()

    def saving(self) -> Context:
        if bake_watch.is_needed():
            bake_guard.release_strays()
        return viewport.lifted()

    def suspended(self) -> Context:
        return viewport.suspended()

    @contextmanager
    def unculled(self) -> Iterator[None]:
        with viewport.suspended(), render.UNCULLED, bake_guard.lifted(bpy.data.scenes):
            yield

    def acts_in_renders(self) -> bool:
        settings = [scene.octant for scene in bpy.data.scenes]
        return any(s.cull_render or s.reduce_detail for s in settings) or bake_watch.is_attached()

    @contextmanager
    def rendering(self, scene: bpy.types.Scene) -> Iterator[None]:
        with bake_watch.rendering(scene):
            try:
                yield
            finally:
                render.finish()

    def before_frame(self, scene: bpy.types.Scene) -> Job[None]:
        render.begin_frame(scene)
        yield from ()

    def after_evaluation(self, depsgraph: bpy.types.Depsgraph) -> Job[None]:
        return render.cull_layer(depsgraph)

    def prepare(self, plan: FarmPlan) -> Job[None]:
        write = yield from bake.plan_bake(plan.scene, plan.frames, True, plan.followers)

        def commit() -> None:
            record = write()
            plan.done.append(f"baked {record.summary()}")
            plan.notes += record.notes()
            for library in {obj.library for obj in bake_guard.baked_by_libraries()} - {None}:
                note = f"{library.name} has a bake, which a farm would obey; clear it in that file."
                plan.notes.append(note)

        plan.commits.append(commit)

    def add_stats(self, stats: Stats, view_layer: bpy.types.ViewLayer) -> None:
        culler, found = cullers.of(view_layer), results.of(view_layer.id_data)
        stats.render = found.render.stats if found.render else None
        if objects := culler.stats if culler else stats.render:
            stats.take_objects_from(objects)
        found.add_checks_to(stats)

    def overlay(self, context: bpy.types.Context) -> Iterator[OverlayLayer]:
        if culler := cullers.of(context.view_layer):
            lines = partial(overlay.lines_of, culler, context.scene.octant)
            yield OverlayLayer((culler, replace(culler.stats)), lines)
