"""Small splat files, written from each format's specification."""

import base64
import gzip
import json
import struct
import zipfile

import captures
import numpy as np
import zstandard
from PIL import Image

from octant.addon.features.splats import exporting
from octant.core.progress import finish


def write_spz(path, version, position=None, extension=b""):
    fixed = b"".join(n.to_bytes(3, "little", signed=True) for n in (-6144, 4096, 1024))
    rotation = bytes([255, 128, 128]) if version < 3 else struct.pack("<I", 0)
    sections = [position or fixed, b"\x33", bytes([0, 128, 255]), bytes([160, 144, 0]), rotation]
    sections.append(bytes(range(0, 144, 2)))
    header = struct.pack("<4sIIBBBB", b"NGSP", version, 1, 4, 12, 2 * bool(extension), 6)
    if version < 4:
        path.write_bytes(gzip.compress(header + b"".join(sections)))
        return path
    packed = [zstandard.compress(section) for section in sections]
    table = b"".join(
        struct.pack("<QQ", len(a), len(b)) for a, b in zip(packed, sections, strict=True)
    )
    path.write_bytes(
        header + struct.pack("<I12x", 32 + len(extension)) + extension + table + b"".join(packed)
    )
    return path


def gltf_document(splats, nodes):
    """Interleaved floats, with opacity and rotation quantised."""
    prefix, count = "KHR_gaussian_splatting:", len(splats)
    names = ["POSITION", f"{prefix}SCALE"]
    names += [f"{prefix}SH_DEGREE_{d}_COEF_{k}" for d in range(2) for k in range(2 * d + 1)]
    floats = np.vstack([splats.position, np.exp(splats.log_scale), *splats.sh]).T.astype("<f4")
    turns = np.rint(np.roll(splats.unit_rotation, -1, 0).T * 32767).astype("<i2")
    parts = [
        floats.tobytes(),
        turns.tobytes(),
        np.rint(splats.opacity * 65535).astype("<u2").tobytes(),
    ]
    views = [
        {"buffer": 0, "byteOffset": sum(map(len, parts[:k])), "byteLength": len(parts[k])}
        for k in range(3)
    ]
    views[0]["byteStride"] = 72
    accessors = [
        {"bufferView": 0, "byteOffset": 12 * k, "componentType": 5126, "type": "VEC3"}
        for k in range(6)
    ]
    accessors += [{"bufferView": 1, "componentType": 5122, "type": "VEC4", "normalized": True}]
    accessors += [{"bufferView": 2, "componentType": 5123, "type": "SCALAR", "normalized": True}]
    attributes = {
        name: k for k, name in enumerate([*names, f"{prefix}ROTATION", f"{prefix}OPACITY"])
    }
    plain = {name: k for name, k in attributes.items() if "DEGREE_1" not in name}
    extension = {"mode": 0, "extensions": {"KHR_gaussian_splatting": {"kernel": "ellipse"}}}
    data = b"".join(parts)
    return data, {
        "buffers": [
            {"uri": "data:;base64," + base64.b64encode(data).decode(), "byteLength": len(data)}
        ],
        "bufferViews": views,
        "accessors": [each | {"count": count} for each in accessors],
        "meshes": [
            {"primitives": [extension | {"attributes": attributes}]},
            {"primitives": [{"attributes": {"POSITION": 0}}, extension | {"attributes": plain}]},
        ],
        "nodes": nodes,
        "scenes": [{"nodes": [0]}],
    }


def write_sog(folder, **changes):
    folder.mkdir(exist_ok=True)
    rng, book = np.random.default_rng(0), np.linspace(-3, 1, 256).round(2).tolist()
    for name in "abcdefg":
        pixels = rng.integers(0, 256, (4, 192 if name == "f" else 4, 4), "u1")
        Image.fromarray(pixels).save(folder / f"{name}.webp", lossless=True, exact=True)
    meta = {
        "version": 2,
        "count": 15,
        "means": {"mins": [-1] * 3, "maxs": [1] * 3, "files": ["a.webp", "b.webp"]},
        "quats": {"files": ["c.webp"]},
        "scales": {"files": ["d.webp"], "codebook": book},
        "sh0": {"files": ["e.webp"], "codebook": book},
        "shN": {"files": ["f.webp", "g.webp"], "count": 256, "bands": 1, "codebook": book},
    }
    (folder / "meta.json").write_text(json.dumps(meta | changes))
    return folder


