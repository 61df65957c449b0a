"""From the coordinates of a capture's file to Blender's world, and back."""

from collections.abc import Iterable
from dataclasses import dataclass

import bpy
import numpy as np
from mathutils import Matrix

from ....core.arrays import Floats
from ....core.errors import OctantError
from ....core.splats import origins
from ....core.splats.axes import upright
from ....core.splats.origins import Point
from ...geometry.splats import file_record, storage
from ...geometry.splats.node_group import SPLATS
from . import orientation

_UNMOVED = np.array([1e-5, 1e-5, 1e-5, 0.02])  # rounding, in the columns of a matrix


def to_world(obj: bpy.types.Object) -> Floats:
    """The 4x4 float64 matrix from the file that a splat object was imported from to the world.

    Keep it in doubles until it has been applied: a far-off file's translation is in the millions.
    It uses `matrix_world`, so update the view layer first if the object has just been moved.
    """
    return np.array(obj.matrix_world, float) @ storage.from_file(obj)


@dataclass(frozen=True)
class Site:
    """The point of a far-off capture's file that is at the world's origin, and which way is up."""

    point: Point
    up_axis: str

    @classmethod
    def of(cls, obj: bpy.types.Object) -> "Site | None":
        is_far = "site" in obj.data.get(file_record.KEY, {})
        return cls(file_record.site(obj.data), orientation.up_axis(obj)) if is_far else None

    @property
    def step(self) -> Floats:
        """The move, along the world's axes, back to the file's coordinates."""
        return upright(self.up_axis)[:3, :3] @ self.point

    def is_near(self, point: Point, radius: float = 1) -> bool:
        """Whether that point of the same survey can share this site.

        It has twice the reach that a capture has alone, or tiles on the limit would be parted.
        """
        return origins.is_drawable(np.subtract(point, self.point) / 2, radius)

    def is_unmoved(self, from_file: Floats) -> bool:
        """Whether a capture with this matrix to the world stands where import put it."""
        change = from_file @ origins.translation(self.point) - upright(self.up_axis)
        return bool((np.abs(change) <= _UNMOVED).all())


def site_to_share(sites: Iterable[Site], origin: Point, radius: float, up_axis: str) -> Site | None:
    """The site with which a new far-off capture lines up, if any. One with its Up Axis is best."""
    drawable = origins.is_drawable(origin, radius)
    near = [s for s in sites if (any(s.point) or not drawable) and s.is_near(origin, radius)]
    return min(near, key=lambda site: site.up_axis != up_axis, default=None)


def place(obj: bpy.types.Object, origin: Point, radius: float, axis_is_guess: bool = False) -> str:
    """Place a new object whose splats are relative to `origin`. Returns a note or "".

    It lines up with a neighbour that was brought in from afar, or else stays where its file has
    it, or else, where Blender could not draw it, comes to the world's origin.
    """
    if not any(origin):
        return ""
    bpy.context.view_layer.update()
    up_axis, sites = orientation.up_axis(obj), _sites_in(bpy.context.scene)
    if site := site_to_share(sites.values(), origin, radius, up_axis):
        other = next(each for each in sites if sites[each] == site)
        _stand_by(obj, other, origins.translation(origin))
        if not axis_is_guess and up_axis != site.up_axis:
            orientation.set_up_axis(obj, up_axis)
            return f'it is far off, and lines up with "{other.name}" once their Up Axis agrees'
        return f'it is far from its origin, and was lined up with "{other.name}"'
    if origins.is_drawable(origin, radius):
        obj.location = upright(up_axis)[:3, :3] @ origin
        obj.data[file_record.KEY]["site"] = origins.ZERO
        return ""
    obj.data[file_record.KEY]["site"] = origin
    return f"it is far off, so its point {origins.spelled(origin)} was put at the world's origin"


def beside_neighbour(point: Floats, up_axis: str) -> Floats | None:
    """The matrix that lines up upright splats around a far-off `point` with a nearby capture."""
    turn, sites = upright(up_axis).T, _sites_in(bpy.context.scene)
    x, y, z = turn[:3, :3] @ point
    site = site_to_share(sites.values(), (x, y, z), 1, up_axis)
    other = next((each for each in sites if sites[each] == site), None)
    return to_world(other) @ turn @ origins.translation(point) if other else None


