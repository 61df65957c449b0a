"""Baking a frame range's visibility into the file, for playback and farms without Octant."""

import hashlib
import math
import uuid
from collections.abc import Callable, Iterable
from functools import partial

import bpy
import numpy as np

from ....core import timeline
from ....core.arrays import Mask
from ....core.errors import OctantError
from ....core.progress import Job, finish
from ....core.reasons import Reason, is_culled, is_kept
from ...base import bulk, feature
from ...base.feature import Change
from ...base.temporary import returning_to_frame
from ...geometry import hidden_cells
from ...scene import cameras, links
from ...scene.camera_fingerprint import fingerprint
from . import bake_guard, bake_keys, bake_record, cullers, scene_fingerprint, viewport
from .bake_record import Bake, Unbaked
from .render_layer import RenderScene

LONGEST_GAP = 6  # frames
MOST_CELLS = 2_000_000_000  # frames times objects, at a byte each


def bake(scene: bpy.types.Scene, start: int, end: int) -> Job[Bake]:
    return (yield from plan_bake(scene, range(start, end + 1)))()


def plan_bake(scene: bpy.types.Scene, frames: range) -> Job[Callable[[], Bake]]:
    """Find what each frame needs, changing nothing. Returns the function that writes the bake."""
    objects = list(scene.objects)
    _check(scene, frames.start, frames.stop - 1, len(objects))
    with viewport.lifted(), returning_to_frame(scene), bake_guard.lifted([scene]):
        visible, keyed = yield from _visibility(scene, frames)
    visible = timeline.without_short_gaps(visible, LONGEST_GAP)
    if scene.render.use_motion_blur:  # a key must not fall inside an open shutter
        visible = timeline.extended(visible, math.ceil(scene.render.motion_blur_shutter))
    return partial(_write, scene, frames, objects, visible, keyed)


def _write(
    scene: bpy.types.Scene,
    frames: range,
    objects: list[bpy.types.Object],
    visible: Mask,
    keyed: Mask,
) -> Bake:
    start, end, wanted = frames.start, frames.stop - 1, ~visible.all(axis=0)
    with viewport.lifted(), bake_guard.OWN_WRITE:
        _clear(scene)
        unbaked = _obstacles(scene, objects, wanted)
        unbaked |= dict.fromkeys(np.flatnonzero(keyed).tolist(), Unbaked.KEYED)
        chosen = [column for column in np.flatnonzero(wanted).tolist() if column not in unbaked]
        baked = [objects[column] for column in chosen]
        record = Bake(start, end, len(chosen), fingerprint(scene), uuid.uuid4().hex)
        record.leave_unbaked((objects[column], why) for column, why in unbaked.items())
        record.contents, record.selection = finish(scene_fingerprint.of(scene)), _selection(baked)
        bake_record.store(scene, record)
        whole_range = start <= scene.frame_start and end >= scene.frame_end
        bake_keys.write(baked, visible[:, chosen], start, whole_range, record.id)
        scene_fingerprint.note_poses(scene, baked)
    _refresh(scene)
    return record


def clear(scene: bpy.types.Scene) -> None:
    _check_editable(scene)
    bake_guard.yield_to_user(scene)
    with viewport.lifted(), bake_guard.OWN_WRITE:
        _clear(scene)
    _refresh(scene)


def _clear(scene: bpy.types.Scene) -> None:
    """Remove the bake, and reselect what it deselected unless the user has selected since."""
    record, baked = bake_record.of(scene), bake_guard.baked_in(scene)
    untouched = record and record.selection in {"", _selection(each.obj for each in baked)}
    reselect = [each.obj for each in baked if untouched and each.selected]
    bake_keys.clear(baked)
    bake_record.store(scene, None)
    for obj in set(reselect).intersection(bpy.context.view_layer.objects):
        obj.select_set(True)


def _selection(baked: Iterable[bpy.types.Object]) -> str:
    names = sorted(obj.name for obj in set(bpy.context.view_layer.objects.selected) - set(baked))
    return hashlib.sha256(repr(names).encode()).hexdigest()[:16]


def _refresh(scene: bpy.types.Scene) -> None:
    with cullers.PAUSED, bake_guard.OWN_WRITE:
        scene.frame_set(scene.frame_current, subframe=scene.frame_subframe)
    feature.announce(Change.SCENE)


def _check(scene: bpy.types.Scene, start: int, end: int, objects: int) -> None:
    _check_editable(scene)
    cameras.require_camera(scene)
    if end < start:
        raise OctantError(f"Frames {start} to {end} are no range; put the start before the end.")
    if (end - start + 1) * objects > MOST_CELLS:
        raise OctantError(
            f'Scene "{scene.name}" has over {MOST_CELLS:,} objects times frames; bake fewer frames.'
        )


def _check_editable(scene: bpy.types.Scene) -> None:
    if scene.library or scene.override_library:
        raise OctantError(f'Scene "{scene.name}" is linked; bake it in its own file.')


def _obstacles(
    scene: bpy.types.Scene, objects: list[bpy.types.Object], wanted: Mask
) -> dict[int, Unbaked]:
    """Why each of the wanted objects that cannot be baked cannot, by column."""
    shared, assets = (
        set(each.tolist()) for each in (links.in_other_scenes(scene), links.in_assets())
    )
    found = {}
    for column in np.flatnonzero(wanted).tolist():
        obj = objects[column]
        causes = {
            Unbaked.LINKED: obj.library,
            Unbaked.IN_LIBRARY: bake_keys.of(obj),
            Unbaked.ASSET: obj.session_uid in assets,
            Unbaked.SHARED: obj.session_uid in shared,
            Unbaked.BLENDED: not bake_keys.can_be_keyed(obj),
            Unbaked.EDITED: not bake_keys.free_flags(obj),
        }
        if reason := next(filter(causes.get, causes), None):
            found[column] = reason
    return found


def _visibility(scene: bpy.types.Scene, frames: range) -> Job[tuple[Mask, Mask]]:
    """Visibility as (frames, objects), and the objects that only their own keys kept.

    An object is hidden only where no view layer needs it.
    """
    uids = bulk.uids(scene.objects)
    by_uid = np.argsort(uids)
    layers = [layer for layer in scene.view_layers if layer.use] or list(scene.view_layers)
    visible, keyed = np.empty((len(frames), len(uids)), bool), np.zeros(len(uids), bool)
    read = RenderScene(scene, rendering=False)
    with hidden_cells.showing_all(read.scatters):
        for step, frame in enumerate(frames):
            scene.frame_set(frame)
            culled, needed = np.zeros((2, len(uids)), bool)
            for layer in layers:
                needs = read.needs(layer.depsgraph)
                rows = np.flatnonzero(np.isin(needs.uids, uids))
                columns = by_uid[np.searchsorted(uids, needs.uids[rows], sorter=by_uid)]
                reasons = needs.reasons[rows]
                culled[columns] |= is_culled(reasons)
                keyed[columns] |= reasons == Reason.OWN_VISIBILITY
                needed[columns] |= is_kept(reasons)
            visible[step] = needed | ~culled
            yield (step + 1) / len(frames)
    return visible, keyed
