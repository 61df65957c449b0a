"""Baking a frame range's visibility into the file, for playback and farms without Octant."""

import hashlib
import math
import uuid
from collections.abc import Iterable

import bpy
import numpy as np

from ...core import timeline
from ...core.arrays import Mask
from ...core.errors import OctantError
from ...core.progress import Job, finish
from ...core.reasons import Reason, is_culled
from .. import bulk, cameras
from ..overrides import returning_to_frame
from . import bake_guard, bake_keys, bake_record, links, scene_fingerprint, viewport
from .bake_record import Bake, Unbaked
from .camera_fingerprint import fingerprint
from .shot import Shot

LONGEST_GAP = 6  # frames
MOST_CELLS = 2_000_000_000  # frames times objects, at a byte each


def bake(scene: bpy.types.Scene, start: int, end: int) -> Job[Bake]:
    """An earlier bake is replaced only once every frame has been read."""
    objects = list(scene.objects)
    _check(scene, start, end, len(objects))
    with viewport.lifted():
        with returning_to_frame(scene), bake_guard.lifted([scene]):
            visible, keyed = yield from _visibility(scene, range(start, end + 1))
        visible = timeline.without_short_gaps(visible, LONGEST_GAP)
        if scene.render.use_motion_blur:  # a key must not fall inside an open shutter
            visible = timeline.extended(visible, math.ceil(scene.render.motion_blur_shutter))

        with bake_guard.paused():
            _clear(scene)
            unbaked = _obstacles(scene, objects, ~visible.all(axis=0))
            unbaked |= dict.fromkeys(np.flatnonzero(keyed).tolist(), Unbaked.KEYED)
            chosen = [c for c in np.flatnonzero(~visible.all(axis=0)).tolist() if c not in unbaked]
            record = Bake(start, end, len(chosen), fingerprint(scene), uuid.uuid4().hex)
            record.leave_unbaked((objects[column], why) for column, why in unbaked.items())
            record.contents = finish(scene_fingerprint.of(scene))
            record.selection = _selection(objects[column] for column in chosen)
            bake_record.store(scene, record)
            whole_shot = start <= scene.frame_start and end >= scene.frame_end
            baked = [objects[column] for column in chosen]
            bake_keys.write(baked, visible[:, chosen], start, whole_shot, record.id)
    _refresh(scene)
    return record


def clear(scene: bpy.types.Scene) -> None:
    _check_editable(scene)
    bake_guard.yield_to_user(scene)
    with viewport.lifted(), bake_guard.paused():
        _clear(scene)
    _refresh(scene)


def _clear(scene: bpy.types.Scene) -> None:
    """Hiding deselects, so the selection comes back too, unless the user has made another."""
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
    with viewport.paused(), bake_guard.paused():
        scene.frame_set(scene.frame_current, subframe=scene.frame_subframe)
    bake_guard.sync()
    viewport.settings_changed(scene, reread=True)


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
    """By column, for those of the wanted objects that cannot be baked."""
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
        }
        if reason := next(filter(causes.get, causes), None):
            found[column] = reason
    return found


def _visibility(scene: bpy.types.Scene, frames: range) -> Job[tuple[Mask, Mask]]:
    """(frames, the scene's objects), and the objects that only their own visibility keys kept.

    An object is hidden only where no view layer needs it.
    """
    uids = bulk.uids(scene.objects)
    by_uid = np.argsort(uids)
    layers = [layer for layer in scene.view_layers if layer.use] or list(scene.view_layers)
    shots: list[Shot] = []
    visible, keyed = np.empty((len(frames), len(uids)), bool), np.zeros(len(uids), bool)
    for step, frame in enumerate(frames):
        scene.frame_set(frame)
        shots = shots or [Shot(layer.depsgraph) for layer in layers]
        culled, needed = np.zeros((2, len(uids)), bool)
        for layer, shot in zip(layers, shots, strict=True):
            reasons = shot.reasons(layer.depsgraph)
            columns = by_uid[np.searchsorted(uids, shot.inventory.table["uid"], sorter=by_uid)]
            culled[columns] |= is_culled(reasons)
            keyed[columns] |= reasons == Reason.OWN_VISIBILITY
            needed[columns] |= (reasons > Reason.USER_HIDDEN) & ~is_culled(reasons)
        visible[step] = needed | ~culled
        yield (step + 1) / len(frames)
    return visible, keyed