def lost_neighbour(obj: bpy.types.Object, scene: bpy.types.Scene) -> bpy.types.Object | None:
    """A capture from nearby that was brought in apart from this one, as in another .blend."""
    own = Site.of(obj)
    for other, site in _sites_in(scene).items() if own else ():
        if own and site.point != own.point and site.is_near(own.point):
            return other
    return None


def line_up(obj: bpy.types.Object, scene: bpy.types.Scene) -> bpy.types.Object:
    """Move a capture, and those lined up with it, to their place by a neighbour. Returns that."""
    if not (other := lost_neighbour(obj, scene)):
        raise OctantError(
            f'"{obj.name}" has no far-off neighbour that it is not lined up with; append one first.'
        )
    own = file_record.site(obj.data)
    lined_up = [each for each, site in _sites_in(scene).items() if site.point == own]
    # The site is on the mesh, so its other users come along, each keeping its distance.
    leaders = {each.data: each for each in [*reversed(lined_up), obj]}
    group = [each for each in bpy.data.objects if each.data in leaders]
    for each in group:
        if any(block.library or block.override_library for block in (each, each.data)):
            raise OctantError(
                f'"{each.name}" is linked from another file; make it local, or line up '
                f'"{other.name}" instead.'
            )
    bpy.context.view_layer.update()
    to_file = {}
    for each in group:
        leader = leaders[each.data]
        apart = np.array(leader.matrix_world.inverted_safe() @ each.matrix_world)
        own_frame = np.linalg.inv(storage.from_file(leader))
        to_file[each] = own_frame if each == leader else own_frame @ apart
    for each in sorted(group, key=lambda each: -len(each.children_recursive)):  # parents first
        _stand_by(each, other, to_file[each])
        bpy.context.view_layer.update()
    return other


def steps_back(objects: list[bpy.types.Object]) -> tuple[list[Floats], list[str]]:
    """For each object, the move back to where far-off captures came from, and notes.

    Captures that were brought in apart each go back to their own place, unless the user has
    arranged them. Those, and ordinary captures, go along with the first.
    """
    sites = {obj: site for obj in objects if (site := Site.of(obj))}
    unmoved = [site for obj, site in sites.items() if site.is_unmoved(to_world(obj))]
    notes = [
        f'"{obj.name}" has a far-off capture joined into it, which is not at its file\'s place'
        for obj in objects
        if file_record.has_strays(obj.data)
    ]
    if not sites:
        return [np.zeros(3)] * len(objects), notes
    first = (unmoved or list(sites.values()))[0]
    name = next(obj.name for obj, site in sites.items() if site == first)
    steps = dict.fromkeys(objects, first.step)
    for obj, site in sites.items():
        if np.array_equal(site.step, first.step):
            continue
        if site in unmoved and site.up_axis == first.up_axis:
            steps[obj] = site.step
            notes.append(
                f'"{obj.name}" is not lined up with "{name}" in the scene, and went back to its '
                "own file's place"
            )
        else:
            alike = site.up_axis == first.up_axis
            cause = "was moved by hand" if alike else "has another Up Axis"
            notes.append(
                f'"{obj.name}" {cause}, so it was written as it stands by "{name}", and not at '
                "its own file's place" + ("" if alike else "; give both one Up Axis to keep that")
            )
    return list(steps.values()), notes


def _sites_in(scene: bpy.types.Scene) -> dict[bpy.types.Object, Site]:
    captures = SPLATS.users_in(scene)
    return {obj: site for obj in captures if (site := Site.of(obj)) and storage.info(obj)}


def _stand_by(obj: bpy.types.Object, other: bpy.types.Object, to_file: Floats) -> None:
    obj.matrix_world = Matrix(to_world(other) @ to_file)
    obj[orientation.RECORD] = orientation.up_axis(other)
    obj.data[file_record.KEY]["site"] = file_record.site(other.data)
