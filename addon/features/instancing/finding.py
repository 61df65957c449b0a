"""Finding the objects that are copies of each other."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any

import bpy

from ....core import matching
from ....core.arrays import Floats
from ....core.progress import Job, part
from ...base import feature, stamps
from . import fingerprints, safety
from .fingerprints import MeshPrint
from .safety import Stay
from .signatures import Signatures

DEFAULT_TOLERANCE = 1e-4
_STEP = 512  # objects or meshes between reports of progress


@dataclass(slots=True)
class Likeness:
    """What a mesh is a copy of."""

    twin: bpy.types.Mesh  # the first that is identical to it
    model: bpy.types.Mesh  # the one that all of its shape are fitted to
    fit: Floats | None = None  # from the model to it, unless they are identical
    unseen: tuple[Any, ...] = ()  # its editing state and settings


@dataclass
class Group:
    model: bpy.types.Mesh
    objects: list[bpy.types.Object] = field(default_factory=list)
    fits: dict[bpy.types.Mesh, Floats | None] = field(default_factory=dict)  # of each mesh in use
    needless: set[bpy.types.Mesh] = field(default_factory=set)  # the record can make them again
    owns_model: bool = False  # or else editing it would change other objects too

    def settle(self, likeness: dict[bpy.types.Mesh, Likeness]) -> None:
        """Find the meshes that can go. One that others use, or that differs at all, stays."""
        if len(self.fits) == 1:
            (self.model,) = self.fits
            self.fits[self.model], self.owns_model = None, True
            return
        users = Counter(obj.data for obj in self.objects)
        local = (m for m in users if not (m.library or m.override_library or m.asset_data))
        own = {mesh for mesh in local if mesh.users == users[mesh]}
        self.owns_model, unseen = self.model in own, likeness[self.model].unseen
        self.needless = {mesh for mesh in own if likeness[mesh].unseen == unseen} - {self.model}

    @property
    def meshes_saved(self) -> int:
        return max(len(self.needless) - (not self.owns_model), 0)

    @property
    def bytes_saved(self) -> int:
        """Estimate the saving from positions, edges, faces, and each corner's indices and UVs."""
        mesh = self.model
        corners = len(mesh.loops) * (1 + len(mesh.uv_layers))
        size = 12 * len(mesh.vertices) + 8 * len(mesh.edges) + 4 * len(mesh.polygons) + 8 * corners
        return size * self.meshes_saved


@dataclass
class Duplicates:
    groups: list[Group]
    staying: dict[bpy.types.Object, Stay]  # copies that cannot be instanced
    likeness: dict[bpy.types.Mesh, Likeness]


def find(objects: list[bpy.types.Object], tolerance: float = DEFAULT_TOLERANCE) -> Job[Duplicates]:
    """Group the copies among some objects of the current scene, the largest groups first."""
    by_mesh = defaultdict(list)
    for obj in objects:
        if obj.type == "MESH" and not _is_octants(obj):
            by_mesh[obj.data].append(obj)
    likeness = yield from part(_compare(by_mesh, tolerance), 0, 0.6)
    copies: Counter[bpy.types.Mesh] = Counter()
    for mesh, users in by_mesh.items():
        copies[likeness[mesh].model] += len(users)
    repeated = (mesh for mesh in by_mesh if copies[likeness[mesh].model] > 1)
    candidates = [(obj, mesh) for mesh in repeated for obj in by_mesh[mesh]]
    posed = {like.model for like in likeness.values() if like.fit is not None}

    with feature.suspended():
        judge, signatures = safety.Judge(bpy.context.view_layer), Signatures(bpy.context.scene)
        groups: dict[tuple[Any, ...], Group] = {}
        staying, kept_apart = {}, {}
        for number, (obj, mesh) in enumerate(candidates):
            if not number % _STEP:
                yield 0.6 + 0.4 * number / len(candidates)
            like, (materials, signature) = likeness[mesh], signatures.of(obj)
            reason = Stay.ANIMATED if safety.changes_over_time(mesh) else judge.reason(obj)
            shown = materials + judge.added_materials(obj)
            if reason := reason or (Stay.MATERIAL if judge.tells_objects_apart(shown) else None):
                staying[obj] = reason
                continue
            model, fit = like.model, like.fit
            if model in posed and (obj.modifiers or judge.follows_own_axes(shown)):
                model, fit = like.twin, None
                kept_apart[obj] = Stay.MODIFIER if obj.modifiers else Stay.MATERIAL
            if not (group := groups.get(key := (model, materials, signature))):
                group = groups[key] = Group(model)
            group.objects.append(obj)
            group.fits[mesh] = fit
    kinds = Counter(likeness[group.model].model for group in groups.values())
    merged = [group for group in groups.values() if len(group.objects) > 1]
    for group in groups.values():
        if len(group.objects) > 1:
            group.settle(likeness)
        elif kinds[likeness[group.model].model] > 1 or group.objects[0] in kept_apart:
            staying[group.objects[0]] = kept_apart.get(group.objects[0], Stay.SETTINGS)
    return Duplicates(sorted(merged, key=lambda group: -len(group.objects)), staying, likeness)


def _is_octants(obj: bpy.types.Object) -> bool:
    return stamps.SPLATS in obj.data or stamps.is_instancer(obj) or stamps.is_tile(obj)


def _compare(
    by_mesh: dict[bpy.types.Mesh, list[bpy.types.Object]], tolerance: float
) -> Job[dict[bpy.types.Mesh, Likeness]]:
    likeness = {mesh: Likeness(mesh, mesh) for mesh in by_mesh}
    sizes = {mesh: len(mesh.vertices) for mesh in by_mesh}
    times = Counter(sizes.values())
    kinds: dict[tuple[Any, ...], dict[bytes, tuple[bpy.types.Mesh, MeshPrint]]] = defaultdict(dict)
    unseen: dict[tuple[Any, ...], tuple[Any, ...]] = {}  # so that equal ones are held once
    for number, (mesh, users) in enumerate(by_mesh.items()):
        if not number % _STEP:
            yield 0.9 * number / len(by_mesh)
        # Python cannot read what was sculpted under Multires.
        sculpted = any(m.type == "MULTIRES" for obj in users for m in obj.modifiers)
        has_peers = sizes[mesh] and times[sizes[mesh]] > 1
        if has_peers and not (sculpted or safety.changes_over_time(mesh)):
            read = fingerprints.of_mesh(mesh, users[0].vertex_groups)
            like = likeness[mesh]
            like.unseen = unseen.setdefault(read.unseen, read.unseen)
            like.twin = like.model = kinds[read.but_for_pose].setdefault(read.pose, (mesh, read))[0]

    for kind in (kind for kind in kinds.values() if len(kind) > 1):
        meshes, prints = zip(*kind.values(), strict=True)
        normals = [each.normals for each in prints if each.normals is not None]
        found = matching.match([each.positions for each in prints], tolerance, normals)
        for mesh, model, fit in zip(meshes, found.model.tolist(), found.matrices, strict=True):
            if meshes[model] is not mesh:
                likeness[mesh].model, likeness[mesh].fit = meshes[model], fit
    for like in likeness.values():
        like.model, like.fit = likeness[like.twin].model, likeness[like.twin].fit
    return likeness
