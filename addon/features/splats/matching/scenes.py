"""Matching a scene, keeping it matched as it changes, and taking that back."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import bpy
import numpy as np

from .....core.arrays import Floats
from .....core.errors import OctantError
from .....core.splats import packing
from .....core.splats.packing import Encoding
from ....base import bulk, feature
from ....base.nodes.modifier_groups import remove_orphans
from ....base.stamps import MATCHED
from ....base.transactions import all_or_nothing
from ....geometry.picture.node_group import PICTURE
from ....geometry.splats import storage
from ....scene import links
from .. import registry, scene_checks
from . import advice, colours, compositing, layers, objects, record

_SURE_BOUNCES = 16  # before which Cycles ends no ray by chance, so that no pixel's layers are noisy
_SAMPLED = 4096


def captures_in(scene: bpy.types.Scene) -> list[bpy.types.Object]:
    scenes = scene, *links.backgrounds(scene)
    return [obj for obj in registry.objects() if any(bulk.contains(s.objects, obj) for s in scenes)]


def matched() -> list[bpy.types.Scene]:
    return [scene for scene in bpy.data.scenes if record.is_matched(scene) and scene.is_editable]


def match(scene: bpy.types.Scene, exact: bool | None = None) -> list[str]:
    """Match a scene, with `exact` colours by default where they need it. Returns notes."""
    if not captures_in(scene):
        raise OctantError(f'"{scene.name}" has no splats to match; import some first.')
    if not scene.is_editable:
        raise OctantError(f'"{scene.name}" is linked; match it in its own file.')
    compositing.check(scene)
    was_matched = record.is_matched(scene)
    with nullcontext() if was_matched else _undone_on_failure(scene):
        if not was_matched:
            scene[MATCHED] = {"on": 1}
        dulled = exact is None and not colours.is_exact(scene) and _is_dulled(scene)
        if exact is not None or dulled:
            colours.set_exact(scene, exact is not False, unasked=exact is None)
        scene.update_tag()
        sync(switch_on=scene)
    feature.announce()
    notes = list(filter(None, dict.fromkeys(advice.on(scene, obj) for obj in captures_in(scene))))
    view = colours.view_of(scene).transform
    if dulled and colours.is_exact(scene):
        notes.append(f"{view} cannot show these colours, so the compositor now applies it.")
    elif dulled:
        notes.append(f"{view} dulls the purest of these colours; Exact Colours keeps them.")
    return notes


def unmatch(scene: bpy.types.Scene) -> None:
    if not record.is_matched(scene):
        return
    compositing.remove(scene)
    layers.remove(scene)
    colours.set_exact(scene, False)
    record.restore(scene)
    del scene[MATCHED]
    scene.update_tag()
    sync()
    feature.announce()


def sync(switch_on: bpy.types.Scene | None = None) -> None:
    """Catch up with captures, layers, nodes and settings that have come, gone or changed.

    A compositor that the user has switched off stays off, except in the scene `switch_on`.
    """
    scenes = matched()
    if not (scenes or PICTURE.is_in_file()):
        return
    registry.mark_instanced()
    shown = [each for scene in scenes for each in (scene, *links.backgrounds(scene))]
    objects.sync(registry.objects(), shown)
    for scene in scenes:
        if hasattr(scene, "cycles"):
            for path, least in {
                "cycles.transparent_max_bounces": scene_checks.TRANSPARENT_BOUNCES,
                "cycles.min_transparent_bounces": _SURE_BOUNCES,
            }.items():
                record.change(scene, path, max(scene.path_resolve(path), least))
        receivers = [obj for obj in captures_in(scene) if obj.octant.receive_shadows]
        layers.sync(scene, [obj for obj in receivers if not objects.why_plain(obj)])
        colours.sync(scene)
        compositing.sync(scene, switch_on=scene == switch_on)
    remove_orphans()


@contextmanager
def _undone_on_failure(scene: bpy.types.Scene) -> Iterator[None]:
    with all_or_nothing():
        try:
            yield
        except BaseException:
            unmatch(scene)
            raise


def _is_dulled(scene: bpy.types.Scene) -> bool:
    sound = (obj for obj in captures_in(scene) if not storage.required_info(obj).fault)
    return any(colours.dulls(scene, _colours_of(obj)) for obj in sound)


def _colours_of(obj: bpy.types.Object) -> Floats:
    """Colours of a capture, each as often as it has area, so far as a sample shows."""
    info = storage.required_info(obj)
    rows = slice(info.merged, None, info.count // (16 * _SAMPLED) + 1)
    is_float = info.layout.encoding is Encoding.FLOAT
    plain = packing.Layout(Encoding.FLOAT if is_float else Encoding.PACKED, sh_degree=0)
    names, version = [packing.POSITION, *plain.data_types], obj.data[storage.STAMP]["version"]
    splats = packing.unpack(storage.read_rows(obj, plain, rows, names, version), plain)
    area = splats.opacity * np.exp(np.sort(splats.log_scale, axis=0)[1:].sum(axis=0, dtype=float))
    picked = np.searchsorted(np.cumsum(area), (np.arange(_SAMPLED) + 0.5) * area.sum() / _SAMPLED)
    return splats.colour.T[picked[picked < len(area)]]
