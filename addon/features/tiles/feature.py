"""The 3D Tiles settings, lifecycle, statistics and overlay, as one Feature."""

from collections import Counter
from collections.abc import Iterator
from functools import partial

import bpy

from ....core.progress import Job, in_turn
from ....core.stats import Stats
from ....core.tiles import geodesy, outlines, services
from ....core.wireframe import Lines
from ...base.feature import Change, Context, FarmPlan, Feature, OverlayLayer
from . import (
    attribution,
    blocks,
    freezing,
    preferences,
    registry,
    renders,
    roots,
    settings,
    streaming,
)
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
            renders.tidy()

    def before_undo(self) -> None:
        registry.unlink_tiles()

    def stop(self) -> None:
        blocks.remove(blocks.present().values())

    def saving(self) -> Context:
        if registry.tilesets():
            streaming.sync()
        for tileset in registry.tilesets():
            tileset.note_settings()
        return super().saving()

    def unculled(self) -> Context:
        return streaming.without_spares()

    def acts_in_renders(self) -> bool:
        return bool(registry.tilesets()) or attribution.is_frozen_in_file()

    def rendering(self, scene: bpy.types.Scene) -> Context:
        return renders.rendering(scene)

    def before_frame(self, scene: bpy.types.Scene) -> Job[None]:
        return renders.before_frame(scene)

    def prepare(self, plan: FarmPlan) -> Job[object] | None:
        targets = roots.in_scene(plan.scene)
        freezers = plan.cleanup.enter_context(freezing.freezers(targets, plan.scene, plan.frames))

        gathered: list[freezing.Freezer] = []

        def gather(freezer: freezing.Freezer) -> Job[None]:
            try:
                yield from freezer.gather()
                gathered.append(freezer)
            except freezing.MayNotKeep as refusal:  # the rest of the file is still prepared
                plan.faults.append(str(refusal))

        def commit() -> None:
            plan.done.append(f"froze {sum(each.apply() for each in gathered):,} tiles")
            plan.faults += [fault for each in gathered for fault in each.faults]
            plan.notes += [
                f'Without Octant, frames lack the attribution of "{each.root.name}"; '
                f"add it to them: {'; '.join(each.credits)}."
                for each in gathered
                if services.of(roots.source_of(each.root))
            ]

        plan.commits.append(commit)
        return in_turn(list(map(gather, freezers))) if freezers else None

    def add_stats(self, stats: Stats, view_layer: bpy.types.ViewLayer) -> None:
        counts, credits = Counter[str](), dict[str, None]()
        tilesets = registry.in_scene(view_layer.id_data)
        for stream in (each.stream for each in tilesets if each.stream):
            counts.update({state.value: n for state, n in stream.scheduler.counts().items()})
            stats.tile_bytes += stream.scheduler.memory.bytes
            stats.tiles_visited += len(stream.scheduler.plan.found)
            credits |= dict.fromkeys(stream.credits)
        stats.tiles, stats.tile_credits = dict(counts), list(credits)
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
