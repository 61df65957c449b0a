"""Giving a capture a light mesh of its surface, as a child that is not drawn."""

from contextlib import ExitStack

import bpy
import numpy as np
from mathutils import Matrix

from ....core.arrays import Floats, Ints
from ....core.errors import OctantError
from ....core.parallel import in_background
from ....core.progress import Job, part
from ....core.splats.assembling import Piece
from ....core.splats.crops import stretch_of
from ....core.splats.surface.blobs import blobs_of
from ....core.splats.surface.building import Surface, surface_of
from ...base import bulk
from ...base.selection import select_only
from ...base.transactions import all_or_nothing
from ...geometry import capture_proxies
from ...scene import evaluation
from .exporting import piece_of

RESOLUTION, TRIANGLES = 256, 20_000


def make_proxy(
    capture: bpy.types.Object,
    resolution: int = RESOLUTION,
    triangles: int = TRIANGLES,
    hollow: bool = False,
) -> Job[bpy.types.Object]:
    """Make a capture's proxy, or renew the one that it has. The file changes only at the end."""
    bpy.context.view_layer.update()
    piece = piece_of(capture)
    applied, job = piece.matrix[:3, :3], _surface(capture.name, piece, resolution, hollow)
    del piece  # so that the job can free the splats
    surface = yield from part(in_background(job), 0, 0.5)
    vertices, faces = _simplified(surface, triangles)
    if not len(faces):
        raise OctantError(f'"{capture.name}" has too many separate parts; allow more triangles.')
    yield 0.9
    opacities = yield from part(in_background(surface.opacities(vertices, faces)), 0.9, 1)

    vertices = surface.density.grid.placed(vertices.astype(float)) @ applied.T
    faces = faces[:, ::-1] if np.linalg.det(applied) < 0 else faces
    with all_or_nothing():
        mesh = _new_mesh(f"{capture.name} Proxy", vertices, faces)
        capture_proxies.record(mesh, capture, surface.error * stretch_of(applied), opacities)
        proxy = _wearing(mesh, capture)
    select_only([proxy])
    return proxy


def proxy_of(capture: bpy.types.Object) -> bpy.types.Object | None:
    """The proxy that making one again would renew."""
    own = (obj for obj in capture.children if capture_proxies.capture_of(obj))
    local = (obj for obj in own if obj.is_editable and not obj.override_library)
    return next((obj for obj in local if bulk.contains(bpy.context.view_layer.objects, obj)), None)


def _surface(name: str, piece: Piece, resolution: int, hollow: bool) -> Job[Surface]:
    cropped = bool(piece.edits.crop and piece.edits.crop.encloses)
    blobs = yield from part(blobs_of(piece), 0, 0.2)
    del piece
    if not len(blobs):
        raise OctantError(f'"{name}" shows no splats; widen its crop or its limits.')
    if not (surface := (yield from part(surface_of(blobs, resolution, cropped, hollow), 0.2, 1))):
        advice = "crop it to its subject, or raise its Splat Scale"
        raise OctantError(f'"{name}" is too faint or too sparse to have a surface; {advice}.')
    return surface


def _simplified(surface: Surface, most: int) -> tuple[Floats, Ints]:
    """The surface with few triangles. It stays in cells, as Decimate's tolerances are absolute."""
    fine = surface.triangles
    if len(fine) <= most:
        return surface.vertices, fine
    with ExitStack() as undo:
        mesh = _new_mesh(".Octant Scratch", surface.vertices, fine)
        undo.callback(bpy.data.batch_remove, [obj := bpy.data.objects.new(mesh.name, mesh), mesh])
        obj.modifiers.new("Decimate", "DECIMATE").ratio = (most - 0.5) / len(fine)
        at = undo.enter_context(evaluation.at_other_frames([obj], bpy.context.scene, shapes=True))
        coarse = obj.evaluated_get(at(1)).data
        vertices = bulk.floats(coarse.attributes["position"].data, "vector", 3)
        faces = bulk.ints(coarse.attributes[".corner_vert"].data, "value").reshape(-1, 3)
    return _without_flaps(vertices, faces)


def _without_flaps(vertices: Floats, faces: Ints) -> tuple[Floats, Ints]:
    """Decimate leaves a small piece as two triangles back to back, which is no valid mesh."""
    faces = faces[np.bincount(faces.ravel())[faces].min(axis=1) > 2]
    used, corners = np.unique(faces.ravel(), return_inverse=True)
    return vertices[used], corners.reshape(-1, 3)


def _new_mesh(name: str, vertices: Floats, triangles: Ints) -> bpy.types.Mesh:
    mesh = bpy.data.meshes.new(name)
    mesh.vertices.add(len(vertices))
    mesh.loops.add(triangles.size)
    mesh.polygons.add(len(triangles))
    bulk.set_attribute(mesh, "position", "FLOAT_VECTOR", vertices)
    bulk.set_attribute(mesh, ".corner_vert", "INT", triangles, "CORNER")
    mesh.polygons.foreach_set("loop_start", np.arange(0, triangles.size, 3, dtype=np.int32))
    mesh.update(calc_edges=True)
    mesh.shade_flat()
    return mesh


def _wearing(mesh: bpy.types.Mesh, capture: bpy.types.Object) -> bpy.types.Object:
    """The capture's proxy with this mesh. An old one keeps its physics, materials and the like."""
    if not (proxy := proxy_of(capture)):
        return _new_proxy(mesh, capture)
    old, name = proxy.data, proxy.data.name
    for material in old.materials:
        mesh.materials.append(material)
    proxy.data = mesh
    proxy.matrix_parent_inverse = proxy.matrix_basis = Matrix()
    if not old.users:
        bpy.data.meshes.remove(old)
        mesh.name = name
    return proxy


def _new_proxy(mesh: bpy.types.Mesh, capture: bpy.types.Object) -> bpy.types.Object:
    proxy = bpy.data.objects.new(f"{capture.name} Proxy", mesh)
    proxy.parent, proxy.hide_render = capture, True
    # Snapping passes through an object that is hidden or drawn as wire, but not through an
    # instancer that does not show itself. With no children it instances nothing.
    proxy.instance_type, proxy.show_instancer_for_viewport = "VERTS", False
    scene = bpy.context.scene
    in_scene = {scene.collection, *scene.collection.children_recursive}
    homes = [each for each in capture.users_collection if each in in_scene]
    homes = [each for each in homes if each.is_editable and not each.override_library]
    for home in homes or [scene.collection]:
        home.objects.link(proxy)
    bpy.context.view_layer.update()
    if not bulk.contains(bpy.context.view_layer.objects, proxy):
        scene.collection.objects.link(proxy)
    return proxy
