"""How far a mesh is from the surface that a capture shows. It shares no code with the add-on.

That surface is where half of the light has been stopped, blending as `reference_render` does.
"""

from dataclasses import dataclass

import numpy as np
from mathutils import kdtree
from mathutils.bvhtree import BVHTree
from reference_render import FRAGMENTS_PER_BATCH, MIN_ALPHA, orbit_camera, rotation_matrices


def median_depths(splats, camera, size, blur_px2=0.3):
    """Each pixel's depth of the splat that takes it below half transmittance, or NaN.

    The focal length is `size`.
    """
    to_view = np.diag([1.0, -1.0, -1.0]) @ camera[:3, :3].T
    view = (splats.position - camera[:3, 3]) @ to_view.T
    order = np.flatnonzero((view[:, 2] > 0.01) & (splats.opacity > MIN_ALPHA))
    order = order[np.argsort(view[order, 2], kind="stable")]
    view, opacity = view[order], splats.opacity[order]
    slope = view[:, :2] / view[:, 2:]
    centre = (slope + 0.5) * size
    jacobian = np.zeros((len(order), 2, 3))
    jacobian[:, 0, 0] = jacobian[:, 1, 1] = 1
    jacobian[:, :, 2] = -slope.clip(-0.65, 0.65)
    axes = rotation_matrices(splats.rotation[order]) * splats.scale[order][:, None, :]
    axes = jacobian * (size / view[:, 2])[:, None, None] @ to_view @ axes
    covariance = axes @ axes.transpose(0, 2, 1) + (blur_px2 + 1e-9) * np.eye(2)
    conic = np.linalg.inv(covariance)
    reach = np.sqrt(2 * np.log(opacity / MIN_ALPHA)[:, None] * covariance[:, [0, 1], [0, 1]])
    low = np.clip(np.ceil(centre - reach - 0.5), 0, size).astype(int)
    span = np.clip(np.floor(centre + reach + 0.5), 0, size).astype(int) - low
    area = span[:, 0] * span[:, 1]

    depths, stopped = np.full(size * size, np.nan), np.zeros(size * size)
    cuts = np.flatnonzero(np.diff(np.cumsum(area) // FRAGMENTS_PER_BATCH)) + 1
    for batch in np.split(np.arange(len(order)), cuts):
        splat = np.repeat(batch, area[batch])
        cell = np.arange(len(splat)) - np.repeat(np.cumsum(area[batch]) - area[batch], area[batch])
        x, y = low[splat, 0] + cell % span[splat, 0], low[splat, 1] + cell // span[splat, 0]
        dx, dy = x + 0.5 - centre[splat, 0], y + 0.5 - centre[splat, 1]
        power = conic[splat, 0, 0] * dx * dx + 2 * conic[splat, 0, 1] * dx * dy
        alpha = np.minimum(opacity[splat] * np.exp(-(power + conic[splat, 1, 1] * dy**2) / 2), 0.99)
        kept = np.flatnonzero(alpha >= MIN_ALPHA)
        kept = kept[np.argsort((y * size + x)[kept], kind="stable")]
        splat, pixel, own = splat[kept], (y * size + x)[kept], -np.log1p(-alpha[kept])
        before = np.cumsum(own) - own
        before += stopped[pixel] - before[np.searchsorted(pixel, pixel)]
        crossing = (before < np.log(2)) & (before + own >= np.log(2))
        depths[pixel[crossing]] = view[splat[crossing], 2]
        stopped += np.bincount(pixel, own, len(stopped))
    return depths


def rays(camera, size):
    """Each pixel's step for one unit of depth."""
    y, x = (np.indices((size, size)).reshape(2, -1) + 0.5) / size - 0.5
    return np.column_stack([x, -y, -np.ones_like(x)]) @ camera[:3, :3].T


def size_of(splats):
    """The longest side of the box between the 1st and 99th percentiles of the centres."""
    return np.ptp(np.percentile(splats.position, [1, 99], axis=0), axis=0).max()


def tree_of(mesh):
    return BVHTree.FromPolygons([v.co for v in mesh.vertices], [p.vertices for p in mesh.polygons])


@dataclass
class Distances:
    """As shares of the capture's size."""

    to_mesh: np.ndarray  # from each visible point of the capture
    to_capture: np.ndarray  # from each visible point of the mesh
    facing: float  # the share of the mesh's visible points that face the eye


def measure(splats, mesh, views=6, size=320, probes=4000):
    """From cameras around a capture whose up is -Y. The mesh is in the file's axes."""
    tree, rng, seen, hits, facing = tree_of(mesh), np.random.default_rng(0), [], [], []
    for turn in 0.6 + np.arange(views) * 2 * np.pi / views:
        camera = orbit_camera(splats, turn=turn)
        eye, steps = camera[:3, 3], rays(camera, size)
        points = eye + steps * median_depths(splats, camera, size)[:, None]
        seen.append(points[np.isfinite(points[:, 0])])
        for step in rng.permutation(steps)[:probes]:
            place, normal, *_ = tree.ray_cast(eye, step)
            if place:
                hits.append(place)
                facing.append(np.dot(normal, step) < 0)
    seen = np.concatenate(seen)
    cloud = kdtree.KDTree(len(seen))
    for number, point in enumerate(seen.tolist()):
        cloud.insert(point, number)
    cloud.balance()
    to_mesh = [tree.find_nearest(point)[3] for point in rng.permutation(seen)[: probes * views]]
    to_capture, scale = [cloud.find(place)[2] for place in hits], size_of(splats)
    return Distances(np.array(to_mesh) / scale, np.array(to_capture) / scale, np.mean(facing))
