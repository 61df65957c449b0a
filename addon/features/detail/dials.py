"""Settings that give detail, such as a Subdivision's levels, with each value's error."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import bpy
import numpy as np
from mathutils import Vector

from ....core.arrays import Floats
from ....core.detail import subdivision
from ....core.detail.subdivision import SPACINGS, Bumps, Cage
from ....core.tracing.shapes import lengths, unit
from ...base import animation, bulk, rna
from ...base.temporary import overridden
from ...scene import cages, evaluation, prediction
from .subjects import Subjects

SUBDIVIDING = {"SUBSURF", "MULTIRES"}
SMOOTH_BY_ANGLE = "Smooth by Angle"  # Blender's own node group
_ANYWHERE = {SMOOTH_BY_ANGLE, "MIRROR", "SOLIDIFY", "TRIANGULATE", *cages.KEEP_SHAPE} - {
    *("DATA_TRANSFER", "VERTEX_WEIGHT_PROXIMITY", "VERTEX_WEIGHT_EDIT", "VERTEX_WEIGHT_MIX")
}
_BEFORE = {"BEVEL", "WELD", "EDGE_SPLIT", "SUBSURF", *_ANYWHERE}
SELF_CONTAINED = {"ARRAY", "DECIMATE", *_BEFORE}
# Each moves a point to a place that does not depend on how many others there are.
_POINTWISE = {
    *("ARMATURE", "LATTICE", "CURVE", "HOOK", "CAST", "WARP", "WAVE", "SIMPLE_DEFORM"),
    *("SHRINKWRAP", "DISPLACE", "WEIGHTED_NORMAL", SMOOTH_BY_ANGLE),
}
_TEXTURE_SAMPLES = 96


@dataclass(eq=False)
class Dial:
    block: bpy.types.ID
    path: str
    values: Sequence[int]  # from the coarsest to the user's
    errors: Floats


def kind_of(modifier: bpy.types.Modifier) -> str:
    tree = getattr(modifier, "node_group", None)
    return SMOOTH_BY_ANGLE if tree and tree.name.startswith(SMOOTH_BY_ANGLE) else modifier.type


def subdividers(obj: bpy.types.Object) -> list[bpy.types.Modifier]:
    return [each for each in obj.modifiers if each.type in SUBDIVIDING and each.show_render]


def cage_of(mesh: bpy.types.Mesh) -> Cage:
    corners, edges = (
        bulk.ints(mesh.attributes[name].data, "value") for name in (".corner_vert", ".corner_edge")
    )
    vertices = bulk.floats(mesh.attributes["position"].data, "vector", 3)
    normals = bulk.floats(mesh.vertex_normals, "vector", 3)
    return Cage(vertices, normals, corners, cages.face_starts(mesh), edges)


def is_predictable(obj: bpy.types.Object) -> bool:
    """Whether the errors of its last subdivision follow from its cage, with nothing evaluated."""
    before, last, after = _split(obj)
    return (
        last.type == "SUBSURF"
        and not (obj.data.shape_keys or obj.data.animation_data)
        and all(kind_of(each) in _BEFORE for each in before)
        and all(kind_of(each) in _ANYWHERE or _is_plain_displace(each) for each in after)
    )


def is_as_rendered(obj: bpy.types.Object, depsgraph: bpy.types.Depsgraph) -> bool:
    """Whether this evaluation has its surface. Culling hides what it can before the first."""
    in_render = depsgraph.mode == "RENDER" and not obj.hide_render
    return in_render and bool(evaluation.geometry_of(obj.evaluated_get(depsgraph)))


def _split(
    obj: bpy.types.Object,
) -> tuple[list[bpy.types.Modifier], bpy.types.Modifier, list[bpy.types.Modifier]]:
    acting = [each for each in obj.modifiers if each.show_render]
    place = acting.index(subdividers(obj)[-1])
    return acting[:place], acting[place], acting[place + 1 :]


def _is_plain_displace(modifier: bpy.types.Modifier) -> bool:
    return (
        modifier.type == "DISPLACE"
        and modifier.space == "LOCAL"
        and prediction.stays_in_unit_range(modifier.texture)
        and not (modifier.texture and modifier.texture.type == "NOISE")
        and not modifier.vertex_group
    )


class Subdivisions:
    """Finds the dials of Subdivision and Multires modifiers."""

    def __init__(self, subjects: Subjects) -> None:
        self._subjects, render = subjects, subjects.scene.render
        self._limit = render.simplify_subdivision_render if render.use_simplify else 2**30
        self._textures: dict[object, tuple[Floats, Floats]] = {}
        self._settings: dict[bpy.types.Texture, object] = {}

    def dial(self, obj: bpy.types.Object, depsgraph: bpy.types.Depsgraph) -> Dial | None:
        before, modifier, after = _split(obj)
        path, top = modifier.path_from_id("render_levels"), min(modifier.render_levels, self._limit)
        adaptive = getattr(modifier, "use_adaptive_subdivision", False) or getattr(
            obj.cycles, "use_adaptive_subdivision", False
        )
        if not (top and obj.data.polygons) or adaptive or path in animation.paths(obj):
            return None
        flat = obj.data.attributes.get("sharp_face")
        faceted = flat and bulk.flags(flat.data, "value").any()
        faceted = faceted or SMOOTH_BY_ANGLE in map(kind_of, after)  # once its faces are large
        look = self._subjects.look_of(obj, not faceted)
        if not (look and self._subjects.allows(obj)):
            return None
        if is_predictable(obj):
            earlier = sum(min(m.render_levels, self._limit) for m in before if m.type == "SUBSURF")
            bumps = [self._bumps(each) for each in after if each.type == "DISPLACE"]
            errors = self._predicted(obj.data, earlier + top, look, bumps, obj)[earlier:]
            errors[0] = np.inf if before else errors[0]
        elif modifier.type == "SUBSURF" and not after:
            with self._as_rendered(obj, depsgraph) as evaluated:
                geometry = evaluated.evaluated_geometry()
                if not (cage := geometry.mesh_base) or not cage.polygons or cage == geometry.mesh:
                    return None
                errors = self._predicted(cage, top, look, [], obj)
        elif all(kind_of(each) in _POINTWISE for each in after):
            with self._as_rendered(obj, depsgraph) as evaluated:
                errors = _measured(obj.data, evaluated.data, top, look)
        else:
            return None
        return Dial(
            obj, path, [*range(top), modifier.render_levels], np.nan_to_num(errors, nan=1e30)
        )

    @contextmanager
    def _as_rendered(
        self, obj: bpy.types.Object, depsgraph: bpy.types.Depsgraph
    ) -> Iterator[bpy.types.Object]:
        if is_as_rendered(obj, depsgraph):
            yield obj.evaluated_get(depsgraph)
            return
        with ExitStack() as undo:
            for each in obj.modifiers:
                undo.enter_context(overridden(each, show_viewport=each.show_render))
                if each.type in SUBDIVIDING:
                    undo.enter_context(
                        overridden(each, levels=min(each.render_levels, self._limit))
                    )
            obj.update_tag(refresh={"DATA"})
            at = undo.enter_context(evaluation.at_other_frames([obj], depsgraph.scene, shapes=True))
            yield obj.evaluated_get(at(depsgraph.scene.frame_current))

    def _predicted(
        self,
        mesh: bpy.types.Mesh,
        levels: int,
        look: subdivision.Look,
        bumps: list[Bumps],
        obj: bpy.types.Object,
    ) -> Floats:
        rounds = any(
            each.subdivision_type != "SIMPLE" for each in subdividers(obj) if each.type == "SUBSURF"
        )
        creased = "crease_edge" in mesh.attributes or "crease_vert" in mesh.attributes
        return subdivision.predicted(cage_of(mesh), levels, rounds, creased, look, bumps)

    def _bumps(self, displace: bpy.types.DisplaceModifier) -> Bumps:
        strength, reach = animation.largest(displace, "strength"), prediction.displacement(displace)
        if not (texture := displace.texture):
            return Bumps(SPACINGS, 0 * SPACINGS, 0 * SPACINGS, reach)
        if texture not in self._settings:
            own = rna.reader(texture.bl_rna, bpy.types.ID.bl_rna.properties.keys().__contains__)
            self._settings[texture] = own(texture, 0)
        if (key := self._settings[texture]) not in self._textures:
            self._textures[key] = _roughness(texture)
        heights, slopes = self._textures[key]
        spacings = SPACINGS / _texture_scale(displace)
        return Bumps(spacings, heights * strength, slopes * strength * SPACINGS / spacings, 0)


def _texture_scale(displace: bpy.types.DisplaceModifier) -> float:
    """How far a unit of the object's space goes in the texture's. Where unknown, it is far."""
    if displace.texture_coords == "LOCAL":
        return 1
    if displace.texture_coords == "GLOBAL":
        return max(*map(abs, displace.id_data.matrix_world.to_scale()), 1e-9)
    return 1e6


def _roughness(texture: bpy.types.Texture) -> tuple[Floats, Floats]:
    """A procedural texture's heights and slopes, as `Bumps` has them."""
    rng = np.random.default_rng(0)
    middles, ways = rng.uniform(-4, 4, (2, _TEXTURE_SAMPLES, 3))
    steps = unit(ways) * SPACINGS[:, None, None] / 2
    points = np.array([middles - steps, middles + 0 * steps, middles + steps])
    values = [texture.evaluate(Vector(point))[:] for point in points.reshape(-1, 3).tolist()]
    low, middle, high = np.reshape(values, (3, len(SPACINGS), -1, 4))
    heights, rises = (
        np.maximum.accumulate(np.sqrt((each**2).mean(axis=1)).max(axis=1))
        for each in (middle - (low + high) / 2, high - low)
    )
    return heights, rises / SPACINGS


