"""Viewport culling across scenes and view layers: starting it, driving it and stopping it."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import bpy

from ...core.reasons import Reason
from .. import cameras
from ..handlers import Handlers, run_timer
from . import hiding
from .layer import LayerCuller, Pace, followed_views, is_lit

_POLL_SECONDS = 0.05
_SETTLE_SECONDS = 0.7
_EDITABLE_TYPES = ("OBJECT", "MESH", "CURVE", "COLLECTION", "NODETREE", "ACTION", "MATERIAL")
# The depsgraph keeps no copy of these, so listing its updates after one was deleted can crash.
_UNCOPIED_TYPES = ("IMAGE", "FONT")

Layer = tuple[bpy.types.Scene, bpy.types.ViewLayer]


@dataclass
class _State:
    cullers: dict[int, LayerCuller] = field(default_factory=dict)  # by the view layer's address
    edits: dict[int, bool] = field(
        default_factory=dict
    )  # layers with edits due; True if unexplained
    paused: int = 0
    suspended: int = 0
    evaluated_last: int = 0  # a view layer's address
    unsettled_since: float | None = None


_state = _State()


def culler_of(view_layer: bpy.types.ViewLayer) -> LayerCuller | None:
    return _state.cullers.get(view_layer.as_pointer())


def build_tree(scene: bpy.types.Scene, view_layer: bpy.types.ViewLayer) -> LayerCuller:
    """Read the layer afresh. What is hidden stays so."""
    with paused():
        culler = _state.cullers[view_layer.as_pointer()] = LayerCuller(evaluated(view_layer))
    _attach_handlers()
    cameras.redraw_viewports()
    return culler


def cull_once(scene: bpy.types.Scene, view_layer: bpy.types.ViewLayer) -> LayerCuller:
    if not followed_views(evaluated(view_layer)):
        cameras.require_camera(scene)
    return _restart(scene, view_layer, Pace.EXACT)


def restore(scene: bpy.types.Scene) -> None:
    """Show all that Octant hid in the scene's viewports."""
    _note_edits(scene)
    for view_layer in scene.view_layers:
        _state.cullers.pop(view_layer.as_pointer(), None)
        hiding.restore_layer(view_layer)
    hiding.restore_flag("hide_viewport", scene.objects)
    _attach_handlers()
    cameras.redraw_viewports()


def switched(scene: bpy.types.Scene) -> None:
    if scene.octant.cull_viewport:
        resume()
    else:
        restore(scene)


def resume() -> None:
    """Start culling wherever it is switched on and shown."""
    for scene, view_layer in shown_layers():
        if scene.octant.cull_viewport and not _state.suspended:
            _restart(scene, view_layer, Pace.SETTLE)
    _attach_handlers()


def settings_changed(scene: bpy.types.Scene, reread: bool = False) -> None:
    for view_layer in () if _state.paused else scene.view_layers:
        if culler := culler_of(view_layer):
            if reread:
                culler = build_tree(scene, view_layer)
            if scene.octant.cull_viewport:
                _cull(culler, evaluated(view_layer), Pace.SETTLE)


def opt_out_changed(block: bpy.types.Object | bpy.types.Collection) -> None:
    """Takes effect at the next update, so that a script can opt out thousands in a loop."""
    for culler in _state.cullers.values():
        rows = culler.inventory.rows_of([block.session_uid])
        culler.inventory.table["never_cull"][rows] = block.octant.never_cull
        bpy.context.scene.update_tag()


def forget() -> None:
    """Drop every reference into Blender's data, which is about to be replaced."""
    _state.cullers.clear()
    _state.edits.clear()


def adopt_records() -> None:
    """Undo brings back older records; take them over, or show what no record accounts for."""
    culled = hiding.culled_layers()
    for view_layer in culled:
        if not view_layer.id_data.octant.cull_viewport:
            build_tree(view_layer.id_data, view_layer)
    resume()
    show_strays()


