"""Generated tilesets, written without Octant's help."""

import io
import json
import struct
from pathlib import Path

import numpy as np
from PIL import Image

SIDE, TALLEST = 1024.0, 40.0  # metres
_CORNERS = np.array([(x, y, z) for x in (0, 1) for y in (0, 1) for z in (0, 1)], float)
_WALLS_AND_ROOF = np.array([(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (1, 5, 7, 3)])
_TYPES = {"u4": 5125, "u2": 5123, "f4": 5126}


class Glb:
    def __init__(self, **document):
        self.document = {"asset": {"version": "2.0"}, "accessors": [], "bufferViews": []} | document
        self.binary = bytearray()

    def view(self, data):
        about = {"buffer": 0, "byteOffset": len(self.binary), "byteLength": len(data)}
        self.binary += data + bytes(-len(data) % 4)
        return self._add("bufferViews", about)

    def accessor(self, values, kind="f4"):
        values = np.asarray(values).astype(kind).reshape(len(values), -1)
        about = {
            "bufferView": self.view(values.tobytes()),
            "componentType": _TYPES[kind],
            "count": len(values),
            "type": ("SCALAR", "VEC2", "VEC3", "VEC4")[values.shape[1] - 1],
            "min": values.min(axis=0).tolist(),
            "max": values.max(axis=0).tolist(),
        }
        return self._add("accessors", about)

    def texture(self, pixels, kind="JPEG"):
        Image.fromarray(pixels).save(encoded := io.BytesIO(), kind, quality=90)
        image = {"bufferView": self.view(encoded.getvalue()), "mimeType": f"image/{kind.lower()}"}
        self.document.setdefault("samplers", [{"wrapS": 33071, "wrapT": 33071}])
        return {
            "index": self._add("textures", {"source": self._add("images", image), "sampler": 0})
        }

    def quads(self, corners, uvs=None, material=None, **node):
        """From (n, 4, 3) corners with Z up."""
        positions = corners.reshape(-1, 3)[:, [0, 2, 1]] * (1, 1, -1)
        indices = np.arange(0, len(positions), 4)[:, None] + (0, 1, 2, 0, 2, 3)
        attributes = {"POSITION": self.accessor(positions)}
        if uvs is not None:
            attributes["TEXCOORD_0"] = self.accessor(uvs.reshape(-1, 2))
        primitive = {"attributes": attributes, "indices": self.accessor(indices.ravel(), "u4")}
        if material:
            primitive["material"] = self._add("materials", material)
        mesh = self._add("meshes", {"primitives": [primitive]})
        nodes = self._add("nodes", {"mesh": mesh, **node}) + 1
        self.document |= {"scenes": [{"nodes": list(range(nodes))}], "scene": 0}
        return self

    def _add(self, kind, entry):
        self.document.setdefault(kind, []).append(entry)
        return len(self.document[kind]) - 1

    def bytes(self):
        text = json.dumps(self.document | {"buffers": [{"byteLength": len(self.binary)}]}).encode()
        text += b" " * (-len(text) % 4)
        body = struct.pack("<I4s", len(text), b"JSON") + text
        body += struct.pack("<I4s", len(self.binary), b"BIN\0") + self.binary
        return struct.pack("<4sII", b"glTF", 2, 12 + len(body)) + body


def square(low=(-1, -1), size=2):
    return np.array([[(*(low + size * np.array(c)), 0) for c in ((0, 0), (1, 0), (1, 1), (0, 1))]])


def box(centre=(0, 0, 0), halves=(1, 1, 1)):
    return {"box": [*map(float, centre), *np.diag(halves).ravel().astype(float).tolist()]}


def write(path, root, **asset):
    path.parent.mkdir(parents=True, exist_ok=True)
    document = {"asset": {"version": "1.1", **asset}, "geometricError": 1e6, "root": root}
    path.write_text(json.dumps(document))
    return path


def single(folder, data, name="tile.glb", volume=None, **tile):
    """A tileset of one tile."""
    root = {"boundingVolume": volume or box(), "geometricError": 0, "content": {"uri": name}}
    path = write(folder / "tileset.json", {"refine": "REPLACE"} | root | tile)
    (folder / name).write_bytes(data)
    return path


def placed_at(latitude, longitude, height=0.0):
    """East, north and up on the WGS 84 ellipsoid."""
    a, b = np.radians([latitude, longitude])
    up = np.array([np.cos(a) * np.cos(b), np.cos(a) * np.sin(b), np.sin(a)])
    east, squashing = np.array([-np.sin(b), np.cos(b), 0]), 6.69437999014e-3
    radius = 6378137 / np.sqrt(1 - squashing * np.sin(a) ** 2)
    matrix = np.eye(4)
    matrix[:3] = np.column_stack(
        [east, np.cross(up, east), up, up * (radius * np.array([1, 1, 1 - squashing]) + height)]
    )
    return matrix


def _patch(level, x, y):
    size = SIDE / 2**level
    return np.array([x, y]) * size - SIDE / 2, size


def add_block(glb, level, x, y, pixels, houses):
    """A patch of ground with houses, painted from above."""
    (low, size), rng = _patch(level, x, y), np.random.default_rng([level, x, y])
    places = np.reshape(list(np.ndindex(houses, houses)), (-1, 2)) + 0.2
    plots = np.column_stack([low + places * size / houses, np.zeros(len(places))])
    sizes = np.full_like(plots, 0.6 * size / max(houses, 1))
    sizes[:, 2] = rng.uniform(0.1, 1, len(plots)) * min(TALLEST, size / 2)
    solids = plots[:, None, None] + sizes[:, None, None] * _CORNERS[_WALLS_AND_ROOF]
    corners = np.concatenate([square(low, size), solids.reshape(-1, 4, 3)])
    uvs = (corners[..., :2] - low) / size * (1, -1) + (0, 1)

    east, north = np.meshgrid(*(low[:, None] + (np.arange(pixels) + 0.5) / pixels * size))
    waves = np.dstack([np.sin(east / 90), np.cos(north / 70), np.sin((east + north) / 130)])
    colours = 140 + 50 * waves + rng.normal(0, 8, (pixels, pixels, 1))
    colours[(east % 32 < 2) | (north % 32 < 2)] = 50
    texture = glb.texture(colours[::-1].clip(0, 255).astype("u1"))
    material = {"pbrMetallicRoughness": {"baseColorTexture": texture, "metallicFactor": 0}}
    return glb.quads(corners, uvs, material)


def city(
    folder, levels=4, pixels=16, houses=2, error=32.0, place=None, refine="REPLACE", files=True
):
    """A quadtree of textured tiles named LEVEL-X-Y.glb. `place` is a latitude and longitude."""
    Path(folder).mkdir(parents=True, exist_ok=True)

    def tile(level, x, y):
        (low, size), name = _patch(level, x, y), f"{level}-{x}-{y}.glb"
        if files:
            (folder / name).write_bytes(add_block(Glb(), level, x, y, pixels, houses).bytes())
        height = min(TALLEST, size / 2) / 2
        about = {
            "boundingVolume": box((*(low + size / 2), height), (size / 2, size / 2, height)),
            "geometricError": error / 2**level if level + 1 < levels else 0,
            "content": {"uri": name},
        }
        if level + 1 < levels:
            about["children"] = [tile(level + 1, 2 * x + i, 2 * y + j) for i, j in np.ndindex(2, 2)]
        return about

    root = tile(0, 0, 0) | {"refine": refine}
    if place:
        root["transform"] = placed_at(*place).T.ravel().tolist()
    return write(folder / "tileset.json", root, copyright="Generated city")


def cell_of(name):
    return tuple(map(int, name.partition(".")[0].split("-")))


def coverage(names, levels):
    """How many of these tiles cover each of the finest cells."""
    counts = np.zeros((2 ** (levels - 1),) * 2, int)
    for level, x, y in map(cell_of, names):
        step = 2 ** (levels - 1 - level)
        counts[x * step : (x + 1) * step, y * step : (y + 1) * step] += 1
    return counts
