"""Baking a frame range's visibility into the file, for playback and farms without Octant."""

import math
from dataclasses import dataclass

import bpy
import numpy as np

from ...core import timeline
from ...core.arrays import Mask
from ...core.errors import OctantError
from ...core.progress import Job
from ...core.reasons import Reason, is_culled
from .. import bulk, cameras
from ..overrides import returning_to_frame
from . import bake_keys, links, viewport
from .camera_fingerprint import fingerprint
from .shot import Shot

RECORD = "octant_bake_v1"
LONGEST_GAP = 6  # frames
MOST_CELLS = 2_000_000_000  # frames times objects, at a byte each


@dataclass(frozen=True)
class Bake:
    start: int
    end: int
    objects: int
    camera: str


def of(scene: bpy.types.Scene) -> Bake | None:
    return Bake(**scene[RECORD]) if RECORD in scene else None


def outdated_by(scene: bpy.types.Scene) -> str | None:
    """What has changed since the bake, if anything has."""
    record = of(scene)
    if record and record.camera != fingerprint(scene):
        return "The camera has changed"
    if record and (scene.frame_start < record.start or scene.frame_end > record.end):
        return "The shot exceeds the bake"
    return None


def bake(scene: bpy.types.Scene, start: int, end: int) -> Job[Bake]:
    """An earlier bake is replaced only once every frame has been read."""
    objects = list(scene.objects)
    _check(scene, start, end, len(objects))
    with viewport.lifted():
        with returning_to_frame(scene), bake_keys.lifted(objects):
            visible = yield from _visibility(scene, range(start, end + 1))
        visible = timeline.without_short_gaps(visible, LONGEST_GAP)
        if scene.render.use_motion_blur:  # a key must not fall inside an open shutter
            visible = timeline.extended(visible, math.ceil(scene.render.motion_blur_shutter))

        bake_keys.clear(objects)
        shared = np.isin(bulk.uids(scene.objects), links.in_other_scenes(scene))
        chosen = [
            column
            for column in np.flatnonzero(~visible.all(axis=0) & ~shared)
            if _can_be_baked(objects[column])
        ]
        whole_shot = start <= scene.frame_start and end >= scene.frame_end
        record = Bake(start, end, len(chosen), fingerprint(scene))
        scene[RECORD] = vars(record)
        bake_keys.write([objects[c] for c in chosen], visible[:, chosen], start, whole_shot)
    _refresh(scene)
    return record


def clear(scene: bpy.types.Scene) -> None:
    with viewport.lifted():
        bake_keys.clear(list(scene.objects))
        scene.pop(RECORD, None)
    _refresh(scene)


def _refresh(scene: bpy.types.Scene) -> None:
    with viewport.paused():
        scene.frame_set(scene.frame_current, subframe=scene.frame_subframe)
    viewport.settings_changed(scene, reread=True)


def _check(scene: bpy.types.Scene, start: int, end: int, objects: int) -> None:
    cameras.require_camera(scene)
    if end < start:
        raise OctantError(f"Frames {start} to {end} are no range; put the start before the end.")
    if (end - start + 1) * objects > MOST_CELLS:
        raise OctantError(
            f'Scene "{scene.name}" has over {MOST_CELLS:,} objects times frames; bake fewer frames.'
        )


def _can_be_baked(obj: bpy.types.Object) -> bool:
    return not (obj.library or obj.override_library) and bake_keys.can_be_keyed(obj)


def _visibility(scene: bpy.types.Scene, frames: range) -> Job[Mask]:
    """(frames, the scene's objects). An object is hidden only where no view layer needs it."""
    uids = bulk.uids(scene.objects)
    by_uid = np.argsort(uids)
    layers = [layer for layer in scene.view_layers if layer.use] or list(scene.view_layers)
    shots: list[Shot] = []
    visible = np.empty((len(frames), len(uids)), bool)
    for step, frame in enumerate(frames):
        scene.frame_set(frame)
        shots = shots or [Shot(layer.depsgraph) for layer in layers]
        culled, needed = np.zeros((2, len(uids)), bool)
        for layer, shot in zip(layers, shots, strict=True):
            reasons = shot.reasons(layer.depsgraph)
            columns = by_uid[np.searchsorted(uids, shot.inventory.table["uid"], sorter=by_uid)]
            culled[columns] |= is_culled(reasons)
            needed[columns] |= (reasons > Reason.USER_HIDDEN) & ~is_culled(reasons)
        visible[step] = needed | ~culled
        yield (step + 1) / len(frames)
    return visible