def show_strays() -> None:
    """Show what arrived disabled, from an autosave or a library, and no culler has adopted."""
    ours = {
        uid
        for culler in _state.cullers.values()
        for uid in culler.inventory.table["uid"][culler.hidden.parked].tolist()
    }
    hiding.restore_flag("hide_viewport", (o for o in bpy.data.objects if o.session_uid not in ours))
    hiding.restore_flag("hide_render", bpy.data.objects)
    for view_layer in hiding.culled_layers():
        if not culler_of(view_layer):
            hiding.restore_layer(view_layer)
    _attach_handlers()


def stop() -> None:
    forget()
    for handlers in (_EDIT_HANDLERS, _FRAME_HANDLERS):
        handlers.attach(False)
    run_timer(_poll, False)


@contextmanager
def paused() -> Iterator[None]:
    _state.paused += 1
    try:
        yield
    finally:
        _state.paused -= 1


@contextmanager
def lifted() -> Iterator[None]:
    """Show everything for a while, then hide the same objects again."""
    for scene in bpy.data.scenes:
        _note_edits(scene)
    with paused(), hiding.lifted():
        yield


@contextmanager
def suspended() -> Iterator[None]:
    """Like `lifted`, for a block that may change anything: culling starts afresh after it."""
    for scene in bpy.data.scenes:
        if scene.octant.cull_viewport:
            restore(scene)
    _state.suspended += 1
    try:
        with lifted():
            forget()
            yield
    finally:
        _state.suspended -= 1
        adopt_records()


def evaluated(view_layer: bpy.types.ViewLayer) -> bpy.types.Depsgraph:
    view_layer.update()
    return view_layer.depsgraph


def update_unwatched(depsgraph: bpy.types.Depsgraph) -> None:
    """For edits that cannot concern culling, which is then spared reading the layer."""
    with paused():
        depsgraph.update()
    _state.edits.pop(depsgraph.view_layer.as_pointer(), None)


def shown_layers() -> set[Layer]:
    context = bpy.context
    windows = context.window_manager.windows
    return {(w.scene, w.view_layer) for w in windows} | {(context.scene, context.view_layer)}


def _may_park(view_layer: bpy.types.ViewLayer) -> bool:
    return all(
        layer == view_layer for scene, layer in shown_layers() if scene == view_layer.id_data
    )


def _restart(scene: bpy.types.Scene, view_layer: bpy.types.ViewLayer, pace: Pace) -> LayerCuller:
    culler = build_tree(scene, view_layer)
    _cull(culler, view_layer.depsgraph, pace)
    update_unwatched(view_layer.depsgraph)  # or our own writes would pass for the user's
    return culler


def _cull(
    culler: LayerCuller, depsgraph: bpy.types.Depsgraph, pace: Pace, new_frame: bool = False
) -> None:
    before = culler.stats
    with paused():
        culler.cull(depsgraph, _may_park(depsgraph.view_layer), pace, new_frame)
    if culler.stats is not before:
        waiting = pace is Pace.LIVE and Reason.NOT_WORTH_HIDING.name in culler.stats.reasons
        _state.unsettled_since = time.monotonic() if waiting else None
        cameras.redraw_viewports()


def _attach_handlers() -> None:
    live = any(scene.octant.cull_viewport for scene in bpy.data.scenes)
    _EDIT_HANDLERS.attach(live or bool(_state.cullers))
    _FRAME_HANDLERS.attach(live or bool(_state.cullers))
    run_timer(_poll, live)


def _drop_unshown() -> None:
    """A live layer that leaves the screen is restored, so that nothing it parked is missed."""
    shown = shown_layers()
    layers = {each.as_pointer(): (s, each) for s in bpy.data.scenes for each in s.view_layers}
    for address in list(_state.cullers):
        layer = layers.get(address)
        if layer is None or (layer[0].octant.cull_viewport and layer not in shown):
            del _state.cullers[address]
            if layer:
                hiding.restore_layer(layer[1])
            hiding.restore_flag("hide_viewport", layer[0].objects if layer else bpy.data.objects)


