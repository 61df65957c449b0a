"""Reading objects as cheap stand-ins for tracing, without evaluating predictable ones."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import bpy
import numpy as np

from ...core import boxes as box
from ...core.arrays import Floats, Ints
from ...core.tracing import cells, models
from ...core.tracing.caster import Ray
from ...core.tracing.lighting import LAMP
from ...core.tracing.models import Model, Piece, Placement, Trait
from ...core.tracing.shapes import Shape
from ..base import animation, bulk, stamps, visibility
from . import bounds, cages, lights, links
from .evaluation import geometry_of
from .finishes import Finishes
from .keyed_poses import KeyedPoses
from .prediction import Predictor

_ALL_TRIANGLES, _FEWEST_TRIANGLES, _MOST_TRIANGLES = 3_000_000, 2_000, 200_000
_DEEPEST_NESTING, _FEWEST_THINNED = 16, 64
_NOTHING = Piece()
_BOUNDLESS = Piece(traits=Trait.BOUNDLESS)
_MISSING = Piece(traits=Trait.BOUNDLESS | Trait.MISSING)
_RAYS = {
    "visible_camera": Ray.CAMERA,
    "visible_diffuse": Ray.DIFFUSE,
    "visible_glossy": Ray.GLOSSY,
    "visible_transmission": Ray.TRANSMISSION,
    "visible_shadow": Ray.SHADOW,
}
Slots = Sequence[bpy.types.Material | None]


class Proxies:
    """The stand-ins of one render or bake, which all its view layers share.

    An object that is hidden for a frame cannot be read again, so what does not change is kept.
    `varying` and `blurred` are the session uids of what changes by the frame, and within one.
    """

    def __init__(
        self,
        scene: bpy.types.Scene,
        scatters: Sequence[bpy.types.Object],
        varying: set[int],
        blurred: set[int],
        unlike_render: set[int],
    ) -> None:
        self.eevee = scene.render.engine != "CYCLES"
        self.finishes, self.predictor = Finishes(self.eevee), Predictor()
        self.poses = KeyedPoses(self.predictor, scene)
        self.scatters, self.varying, self.blurred = set(scatters), varying, blurred
        self.members: dict[int, bpy.types.Object] = {}  # of instanced collections, by uid
        self.evaluated_every_frame: set[bpy.types.Object] = set()
        self.grids: dict[int, cells.Cells] = {}  # of what is measured by cell, by uid
        self._fewest_in_cells = _FEWEST_THINNED if scene.octant.reduce_detail else math.inf
        self.links_light = False  # something other than a lamp has shadow linking
        self._unlike_render, self._most = unlike_render, _most_triangles()
        self._opted_out = set(links.opted_out_collections().tolist())
        # Cycles' own culling may leave an object out.
        self._simplified = scene.render.use_simplify and not self.eevee
        self._cages: dict[object, Piece] = {}
        self._still: dict[bpy.types.ID, Placement | None] = {}
        self._now: dict[bpy.types.ID, Placement | None] = {}
        self._frame = math.nan

    def follow(self, depsgraph: bpy.types.Depsgraph) -> None:
        self._depsgraph, frame = depsgraph, depsgraph.scene_eval.frame_float
        if frame != self._frame:
            self._frame, self._now = frame, {}

    def needs_no_evaluation(self, obj: bpy.types.Object) -> bool:
        return bool(self.poses.of(obj)) and self.predictor.box(obj) is not None

    def cells_of(self, scatter: bpy.types.Object) -> cells.Cells | None:
        found = self.placement(scatter)
        return found.what.cells if found and isinstance(found.what, Model) else None

    def placement(self, obj: bpy.types.Object, depth: int = 0) -> Placement | None:
        """An original object where it stands, or None if its keys hide it at this frame."""
        known = self._now if obj.session_uid in self.varying else self._still
        if obj not in known:
            known[obj] = self._place(obj, depth)
        return known[obj]

    def _place(self, obj: bpy.types.Object, depth: int) -> Placement | None:
        evaluated, uid = obj.evaluated_get(self._depsgraph), obj.session_uid
        traits = Trait.OPTED_OUT if links.never_cull(obj) or uid in self._opted_out else 0
        if obj.animation_data and animation.keys_visibility(obj):
            if evaluated.hide_render and evaluated.is_evaluated:
                return None
            traits |= Trait.KEYED
        if uid in self.varying and not self.needs_no_evaluation(obj):
            self.evaluated_every_frame.add(obj)
        matrix = (known := self.poses.of(obj)) and known(self._frame)
        readable = evaluated.is_evaluated and uid not in self._unlike_render
        if depth > _DEEPEST_NESTING or not (matrix or readable):
            return Placement(_MISSING)
        self.links_light |= obj.type != "LIGHT" and bool(obj.light_linking.blocker_collection)
        rays: int = sum(ray for name, ray in _RAYS.items() if getattr(evaluated, name))
        # An instance that stands still is as steady as each of its members.
        moves = uid in self.blurred and not (obj.type == "EMPTY" and self.predictor.matrix(obj))
        steady = not (moves or evaluated.is_shadow_catcher or traits & Trait.KEYED)
        if obj.parent and obj.parent.instance_type in {"VERTS", "FACES"}:
            steady = False
        if self._simplified and (obj.cycles.use_camera_cull or obj.cycles.use_distance_cull):
            steady = False
        if self.eevee:  # whose versions differ in which flags they obey
            steady, rays = steady and bool(rays & Ray.CAMERA), rays | Ray.ANY & ~Ray.SHADOW
        pose = np.array([row[:] for row in matrix or evaluated.matrix_world], np.float32)
        return Placement(self._drawn(obj, evaluated, depth), pose, rays, steady, traits)

    def _drawn(
        self, obj: bpy.types.Object, evaluated: bpy.types.Object, depth: int
    ) -> Piece | Model:
        kind = obj.type
        if kind == "LIGHT":
            lamp = lights.lamp_of(evaluated, self.eevee)
            return Piece(traits=Trait.EMITS, lamps=np.array([lamp], LAMP))
        if not bounds.draws(obj):
            return _NOTHING
        if kind == "EMPTY":
            return self._collection(obj.instance_collection, depth + 1).what
        if self.predictor.box(obj) is not None:
            return self.cage(obj)
        if stamps.is_splats(obj) and (obj.octant.receive_shadows or evaluated.octant.relight):
            return _MISSING  # no ray lands on it, so the rules say what shades it
        if kind == "GREASEPENCIL" or stamps.is_splats(obj):
            return _BOUNDLESS
        if not (evaluated.is_evaluated and (geometry := geometry_of(evaluated))):
            return _MISSING
        traits = Trait.DEFORMS if obj.session_uid in self.blurred else Trait(0)
        unsure = obj.session_uid in self._unlike_render
        if unsure or kind == "META" or (obj not in self.scatters and stamps.culls_itself(obj)):
            traits |= Trait.BOUNDLESS
        model = self._geometry(geometry, evaluated, depth, whole=True)
        model.units.traits |= np.uint8(traits)
        if unsure:
            model.copies = replace(model.copies, steady=np.zeros(len(model.copies), bool))
        return model

    def _collection(self, collection: bpy.types.Collection, depth: int) -> Placement:
        if found := self._still.get(collection) or self._now.get(collection):
            return found
        shift, placements = np.zeros((4, 4), np.float32), []
        shift[:3, 3] = collection.instance_offset
        for obj in dict.fromkeys(_rendered_members(collection)):
            if (obj.type == "LIGHT" or bounds.draws(obj)) and (each := self.placement(obj, depth)):
                self.members[obj.session_uid] = obj
                if obj.session_uid in self.blurred and not self.predictor.matrix(obj):
                    each = each._replace(traits=each.traits | Trait.DEFORMS)
                placements.append(each._replace(matrix=each.matrix - shift, member=obj.session_uid))
        still = self.varying.isdisjoint(bulk.uids(collection.all_objects).tolist())
        found = Placement(models.assembled(placements))
        (self._still if still else self._now)[collection] = found
        return found

    def cage(self, obj: bpy.types.Object) -> Piece:
        """An object whose bounds can be predicted, read without its modifiers."""
        slots = tuple(slot.material for slot in obj.material_slots)
        key = obj if obj.modifiers else (obj.data, slots)
        if key not in self._cages:
            modifiers = [each for each in obj.modifiers if each.show_render or obj.animation_data]
            around = self.predictor.box(obj)
            with bulk.borrowed_mesh(obj) as mesh:
                piece = self._mesh(mesh, slots, modifiers, around)
            self._cages[key] = piece._replace(triangles=bounds.triangles(obj, True))
        return self._cages[key]

    def _mesh(
        self,
        mesh: bpy.types.Mesh,
        slots: Slots,
        modifiers: Sequence[bpy.types.Modifier] = (),
        around: Floats | None = None,
    ) -> Piece:
        rows = [self.finishes.row_of(material) for material in slots]
        if not (shape := cages.of_mesh(mesh, rows, self.finishes, self._most, modifiers)):
            return _NOTHING
        if around is not None:
            shape.bounds = around
        if any(modifier.type == "SIMPLE_DEFORM" for modifier in modifiers):
            shape = Shape.of_box(shape.bounds, self.finishes.hazy(slots, foggy=False))
        return self._finished(shape, rows, bounds.triangle_count(mesh))

    def _finished(self, shape: Shape, rows: list[int], triangles: int = 0) -> Piece:
        traits = Trait(0)
        finishes = [self.finishes.rows[row] for row in rows]
        if any(finish.emission for finish in finishes):
            traits |= Trait.EMITS
        if any(finish.portal for finish in finishes):
            traits |= Trait.PORTAL
        if reach := max((finish.displacement for finish in finishes), default=0):
            shape.error += reach
            if math.isinf(reach):
                traits |= Trait.BOUNDLESS
            else:  # it is in the object's units or the world's
                shape.bounds, shape.padding = box.grown(shape.bounds, reach), reach
        return Piece(shape, traits, triangles)

    def _haze(self, around: Floats, slots: Slots, foggy: bool) -> Piece:
        row = self.finishes.hazy(slots, foggy)
        return self._finished(Shape.of_box(around, row), [row])

    def _geometry(
        self, geometry: bpy.types.GeometrySet, obj: bpy.types.Object, depth: int, whole: bool
    ) -> Model:
        """Evaluated geometry and its instances: all of `obj`'s if `whole`, or else a part."""
        sources = [Placement(piece) for piece in self._own_pieces(geometry, obj, whole)]
        source_of, unit_of = np.arange(len(sources)), np.zeros(len(sources), np.int32)
        matrices, grid = np.tile(np.eye(4, dtype=np.float32), (len(sources), 1, 1)), None
        instances = geometry.instances_pointcloud()
        if instances and instances.points:
            more = bulk.matrices(instances.attributes["instance_transform"].data, "value")
            which = bulk.ints(instances.attributes[".reference_index"].data, "value")
            cell_of: Ints = np.full(len(more), -1, np.int32)
            if whole and (obj.original in self.scatters or len(more) >= self._fewest_in_cells):
                grid, cell_of = cells.of(more[:, :3, 3])
                self.grids[obj.original.session_uid] = grid
            source_of = np.concatenate([source_of, which + len(sources)])
            matrices, unit_of = np.concatenate([matrices, more]), np.append(unit_of, cell_of + 1)
            sources += [self._source(s, obj, depth + 1) for s in geometry.instance_references()]
        count = 1 + (len(grid.coordinates) if grid else 0)
        model = models.scattered(sources, source_of, matrices, unit_of, count)
        model.cells, model.units.cells = grid, np.arange(count, dtype=np.int32) - 1
        return model

    def _source(
        self,
        source: bpy.types.ID | bpy.types.GeometrySet | None,
        obj: bpy.types.Object,
        depth: int,
    ) -> Placement:
        if source is None or depth > _DEEPEST_NESTING:
            return Placement(_MISSING if source else _NOTHING)
        if isinstance(source, bpy.types.GeometrySet):
            return Placement(self._geometry(source, obj, depth, whole=False))
        if isinstance(source, bpy.types.Collection):
            return self._collection(source.original, depth)
        found = self.placement(source.original, depth) or Placement(_BOUNDLESS)
        return found._replace(steady=found.steady and not source.original.hide_render)

    def _own_pieces(
        self, geometry: bpy.types.GeometrySet, obj: bpy.types.Object, whole: bool
    ) -> Iterator[Piece]:
        def slots(data: bpy.types.ID) -> Slots:
            own = {i: s.material for i, s in enumerate(obj.material_slots) if s.link == "OBJECT"}
            listed = data.materials[:] or [slot.material for slot in obj.material_slots]
            return [own.get(index, material) for index, material in enumerate(listed)]

        systems = obj.particle_systems if whole else ()
        instancer = whole and (systems or obj.instance_type != "NONE")
        if mesh := geometry.mesh_base:  # reading `mesh` would run a last Subdivision
            last = [each for each in obj.modifiers if each.show_render][-1:] if whole else []
            last = [each for each in last if each.type == "SUBSURF"]
            piece = self._mesh(mesh, slots(mesh), last)
            if piece.shape and self._depsgraph.mode != "RENDER":
                _allow_for_render_levels(piece.shape, obj)
            if not instancer or obj.show_instancer_for_render:
                yield piece._replace(triangles=bounds.triangles(obj, True)) if last else piece
            if any(s.settings.render_type not in {"OBJECT", "COLLECTION", "NONE"} for s in systems):
                yield self._haze(bounds.mesh_box(mesh), slots(mesh), foggy=False)
                yield _BOUNDLESS
        for data in (geometry.pointcloud, geometry.curves):
            if data and data.points:
                yield self._haze(bounds.point_box(data), slots(data), foggy=False)
        if volume := geometry.volume:
            if whole:
                yield self._haze(np.array(bounds.own_box(obj)), slots(volume), foggy=True)
            if obj.type != "VOLUME" or not whole:
                yield _MISSING
        if geometry.grease_pencil:
            yield _BOUNDLESS


