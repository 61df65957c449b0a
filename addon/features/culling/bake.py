"""Baking a frame range's visibility into the file, for playback and farms without Octant."""

import hashlib
import uuid
from collections.abc import Callable, Iterable, Sequence
from functools import partial

import bpy
import numpy as np

from ....core.errors import OctantError
from ....core.progress import Job, finish
from ...base import feature
from ...base.feature import Change, Follower
from ...base.temporary import returning_to_frame
from ...scene import cameras, links, method
from ...scene.camera_fingerprint import fingerprint
from . import (
    bake_guard,
    bake_instances,
    bake_keys,
    bake_record,
    bake_survey,
    cullers,
    scene_fingerprint,
    viewport,
)
from .bake_members import StandIns
from .bake_record import Bake, Unbaked
from .bake_survey import Survey

MOST_CELLS = 2_000_000_000  # frames times objects, at a byte each


def bake(scene: bpy.types.Scene, start: int, end: int) -> Job[Bake]:
    return (yield from plan_bake(scene, range(start, end + 1)))()


def plan_bake(
    scene: bpy.types.Scene,
    frames: range,
    refreezing: bool = False,
    followers: Sequence[Follower] = (),
) -> Job[Callable[[], Bake]]:
    """Find what each frame needs, changing nothing. Returns the function that writes the bake.

    With `refreezing`, the tiles that are frozen now will not be those of the render.
    """
    _check_editable(scene)
    with viewport.lifted(), bake_guard.lifted([scene]):
        _check(scene, frames.start, frames.stop - 1, len(bake_survey.subjects(scene)))
        with returning_to_frame(scene):
            found = yield from bake_survey.survey(scene, frames, refreezing, followers)
    return partial(_write, scene, found)


def _write(scene: bpy.types.Scene, found: Survey) -> Bake:
    start, end = found.frames.start, found.frames.stop - 1
    objects, visible = found.objects[: found.own], found.visible[:, : found.own]
    whole_range = start <= scene.frame_start and end >= scene.frame_end
    with viewport.lifted(), bake_guard.OWN_WRITE:
        _clear(scene)
        elsewhere = _shown_elsewhere(scene, objects)
        wanted = np.flatnonzero(~visible.all(axis=0)).tolist()
        causes = ((objects[column], _obstacle(objects[column], elsewhere)) for column in wanted)
        unbaked = {obj: cause for obj, cause in causes if cause}
        keyed = np.flatnonzero(found.keyed[: found.own]).tolist()
        unbaked |= {objects[column]: Unbaked.KEYED for column in keyed}
        chosen = [column for column in wanted if objects[column] not in unbaked]
        baked = [objects[column] for column in chosen]
        record = Bake(start, end, len(chosen), fingerprint(scene), uuid.uuid4().hex)
        record.contents, record.selection = finish(scene_fingerprint.of(scene)), _selection(baked)
        bake_record.store(scene, record)
        bake_keys.write(baked, visible[:, chosen], start, whole_range, record.id)
        scene_fingerprint.note_poses(scene, baked)

        # An override saves no custom property, so nothing could lead back from a stand-in.
        elsewhere |= {obj: Unbaked.LINKED for obj in objects if obj.override_library}
        left = bake_instances.write_cells(found, elsewhere, record.id)
        if method.is_measured(scene):
            shown = np.ones_like(visible)
            shown[:, chosen] = visible[:, chosen]
            stand_ins = StandIns(scene, found, whole_range, record.id)
            left |= bake_instances.write_members(stand_ins, found, shown, elsewhere, record.id)
        record.instancers = len(bake_guard.owners_in(scene))
        record.leave_unbaked([*unbaked.items(), *left.items()])
        bake_record.store(scene, record)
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
    bake_instances.clear(bake_guard.owners_in(scene))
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


def _shown_elsewhere(
    scene: bpy.types.Scene, objects: list[bpy.types.Object]
) -> dict[bpy.types.Object, Unbaked]:
    """The objects that are not this shot's alone, and why."""
    causes = {
        Unbaked.USED: links.used_by_others(),
        Unbaked.SHARED: links.in_other_scenes(scene),
        Unbaked.ASSET: links.in_assets(),
    }
    by_uid = {uid: cause for cause, uids in causes.items() for uid in uids.tolist()}
    found = {obj: by_uid[obj.session_uid] for obj in objects if obj.session_uid in by_uid}
    return found | {obj: Unbaked.LINKED for obj in objects if obj.library}


def _obstacle(obj: bpy.types.Object, elsewhere: dict[bpy.types.Object, Unbaked]) -> Unbaked | None:
    """Why the object's visibility cannot be baked, if it cannot."""
    if not obj.library and bake_keys.of(obj):
        return Unbaked.IN_LIBRARY
    causes = {
        Unbaked.BLENDED: not bake_keys.can_be_keyed(obj),
        Unbaked.EDITED: not bake_keys.free_flags(obj),
    }
    return elsewhere.get(obj) or next(filter(causes.get, causes), None)
