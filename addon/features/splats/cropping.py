"""Giving a splat object shapes to crop by."""

from itertools import chain

import bpy
import numpy as np
from mathutils import Matrix, Vector

from ....core.arrays import Floats
from ....core.errors import OctantError
from ....core.splats import states
from ....core.splats.detail import tree
from ....core.splats.packing import POSITION
from ...base.selection import select_only
from ...geometry.splats import controls, modifiers, storage
from ...geometry.splats.anchor_edges import Anchors
from ...geometry.splats.controls import CropSlot
from . import modifier_values, registry
from .sequences import reach
from .snapshots import Snapshot

_BULK = 2, 98  # percentiles that are surely the subject
_GAP = 0.25  # of that size; what lies beyond such a gap is a floater or the sky
_ROOM = 1.02


def capture_for(obj: bpy.types.Object | None) -> bpy.types.Object | None:
    """The splat object that an object is, or that it crops."""
    if not obj or storage.info(obj):
        return obj
    captures = (each for each in (obj.parent, *registry.objects()) if storage.info(each))
    cropped = ((each, storage.modifier_of(each)) for each in captures)
    return next((each for each, m in cropped if m and obj in modifiers.crops(m).values()), None)


def add_shape(modifier: bpy.types.NodesModifier, sphere: bool) -> bpy.types.Object:
    """Crop by a new empty around the whole subject, upright and parented to the capture."""
    obj, slot = modifier.id_data, _free_slot(modifier)
    bpy.context.view_layer.update()
    turn = _upright(obj.matrix_world)
    back = np.array(turn.transposed(), np.float32)
    frames = chain([_centres(obj)], reach.centres_by_frame(obj))
    shapes = [_around(back @ centres, sphere) for centres in frames if centres.size]
    middle, half = _around_all(shapes, sphere)
    shape = bpy.data.objects.new(f"{obj.name} Crop", None)
    shape.empty_display_type, shape.parent = "SPHERE" if sphere else "CUBE", obj
    shape.location, shape.rotation_euler, shape.scale = turn @ Vector(middle), turn.to_euler(), half
    _link(shape, obj)
    modifiers.set_all(modifier, dict(zip(slot, (shape, sphere, False, False), strict=True)))
    return shape


def add_object(modifier: bpy.types.NodesModifier, shape: bpy.types.Object) -> None:
    """Crop by an object's own shape. A mesh is then drawn as wire, or it would hide the splats."""
    if storage.info(shape) or shape in modifiers.crops(modifier).values():
        raise OctantError(f'"{shape.name}" cannot be a further crop; choose another object.')
    slot, by_mesh = _free_slot(modifier), shape.type != "EMPTY"
    if by_mesh:
        closed_triangles(shape)
        if shape.is_editable:
            shape.display_type, shape.hide_render = "WIRE", True
    elif (size := shape.empty_display_size) != 1:  # which nodes cannot read
        if shape.children or shape.animation_data or not shape.is_editable:
            raise OctantError(f'"{shape.name}" is not drawn at its true size; set its Size to 1.')
        shape.scale, shape.empty_display_size = shape.scale * size, 1
    sphere = not by_mesh and shape.empty_display_type == "SPHERE"
    modifiers.set_all(modifier, dict(zip(slot, (shape, sphere, False, by_mesh), strict=True)))


def closed_triangles(obj: bpy.types.Object) -> Floats:
    """The (t, 3, 3) corners of an object that has an inside, in its own space."""
    bpy.context.view_layer.update()
    vertices, triangles = modifier_values.triangles_of(obj)
    if not len(triangles) or np.linalg.matrix_rank(vertices - vertices[0]) < 3:
        raise OctantError(f'"{obj.name}" has no inside; choose a closed mesh.')
    return vertices[triangles]


def set_kind(modifier: bpy.types.NodesModifier, slot: CropSlot, kind: str) -> None:
    """Crop by a "BOX", a "SPHERE" or the "MESH". An empty is drawn as what it crops by."""
    modifiers.set_all(modifier, {slot.sphere: kind == "SPHERE", slot.by_mesh: kind == "MESH"})
    if (shape := slot.shape.get(modifier)) and shape.type == "EMPTY" and shape.is_editable:
        shape.empty_display_type = "SPHERE" if kind == "SPHERE" else "CUBE"


def kind_of(modifier: bpy.types.NodesModifier, slot: CropSlot) -> str:
    by_mesh = slot.by_mesh.get(modifier) and slot.shape.get(modifier).type != "EMPTY"
    return "SPHERE" if slot.sphere.get(modifier) else "MESH" if by_mesh else "BOX"


def remove(modifier: bpy.types.NodesModifier, slot: CropSlot) -> None:
    """Stop cropping by a shape. An empty that was only there for that is deleted."""
    obj, shape = modifier.id_data, slot.shape.get(modifier)
    modifiers.set_all(modifier, dict(zip(slot, (None, False, False, False), strict=True)))
    if not (shape and shape.type == "EMPTY" and shape.parent == obj and shape.is_editable):
        return
    users = bpy.data.user_map(subset=[shape], value_types={"OBJECT"})[shape]
    if not (users or shape.instance_collection or shape.override_library):
        if bpy.context.view_layer.objects.active == shape:
            select_only([obj])
        bpy.data.objects.remove(shape)


