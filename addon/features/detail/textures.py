"""Choosing each image's size from how large a frame shows the surfaces that have it."""

from dataclasses import dataclass

import bpy
import numpy as np

from ....core.arrays import Floats, Ints
from ....core.detail.sizes import Sizes
from ....core.progress import Job
from ...base import stamps
from ...scene import cages
from . import nodes, small_images, texture_uses
from .dials import SMOOTH_BY_ANGLE, kind_of
from .plan import Plan, Purpose
from .small_images import Copies
from .subjects import Subjects
from .texture_uses import Use

TEXTURE_CACHE = ("render.use_texture_cache", "render.use_auto_generate_texture_cache")
# With these, a mesh's own coordinates tell how stretched its textures are.
_KEEP_COORDINATES = {
    *("SUBSURF", "MULTIRES", "BEVEL", "MIRROR", "ARRAY", "SOLIDIFY", "TRIANGULATE", "EDGE_SPLIT"),
    *("WELD", "DISPLACE", "ARMATURE", "DECIMATE", "MASK", "BUILD", "COLLISION"),
    SMOOTH_BY_ANGLE,
    *(cages.KEEP_SHAPE - {"UV_PROJECT", "UV_WARP", "DATA_TRANSFER"}),
}


@dataclass(eq=False)
class _Wearers:
    """A row for each use of an image by an object."""

    objects: list[bpy.types.Object]
    uses: list[Use]
    images: Ints
    uids: Ints
    lengths: Floats  # of one repeat, in the object's space; NaN until it is shown


class Textures:
    def __init__(self, subjects: Subjects, purpose: Purpose) -> None:
        self._subjects, self._purpose, scene = subjects, purpose, subjects.scene
        self._copies: dict[bpy.types.Image, Copies | None] = {}
        self._uses = texture_uses.in_file() if bpy.data.images else {}
        files = [each for each in self._uses if each.source in {"FILE", "TILED"}]
        # Cycles' cache reads files, which a farm's packed images are not.
        cached = hasattr(scene.render, "use_texture_cache") and scene.render.engine == "CYCLES"
        cached = cached and purpose is Purpose.RENDER
        left = {each for each in files if cached and not each.packed_file}
        self._images = list[bpy.types.Image]()
        self._users = bpy.data.user_map() if files else {}
        theirs = all(scene.path_resolve(path) for path in TEXTURE_CACHE) if left else False
        sharp = {each for each in left if not theirs and not self._may_blur(each)}
        self._by_cycles = len(sharp) < len(left) and not theirs
        self._sharp = dict.fromkeys(sharp if self._by_cycles else ())
        rows = self._rows(
            [each for each in files if each not in left and small_images.is_a_file(each)]
        )
        objects, uses, images = map(list, zip(*rows, strict=True)) if rows else ([], [], [])
        uids = np.array([obj.session_uid for obj in objects], np.int32)
        self._wearers = _Wearers(
            objects, uses, np.array(images, int), uids, np.full(len(uids), np.nan)
        )

    def _may_blur(self, image: bpy.types.Image) -> bool:
        return all(
            use.may_blur and self._subjects.opted_out.isdisjoint(_wearers_of(owner, self._users))
            for owner, use in self._uses[image]
        )

    def _rows(self, images: list[bpy.types.Image]) -> list[tuple[bpy.types.Object, Use, int]]:
        users, uses, rows = self._users, self._uses, []
        for image in images:
            worn = [(_wearers_of(material, users), use) for material, use in uses[image]]
            pairs = [(obj, use) for objects, use in worn for obj in objects]
            linked = self._purpose is Purpose.FARM and any(
                m.library or m.override_library for m, _ in uses[image]
            )
            on_surfaces = all(owner.id_type == "MATERIAL" for owner, _ in uses[image])
            if (
                on_surfaces
                and not linked
                and all(use.coordinates and self._is_plain(obj) for obj, use in pairs)
            ):
                rows += [(obj, use, len(self._images)) for obj, use in pairs]
                self._images.append(image)
        return rows

    def _is_plain(self, wearer: bpy.types.ID) -> bool:
        """Whether it shows its materials only where it stands, and as its mesh maps them."""
        if wearer.id_type != "OBJECT" or wearer.type != "MESH" or not self._subjects.allows(wearer):
            return False
        if self._purpose is Purpose.FARM and set(wearer.users_scene) - {self._subjects.scene}:
            return False
        return all(
            kind_of(each) in _KEEP_COORDINATES or not each.show_render or nodes.is_ours(each)
            for each in wearer.modifiers
        )

    def widths(self, sizes: Sizes, error: float) -> dict[bpy.types.Image, float]:
        """The pixels that each shown image needs along a side."""
        wearers, widths = self._wearers, np.zeros(len(self._images))
        resolutions = sizes.of(wearers.uids)
        known: dict[tuple[bpy.types.Mesh, str, str], float] = {}
        for row in np.flatnonzero(np.isnan(wearers.lengths) & (resolutions > 0)).tolist():
            obj, use = wearers.objects[row], wearers.uses[row]
            if (key := (obj.data, use.coordinates, use.uv_map)) not in known:
                known[key] = texture_uses.length_of_a_unit(obj, use)
            wearers.lengths[row] = np.nan_to_num(known[key], nan=np.inf) / use.repeats + 1e-30
        shown = resolutions > 0
        np.maximum.at(widths, wearers.images[shown], (wearers.lengths * resolutions)[shown] / error)
        return {self._images[row]: float(widths[row]) for row in np.flatnonzero(widths)}

    def add_to(self, plan: Plan, widths: dict[bpy.types.Image, float]) -> Job[None]:
        scene = self._subjects.scene
        if self._by_cycles:
            plan.values |= {(scene, path): ((0, 1),) for path in TEXTURE_CACHE}
        for image in self._sharp:  # the cache is for all files, but leaves a packed image alone
            self._sharp[image] = self._sharp[image] or small_images.packed_copy(
                image, self._purpose
            )
        plan.images |= {image: copy for image, copy in self._sharp.items() if copy}
        for number, (image, width) in enumerate(widths.items()):
            if image not in self._copies and np.isfinite(width):
                self._copies[image] = small_images.copies_of(image)
                yield number / len(widths)
            if (copies := self._copies.get(image)) and (
                small := copies.at_least(width, self._purpose)
            ):
                plan.images[image] = small


def _wearers_of(
    material: bpy.types.Material, users: dict[bpy.types.ID, set[bpy.types.ID]]
) -> set[bpy.types.ID]:
    """The objects that have a material, and whatever else uses it."""
    found = set()
    for user in users[material] - {material}:
        if stamps.DETAIL_PART not in user:
            found |= users[user] - {user.shape_keys} if user.id_type == "MESH" else {user}
    return found
