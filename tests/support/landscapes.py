"""A generated tileset of mountains around a lake, with its light and haze in its textures."""

import numpy as np
from cities import Glb, box, write

SIDE, LAKE, HIGHEST = 10240.0, -150.0, 1200.0  # metres
_SUN = np.array([-0.7, -0.3, 0.65])
_WATER, _WOODS, _ROCK, _SNOW, _HAZE = np.array(
    [(62, 112, 140), (62, 92, 50), (138, 126, 114), (255, 252, 248), (168, 194, 220)]
)


def _noise(x, y, lattice):
    """Smooth values from 0 to 1, with a feature for each unit."""
    (i, u), (j, v) = np.divmod(x, 1), np.divmod(y, 1)
    u, v, i, j = u * u * (3 - 2 * u), v * v * (3 - 2 * v), i.astype(int), j.astype(int)
    a, b, c, d = (lattice[(i + m) % 64, (j + n) % 64] for m, n in np.ndindex(2, 2))
    return (a + (b - a) * v) * (1 - u) + (c + (d - c) * v) * u


def _heights(x, y, lattice):
    ridges, (u, v) = 0, (x / 1700, y / 1700)
    for octave in range(7):
        ridges += (1 - abs(2 * _noise(u, v, lattice) - 1)) ** 2 / 2.1**octave
        u, v = 1.6 * u - 1.2 * v + 7, 1.2 * u + 1.6 * v
    rise = np.clip((np.hypot(x, y) - 900) / 3600, 0, 1) ** 1.4
    return np.maximum(LAKE, LAKE - 50 + 640 * ridges * rise)


def _painted(x, y, lattice):
    def mixed(below, above, share):
        return below + (above - below) * np.clip(share, 0, 1)[..., None]

    z = _heights(x, y, lattice)
    north, east = np.gradient(z, x[0, 1] - x[0, 0])
    steep, grain = np.hypot(east, north), _noise(x / 23, y / 23, lattice)
    light = np.clip(np.dstack([-east, -north, np.ones_like(z)]) @ _SUN / np.hypot(1, steep), 0, 1)
    colour = mixed(_WOODS * (0.8 + 0.4 * grain[..., None]), _ROCK, (z + 200 * steep - 230) / 120)
    colour = mixed(colour, _SNOW, (z - 170 * steep + 60 * grain - 330) / 40)
    colour = mixed(colour * (0.45, 0.52, 0.66), colour * 1.1, light * 1.2)
    colour = mixed(_WATER, colour, z - LAKE)
    return mixed(colour, _HAZE, 1 - np.exp(-np.hypot(x, y) / 9000)).clip(0, 255).astype("u1")


def _tile(low, size, cells, pixels, lattice):
    centres = (np.arange(pixels) + 0.5) / pixels * size
    picture = _painted(*np.meshgrid(low[0] + centres, low[1] + centres), lattice)
    steps = np.pad(np.linspace(0, size, cells + 1), 1, "edge")
    x, y = np.meshgrid(low[0] + steps, low[1] + steps)
    skirt = np.pad(np.zeros((cells + 1,) * 2), 1, constant_values=size / cells)  # hides cracks
    grid = np.dstack([x, y, _heights(x, y, lattice) - skirt])
    corners = np.stack([grid[:-1, :-1], grid[:-1, 1:], grid[1:, 1:], grid[1:, :-1]], axis=2)
    corners, glb = corners.reshape(-1, 4, 3), Glb(extensionsUsed=["KHR_materials_unlit"])
    material = {
        "pbrMetallicRoughness": {"baseColorTexture": glb.texture(picture[::-1])},
        "extensions": {"KHR_materials_unlit": {}},
    }
    return glb.quads(corners, (corners[..., :2] - low) / size * (1, -1) + (0, 1), material).bytes()


def mountains(folder, seed=0, levels=4, cells=40, pixels=192):
    """A quadtree whose middle is open water. Returns its tileset.json."""
    lattice = np.random.default_rng(seed).random((64, 64))
    folder.mkdir(parents=True, exist_ok=True)

    def tile(level, x, y):
        size, name = SIDE / 2**level, f"{level}-{x}-{y}.glb"
        low, has_children = np.array([x, y]) * size - SIDE / 2, level + 1 < levels
        (folder / name).write_bytes(_tile(low, size, cells, pixels, lattice))
        half = (HIGHEST - LAKE) / 2
        about = {
            "boundingVolume": box((*(low + size / 2), LAKE + half), (size / 2, size / 2, half)),
            "geometricError": 4 * size / cells * has_children,
            "content": {"uri": name},
        }
        if has_children:
            about["children"] = [tile(level + 1, 2 * x + i, 2 * y + j) for i, j in np.ndindex(2, 2)]
        return about

    return write(folder / "tileset.json", tile(0, 0, 0) | {"refine": "REPLACE"})