def copy_shape(source: bpy.types.Object, duplicate: bpy.types.Object, slot: CropSlot) -> None:
    """Give a duplicate a crop of its own, which lies on it as the source's lies on the source."""
    modifier = storage.modifier_of(source)
    shared, name = slot.shape.get(modifier), f"{duplicate.name} Crop"
    if shared.parent == source:
        shape = shared.copy()
        shape.name, shape.parent = name, duplicate
        shape.matrix_parent_inverse = shared.matrix_parent_inverse
    elif kind_of(modifier, slot) == "MESH":
        shape = shared.copy()
        shape.name, shape.parent, shape.parent_type = name, duplicate, "OBJECT"
        shape.display_type, shape.hide_render = "WIRE", True
        _place(shape, source, np.array(shared.matrix_world))
    else:  # it belongs to the scene, and a copy of a mesh would be rendered
        shape, box = bpy.data.objects.new(name, None), modifier_values.shape_matrix(shared)
        shape.empty_display_type = "SPHERE" if slot.sphere.get(modifier) else "CUBE"
        shape.matrix_basis, shape.parent = Matrix(box), duplicate
        _place(shape, source, box)
    _link(shape, duplicate)
    slot.shape.set(storage.modifier_of(duplicate), shape)


def attach(shape: bpy.types.Object, obj: bpy.types.Object, to_world: Floats) -> None:
    shape.parent = obj
    _place(shape, obj, to_world)


def keep_through_apply(shape: bpy.types.Object, before: Snapshot, anchors: Anchors) -> None:
    """Restore the shear that Apply and Set Origin drop under an unevenly scaled parent."""
    to_world = np.array(shape.parent.matrix_world)
    was = next((each for each in before.shapes.values() if each.uid == shape.session_uid), None)
    applied = anchors is not before.anchors and before.distance_to(anchors, to_world) == 0
    if was and applied and not np.array_equal(to_world, before.to_world):
        drift = np.abs(np.array(shape.matrix_world) - was.to_world)[:3, :3].max()
        if drift > 1e-5 * np.abs(was.to_world[:3, :3]).max():
            _place(shape, shape.parent, was.to_world)


def _free_slot(modifier: bpy.types.NodesModifier) -> CropSlot:
    if not (free := [slot for slot in controls.CROPS if not slot.shape.get(modifier)]):
        most = len(controls.CROPS)
        raise OctantError(f'"{modifier.id_data.name}" has {most} crops; apply or remove some.')
    return free[0]


def _centres(obj: bpy.types.Object) -> Floats:
    attributes = storage.read_attributes(obj, [POSITION, tree.NODE, states.STATE], own_frame=False)
    rows = tree.originals(attributes)
    return attributes[POSITION].take(rows[states.present(states.of(attributes)[rows])], axis=0).T


def _upright(to_world: Matrix) -> Matrix:
    """The least turn of an object's own axes that makes one of them vertical."""
    up = Vector(to_world[2][:3])
    nearest, axis = Vector((0, 0, 0)), int(np.abs(up).argmax())
    nearest[axis] = np.sign(up[axis])
    is_tilted = up.length and nearest.angle(up) > 1e-3
    return nearest.rotation_difference(up).to_matrix() if is_tilted else Matrix.Identity(3)


def _around(centres: Floats, sphere: bool) -> tuple[Floats, Floats]:
    """The middle and half the size of a shape around (3, n) centres, without the outliers."""
    sample = np.sort(centres[:, :: centres.shape[1] // 200_000 + 1], axis=1)
    bulk = np.percentile(sample, _BULK, axis=1)
    gap, near = _GAP * np.ptp(bulk, axis=0).max(), np.ones(centres.shape[1], bool)
    for values, ordered, (low, high) in zip(centres, sample, bulk.T, strict=True):
        breaks = np.flatnonzero(np.diff(ordered) > gap)
        first = ordered[breaks + 1][ordered[breaks + 1] <= low].max(initial=ordered[0])
        last = ordered[breaks][ordered[breaks] >= high].min(initial=ordered[-1])
        near &= (values >= first - gap) & (values <= last + gap)
    low, high = (extreme(centres[:, near], axis=1).astype(float) for extreme in (np.min, np.max))
    middle, half = (low + high) / 2, (high - low) / 2
    if sphere:
        half[:] = np.linalg.norm(centres[:, near] - middle.astype("f4")[:, None], axis=0).max()
    return middle, np.maximum(half * _ROOM, half.max() * 1e-2 or 1)


def _around_all(shapes: list[tuple[Floats, Floats]], sphere: bool) -> tuple[Floats, Floats]:
    """The middle and half the size of a shape around these."""
    if not shapes:
        return np.zeros(3), np.ones(3)
    middles, halves = np.array(shapes).transpose(1, 0, 2)
    low, high = (middles - halves).min(axis=0), (middles + halves).max(axis=0)
    middle, half = (low + high) / 2, (high - low) / 2
    if sphere:
        half[:] = (np.linalg.norm(middles - middle, axis=1) + halves[:, 0]).max()
    return middle, half


def _place(shape: bpy.types.Object, parent: bpy.types.Object, to_world: Floats) -> None:
    """Place a shape by its parent inverse, which can hold a shear and leaves its keys alone."""
    inverse = parent.matrix_world.inverted_safe()
    shape.matrix_parent_inverse = inverse @ Matrix(to_world) @ shape.matrix_basis.inverted_safe()


def _link(shape: bpy.types.Object, obj: bpy.types.Object) -> None:
    editable = (c for c in obj.users_collection if c.is_editable and not c.override_library)
    next(editable, bpy.context.scene.collection).objects.link(shape)
