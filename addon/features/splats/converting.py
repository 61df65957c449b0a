"""Between Octant's splat objects and Blender 5.3's own. Each object stays the same object."""

from pathlib import Path

import bpy
import numpy as np

from ....core.errors import OctantError
from ....core.progress import Job, in_turn, part
from ....core.splats.assembling import assemble
from ....core.splats.loading import Quality, StoredSplats, load
from ....core.splats.model import Capture, Splats, in_blocks, logit, sh_count
from ...base import bulk, feature, stamps
from ...base.transactions import all_or_nothing
from ...geometry.picture.node_group import PICTURE
from ...geometry.splats import file_record, modifiers, storage
from ...geometry.splats.node_group import SPLATS
from . import exporting

_BASE, _HIGHER = "radiance:base", "radiance:sh_{}"


def is_native(obj: bpy.types.Object) -> bool:
    needed = _BASE, "scale", "rotation"
    return obj.type == "POINTCLOUD" and all(name in obj.data.attributes for name in needed)


def to_octant(objects: list[bpy.types.Object], quality: Quality, lod: bool) -> Job[None]:
    _check(objects)
    clouds = list(dict.fromkeys(obj.data for obj in objects))
    loaded = yield from in_turn([_load_cloud(cloud, quality, lod) for cloud in clouds])
    with all_or_nothing():
        meshes = {c: storage.create_mesh(c.name, s) for c, s in zip(clouds, loaded, strict=True)}
    for obj in objects:
        file_record.carry(obj.data, meshes[obj.data])
        _swap_data(obj, meshes[obj.data], "MESH")
        modifiers.add(obj)
    feature.announce()


def to_native(objects: list[bpy.types.Object]) -> Job[None]:
    """Convert objects to Blender's own splats, applying the crop and the colour controls."""
    _check(objects)
    made = yield from in_turn([_native_arrays(obj) for obj in objects])
    with all_or_nothing():
        clouds = [_cloud_of(obj.data.name, *each) for obj, each in zip(objects, made, strict=True)]
    for obj, cloud in zip(objects, clouds, strict=True):
        for group in (PICTURE, SPLATS):
            if modifier := group.on(obj):
                group.remove(modifier)
        file_record.carry(obj.data, cloud)
        _swap_data(obj, cloud, "POINTCLOUD")
    feature.announce()


def _check(objects: list[bpy.types.Object]) -> None:
    for obj in objects:
        if obj.library or obj.override_library:
            raise OctantError(f'"{obj.name}" is linked from another file; make it local first.')
        if stamps.SEQUENCE in obj and obj.type == "MESH":
            raise OctantError(
                f'"{obj.name}" is a sequence, and would stop playing; press Make Still first.'
            )
        if set(obj.modifiers) - {storage.modifier_of(obj), PICTURE.on(obj)}:
            raise OctantError(f'"{obj.name}" has modifiers that would be lost; remove them first.')


def _load_cloud(cloud: bpy.types.PointCloud, quality: Quality, lod: bool) -> Job[StoredSplats]:
    attributes, count = cloud.attributes, len(cloud.points)
    degree = max(
        d for d in range(4) if all(_HIGHER.format(k) in attributes for k in range(sh_count(d) - 1))
    )
    position, scale, *higher = (
        bulk.floats(attributes[name].data, "vector", 3).T
        for name in ("position", "scale", *map(_HIGHER.format, range(sh_count(degree) - 1)))
    )
    field = "color" if attributes[_BASE].data_type == "FLOAT_COLOR" else "vector"
    base = bulk.floats(attributes[_BASE].data, field, 4).T
    rotation = bulk.floats(attributes["rotation"].data, "value", 4).T

    def decode(start: int, size: int) -> Splats:
        rows = slice(start, start + size)
        sh = np.array([each[:, rows] for each in (base[:3], *higher)])
        with np.errstate(all="ignore"):
            log_scale, opacity = np.log(np.abs(scale[:, rows])), logit(base[3, rows].clip(0, 1))
        return Splats(position[:, rows], log_scale, rotation[:, rows], opacity, sh)

    capture = Capture(Path(cloud.name), count, degree, "Z", in_blocks(count, decode))
    return (yield from load(capture, quality, lod, own_unit=True))


def _native_arrays(obj: bpy.types.Object) -> Job[list[np.ndarray]]:
    def arrays(splats: Splats) -> tuple[np.ndarray, ...]:
        base, scale = np.vstack([splats.sh[0], splats.opacity]), np.exp(splats.log_scale)
        parts = splats.position, scale, splats.unit_rotation, base, *splats.sh[1:]
        return tuple(each.T for each in parts)

    capture = yield from part(assemble(Path(obj.name), [exporting.piece_of(obj)], "Z"), 0, 0)
    return (yield from capture.gathered(arrays))


def _cloud_of(name: str, *values: np.ndarray) -> bpy.types.PointCloud:
    cloud = bpy.data.pointclouds.new(name)
    cloud.resize(len(values[0]))
    cloud.type = "GAUSSIAN_SPLAT"
    names = ["position", "scale", "rotation", _BASE, *map(_HIGHER.format, range(len(values) - 4))]
    for key, each in zip(names, values, strict=True):
        kind = {"rotation": "QUATERNION", _BASE: "FLOAT4"}.get(key, "FLOAT_VECTOR")
        attribute = cloud.attributes.get(key) or cloud.attributes.new(key, kind, "POINT")
        attribute.data.foreach_set("value" if key == "rotation" else "vector", each.ravel())
    return cloud


def _swap_data(obj: bpy.types.Object, data: bpy.types.ID, kind: str) -> None:
    """Change an object's type and data. Only `object.convert` can, so it gets empty data."""
    view_layer, old, name = bpy.context.view_layer, obj.data, obj.data.name
    selected, active = list(view_layer.objects.selected), view_layer.objects.active
    obj.data = stand_in = (bpy.data.meshes if obj.type == "MESH" else bpy.data.pointclouds).new("")
    for other in selected:
        other.select_set(other == obj)
    view_layer.objects.active = obj
    bpy.ops.object.convert(target=kind)
    converted, obj.data = obj.data, data
    bpy.data.batch_remove([stand_in, converted, *[old] * (not old.users)])
    data.name = name
    for other in selected:
        other.select_set(True)
    view_layer.objects.active = active