def _unpark_shared(evaluating: bpy.types.ViewLayer) -> None:
    """Nothing tells a layer when its objects join another scene, so look when that is evaluated."""
    for layer in (layer for scene in bpy.data.scenes for layer in scene.view_layers):
        if layer != evaluating and (culler := culler_of(layer)):
            with paused():
                if not culler.inventory.has_members_of(layer):
                    culler.sync_with_layer(evaluated(layer))
                culler.unpark_shared(_may_park(layer))


def _note_edits(scene: bpy.types.Scene, *_: object) -> None:
    """Before evaluation, the depsgraph holds only what was edited, and not yet what time moves."""
    for view_layer in scene.view_layers:
        culler = culler_of(view_layer)
        depsgraph = culler and view_layer.depsgraph
        if (
            culler
            and depsgraph
            and (kinds := set(filter(depsgraph.id_type_updated, _EDITABLE_TYPES)))
        ):
            if "ACTION" in kinds:
                culler.hidden.release_keyed(flags_written="COLLECTION" in kinds)
            listable = not any(map(depsgraph.id_type_updated, _UNCOPIED_TYPES))
            named = {update.id.id_type for update in (depsgraph.updates if listable else ())}
            unexplained = bool(kinds & {"OBJECT", "MESH"} - named)
            address = view_layer.as_pointer()
            _state.edits[address] = _state.edits.get(address, False) or unexplained


def _after_update(depsgraph: bpy.types.Depsgraph, edited: bool) -> None:
    if _state.paused or depsgraph.mode != "VIEWPORT":
        return
    scene, view_layer = depsgraph.scene, depsgraph.view_layer
    if depsgraph != view_layer.depsgraph:  # an exporter's own
        return
    _drop_unshown()
    if edited or view_layer.as_pointer() != _state.evaluated_last:
        _unpark_shared(view_layer)
    _state.evaluated_last = view_layer.as_pointer()
    live = scene.octant.cull_viewport and (scene, view_layer) in shown_layers()
    noted = _state.edits.pop(view_layer.as_pointer(), None)
    if culler := culler_of(view_layer):
        if live or edited:
            culler.follow(depsgraph, edited or noted is not None, bool(noted))
        if edited and any(map(depsgraph.id_type_updated, ("COLLECTION", "SCENE"))):
            with paused():
                culler.unpark_shared(_may_park(view_layer))
        if live:
            _cull(culler, depsgraph, Pace.LIVE, new_frame=not edited)
    elif live:
        culler = _state.cullers[view_layer.as_pointer()] = LayerCuller(depsgraph)
        _cull(culler, depsgraph, Pace.SETTLE, new_frame=not edited)


def _after_edit(_scene: bpy.types.Scene, depsgraph: bpy.types.Depsgraph) -> None:
    _after_update(depsgraph, edited=True)


def _after_frame(_scene: bpy.types.Scene, depsgraph: bpy.types.Depsgraph) -> None:
    _after_update(depsgraph, edited=False)


def _poll() -> float:
    """No handler reports a viewport's own motion, its shading, or a switch of view layer."""
    if _state.paused or bpy.app.is_job_running("RENDER"):
        return _POLL_SECONDS
    _drop_unshown()
    since = _state.unsettled_since
    at_rest = since is not None and time.monotonic() - since > _SETTLE_SECONDS
    at_rest &= not any(w.screen.is_animation_playing for w in bpy.context.window_manager.windows)
    for scene, view_layer in shown_layers():
        if not scene.octant.cull_viewport:
            continue
        depsgraph = evaluated(view_layer)
        culler = culler_of(view_layer)
        if culler is None or culler.inventory.lit != is_lit(view_layer):
            _restart(scene, view_layer, Pace.SETTLE)
        else:
            _cull(culler, depsgraph, Pace.SETTLE if at_rest else Pace.LIVE)
    return _POLL_SECONDS


_EDIT_HANDLERS = Handlers(depsgraph_update_pre=_note_edits, depsgraph_update_post=_after_edit)
_FRAME_HANDLERS = Handlers(frame_change_pre=_note_edits, frame_change_post=_after_frame)
