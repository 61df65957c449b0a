"""Where a splat mesh lies in the coordinates of its file, kept in doubles on the mesh."""

import bpy
import numpy as np

from ....core.arrays import Floats
from ....core.splats import anchors, origins
from ....core.splats.origins import Point
from . import anchor_edges
from .anchor_edges import Steps

KEY = "octant_file_frame"


def start(mesh: bpy.types.Mesh, origin: Point) -> None:
    """Record that a new mesh's vertices are relative to `origin`."""
    mesh[KEY] = {"to_mesh": origins.translation(np.negative(origin)).ravel().tolist()}


def to_mesh(mesh: bpy.types.Mesh, found: Steps, applied: Floats) -> Floats:
    """The 4x4 matrix from the file to a mesh that has these anchors and this applied matrix."""
    if not (record := mesh.get(KEY)):
        return anchors.widened(applied)
    known = np.reshape(list(record["to_mesh"]), (4, 4))
    if "places" not in record:
        return known
    turn = applied @ np.linalg.inv(np.reshape(list(record["applied"]), (3, 3)))
    before = np.reshape(list(record["places"]), (-1, 3))
    return anchors.motion(before, found.places.reshape(-1, 3), turn) @ known


def follow(mesh: bpy.types.Mesh, found: Steps, applied: Floats) -> None:
    """Take in a transform that was applied to the mesh, before an edit destroys its anchors."""
    matrix = to_mesh(mesh, found, applied)
    mark(mesh, found, applied)
    mesh[KEY]["to_mesh"] = matrix.ravel().tolist()


def mark(mesh: bpy.types.Mesh, found: Steps, applied: Floats) -> None:
    """Note where the anchors are, so that their next move can be told."""
    if KEY not in mesh:
        mesh[KEY] = {"to_mesh": anchors.widened(applied).ravel().tolist()}
    mesh[KEY]["places"] = found.places.ravel().tolist()
    mesh[KEY]["applied"] = applied.ravel().tolist()


def site(data: bpy.types.ID) -> Point:
    """The file's point that import put at the world's origin. Zero unless it was far off."""
    x, y, z = data.get(KEY, {}).get("site", origins.ZERO)
    return x, y, z


def has_strays(data: bpy.types.ID) -> bool:
    """Whether Join brought in a far-off capture that `site` does not take back to its place."""
    return "strays" in data.get(KEY, {})


def carry(source: bpy.types.ID, target: bpy.types.ID) -> None:
    """Give the record to other data that holds splats of the same space."""
    if KEY in source:
        applied = np.reshape(list(target.get(KEY, {}).get("applied", np.eye(3).ravel())), (3, 3))
        target[KEY] = {
            key: list(source[KEY][key]) for key in ("to_mesh", "site") if key in source[KEY]
        }
        if has_strays(source):
            target[KEY]["strays"] = True
        if isinstance(target, bpy.types.Mesh):
            mark(target, anchor_edges.read(target), applied)
