"""A quick first simplification of a closed mesh, which leaves a third of the work to a good one."""

import numpy as np

from ...arrays import Floats, Ints, components

_FLAT = 0.75  # the least length of a patch's mean normal


def clustered(vertices: Floats, normals: Floats, faces: Ints, blocks: Ints) -> tuple[Floats, Ints]:
    """Make one vertex of each flat patch within a block, where that keeps the mesh manifold."""
    a, b = faces.ravel(), np.roll(faces, 1, axis=1).ravel()
    inner = (blocks[a] == blocks[b]) & (a < b)
    patch = components(a[inner], b[inner], len(vertices))
    sizes = np.bincount(patch)
    whole = faces[(patch[faces[:, 0]] == patch[faces[:, 1]]), ::2]
    whole = whole[patch[whole[:, 0]] == patch[whole[:, 1]], 0]
    edge_counts = np.bincount(patch[a[inner]], minlength=len(sizes))
    is_disc = sizes - edge_counts + np.bincount(patch[whole], minlength=len(sizes)) == 1
    merged = is_disc & (np.linalg.norm(_means(normals, patch), axis=1) > _FLAT)

    count, own = len(sizes) + len(vertices), len(sizes) + np.arange(len(vertices))
    while True:
        names = np.where(merged[patch], patch, own)
        p, q, r = names[faces.T]
        kept = np.column_stack([p, q, r])[(p != q) & (q != r) & (r != p)]
        edges = np.sort((kept.astype(np.int64) * count + np.roll(kept, 1, axis=1)).ravel())
        faulty = np.concatenate(np.divmod(edges[1:][edges[1:] == edges[:-1]], count))
        if not len(faulty := faulty[faulty < len(sizes)]):
            break
        merged[faulty] = False
    used = np.bincount(kept.ravel(), minlength=names.max() + 1) > 0
    return _means(vertices, names)[used], (np.cumsum(used) - 1)[kept]


def _means(values: Floats, groups: Ints) -> Floats:
    sums = np.column_stack([np.bincount(groups, column) for column in values.T])
    return sums / np.maximum(np.bincount(groups), 1)[:, None]
