"""A scatter's instances, and the scale and the stand-in that each gets."""

from dataclasses import dataclass, field
from typing import TypeAlias

import bpy
import numpy as np

from ....core import boxes as box
from ....core.arrays import Floats, Ints
from ....core.detail import sizes, thinning
from ....core.progress import Job, part
from ....core.tracing import cells
from ....core.tracing.shapes import stretches
from ...base import bulk, stamps
from ...scene import bounds, evaluation
from . import dense, stand_ins
from .plan import Instances, Purpose
from .stand_ins import Ladder
from .subjects import Subjects

Reference: TypeAlias = bpy.types.ID | bpy.types.GeometrySet | None
_FEWEST_TRIANGLES = 500  # of a mesh that is worth stand-ins for its instances
_LEAST_SAVING = 0.1  # of the instances or their triangles; a modifier has them all made again
_COPIED = (
    *("visible_camera", "visible_diffuse", "visible_glossy", "visible_transmission"),
    *("visible_volume_scatter", "visible_shadow", "is_holdout", "is_shadow_catcher"),
    *("color", "pass_index", "lightgroup"),
)


@dataclass(eq=False)
class Source:
    """What some of the instances show."""

    width: float  # infinite if it must not be thinned
    triangles: int
    mesh: bpy.types.Mesh | None = None  # a copy, until its ladder is built
    obj: bpy.types.Object | None = None  # whose instances they are; bare geometry is the scatter's
    ladder: Ladder | None = None
    first: int = 0  # the place of its coarsest level among the scatter's stand-ins


@dataclass(eq=False)
class Scatter:
    grid: cells.Cells
    cell_of: Ints
    ids: Ints
    stretches: Floats
    source_of: Ints
    sources: list[Source]
    written: Instances | None = None
    _table: Floats = field(default_factory=lambda: np.zeros(0))

    def table(self, allowed: Floats) -> tuple[Floats, Floats]:
        """Each instance's scale and stand-in, and its triangles. `allowed` is each cell's error."""
        widths = np.array([each.width for each in self.sources], np.float32)[self.source_of]
        table = np.full((len(widths), 3), -1, np.float32)
        with np.errstate(invalid="ignore"):
            widths = np.nan_to_num(widths * self.stretches, nan=np.inf, posinf=np.inf)
        table[:, 0] = thinning.scales(widths, self.ids, self.cell_of, self.grid, allowed)
        triangles = np.array([each.triangles for each in self.sources], float)[self.source_of]
        for number, source in enumerate(self.sources):
            if ladder := source.ladder:
                rows = np.flatnonzero((self.source_of == number) & (table[:, 0] > 0))
                scales = (self.stretches[rows] * table[rows, 0]).clip(1e-20)
                levels = sizes.least(ladder.errors, allowed[self.cell_of[rows]] / scales)
                table[rows, 1] = np.where(levels < ladder.top, source.first + levels, -1)
                triangles[rows] = ladder.triangles[levels]
        return table, triangles * (table[:, 0] > 0)

    def reduced(self, allowed: Floats, purpose: Purpose) -> Instances | None:
        """What its modifier needs, or None if it would save too little."""
        table, triangles = self.table(allowed)
        full = np.array([each.triangles for each in self.sources], float)[self.source_of].sum()
        if min((table[:, 0] > 0).mean(), (triangles.sum() + 1) / (full + 1)) > 1 - _LEAST_SAVING:
            return None
        if not self.written:
            mesh = bpy.data.meshes.new(".Octant Instance Detail")
            mesh.vertices.add(len(table))
            self.written = Instances(
                bpy.data.objects.new(mesh.name, mesh), self._stand_ins(purpose)
            )
            purpose.mark(mesh, self.written.table)
        if not np.array_equal(table, self._table):
            bulk.set_attribute(self.written.table.data, "position", "FLOAT_VECTOR", table)
            self.written.table.data.update()
            self._table = table
        return self.written

    def _stand_ins(self, purpose: Purpose) -> bpy.types.Collection:
        made = bpy.data.collections.new(".Octant Stand-ins")
        purpose.mark(made)
        for source in self.sources:
            for level in range(source.ladder.top) if source.ladder else ():
                made.objects.link(holder := source.ladder.holder(level, purpose))  # type: ignore[union-attr]
                for name in _COPIED if source.obj else ():
                    setattr(holder, name, getattr(source.obj, name))
        return made


