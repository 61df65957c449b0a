"""The octree's frustum query against numpy brute force, with 5% of the boxes in view."""

import numpy as np
from common import best_of, table

from octant.core.octree import Octree
from octant.core.view import Projection, View


def compare(count):
    rng = np.random.default_rng(0)
    centres = rng.uniform(-1, 1, (count, 3)) * count ** (1 / 3) * 5
    extents = rng.uniform(0.2, 2, (count, 3))
    boxes = np.hstack([centres - extents, centres + extents])
    half = np.array([0.73, 0.41])
    frustum = View(np.eye(4), Projection.PERSPECTIVE, -half, half, 0.1, 1e4, (1920, 1080)).frustum()

    # Planes by rows and boxes by columns is the fastest layout for brute force.
    normals, offsets = frustum.planes[:, :3].copy(), frustum.planes[:, 3:].copy()
    centres, extents = centres.T.copy(), extents.T.copy()

    def brute_force():
        return np.flatnonzero((normals @ centres + abs(normals) @ extents >= -offsets).all(axis=0))

    tree = Octree(boxes)
    assert np.array_equal(np.sort(tree.query(frustum).ids), brute_force())
    brute = best_of(15, brute_force)
    query = best_of(15, lambda: tree.query(frustum))
    build = best_of(3, lambda: Octree(boxes))
    return [
        f"{count:,}",
        f"{len(brute_force()) / count:.1%}",
        f"{brute * 1e3:.2f} ms",
        f"{query * 1e3:.2f} ms",
        f"{brute / query:.1f}x",
        f"{build * 1e3:.0f} ms, {build / brute:.0f} passes",
    ]


if __name__ == "__main__":
    header = ["Boxes", "In view", "Brute force", "Octree", "Faster", "Build"]
    table(header, [compare(count) for count in (10_000, 100_000, 1_000_000)])
