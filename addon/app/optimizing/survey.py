"""A frame's heaviest objects and textures, and what each gives the picture."""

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


def survey(scene: bpy.types.Scene) -> Job[tuple[list[HeavyObject], list[HeavyTexture]]]:
    rendered = _rendered(scene)
    heaviest = sorted(rendered, key=lambda obj: (-rendered[obj].triangles, obj.name))
    objects = [_described(obj, rendered[obj]) for obj in heaviest[:MOST_LISTED]]
    textures, users, uses = [], bpy.data.user_map(), texture_uses.in_file()
    for number, (image, owners) in enumerate(uses.items()):
        yield number / len(uses)
        wearers, lights = _wearers({owner for owner, _ in owners}, users, rendered, scene)
        if (wearers or lights) and (texture := _weighed(image, wearers, lights)).memory_bytes:
            textures.append(texture)
    textures.sort(key=lambda each: (-each.memory_bytes, each.name))
    return [each for each in objects if each.triangles], textures[:MOST_LISTED]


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


def _described(obj: bpy.types.Object, seen: _Rendered) -> HeavyObject:
    role = LABELS[seen.reason]
    if seen.is_culled:
        role = f"Nothing: {role.lower()}"
    elif seen.findings:
        role = seen.findings.explain(obj.session_uid, explaining.name_of)[0] or role
    library = obj.library and obj.library.name
    return HeavyObject(
        obj.name, library, seen.triangles, seen.is_culled, role, seen.share, seen.pixels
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
