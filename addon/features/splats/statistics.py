"""What the active camera makes of a splat object, for the statistics, sidebar and overlay."""

import bpy
import numpy as np

from ....core import boxes
from ....core.arrays import Floats
from ....core.splats import anchors, crowds, states
from ....core.splats.crops import stretch_of
from ....core.splats.detail import cut, tree
from ....core.splats.model import Splats
from ....core.splats.packing import POSITION
from ....core.view import View
from ....core.wireframe import Lines, draw_cut
from ...geometry.splats import chip_nodes, materials, storage
from ...scene import cameras
from . import modifier_values, mosaics, registry
from .sorted import status

_MOST_COUNTED = 1 << 17  # larger captures are sampled


def camera_view(depsgraph: bpy.types.Depsgraph) -> View | None:
    camera = cameras.active_camera(depsgraph.scene)
    return cameras.camera_view(camera, depsgraph.scene, depsgraph) if camera else None


def in_view(obj: bpy.types.Object, view: View | None) -> int:
    """Count the shown splats whose centres are in the frame; with no view, all of them."""
    sight = cut.Sight.of(view, registry.to_world(obj), margin=0)
    if shown := mosaics.of(obj):
        return round(shown.cut(sight, 2**62)[1]) if shown.count else 0
    sample, count = _shown_sample(obj)
    return round(count * np.mean(sight.depth_outside(sample) <= 0)) if count else 0


def drawn(obj: bpy.types.Object, depsgraph: bpy.types.Depsgraph) -> int:
    """Count the splats that the viewport shows."""
    if not obj.visible_get(view_layer=depsgraph.view_layer):
        return 0
    if obj.octant.drawn_sorted:
        return status.Status.get().drawn.get(obj.session_uid, 0)
    geometry = obj.evaluated_get(depsgraph).evaluated_geometry()
    for each in (geometry, *geometry.instance_references()):
        if cloud := getattr(each, "pointcloud", None):
            return len(cloud.points)
    mesh = geometry.mesh
    if mesh and chip_nodes.SHADE in mesh.attributes:
        return len(mesh.polygons) // chip_nodes.FACES
    return len(mesh.polygons) if mesh and materials.CORNER in mesh.attributes else 0


def cut_inputs(obj: bpy.types.Object, view: View | None) -> object:
    """A cache key for `cut_lines`, equal for as long as the cut is."""
    modifier, to_world = storage.modifier_of(obj), registry.to_world(obj)
    detail = modifier and modifier_values.viewport_detail(modifier)
    edits = modifier and modifier_values.edits(modifier)
    places = obj.matrix_world.copy(), to_world.tobytes()
    return (
        obj.data.session_uid,
        storage.required_info(obj).revision,
        places,
        detail,
        edits,
        view and view.fingerprint(),
    )


def cut_lines(obj: bpy.types.Object, view: View | None) -> Lines:
    """Boxes around the largest merged splats that the view draws."""
    modifier = storage.modifier_of(obj)
    if not modifier or not (detail_tree := registry.derived(obj, read_tree)):
        return Lines()
    to_world = registry.to_world(obj)
    detail, crop = modifier_values.viewport_detail(modifier), modifier_values.edits(modifier).crop
    rows = cut.cut(detail_tree, view, to_world, detail, crop)
    rows = rows[rows < len(detail_tree)]
    rows = rows[crop.keeps(detail_tree.centre[:, rows])] if crop else rows
    lines = draw_cut(detail_tree, rows, registry.derived(obj, storage.applied))
    return lines.placed(np.array(obj.matrix_world))


def read_tree(obj: bpy.types.Object) -> tree.DetailTree | None:
    names = [POSITION, tree.PARENT, tree.NODE, states.STATE]
    return tree.DetailTree.of(storage.read_attributes(obj, names))


def _sample(obj: bpy.types.Object) -> tuple[Splats, int]:
    """Some of the splats that are not hidden or deleted, and how many there are in all."""
    if storage.required_info(obj).fault:
        return Splats(*(np.zeros((*shape, 0)) for shape in ([3], [3], [4], [], [1, 3]))), 0
    table = registry.table_of(obj)
    rows = tree.originals(table.attributes)
    rows = rows[states.present(table.states[rows])]
    read = table.reader(table.layout.without_harmonics())
    return read(rows[:: len(rows) // _MOST_COUNTED + 1]), len(rows)


def _shown_sample(obj: bpy.types.Object) -> tuple[Floats, int]:
    """The centres of a sample of the shown splats, and how many splats they stand for."""
    (sample, count), edits = registry.derived(obj, _sample), modifier_values.edits_of(obj)
    kept = edits.within_limits(sample)
    if edits.crop:
        kept &= edits.crop.keeps(sample.position)
    return sample.position[:, kept], round(count * kept.mean()) if count else 0


def large_size(obj: bpy.types.Object) -> float:
    """The radius in the world that one splat in a hundred exceeds."""
    sizes = np.exp(registry.derived(obj, _sample)[0].log_scale.max(axis=0))
    scale = stretch_of(registry.to_world(obj)) * modifier_values.edits_of(obj).scale
    return float(np.percentile(sizes, 99)) * scale if len(sizes) else 0.0


def sample_positions(obj: bpy.types.Object) -> Floats:
    own = registry.derived(obj, _sample)[0].position
    return anchors.moved(own.T, registry.derived(obj, storage.applied)).T


def subject_corners(obj: bpy.types.Object) -> Floats | None:
    """The corners of a box in the object's space around the shown splats that are no strays."""
    if not (own := _shown_sample(obj)[0]).size:
        return None
    subject = anchors.moved(own.T[crowds.crowded(own)], registry.derived(obj, storage.applied))
    return boxes.corners(boxes.around(subject))


def bulk_bounds(obj: bpy.types.Object) -> Floats:
    """The (2, 3) corners of a box around a capture, without its floaters or its sky."""
    sample = sample_positions(obj)
    return np.percentile(sample, [2, 98], axis=1) if sample.size else np.zeros((2, 3))
