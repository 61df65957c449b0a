"""Culling during final renders, through `hide_render`.

Only the depsgraph given to `frame_change_post` has the frame's poses, and a change made there
still takes effect in that frame. By then Blender has evaluated whatever was not hidden, so objects
with predictable bounds are hidden beforehand and shown again if the frame needs them.
"""

import time
from dataclasses import dataclass, field

import bpy

from ....core.arrays import Mask
from ....core.reasons import Reason, is_culled
from ....core.stats import Stats
from ...base import animation, visibility
from ...base.session import Hold, State
from ...scene import links
from ...scene.inventory import Inventory
from ...scene.prediction import Predictor
from . import results
from .decision import keep
from .hidden_set import LARGE_LAYER
from .render_layer import RenderLayer

_LOCKED_BY_US = "octant_locked_interface"


UNCULLED = Hold()  # renders show everything


@dataclass
class _Run(State):
    scene: bpy.types.Scene | None = None  # the one being rendered with culling
    layers: dict[str, RenderLayer] = field(default_factory=dict)  # by name
    hidden: set[bpy.types.Object] = field(default_factory=set)
    done: set[str] = field(default_factory=set)  # layers of this frame; motion blur revisits them

    def hide_only(self, objects: set[bpy.types.Object]) -> None:
        visibility.set_recorded(
            "hide_render", list(objects - self.hidden), list(self.hidden - objects)
        )
        self.hidden = objects


def lock_interface(scene: bpy.types.Scene) -> None:
    """Lock the interface, without which a render in a window cannot change visibility safely."""
    if not scene.render.use_lock_interface:
        scene.render.use_lock_interface = scene[_LOCKED_BY_US] = True


def unlock_interface(scene: bpy.types.Scene) -> None:
    if scene.pop(_LOCKED_BY_US, False):
        scene.render.use_lock_interface = False


def finish() -> None:
    if (run := _Run.get()).scene:
        run.scene, run.layers, run.hidden = None, {}, set()
        visibility.restore_flag("hide_render", bpy.data.objects)


def begin_frame(scene: bpy.types.Scene) -> None:
    run = _Run.get()
    safe = scene.render.use_lock_interface or not bpy.app.is_job_running("RENDER")
    if not (scene.octant.cull_render and safe) or UNCULLED:
        return
    if not all(each.is_current(scene.view_layers[name]) for name, each in run.layers.items()):
        finish()
    if not run.scene:
        run.scene = scene
        run.hide_only(_worth_hiding_early(scene))
    run.done.clear()
    moving = {
        obj for each in run.layers.values() for obj in each.inventory.pick(each.unpredictable)
    }
    run.hide_only(run.hidden - moving)


def cull_layer(depsgraph: bpy.types.Depsgraph) -> None:
    run = _Run.get()
    if depsgraph.scene != run.scene:  # the compositor or the sequencer wants another scene
        run.hide_only(set())
    elif depsgraph.view_layer.name not in run.done:
        run.done.add(depsgraph.view_layer.name)
        _cull(run, depsgraph)


def _worth_hiding_early(scene: bpy.types.Scene) -> set[bpy.types.Object]:
    predictor, needed = Predictor(), set(links.used_by_others().tolist())
    return {
        obj
        for obj in scene.objects
        if obj.modifiers and not obj.hide_render and obj.session_uid not in needed
        if not animation.keys_visibility(obj)
        if predictor.matrix(obj) and predictor.box(obj) is not None
    }


def _cheaper_to_render(inventory: Inventory) -> Mask:
    """The linked objects not worth hiding: each costs a triangle for every ten in the layer."""
    light = inventory.table["triangles"] * 10 < len(inventory)
    return ~inventory.table["editable"] & light & (len(inventory) > LARGE_LAYER)


def _cull(run: _Run, depsgraph: bpy.types.Depsgraph) -> None:
    start, name = time.perf_counter(), depsgraph.view_layer.name
    try:
        if name not in run.layers:
            run.layers[name] = RenderLayer(depsgraph)
        inventory = run.layers[name].inventory
        reasons = run.layers[name].reasons(depsgraph)
        keep(reasons, _cheaper_to_render(inventory), Reason.NOT_WORTH_HIDING)
    except BaseException:
        run.hide_only(set())  # a fault here must not cost the picture
        raise
    decided = time.perf_counter()
    run.hide_only(set(inventory.pick(is_culled(reasons))))
    stats = Stats.of_objects(reasons, inventory.table["triangles"])
    stats.tree_depth = inventory.tree.depth
    stats.query_ms, stats.apply_ms = (
        (decided - start) * 1000,
        (time.perf_counter() - decided) * 1000,
    )
    results.of(run.scene).render = results.RenderPass(stats, inventory.table["uid"].copy(), reasons)
