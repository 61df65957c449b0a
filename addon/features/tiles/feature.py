"""The 3D Tiles settings, lifecycle, statistics and overlay, as one Feature."""

from collections import Counter
from collections.abc import Iterator
from functools import partial

import bpy

from ....core.progress import Job, in_turn
from ....core.stats import Stats
from ....core.tiles import geodesy, outlines
from ....core.wireframe import Lines
from ...base.feature import Change, Context, FarmPlan, Feature, OverlayLayer
from . import blocks, freezing, preferences, registry, roots, settings, streaming
from .stream import Stream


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
        registry.unlink_tiles()

    def stop(self) -> None:
        blocks.remove(blocks.present().values())

    def saving(self) -> Context:
        if registry.tilesets():
            streaming.sync()
        return super().saving()

    def acts_in_renders(self) -> bool:
        return bool(registry.tilesets())

    def before_frame(self, scene: bpy.types.Scene) -> Job[None]:
        return streaming.load_for_render(scene)

    def prepare(self, plan: FarmPlan) -> Job[object] | None:
        targets = roots.in_scene(plan.scene)
        freezers = plan.cleanup.enter_context(freezing.freezers(targets, plan.scene, plan.frames))

        def commit() -> None:
            plan.done.append(f"froze {sum(each.apply() for each in freezers):,} tiles")
            plan.faults += [fault for each in freezers for fault in each.faults]

        plan.commits.append(commit)
        return in_turn([each.gather() for each in freezers]) if freezers else None

    def add_stats(self, stats: Stats, view_layer: bpy.types.ViewLayer) -> None:
        counts, credits = Counter[str](), set()
        tilesets = registry.in_scene(view_layer.id_data)
        for stream in (each.stream for each in tilesets if each.stream):
            counts.update({state.value: n for state, n in stream.scheduler.counts().items()})
            stats.tile_bytes += stream.scheduler.memory.bytes
            stats.tiles_visited += len(stream.scheduler.plan.found)
            credits.update(stream.credits)
        stats.tiles, stats.tile_credits = dict(counts), sorted(credits)
        stats.tile_faults = [fault for each in tilesets for fault in each.faults]

    def overlay(self, context: bpy.types.Context) -> Iterator[OverlayLayer]:
        for tileset in registry.existing():
            if (stream := tileset.stream) and tileset.root.visible_get():
                key = stream.scheduler, stream.scheduler.changes, tileset.root.matrix_world.copy()
                colour = context.scene.octant.overlay_colour
                yield OverlayLayer(key, partial(_outlines, stream, colour))


def _outlines(stream: Stream, colour: str) -> Lines:
    root = stream.store.root
    ends, colours = outlines.of(stream.scheduler.plan, colour, root.octant.tiles.refine_error)
    return Lines(geodesy.moved(ends, stream.to_world(root)), colours)
