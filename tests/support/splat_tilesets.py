"""A capture as a quadtree of glTF splat tiles, written without Octant."""

import cities
import numpy as np
import reference_render

_PREFIX = "KHR_gaussian_splatting"
_RED = np.array([1.7, -1.7, -1.7])


def rows_of(splats, rows):
    return reference_render.Splats(*(each[rows] for each in vars(splats).values()))


def glb(splats, degree=3):
    """In the splats' own axes, so their tileset must have Z as its glTF's up axis."""
    made = cities.Glb(extensionsUsed=[_PREFIX], scene=0, scenes=[{"nodes": [0]}])
    named = {"SCALE": splats.scale, "ROTATION": np.roll(splats.rotation, -1, axis=1)}
    named["OPACITY"] = splats.opacity
    for band in range(degree + 1):
        for k in range(2 * band + 1):
            named[f"SH_DEGREE_{band}_COEF_{k}"] = splats.sh[:, band * band + k]
    attributes = {f"{_PREFIX}:{name}": made.accessor(values) for name, values in named.items()}
    attributes["POSITION"] = made.accessor(splats.position)
    primitive = {"attributes": attributes, "mode": 0, "extensions": {_PREFIX: {}}}
    made.document |= {"meshes": [{"primitives": [primitive]}], "nodes": [{"mesh": 0}]}
    return made.bytes()


def write(folder, splats, levels=2, error=2.0):
    """The leaves hold all the splats. Each level above has a quarter as many, larger and red."""
    folder.mkdir(exist_ok=True)

    def tile(rows, level, name):
        own = rows_of(splats, rows[:: 4 ** (levels - level)])
        low, high = splats.position[rows].min(axis=0), splats.position[rows].max(axis=0)
        about = {"boundingVolume": cities.box((low + high) / 2, (high - low) / 2 + 0.3)}
        about |= {"geometricError": 0, "refine": "REPLACE", "content": {"uri": f"{name}.glb"}}
        if level < levels:
            own.scale, own.sh[:, 0] = own.scale * 2 ** (levels - level), _RED
            sides = (splats.position[rows, :2] > (low + high)[:2] / 2) @ (1, 2)
            about["children"] = [tile(rows[sides == k], level + 1, f"{name}{k}") for k in range(4)]
            about["geometricError"] = error / 2**level
        (folder / f"{name}.glb").write_bytes(glb(own, 3 if level == levels else level))
        return about

    root = tile(np.arange(len(splats.opacity)), 0, "t")
    return cities.write(folder / "tileset.json", root, gltfUpAxis="Z")
