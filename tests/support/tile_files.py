"""The containers of 3D Tiles 1.0 and implicit tilesets, written from the specification."""

import json
import struct

import cities
import numpy as np

TEXTURED = cities.add_block(cities.Glb(), 9, 256, 256, pixels=8, houses=2).bytes()
# A grid of 25, centred on the origin, with Z up.
PLACES = np.array([(x - 2, y - 2, 0) for x, y in np.ndindex(5, 5)], float)


def _padded(data, filler, before=0):
    return data + filler * (-(before + len(data)) % 8)


def container(magic, table, body=b"", embedded=True):
    """A b3dm, i3dm or pnts file. The table's arrays go into its binary part."""
    about, binary = {}, b""
    for key, value in table.items():
        about[key] = value
        if isinstance(value, np.ndarray):
            about[key] = {"byteOffset": len(binary)}
            binary += _padded(value.tobytes(), b"\0")
    last = struct.pack("<I", embedded) if magic == b"i3dm" else b""
    text = _padded(json.dumps(about).encode(), b" ", 28 + len(last))
    batch = _padded(b'{"name": ["first"]}', b" ") if magic == b"b3dm" else b""
    rest = last + text + binary + batch + _padded(body, b"\0" if embedded else b" ")
    lengths = 28 + len(rest), len(text), len(binary), len(batch), 0
    return struct.pack("<4s6I", magic, 1, *lengths) + rest


def composite(*tiles):
    body = b"".join(tiles)
    return struct.pack("<4s3I", b"cmpt", 1, 16 + len(body), len(tiles)) + body


def batched(**table):
    return container(b"b3dm", {"BATCH_LENGTH": 1} | table, TEXTURED)


def instanced(model=TEXTURED, **table):
    """`model` is a glb, or the address of one."""
    embedded = isinstance(model, bytes)
    table = {"INSTANCES_LENGTH": len(PLACES)} | table
    return container(b"i3dm", table, model if embedded else model.encode(), embedded)


def points(**table):
    return container(b"pnts", {"POINTS_LENGTH": len(PLACES)} | table)


def quantized():
    """The entries of a table that give PLACES in 16 bits."""
    return {
        "POSITION_QUANTIZED": np.rint((PLACES + 2) / 4 * 65535).astype("<u2"),
        "QUANTIZED_VOLUME_OFFSET": [-2] * 3,
        "QUANTIZED_VOLUME_SCALE": [4] * 3,
    }


def implicit(folder, scheme="QUADTREE"):
    """Four levels in subtrees of two, in the unit cube. Only the far corner's cells have tiles."""
    axes = {"QUADTREE": "xy", "OCTREE": "xyz"}[scheme]
    children, cell = 2 ** len(axes), "{level}." + ".".join(f"{{{axis}}}" for axis in axes)

    def name(level):
        return cell.format(level=level, **dict.fromkeys(axes, 2**level - 1))

    def bits(count, *available):
        flags = np.isin(np.arange(count), available)
        return _padded(np.packbits(flags, bitorder="little").tobytes(), b"\0")

    tiling = {"subdivisionScheme": scheme, "subtreeLevels": 2, "availableLevels": 4}
    root = {
        "boundingVolume": cities.box((0.5,) * 3, (0.5,) * 3),
        "geometricError": 32,
        "refine": "ADD",
        "content": {"uri": f"content/{cell}.glb"},
        "implicitTiling": tiling | {"subtrees": {"uri": f"subtrees/{cell}.subtree"}},
    }
    source = cities.write(folder / "tileset.json", root)
    for inner in ("content", "subtrees"):
        (folder / inner).mkdir()
    for level in range(4):
        corner = cities.square((1 - 0.5**level,) * 2, 0.5**level) + np.array([0, 0, 1])
        (folder / f"content/{name(level)}.glb").write_bytes(cities.Glb().quads(corner).bytes())
    # The far corner comes last along the Morton curve.
    tiles, below = bits(1 + children, 0, children), bits(children**2, children**2 - 1)
    for level, subtrees in ((0, {"bitstream": 1}), (2, {"constant": 0})):
        about = {
            "buffers": [{"byteLength": len(tiles + below)}],
            "bufferViews": [
                {"buffer": 0, "byteOffset": 0, "byteLength": len(tiles)},
                {"buffer": 0, "byteOffset": len(tiles), "byteLength": len(below)},
            ],
            "tileAvailability": {"bitstream": 0},
            "contentAvailability": [{"bitstream": 0}],
            "childSubtreeAvailability": subtrees,
        }
        text = _padded(json.dumps(about).encode(), b" ")
        header = struct.pack("<4sIQQ", b"subt", 1, len(text), len(tiles + below))
        (folder / f"subtrees/{name(level)}.subtree").write_bytes(header + text + tiles + below)
    return source
