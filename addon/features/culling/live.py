"""The handlers and the timer through which viewport culling follows edits, frames and views."""

import time
from dataclasses import dataclass, field

import bpy

from ...base.handlers import Handlers, run_timer
from ...base.session import OWN_UPDATE, State
from ...scene import view_layers
from . import cullers
from .cullers import PAUSED, Cullers
from .layer import Pace

_POLL_SECONDS = 0.05
_SETTLE_SECONDS = 0.7
_EDITABLE_TYPES = ("OBJECT", "MESH", "CURVE", "COLLECTION", "NODETREE", "ACTION", "MATERIAL")
# The depsgraph keeps no copy of these, so listing its updates after one was deleted can crash.
_UNCOPIED_TYPES = ("IMAGE", "FONT")


@dataclass
class _Edits(State):
    due: dict[int, bool] = field(default_factory=dict)  # by layer; True if no update names them
    evaluated_last: int = 0  # a view layer's address


def watch() -> None:
    live = any(scene.octant.cull_viewport for scene in bpy.data.scenes)
    _HANDLERS.attach(live or bool(Cullers.get().by_layer))
    run_timer(_poll, live)


def note_edits(scene: bpy.types.Scene, *_: object) -> None:
    """Note the user's edits before evaluation, which mixes them with what time moves."""
    for view_layer in () if OWN_UPDATE else scene.view_layers:
        culler, depsgraph = cullers.of(view_layer), view_layer.depsgraph
        if (
            culler
            and depsgraph
            and (kinds := set(filter(depsgraph.id_type_updated, _EDITABLE_TYPES)))
        ):
            if "ACTION" in kinds:
                culler.hidden.release_keyed(flags_written="COLLECTION" in kinds)
            listable = not any(map(depsgraph.id_type_updated, _UNCOPIED_TYPES))
            named = {update.id.id_type for update in (depsgraph.updates if listable else ())}
            due, address = _Edits.get().due, view_layer.as_pointer()
            due[address] = due.get(address, False) or bool(kinds & {"OBJECT", "MESH"} - named)


def _after_update(depsgraph: bpy.types.Depsgraph, edited: bool) -> None:
    view_layer, edits = depsgraph.view_layer, _Edits.get()
    # A render and an exporter have depsgraphs of their own.
    if PAUSED or OWN_UPDATE or depsgraph != view_layer.depsgraph:
        return
    cullers.drop_unshown()
    if edited or view_layer.as_pointer() != edits.evaluated_last:
        _enable_shared(but=view_layer)
    edits.evaluated_last = view_layer.as_pointer()
    live = depsgraph.scene.octant.cull_viewport and view_layer in view_layers.shown()
    noted = edits.due.pop(view_layer.as_pointer(), None)
    if culler := cullers.of(view_layer):
        if live or edited:
            culler.follow(depsgraph, edited or noted is not None, bool(noted))
        if edited and any(map(depsgraph.id_type_updated, ("COLLECTION", "SCENE"))):
            with PAUSED:
                culler.enable_shared(cullers.may_disable(view_layer))
        if live:
            cullers.cull(culler, depsgraph, Pace.LIVE, new_frame=not edited)
    elif live:
        cullers.cull(cullers.create(depsgraph), depsgraph, Pace.SETTLE, new_frame=not edited)


def _enable_shared(but: bpy.types.ViewLayer) -> None:
    """Enable what other layers disabled and this one now shares: nothing tells them of it."""
    for layer in (layer for scene in bpy.data.scenes for layer in scene.view_layers):
        if layer != but and (culler := cullers.of(layer)):
            with PAUSED:
                if not culler.inventory.has_members_of(layer):
                    culler.sync_with_layer(view_layers.evaluated(layer))
                culler.enable_shared(cullers.may_disable(layer))


def _poll() -> float:
    """Follow a viewport's motion, shading and view layer, which no handler reports."""
    if PAUSED or bpy.app.is_job_running("RENDER"):
        return _POLL_SECONDS
    cullers.drop_unshown()
    since = Cullers.get().unsettled_since
    at_rest = since is not None and time.monotonic() - since > _SETTLE_SECONDS
    at_rest &= not any(w.screen.is_animation_playing for w in bpy.context.window_manager.windows)
    for view_layer in view_layers.shown():
        if view_layer.id_data.octant.cull_viewport:
            depsgraph, culler = view_layers.evaluated(view_layer), cullers.of(view_layer)
            if culler is None or culler.inventory.lit != view_layers.is_lit(view_layer):
                cullers.restart(view_layer, Pace.SETTLE)
            else:
                cullers.cull(culler, depsgraph, Pace.SETTLE if at_rest else Pace.LIVE)
    return _POLL_SECONDS


_HANDLERS = Handlers(
    depsgraph_update_pre=note_edits,
    frame_change_pre=note_edits,
    depsgraph_update_post=lambda _scene, depsgraph: _after_update(depsgraph, edited=True),
    frame_change_post=lambda _scene, depsgraph: _after_update(depsgraph, edited=False),
)
