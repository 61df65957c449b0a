"""Generated models and pictures as other tools compressed and decoded them.

Run as a script, it records them anew. That needs three in NODE_MODULES, and a working folder with
npm's @gltf-transform/functions, draco3d, gltfpack, ktx2-encoder and meshoptimizer.
"""

import json
import struct
import subprocess
from pathlib import Path

import cities
import numpy as np
import tile_files

FOLDER = Path(__file__).resolve().parent.parent / "data/recorded/tiles"
WIDTH, HEIGHT = 16, 8
COLOURS = np.arange(75, dtype="u1").reshape(25, 3) * 3  # of tile_files.PLACES


def read(name):
    return (FOLDER / name).read_bytes()


def pixels():
    down, across = np.indices((HEIGHT, WIDTH))
    return np.dstack([across * 16, down * 32, 255 - across * 8, 255 - down * 16]).astype("u1")


def edited(data, change):
    """A glb, after a function has changed its document."""
    (length,) = struct.unpack_from("<I", data, 12)
    change(document := json.loads(data[20 : 20 + length]))
    return with_json(data, json.dumps(document).encode())


def with_json(data, text):
    (length,) = struct.unpack_from("<I", data, 12)
    text += b" " * (-len(text) % 4)
    body = struct.pack("<I4s", len(text), b"JSON") + text + data[20 + length :]
    return struct.pack("<4sII", b"glTF", 2, 12 + len(body)) + body


def textured(image, extension="KHR_texture_basisu", slot="baseColorTexture"):
    """A square with an image, which is bytes or an address."""
    source, corners = {"source": 0}, cities.square()
    glb = cities.Glb(textures=[{"extensions": {extension: source}} if extension else source])
    glb.document["images"] = [
        {"uri": image} if isinstance(image, str) else {"bufferView": glb.view(image)}
    ]
    if extension:
        glb.document |= {"extensionsUsed": [extension], "extensionsRequired": [extension]}
    use = {slot: {"index": 0}}
    material = {"pbrMetallicRoughness": use} if slot == "baseColorTexture" else use
    return glb.quads(corners, corners[..., :2] / 2 + 0.5, material)


def points(data=None):
    data = data or read("points.drc")
    about = {"properties": {"POSITION": 0, "RGB": 1}, "byteOffset": 0, "byteLength": len(data)}
    return tile_files.points(
        POSITION=np.frombuffer(data, "u1"),
        RGB={"byteOffset": 0},
        extensions={"3DTILES_draco_point_compression": about},
    )


def _plain():
    """A bumpy sheet with every attribute that is read, in three places."""
    x, z = np.indices((5, 5)).reshape(2, -1) / 4
    glb, cells = cities.Glb(), np.arange(25).reshape(5, 5)[:-1, :-1].reshape(-1, 1)
    normals = np.column_stack([x - 0.5, 1 + 0 * x, z - 0.5])
    attributes = {
        "POSITION": np.column_stack([x, np.sin(5 * x * z) / 5, z]),
        "NORMAL": normals / np.linalg.norm(normals, axis=1, keepdims=True),
        "TEXCOORD_0": np.column_stack([x, z]),
        "COLOR_0": COLOURS / 255,
    }
    primitive = {
        "attributes": {name: glb.accessor(values) for name, values in attributes.items()},
        "indices": glb.accessor((cells + np.array([0, 1, 6, 0, 6, 5])).ravel(), "u2"),
        "material": 0,
    }
    pbr = {"baseColorTexture": glb.texture(pixels()[..., :3], "PNG")}
    glb.document |= {
        "materials": [{"pbrMetallicRoughness": pbr}],
        "meshes": [{"primitives": [primitive]}],
        "nodes": [
            {"mesh": 0, "translation": [2 * i, 0, 0], "rotation": [0, np.sin(i), 0, np.cos(i)]}
            for i in range(3)
        ],
        "scenes": [{"nodes": [0, 1, 2]}],
    }
    return glb.bytes()


def record():
    FOLDER.mkdir(exist_ok=True)
    (FOLDER / "plain.glb").write_bytes(_plain())
    arrays = {"positions": tile_files.PLACES, "colours": COLOURS, "pixels": pixels()}
    about = {key: values.ravel().tolist() for key, values in arrays.items()}
    (FOLDER / "input.json").write_text(json.dumps(about | {"width": WIDTH, "height": HEIGHT}))
    subprocess.run(["node", Path(__file__).with_name("compress_tiles.mjs"), FOLDER], check=True)
    (FOLDER / "input.json").unlink()
    (FOLDER / "ktx2.glb").write_bytes(textured(read("uastc.ktx2")).bytes())


if __name__ == "__main__":
    record()