def _allow_for_render_levels(shape: Shape, obj: bpy.types.Object) -> None:
    """A viewport's curves and subdivision are coarser than a render's, which bulge beyond them."""
    if obj.type != "MESH" or any(m.type in {"SUBSURF", "MULTIRES"} for m in obj.modifiers):
        shape.error = math.inf
        shape.bounds = box.grown(shape.bounds, 0.1 * float(box.radii(shape.bounds)))


def _rendered_members(collection: bpy.types.Collection) -> Iterator[bpy.types.Object]:
    record = visibility.FLAG_RECORDS["hide_render"]
    for obj in () if collection.hide_render else collection.objects:
        if not obj.hide_render or record in obj or animation.keys_visibility(obj):
            yield obj
    for child in () if collection.hide_render else collection.children:
        yield from _rendered_members(child)


def _most_triangles() -> int:
    """The most that one mesh may give, such that the file's meshes fit the budget together."""
    sizes = np.sort([len(mesh.loops) // 2 for mesh in bpy.data.meshes])
    totals = np.cumsum(sizes) + sizes * np.arange(len(sizes))[::-1]
    over = np.flatnonzero(totals > _ALL_TRIANGLES)[:1]
    shares = (_ALL_TRIANGLES - (np.cumsum(sizes) - sizes)[over]) / (len(sizes) - over)
    return int(np.clip(shares.min(initial=np.inf), _FEWEST_TRIANGLES, _MOST_TRIANGLES))
