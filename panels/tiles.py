"""The sidebar's panels for the active tileset, or a list of them."""

from contextlib import suppress

import bpy

from ..addon.base import stamps
from ..addon.features.tiles import freezing, registry, roots
from ..addon.features.tiles.stream import Stream
from ..addon.geometry import streamed_splats
from ..core.tiles import services
from ..core.tiles.tile import TileState
from .base import SidebarPanel, notice, stat_rows, wrapped
from .first import FirstPanel
from .splats import draw_display, draw_match

_MOST_FAULTS = 3


class OCTANT_PT_tileset(FirstPanel):
    bl_label = "3D Tiles"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return stamps.is_tileset(context.object)

    def draw(self, context: bpy.types.Context) -> None:
        layout, root = self.split_layout(), context.object
        layout.prop(root.octant.tiles, "source", text="")
        if stamps.FROZEN_TILESET in root:
            _frozen(layout, root, context.scene)
            return
        if not (tileset := registry.of(root)):
            return
        if warning := tileset.lacks_place(context.scene):
            box = notice(layout, *wrapped(warning), icon="ERROR")
            box.prop(context.scene.octant, "origin", text="", placeholder="48.858, 2.294")
        if tileset.stream:
            _streaming(layout, tileset.stream, root.octant.tiles.memory_budget)
            _splats(layout, context, tileset.stream)
        elif not tileset.faults:
            layout.label(text="Opening" if root.visible_get() else "Hidden")
        if faults := tileset.faults:
            box = layout.box()
            for fault in faults[:_MOST_FAULTS]:
                notice(box, *wrapped(fault), icon="ERROR", boxed=False)
            if len(faults) > _MOST_FAULTS:
                box.label(text=f"and {len(faults) - _MOST_FAULTS:,} more", icon="BLANK1")
            row = box.row(align=True)
            row.operator("octant.retry_tiles", icon="FILE_REFRESH")
            if services.of(roots.source_of(root)):
                row.operator("octant.set_service_key")
        if tileset.stream:
            draw_credits(layout, tileset.stream.credits)


def _streaming(layout: bpy.types.UILayout, stream: Stream, budget: int) -> None:
    scheduler, row = stream.scheduler, layout.row(align=True)
    row.operator("octant.view_tileset")
    if stream.loader.terms.may_keep:
        row.operator("octant.freeze_tiles")
    pending, megabytes = scheduler.pending, scheduler.memory.bytes / 2**20
    column = layout.column(align=True)
    ended = f"{len(scheduler.failed):,} failed" if scheduler.failed else "Loaded"
    column.progress(factor=stream.progress, text=f"{pending:,} to load" if pending else ended)
    column.progress(factor=megabytes / budget, text=f"{megabytes:,.0f} of {budget:,} MB")
    if scheduler.plan.coarsening > 1:
        times = min(scheduler.plan.coarsening, 999)
        notice(layout, *wrapped(f"{times:.1f}x coarser, to fit in Detail > Memory"))


def _splats(layout: bpy.types.UILayout, context: bpy.types.Context, stream: Stream) -> None:
    with suppress(ReferenceError):  # the user has deleted it, and the next tick brings it back
        if (capture := stream.store.capture) and (shown := streamed_splats.mosaic_of(capture)):
            stat_rows(layout, {"Splats": shown.count})
            draw_match(layout, context.scene, capture)
            draw_display(layout, context, capture)


def _frozen(layout: bpy.types.UILayout, root: bpy.types.Object, scene: bpy.types.Scene) -> None:
    record, row = root[stamps.FROZEN_TILESET], layout.row(align=True)
    row.operator("octant.freeze_tiles", text="Freeze Again")
    row.operator("octant.unfreeze_tiles")
    frames = f"{record['start']} to {record['end']}"
    stat_rows(layout, {"Frames": frames, "Objects": record["objects"]})
    if change := freezing.outdated_by(root, scene):
        notice(layout, *wrapped(f"{change}: freeze again"), icon="ERROR")
    draw_credits(layout, record["credits"].splitlines())


def draw_credits(layout: bpy.types.UILayout, credits: list[str]) -> None:
    if credits:
        column = layout.column(align=True)
        column.active = False
        for line in wrapped("; ".join(credits), indented=False):
            column.label(text=line, translate=False)


class TilesSubpanel(SidebarPanel):
    bl_parent_id = "OCTANT_PT_tileset"
    bl_options = {"DEFAULT_CLOSED"}


class OCTANT_PT_tile_detail(TilesSubpanel):
    bl_label = "Detail"

    def draw(self, context: bpy.types.Context) -> None:
        layout, settings = self.split_layout(), context.object.octant.tiles
        column = layout.column(align=True)
        column.prop(settings, "refine_error")
        column.prop(settings, "collapse_error")
        layout.prop(settings, "memory_budget")
        layout.prop(settings, "follow")
        if (tileset := registry.of(context.object)) and tileset.stream:
            counts = tileset.stream.scheduler.counts()
            stat_rows(layout, {f"Tiles {s.lower()}": counts[s] for s in TileState if counts[s]})


class OCTANT_PT_tile_origin(TilesSubpanel):
    bl_label = "Origin"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        tileset = registry.of(root) if stamps.is_tileset(root := context.object) else None
        return bool(tileset and tileset.stream and tileset.stream.is_on_earth)

    def draw(self, context: bpy.types.Context) -> None:
        layout, settings = self.split_layout(), context.scene.octant
        layout.label(text="Latitude, Longitude")
        layout.prop(settings, "origin", text="")
        layout.prop(settings, "origin_height")
        layout.operator("octant.origin_to_cursor")


class OCTANT_PT_tile_renders(TilesSubpanel):
    bl_label = "Renders"

    def draw(self, context: bpy.types.Context) -> None:
        layout, settings = self.layout, context.scene.octant
        layout.label(text="Missing Tiles")
        layout.row().prop(settings, "missing_tiles", expand=True)
        if services.of(roots.source_of(context.object)):
            layout.label(text="Attribution")
            layout.prop(settings, "tile_attribution", text="")


ORDER = 2
CLASSES = [OCTANT_PT_tileset, OCTANT_PT_tile_detail, OCTANT_PT_tile_origin, OCTANT_PT_tile_renders]
