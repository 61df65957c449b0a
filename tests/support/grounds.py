"""Generated places whose ground is Z = 0, as (n, 4) centres and widths."""

import numpy as np

from octant.core.splats import packing
from octant.core.splats.assembling import Piece
from octant.core.splats.loading import StoredSplats
from octant.core.splats.model import Splats


def patch(rng, corner, u, v, density):
    count = max(round(np.linalg.norm(np.cross(u, v)) * density), 1)
    points = corner + rng.random((count, 2)) @ [u, v] + rng.normal(0, 0.004, (count, 3))
    return np.c_[points, np.full(count, 0.7 / density**0.5)]


def box(rng, corner, size, density, without=("bottom",)):
    x, y, z = np.diag(size)
    faces = {"bottom": (0, x, y), "top": (z, x, y), "front": (0, x, z), "back": (y, x, z)}
    faces |= {"left": (0, y, z), "right": (x, y, z)}
    wanted = [face for name, face in faces.items() if name not in without]
    return np.vstack([patch(rng, np.add(corner, at), u, v, density) for at, u, v in wanted])


def ball(rng, centre, radius, count):
    ways = rng.normal(size=(count, 3))
    points = centre + radius * ways / np.linalg.norm(ways, axis=1, keepdims=True)
    return np.c_[points, np.full(count, 2.5 * radius / count**0.5)]


def room(rng, size=None, furniture=5, without=()):
    """Boxes and tables, some against a wall, a lamp that hangs, and a picture."""
    size = np.array(size or [*rng.uniform(3, 7, 2), rng.uniform(2.4, 3.5)])
    parts = [box(rng, (0, 0, 0), size, 120, without)]
    for number in range(furniture):
        extent = rng.uniform([0.4, 0.4, 0.4], [1.3, 1.3, 1.4])
        corner = rng.random(3) * (size - extent) * [number % 3 > 0, 1, 0]
        if number % 2:
            parts.append(box(rng, np.add(corner, (0, 0, 0.7)), extent * [1, 1, 0.04], 300))
            legs = [corner + extent * [x, y, 0] for x in (0, 0.95) for y in (0, 0.95)]
            parts += [box(rng, leg, (0.05, 0.05, 0.7), 300) for leg in legs]
        else:
            parts.append(box(rng, corner, extent, 300))
    if furniture:
        parts.append(ball(rng, size * [0.5, 0.5, 1] - [0, 0, 0.25], 0.2, 200))
        parts.append(box(rng, size * [0.3, 0, 0.5], (1, 0.05, 0.7), 300))
    return np.vstack(parts)


def street(rng):
    """A house front that is larger than the pavement."""
    parts = [patch(rng, (0, 0, 0), (20, 0, 0), (0, 6, 0), 40)]
    parts.append(patch(rng, (0, 0, 0), (20, 0, 0), (0, 0, 10), 60))
    parts += [box(rng, (x, rng.uniform(1.5, 3.5), 0), (4, 1.8, 1.5), 60) for x in (1, 8, 14)]
    return np.vstack(parts)


def statue(rng):
    """A dense box, whose faces hold most of the splats, on a plain floor."""
    floor = patch(rng, (-2, -2, 0), (4, 0, 0), (0, 4, 0), 100)
    return np.vstack([floor, box(rng, (-0.5, -0.3, 0), (1, 0.6, 1.5), 3000)])


def terrain(rng, trees=25, relief=0.6):
    """Hills whose mean plane is Z = 0."""
    places, waves = rng.uniform(-10, 10, (12000, 2)), rng.normal(0, 0.4, (2, 6))
    heights = np.sin(places @ waves + rng.uniform(0, 7, 6)).sum(axis=1) * relief / 2
    slopes = np.c_[places, np.ones(len(places))]
    heights -= slopes @ np.linalg.lstsq(slopes, heights, rcond=None)[0]
    land = np.c_[places, heights, np.full(len(places), 0.13)]
    crowns = [ball(rng, np.add(foot[:3], (0, 0, 1.5)), 0.6, 120) for foot in land[:trees]]
    trunks = [box(rng, foot[:3], (0.1, 0.1, 1), 60) for foot in land[:trees]]
    return np.vstack([land, *crowns, *trunks])


def with_strays(rng, rows, floaters=0.03, sky=0.15):
    """Floaters all around, and a sky that is a whole sphere."""
    middle = np.median(rows[:, :3], axis=0)
    radius = np.percentile(np.linalg.norm(rows[:, :3] - middle, axis=1), 95)
    strays = rows[rng.integers(len(rows), size=round(len(rows) * floaters))]
    strays[:, :3] = middle + rng.uniform(-2, 2, (len(strays), 3)) * radius
    shell = ball(rng, middle, radius * rng.uniform(3, 20), round(len(rows) * sky) + 1)
    return np.vstack([rows, strays, shell])


def rotation(rng):
    turn = np.linalg.qr(rng.normal(size=(3, 3)))[0] * rng.choice([-1, 1], 3)
    return turn * np.linalg.det(turn)


def piece(rows):
    """Round splats, whose shapes give no hint of a surface's direction."""
    count, layout = len(rows), packing.Layout(packing.Encoding.FLOAT, 0)
    sizes, ones = np.tile(np.log(rows[:, 3]), (3, 1)), np.ones((4, count))
    values = rows[:, :3].T, sizes, ones, 2 * ones[0], ones[None, :3]
    splats = Splats(*(each.astype("f4") for each in values))
    return Piece(StoredSplats(packing.pack(splats, layout), layout, count, [], False))