def may_scatter(obj: bpy.types.Object) -> bool:
    return any(each.type == "NODES" and not stamps.is_culler(each) for each in obj.modifiers)


def read(
    obj: bpy.types.Object, depsgraph: bpy.types.Depsgraph, subjects: Subjects
) -> Job[Scatter | None]:
    """The object must be evaluated, with all its instances."""
    geometry = evaluation.geometry_of(obj.evaluated_get(depsgraph))
    if not (geometry and subjects.allows(obj)):
        return None
    if not ((instances := geometry.instances_pointcloud()) and instances.points):
        return None
    matrices = bulk.matrices(instances.attributes["instance_transform"].data, "value")
    source_of = bulk.ints(instances.attributes[".reference_index"].data, "value")
    named = instances.attributes.get("id")  # which stay with the instances as others come and go
    ids = bulk.ints(named.data, "value") if named and named.data_type == "INT" else None
    if ids is None or not np.diff(ids).all():  # a copy of several shares one id
        ids = np.arange(len(matrices))
    measurer, still = bounds.Measurer(depsgraph), obj.session_uid not in subjects.changing
    sources = []
    try:
        for each in geometry.instance_references():
            sources.append(_source(each, obj, measurer, subjects, depsgraph, still))
        first = 0
        for number, source in enumerate(sources):
            if source.mesh:
                job = stand_ins.ladder_of(source.mesh)
                ladder = yield from part(job, number / len(sources), (number + 1) / len(sources))
                if source.obj and source.obj != obj:
                    ladder.materials = [
                        slot.material for slot in source.obj.material_slots
                    ] or ladder.materials
                source.ladder, source.first, first = ladder, first, first + ladder.top
    finally:
        bpy.data.batch_remove([each.mesh for each in sources if each.mesh])
    return Scatter(*cells.of(matrices[:, :3, 3]), ids, stretches(matrices), source_of, sources)


def _unwrapped(reference: Reference) -> Reference:
    """The one thing that a geometry instances in place, as Object Info's As Instance has it."""
    if isinstance(reference, bpy.types.GeometrySet) and not dense.has_own_geometry(reference):
        inner = reference.instances_pointcloud()
        if inner and len(inner.points) == len(reference.instance_references()) == 1:
            pose = bulk.matrices(inner.attributes["instance_transform"].data, "value")
            if np.allclose(pose, np.eye(4), atol=1e-6):
                return reference.instance_references()[0]
    return reference


def _source(
    reference: Reference,
    scatter: bpy.types.Object,
    measurer: bounds.Measurer,
    subjects: Subjects,
    depsgraph: bpy.types.Depsgraph,
    still: bool,
) -> Source:
    extent, wrapper = measurer.extent(reference), reference  # which owns what is inside it
    reference = _unwrapped(wrapper)
    obj = reference.original if isinstance(reference, bpy.types.Object) else None
    members = (
        reference.original.all_objects if isinstance(reference, bpy.types.Collection) else [obj]
    )
    if extent.box is None or extent.has_lights or not subjects.opted_out.isdisjoint(members):
        return Source(np.inf, extent.triangles)
    found = Source(2 * float(box.extents(extent.box).max()), extent.triangles, obj=obj or scatter)
    if obj and obj.type == "MESH":
        unlike = depsgraph.mode != "RENDER" and (
            obj.session_uid in subjects.unlike_render
            or any(m.type == "SUBSURF" for m in obj.modifiers)
        )
        still = not (unlike or obj.session_uid in subjects.changing)
        reference = evaluation.geometry_of(obj.evaluated_get(depsgraph))
    if not (still and isinstance(reference, bpy.types.GeometrySet)):
        return found
    look = subjects.look(extent.materials, extent.triangles)
    if (
        not look
        or look.displacement
        or not subjects.can_be_impersonated(obj or scatter, extent.materials)
    ):
        return found
    mesh = dense.only_mesh(reference)
    if mesh and bounds.triangle_count(mesh) >= _FEWEST_TRIANGLES:
        found.mesh = mesh.copy()  # a job may outlive an evaluation
    return found