def sog_with(**changes):
    def write(path):
        with zipfile.ZipFile(path, "w") as archive:
            for file in write_sog(path.parent / "scan", **changes).iterdir():
                archive.write(file, file.name)

    return write


def write_each_format(folder):
    values = captures.columns(8, 1)
    source = captures.write_ply(folder / "binary.ply", values)
    captures.write_ply(folder / "text.ply", values, text=True)
    for name in ("a.compressed.ply", "a.spz", "a.splat"):
        finish(exporting.convert(source, folder / name))
    write_spz(folder / "v4.spz", 4, extension=struct.pack("<III", 0xADBE0003, 4, 6))
    (folder / "raw.spz").write_bytes(gzip.decompress((folder / "a.spz").read_bytes()))
    sog_with()(folder / "a.sog")
    write_first_sog(folder / "first")
    write_ksplat(folder / "a.ksplat", [captures.read(source)], 2)
    data, document = gltf_document(captures.read(source), [{"mesh": 0, "scale": [1, 2, 3]}])
    (folder / "a.gltf").write_text(json.dumps(document))
    del document["buffers"][0]["uri"]
    text = json.dumps(document).encode()
    chunks = struct.pack("<I4s", len(text), b"JSON") + text + struct.pack("<I4s", len(data), b"BIN")
    (folder / "a.glb").write_bytes(struct.pack("<4sII", b"glTF", 2, 0) + chunks + data)
    return folder


def write_ksplat(path, sections, level):
    """Each section has buckets of four, the last two of which are not full."""
    header, body = bytearray(4096), b""
    count = sum(map(len, sections))
    struct.pack_into("<BB2xIIIIH", header, 0, 0, 1, *[len(sections)] * 2, count, count, level)
    struct.pack_into("<ff", header, 36, -0.5, 0.75)
    for splats in sections:
        n, degree = len(splats), round(len(splats.sh) ** 0.5) - 1
        lengths = [4] * (n // 4 - 1) + [3, n % 4 + 1]
        middles = np.arange(len(lengths) * 3, dtype="<f4").reshape(-1, 3) / 100
        about = n, n, 4, len(lengths), 20, 12, 32767, 0, len(lengths) - 2, 2
        about = about if level else (n, n, *[0] * 8)
        header += struct.pack("<IIIIfH2xIIIIH", *about, degree).ljust(1024, b"\0")
        kind, centres = "<f2" if level else "<f4", splats.position.T.astype("<f4")
        if level:
            body += np.array(lengths[-2:], "<u4").tobytes() + middles.tobytes()
            centres = np.rint((centres - middles.repeat(lengths, 0)) * 3276.7 + 32767).astype("<u2")
        order = [
            (k, c)
            for d in range(1, degree + 1)
            for c in range(3)
            for k in range(d * d, (d + 1) ** 2)
        ]
        higher = np.array([splats.sh[at] for at in order]).reshape(-1, n).T
        higher = np.rint((higher + 0.5) * 204).astype("u1") if level == 2 else higher.astype(kind)
        rgba = np.rint(np.vstack([splats.colour, splats.opacity]).T * 255).astype("u1")
        shape = np.vstack([np.exp(splats.log_scale), splats.unit_rotation]).T.astype(kind)
        body += np.hstack([p.copy().view("u1") for p in (centres, shape, rgba, higher)]).tobytes()
    path.write_bytes(header + body)
    return path


def write_first_sog(folder):
    """Version 1, over the images of `write_sog`."""
    meta = json.loads((write_sog(folder) / "meta.json").read_text())
    first = {key: {"files": meta[key]["files"]} for key in ("quats", "scales", "sh0", "shN")}
    first["means"] = meta["means"] | {"shape": [15, 3], "dtype": "float32"}
    first["scales"] |= {"mins": [-6, -5, -4], "maxs": [-1, -2, 0]}
    first["sh0"] |= {"mins": [-2, -1, 0, -4], "maxs": [1, 2, 3, 6]}
    first["shN"] |= {"mins": -0.4, "maxs": 0.6, "shape": [15, 9], "quantization": 8}
    (folder / "meta.json").write_text(json.dumps(first))
    for name, channel, change in (("c", 3, lambda a: a | 252), ("g", 1, lambda a: 0 * a)):
        pixels = np.array(Image.open(folder / f"{name}.webp"))
        pixels[..., channel] = change(pixels[..., channel])
        Image.fromarray(pixels).save(folder / f"{name}.webp", lossless=True, exact=True)
    return folder / "meta.json"