def _measured(
    cage: bpy.types.Mesh, surface: bpy.types.Mesh, levels: int, look: subdivision.Look
) -> Floats:
    count = len(cage.loops) * 4 ** (levels - 1)
    if (len(surface.polygons), len(surface.loops)) != (count, 4 * count):
        return np.append(np.full(levels, np.inf), 0)
    vertices = bulk.floats(surface.attributes["position"].data, "vector", 3)
    corners = bulk.ints(surface.attributes[".corner_vert"].data, "value").reshape(-1, 4)
    sizes = np.diff(cages.face_starts(cage), append=len(cage.loops))
    return subdivision.measured(vertices, corners, sizes, levels, look)


def of_curve(curve: bpy.types.Curve, glossy: bool) -> list[Dial]:
    """A curve's or a text's steps along its length, and around its bevel."""
    keyed, text = animation.paths(curve), isinstance(curve, bpy.types.TextCurve)
    if keyed or curve.shape_keys or curve.taper_object or curve.bevel_object:
        return []
    splines = [each for each in curve.splines if each.type != "POLY"]
    steps = [curve.resolution_u] if text else [each.resolution_u for each in splines]
    radii = [bulk.floats(points, "radius", 1) for s in curve.splines for points in _points(s)]
    thickness = max((float(each.max(initial=0)) for each in radii), default=1.0)
    found = []
    if steps:
        # One value serves all splines, and must raise none.
        values = _halvings(curve.render_resolution_u or min(steps), 1)
        swell = curve.bevel_depth + curve.extrude
        bend = 0.6 * curve.size if text else max(_bend(each, swell) for each in splines)
        errors = bend * (1 / np.array(values)) ** (1 if glossy else 2)
        errors = np.append(errors[:-1], 0)
        found.append(
            Dial(curve, "render_resolution_u", [*values[:-1], curve.render_resolution_u], errors)
        )
    if curve.bevel_depth and curve.bevel_mode == "ROUND":
        values = _halvings(curve.bevel_resolution, 0)
        turns = np.pi / (4 + 2 * np.array(values))
        errors = curve.bevel_depth * thickness * (turns if glossy else 2 * (1 - np.cos(turns)))
        found.append(Dial(curve, "bevel_resolution", values, np.append(errors[:-1], 0)))
    for dial in found:
        dial.errors = dial.errors * len(found)  # they share what is allowed
    return found


