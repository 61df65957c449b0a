"""The splats' settings, lifecycle, statistics and overlay, as one Feature."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import bpy

from ....core.progress import Job
from ....core.stats import Stats
from ...base import bulk
from ...base.feature import Change, Context, FarmPlan, Feature, OverlayLayer
from ...geometry import streamed_splats
from ...geometry.splats import storage
from ...scene import cameras
from . import edit_tracking, navigating, registry, scene_checks, settings, statistics
from .matching import scenes as matching
from .sorted import flags, switching


class Splats(Feature):
    settings = {
        "Object": settings.ObjectSettings,
        "Scene": settings.SceneSettings,
        "Preferences": settings.Preferences,
    }

    def sync(self, change: Change) -> None:
        if change is Change.UNDO:
            edit_tracking.after_undo()
            registry.discard(flags.selected_plane)  # selecting does not tag the mesh
        else:
            edit_tracking.sync()
        if change in {Change.LOAD, Change.APPEND}:
            registry.mark_instanced()
        switching.sync()
        if change is Change.LOAD:
            edit_tracking.after_load()

    def stop(self) -> None:
        switching.show_geometry()

    def saving(self) -> Context:
        navigating.finish()
        registry.mark_instanced()
        matching.sync()
        return super().saving()

    def unculled(self) -> Context:
        return switching.without_chips()

    def acts_in_renders(self) -> bool:
        return bool(matching.matched() or (not bpy.app.background and registry.objects()))

    @contextmanager
    def rendering(self, scene: bpy.types.Scene) -> Iterator[None]:
        matching.sync()
        with switching.FINAL_RENDER:
            yield
        streamed_splats.catch_up()

    def before_frame(self, scene: bpy.types.Scene) -> Job[None]:
        """Give the captures of tilesets this frame's tiles, which have just been loaded."""
        if streamed_splats.catch_up(for_render=True):
            matching.sync()
        yield from ()

    def prepare(self, plan: FarmPlan) -> None:
        if plan.older_blender:
            plan.commits.insert(0, partial(_use_quads, plan))  # after tiles have been frozen

    def add_stats(self, stats: Stats, view_layer: bpy.types.ViewLayer) -> None:
        scene, depsgraph = view_layer.id_data, view_layer.depsgraph
        objects = [obj for obj in registry.objects() if bulk.contains(scene.objects, obj)]
        for obj in {obj.data: obj for obj in objects}.values():
            info, streamed = storage.required_info(obj), streamed_splats.mosaic_of(obj)
            stats.splats_stored += streamed.count if streamed else info.count - info.deleted
            stats.splat_bytes += info.bytes
        view = statistics.camera_view(depsgraph)
        for obj in (obj for obj in objects if obj.visible_get(view_layer=view_layer)):
            stats.splats_in_view += statistics.in_view(obj, view)
            stats.splats_drawn += statistics.drawn(obj, depsgraph)

    def overlay(self, context: bpy.types.Context) -> Iterator[OverlayLayer]:
        for obj in registry.objects() if context.scene.octant.overlay_splats else ():
            if obj.visible_get():
                view = statistics.camera_view(context.view_layer.depsgraph)
                if obj.octant.drawn_sorted:
                    view = cameras.region_view(context.space_data, context.region)
                lines = partial(statistics.cut_lines, obj, view)
                yield OverlayLayer(statistics.cut_inputs(obj, view), lines)


def _use_quads(plan: FarmPlan) -> None:
    if plan.scene in matching.matched() and bpy.app.version >= (5, 0):
        plan.notes.append(
            "Blender 4.5 does not run this file's compositor, which matched splats need; "
            "for such a farm, save the file once from 4.5 with Octant."
        )
    for obj in registry.objects():
        if obj.is_editable:
            obj.octant.output = "INSTANCES"
        elif obj.octant.output == "NATIVE":
            note = f'"{obj.name}" is linked; set Made Of to Flat Cards in its own file.'
            plan.notes.append(note)
        if scene_checks.TOO_FEW_BOUNCES.applies(plan.scene, obj):
            scene_checks.TOO_FEW_BOUNCES.fix(plan.scene)
