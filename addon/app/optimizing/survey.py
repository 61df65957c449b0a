"""A frame's heaviest objects and textures, and what each gives the picture."""

import re
from collections import defaultdict
from dataclasses import dataclass

import bpy
import numpy as np

from ....core.findings import Findings
from ....core.optimizing.report import HeavyObject, HeavyTexture
from ....core.progress import Job
from ....core.reasons import LABELS, Reason, is_culled
from ...base import feature, stamps
from ...features.culling import explaining
from ...features.detail import texture_uses
from ...geometry.splats import storage
from ..verify import rendered_layers

MOST_LISTED = 10
_DRAWN_ELSEWHERE = {Reason.NONE, Reason.USER_HIDDEN, Reason.NEEDED}  # as a scatter's source is


@dataclass(frozen=True)
class _Rendered:
    reason: Reason
    triangles: int
    findings: Findings | None
    share: float | None
    pixels: float | None

    @property
    def is_culled(self) -> bool:
        return bool(is_culled(np.array(self.reason)))


@dataclass(frozen=True)
class Survey:
    objects: list[HeavyObject]
    textures: list[HeavyTexture]
    warnings: list[str]  # of what makes the trials unlike the real shot


def survey(scene: bpy.types.Scene) -> Job[Survey]:
    rendered = _rendered(scene)
    objects = [_described(group, rendered) for group in _heaviest(rendered)[:MOST_LISTED]]
    textures, users, uses = [], bpy.data.user_map(), texture_uses.in_file()
    for number, (image, owners) in enumerate(uses.items()):
        yield number / len(uses)
        wearers, lights = _wearers({owner for owner, _ in owners}, users, rendered, scene)
        if wearers or lights:
            textures.append(_weighed(image, wearers, lights))
    textures.sort(key=lambda each: (-each.memory_bytes, each.name))
    return Survey(
        [each for each in objects if each.triangles or each.splats],
        [each for each in textures[:MOST_LISTED] if each.memory_bytes],
        _warnings([each.name for each in textures if not each.memory_bytes]),
    )


def _heaviest(rendered: dict[bpy.types.Object, _Rendered]) -> list[list[bpy.types.Object]]:
    """Groups of copies such as Boat and Boat.001, each led by the one that gives most."""
    groups = defaultdict(list)
    for obj in sorted(
        rendered, key=lambda obj: (rendered[obj].is_culled, -(rendered[obj].share or 0), obj.name)
    ):
        # The members of a needed collection instance have its triangles already.
        if rendered[obj].is_culled or not _is_instance(obj):
            weight = 2 * _splats_of(obj) or rendered[obj].triangles
            groups[weight, re.sub(r"[\d\W_]+", "", obj.name)].append(obj)
    return [groups[key] for key in sorted(groups, key=lambda key: -key[0] * len(groups[key]))]


def _splats_of(obj: bpy.types.Object) -> int:
    info = storage.info(obj) if storage.modifier_of(obj) else None
    return info.count - info.deleted if info else 0


def _is_instance(obj: bpy.types.Object) -> bool:
    return obj.type == "EMPTY" and obj.instance_type == "COLLECTION"


def _warnings(unread_images: list[str]) -> list[str]:
    found = []
    if missing := [each.name for each in bpy.data.libraries if each.is_missing] + unread_images:
        others = f" and {len(missing) - 1:,} more files" if len(missing) > 1 else ""
        found.append(f"The trials ran without {missing[0]}{others}, which could not be read.")
    if bpy.app.autoexec_fail:
        found.append(
            "The trials ran without the file's scripts and drivers; allow them, and optimize again."
        )
    return found


def _rendered(scene: bpy.types.Scene) -> dict[bpy.types.Object, _Rendered]:
    """Each object that would be rendered, in the view layer that needs it most."""
    found: dict[bpy.types.Object, _Rendered] = {}
    widest = scene.render.resolution_x * scene.render.resolution_percentage // 100
    for layer in rendered_layers(scene):
        with feature.suspended():
            needs = explaining.foresee(layer)
        totals = needs.findings.totals() if needs.findings else {}
        rows = needs.objects, needs.reasons.tolist(), needs.triangles.tolist()
        for obj, reason, triangles in zip(*rows, strict=True):
            if reason > Reason.USER_HIDDEN and (obj not in found or reason < found[obj].reason):
                share, pixels = totals.get(obj.session_uid, (None, None))
                pixels = pixels and min(pixels, widest)
                found[obj] = _Rendered(Reason(reason), triangles, needs.findings, share, pixels)
    return found


def _described(
    group: list[bpy.types.Object], rendered: dict[bpy.types.Object, _Rendered]
) -> HeavyObject:
    (obj, *copies), seen = group, rendered[group[0]]
    role, splats = LABELS[seen.reason], _splats_of(obj)
    if seen.is_culled:
        role = f"Not needed: {role.lower()}"
    elif splats:
        role = "A capture, which chooses its own detail"
    elif seen.findings:
        role = seen.findings.explain(obj.session_uid, explaining.name_of)[0] or role
    library = obj.library and obj.library.name
    return HeavyObject(
        obj.name,
        library,
        seen.triangles,
        seen.is_culled,
        role,
        seen.share,
        seen.pixels,
        splats,
        tuple(each.name for each in copies),
        sum(rendered[each].is_culled for each in copies),
    )


def _wearers(
    owners: set[bpy.types.ID],
    users: dict[bpy.types.ID, set[bpy.types.ID]],
    rendered: dict[bpy.types.Object, _Rendered],
    scene: bpy.types.Scene,
) -> tuple[list[_Rendered], bool]:
    """The rendered objects that show these materials, and whether a lamp or the world is one."""
    lit_by = {scene.world, *(obj.data for obj in scene.objects if obj.type == "LIGHT")}
    reached, pending = set(owners), [each for each in owners if each.id_type == "MATERIAL"]
    while pending:
        block = pending.pop()
        ends = block in rendered and rendered[block].reason not in _DRAWN_ELSEWHERE
        if not (ends or block.id_type == "SCENE" or stamps.DETAIL_PART in block):
            pending += (new := users[block] - reached)
            reached |= new
    return [rendered[each] for each in reached if each in rendered], not lit_by.isdisjoint(owners)


def _weighed(image: bpy.types.Image, wearers: list[_Rendered], lights: bool) -> HeavyTexture:
    (width, height), needed = image.size, [each for each in wearers if not each.is_culled]
    sizes = [tile.size for tile in image.tiles] if image.source == "TILED" else [(width, height)]
    memory = sum(x * y for x, y in sizes) * (16 if image.is_float else 4)
    image.buffers_free()
    pixels = max((each.pixels for each in needed if each.pixels), default=None)
    return HeavyTexture(
        image.name, width, height, memory, len(wearers), len(needed), lights, pixels
    )
