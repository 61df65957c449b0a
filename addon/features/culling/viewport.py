"""Starting, stopping and lifting viewport culling."""

from collections.abc import Iterator
from contextlib import contextmanager

import bpy

from ...base import visibility
from ...base.session import Hold
from ...scene import cameras, view_layers
from . import cullers, live
from .cullers import PAUSED, Cullers
from .layer import LayerCuller, Pace, followed_views

_SUSPENDED = Hold()


def build_tree(view_layer: bpy.types.ViewLayer, pace: Pace | None = None) -> LayerCuller:
    culler = cullers.restart(view_layer, pace)
    live.watch()
    return culler


def cull_once(view_layer: bpy.types.ViewLayer) -> LayerCuller:
    if not followed_views(view_layers.evaluated(view_layer)):
        cameras.require_camera(view_layer.id_data)
    return build_tree(view_layer, Pace.EXACT)


def restore(scene: bpy.types.Scene) -> None:
    """Show all that Octant hid in the scene's viewports."""
    live.note_edits(scene)
    for view_layer in scene.view_layers:
        Cullers.get().by_layer.pop(view_layer.as_pointer(), None)
        visibility.restore_layer(view_layer)
    visibility.restore_flag("hide_viewport", scene.objects)
    live.watch()
    cameras.redraw_viewports()


def resume() -> None:
    """Start culling wherever it is switched on and shown."""
    for view_layer in () if _SUSPENDED else view_layers.shown():
        if view_layer.id_data.octant.cull_viewport:
            cullers.restart(view_layer, Pace.SETTLE)
    live.watch()


def settings_changed(scene: bpy.types.Scene, reread: bool = False) -> None:
    for view_layer in () if PAUSED else scene.view_layers:
        if culler := cullers.of(view_layer):
            if reread:
                culler = build_tree(view_layer)
            if scene.octant.cull_viewport:
                cullers.cull(culler, view_layers.evaluated(view_layer), Pace.SETTLE)


def opt_out_changed(block: bpy.types.Object | bpy.types.Collection) -> None:
    """Follow Never Cull at the next update, so that a script can set thousands in a loop."""
    for culler in Cullers.get().by_layer.values():
        rows = culler.inventory.rows_of([block.session_uid])
        culler.inventory.table["never_cull"][rows] = block.octant.never_cull
        bpy.context.scene.update_tag()


def adopt_records() -> None:
    """Undo brings back older records; take them over, or show what no record accounts for."""
    for view_layer in visibility.culled_layers():
        if not view_layer.id_data.octant.cull_viewport:
            cullers.restart(view_layer, None)
    resume()
    show_strays()


def show_strays() -> None:
    """Show what arrived disabled, from an autosave or a library, and no culler has adopted."""
    ours = {
        uid
        for culler in Cullers.get().by_layer.values()
        for uid in culler.inventory.table["uid"][culler.hidden.disabled].tolist()
    }
    strays = (obj for obj in bpy.data.objects if obj.session_uid not in ours)
    visibility.restore_flag("hide_viewport", strays)
    visibility.restore_flag("hide_render", bpy.data.objects)
    for view_layer in visibility.culled_layers():
        if not cullers.of(view_layer):
            visibility.restore_layer(view_layer)
    live.watch()


@contextmanager
def lifted() -> Iterator[None]:
    """Show everything for a while, then hide the same objects again."""
    for scene in bpy.data.scenes:
        live.note_edits(scene)
    with PAUSED, visibility.lifted():
        yield


@contextmanager
def suspended() -> Iterator[None]:
    """Like `lifted`, for a block that may change anything: culling starts afresh after it."""
    for scene in bpy.data.scenes:
        if scene.octant.cull_viewport:
            restore(scene)
    try:
        with _SUSPENDED, lifted():
            Cullers.get().by_layer.clear()
            yield
    finally:
        adopt_records()
