"""3D Tiles, as the add-on sees them."""

from collections.abc import Iterator
from functools import partial

import bpy

from ....core.progress import Job
from ....core.stats import Stats
from ...base.feature import Change, Context, FarmPlan, Feature, OverlayLayer
from . import (
    blocks,
    freezing,
    preferences,
    registry,
    rendering,
    roots,
    settings,
    statistics,
    streaming,
)


class Tiles(Feature):
    classes = (settings.TilesetSettings, preferences.HostKey)
    settings = {
        "Scene": settings.SceneSettings,
        "Object": settings.ObjectSettings,
        "Preferences": preferences.TilePreferences,
    }

    def sync(self, change: Change) -> None:
        if change.replaces_data:
            streaming.sync()

    def before_undo(self) -> None:
        registry.withdraw()

    def stop(self) -> None:
        blocks.remove(blocks.present().values())

    def saving(self) -> Context:
        if registry.tilesets():
            streaming.sync()
        return super().saving()

    def acts_in_renders(self) -> bool:
        return bool(registry.tilesets())

    def before_frame(self, scene: bpy.types.Scene) -> Job[None]:
        return rendering.load_all(scene)

    def prepare(self, plan: FarmPlan) -> Job[None] | None:
        targets = roots.in_scene(plan.scene)
        freezers = plan.cleanup.enter_context(freezing.freezers(targets, plan.scene, plan.frames))

        def commit() -> None:
            plan.done.append(f"froze {sum(each.apply() for each in freezers):,} tiles")
            plan.faults += [fault for each in freezers for fault in each.faults]

        plan.commits.append(commit)
        return freezing.gather_all(freezers) if freezers else None

    def add_stats(self, stats: Stats, view_layer: bpy.types.ViewLayer) -> None:
        statistics.add_to(stats, view_layer.id_data)

    def overlay(self, context: bpy.types.Context) -> Iterator[OverlayLayer]:
        for tileset in registry.existing():
            if (stream := tileset.stream) and tileset.root.visible_get():
                key = stream.scheduler, stream.scheduler.changes, tileset.root.matrix_world.copy()
                colour = context.scene.octant.overlay_colour
                yield OverlayLayer(key, partial(statistics.outlines_of, stream, colour))
