"""Culling during final renders, through `hide_render`.

Only the depsgraph given to `frame_change_post` has the frame's poses, and a change made there
still takes effect in that frame. By then Blender has evaluated whatever was not hidden, so objects
with predictable bounds are hidden beforehand and shown again if the frame needs them.
"""

import time
from dataclasses import dataclass, field

import bpy
import numpy as np

from ....core.arrays import Mask
from ....core.detail.sizes import Sizes
from ....core.progress import Job
from ....core.reasons import Reason, is_culled, is_kept
from ....core.stats import Stats
from ...base import animation, feature, handlers, visibility
from ...base.session import Hold, State
from ...geometry import hidden_cells
from ...scene import links, method
from ...scene.prediction import Predictor
from ...scene.render_views import strips_of
from . import results
from .decision import keep
from .hidden_set import LARGE_LAYER
from .measured import Needs
from .muting import Muted
from .render_layer import RenderScene

UNCULLED = Hold()  # renders show everything


@dataclass
class _Run(State):
    scene: bpy.types.Scene | None = None  # the one being rendered with culling
    read: RenderScene | None = None
    muted: Muted | None = None
    hidden: set[bpy.types.Object] = field(default_factory=set)
    done: set[str] = field(default_factory=set)  # layers of this frame; motion blur revisits them

    def hide_only(self, objects: set[bpy.types.Object]) -> None:
        visibility.set_recorded(
            "hide_render", list(objects - self.hidden), list(self.hidden - objects)
        )
        self.hidden = objects
        if self.muted:
            self.muted.follow(objects)

    def show_cells(self) -> None:
        for obj in self.read.scatters if self.read else ():
            hidden_cells.hide(obj, None)


def finish() -> None:
    if (run := _Run.get()).scene:
        if run.muted:
            run.muted.follow(set())
        run.scene, run.read, run.muted, run.hidden = None, None, None, set()
        visibility.restore_flag("hide_render", bpy.data.objects)


def begin_frame(scene: bpy.types.Scene) -> None:
    run, objects_stay = _Run.get(), not scene.octant.cull_render
    if UNCULLED or not method.may_change_render(scene):
        return
    if scene.render.use_sequencer and sum(s.id_data == scene for s in strips_of(scene)) > 1:
        return  # they may render several of its frames for this one
    reduces = scene.octant.reduce_detail and method.is_measured(scene)
    if objects_stay and not (
        reduces or (method.is_measured(scene) and hidden_cells.scatters(scene))
    ):
        return
    # A script that runs at each frame may change any shape that has been read.
    if run.read and (not run.read.is_current(scene) or (run.read.proxies and _scripts_run())):
        run.show_cells()
        finish()
    if not run.read:
        feature.each(lambda each: each.before_reading(None))
        run.scene, run.read = scene, RenderScene(scene, True, objects_stay)
        early = _worth_hiding_early(scene, run.read) if reduces or not objects_stay else set()
        if run.read.proxies and not _scripts_run():
            run.muted = Muted(early.difference(scene.objects), run.read.proxies)
        run.hide_only(early)
    run.done.clear()
    run.hide_only(run.hidden - (moving := run.read.to_evaluate()))
    feature.each(lambda each: each.before_reading(moving))
    for obj in moving.intersection(run.read.scatters):
        hidden_cells.hide(obj, None)


def _scripts_run() -> bool:
    return handlers.has_foreign("frame_change_pre", "frame_change_post", "render_pre")


def cull_layer(depsgraph: bpy.types.Depsgraph) -> Job[None]:
    run, sizes = _Run.get(), None
    try:
        if not run.read or depsgraph.scene != run.scene:  # the compositor may want another scene
            run.hide_only(set())
        elif depsgraph.view_layer.name in run.done:
            return
        else:
            run.done.add(depsgraph.view_layer.name)
            sizes = _cull(run, run.read, depsgraph)
    except BaseException:
        run.hide_only(set())  # a fault here must not cost the picture
        run.show_cells()
        feature.each(lambda each: each.before_reading(None))
        _animate_arrivals(depsgraph)
        raise
    yield from feature.each_in_turn(lambda each: each.follow_sizes(sizes, depsgraph))
    _animate_arrivals(depsgraph)


def _animate_arrivals(depsgraph: bpy.types.Depsgraph) -> None:
    """What joins a depsgraph after its change of frame would keep the viewport's keyed values."""
    for action, users in bpy.data.user_map(subset=bpy.data.actions[:]).items():
        if not all(user.evaluated_get(depsgraph).is_evaluated for user in users):
            action.update_tag(refresh={"TIME"})


def _worth_hiding_early(scene: bpy.types.Scene, read: RenderScene) -> set[bpy.types.Object]:
    predictor, needed = Predictor(), set(read.kept[Reason.NEEDED].tolist())

    def is_known(obj: bpy.types.Object) -> bool:
        if read.proxies:
            return read.proxies.needs_no_evaluation(obj)
        return bool(predictor.matrix(obj)) and predictor.box(obj) is not None

    return {
        obj
        for obj in (links.with_members(scene.objects) if read.proxies else scene.objects)
        if obj.modifiers and not obj.hide_render and obj.session_uid not in needed
        if not animation.keys_visibility(obj) and is_known(obj)
    }


def _cheaper_to_render(needs: Needs, read: RenderScene) -> Mask:
    """The linked objects not worth hiding: each costs a triangle for every ten in the layer."""
    count = len(needs.objects)
    return np.isin(needs.uids, read.linked) & (needs.triangles * 10 < count) & (count > LARGE_LAYER)


def _cull(run: _Run, read: RenderScene, depsgraph: bpy.types.Depsgraph) -> Sizes | None:
    start = time.perf_counter()
    needs = read.needs(depsgraph)
    keep(needs.reasons, _cheaper_to_render(needs, read), Reason.NOT_WORTH_HIDING)
    if needs.sizes:
        needs.sizes.shown = needs.uids[is_kept(needs.reasons)]
    decided = time.perf_counter()
    run.hide_only({needs.objects[row] for row in np.flatnonzero(is_culled(needs.reasons)).tolist()})
    for obj in read.scatters:
        hidden_cells.hide(obj, needs.cells.get(obj))
    if read.objects_stay:
        return needs.sizes
    stats = Stats.of_objects(needs.reasons, needs.triangles)
    stats.tree_depth = read.layers[depsgraph.view_layer.name].inventory.tree.depth
    stats.query_ms = (decided - start) * 1000
    stats.apply_ms = (time.perf_counter() - decided) * 1000
    found = results.of(run.scene)
    found.render = results.RenderPass(stats, needs.uids, needs.reasons)
    found.findings = needs.findings
    return needs.sizes