def _points(spline: bpy.types.Spline) -> list[bpy.types.bpy_prop_collection]:
    return [spline.bezier_points if spline.type == "BEZIER" else spline.points]


def _halvings(value: int, lowest: int) -> list[int]:
    return sorted({max(value >> shift, lowest) for shift in range(value.bit_length() + 1)})


def _bend(spline: bpy.types.Spline, swell: float) -> float:
    """How far a segment, and a profile `swell` wide along it, can be from a straight one."""
    (points,) = _points(spline)
    if len(points) < 2:
        return 0
    if spline.type == "BEZIER":
        left, middle, right = (
            bulk.floats(points, n, 3) for n in ("handle_left", "co", "handle_right")
        )
        polygon = np.stack([middle, right, np.roll(left, -1, 0), np.roll(middle, -1, 0)], axis=1)
        polygon = polygon[: len(points) - (not spline.use_cyclic_u)]
    else:
        polygon = bulk.floats(points, "co", 4)[None, :, :3]
        polygon = np.hstack([polygon, polygon[:, : 2 * spline.use_cyclic_u]])
    bends = lengths(np.diff(polygon, 2, axis=1)).max(initial=0)
    changes = (np.abs(np.diff(bulk.floats(points, n, 1)[:, 0])).max() for n in ("radius", "tilt"))
    return float(1.5 * bends + swell * (1 + sum(changes)))
