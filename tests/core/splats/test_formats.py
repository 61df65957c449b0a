"""Reading each format, against splat-transform, the samples, and files made from the specs."""

import base64
import gzip
import json
import shutil
import struct
import zipfile

import captures
import numpy as np
import pytest
import zstandard
from captures import assert_same, picture, read
from PIL import Image
from plyfile import PlyData, PlyElement

from octant import OctantError
from octant.addon.features.splats import exporting
from octant.addon.features.splats.importing import open_file
from octant.core.progress import finish
from octant.core.splats.axes import upright
from octant.core.splats.formats import folders

SAMPLES = {
    "yashica-sh3.compressed.ply": "NEGATIVE_Y",
    "yashica.v3.spz": "Y",
    "yashica.v4.spz": "Y",
    "scaniverse-yashica-t4.v2.spz": "Y",
    "brush-yashica-t4.sog": "NEGATIVE_Y",
    "yashica.v3.sog": "NEGATIVE_Y",
    "yashica-decimated.ply": "NEGATIVE_Y",
    "plant.splat": "NEGATIVE_Y",
}


@pytest.mark.parametrize("name", SAMPLES)
def test_samples_read_as_splat_transform_reads_them(samples, splat_transform, tmp_path, name):
    path = samples / "splats" / name
    assert_same(read(path), read(splat_transform(path, tmp_path / "theirs.ply")), 3e-4)
    assert (open_file(path).up_axis, open_file(path).antialiased) == (
        SAMPLES[name],
        "scani" in name,
    )


@pytest.mark.parametrize(
    "name", [name for name in SAMPLES if "yashica" in name and "scani" not in name]
)
def test_conversions_look_like_the_original(samples, reference, yashica, name):
    original = reference.read_ply(yashica)
    camera = reference.orbit_camera(original)
    ours = picture(reference, read(samples / "splats" / name), camera)
    assert reference.psnr(ours, picture(reference, original, camera)) > 27


def test_the_glb_stands_as_the_ply_does(samples, reference, yashica):
    original, path = reference.read_ply(yashica), samples / "splats/yashica.glb"
    camera = reference.orbit_camera(original)
    assert upright(open_file(path).up_axis)[2, 1] == 1
    ours = picture(reference, read(path), np.diag([-1, -1, 1, 1]) @ camera)
    assert reference.psnr(ours, picture(reference, original, camera)) > 80


def test_spz_inside_a_glb(samples):
    splats = read(samples / "splats/cesium-spz-basic.glb")
    np.testing.assert_allclose(splats.position[:, 0], [1, 3, -2], atol=1e-6)
    np.testing.assert_allclose(splats.log_scale[:, 0], [3, 2, 1], atol=1e-6)


@pytest.mark.parametrize("name", ["playbot", "playbot/lod-meta.json", "playbot/0_0/meta.json"])
def test_streamed_sog_gives_its_finest_level(samples, playbot, name):
    assert_same(read(samples / "splats" / name), read(playbot))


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


@pytest.mark.parametrize("version", [1, 2, 3, 4])
def test_each_spz_version(tmp_path, version):
    halves = np.array([-1.5, 1, 0.25], "<f2").tobytes() if version == 1 else None
    splats = read(path := write_spz(tmp_path / "a.spz", version, halves))
    assert splats.position[:, 0].tolist() == [-1.5, 1, 0.25]
    assert splats.log_scale[:, 0].tolist() == [0, -1, -10]
    np.testing.assert_allclose(splats.rotation[:, 0], [0, 1, 0, 0], atol=0.01)
    np.testing.assert_allclose(splats.opacity, 0.2, rtol=1e-5)
    np.testing.assert_allclose(splats.sh[1:].ravel(), np.arange(45) / 64 - 1)
    assert captures.stored(path).notes == ["SH degree 4 was cut to 3"]


@pytest.mark.parametrize(
    ("system", "axis"), [(6, "NEGATIVE_Y"), (7, "Y"), (12, "Z"), (13, "NEGATIVE_Z")]
)
def test_spz_can_name_its_axes(tmp_path, system, axis):
    records = struct.pack("<II12x", 0xADBE0002, 12) + struct.pack("<III", 0xADBE0003, 4, system)
    assert open_file(write_spz(tmp_path / "a.spz", 4, extension=records)).up_axis == axis


def test_compressed_ply_with_twelve_properties_and_no_sh(samples, splat_transform, tmp_path):
    full = PlyData.read(samples / "splats/yashica-sh3.compressed.ply")
    names = list(full["chunk"].data.dtype.names[:12])
    chunk = np.rec.fromarrays([full["chunk"][name] for name in names], names=names)
    PlyData([PlyElement.describe(chunk, "chunk"), full["vertex"]]).write(
        path := tmp_path / "old.ply"
    )
    assert_same(read(path), read(splat_transform(path, tmp_path / "theirs.ply")))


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


@pytest.fixture
def small(tmp_path):
    return read(captures.write_ply(tmp_path / "small.ply", captures.columns(200, 1)))


def test_gltf_primitives_join_under_their_nodes(tmp_path, reference, small):
    half = 0.5**0.5
    nodes = [{"children": [1, 2], "translation": [1, 0, 0]}, {"mesh": 1, "scale": [1, 1, 1]}]
    nodes += [{"mesh": 0, "rotation": [0, half, 0, half], "scale": [2, 2, 2]}]
    data, document = gltf_document(small, nodes)
    (tmp_path / "my data.bin").write_bytes(data)
    document["buffers"][0]["uri"] = "my%20data.bin"
    (path := tmp_path / "a.gltf").write_text(
        json.dumps(document).replace(": 200", ": 200.0"), "utf-8-sig"
    )
    got = read(path)
    assert len(got) == 400 and not got.sh[1:, :, :200].any()
    np.testing.assert_allclose(
        got.position[:, :200], small.position + np.array([[1], [0], [0]]), atol=1e-6
    )

    camera = reference.orbit_camera(captures.for_reference(reference, small))
    moved = np.array([[0, 0, 1, 0], [0, 1, 0, 0], [-1, 0, 0, 0], [0, 0, 0, 1]]) @ camera
    moved[:3, 3] = moved[:3, 3] * 2 + (1, 0, 0)
    assert (
        reference.psnr(picture(reference, got[200:], moved), picture(reference, small, camera)) > 60
    )


def test_gltf_in_linear_light_is_encoded(tmp_path, small):
    document = gltf_document(small, [{"mesh": 0}])[1]
    document["meshes"][0]["primitives"][0]["extensions"]["KHR_gaussian_splatting"]["colorSpace"] = (
        "lin_rec709_display"
    )
    (path := tmp_path / "a.gltf").write_text(json.dumps(document))
    lit = small.colour > 0.01
    np.testing.assert_allclose(
        ((read(path).colour[lit] + 0.055) / 1.055) ** 2.4, small.colour[lit], rtol=1e-4
    )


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


def test_a_sog_is_the_same_as_a_folder_or_however_it_is_zipped(tmp_path):
    folder = write_sog(tmp_path / "scan")
    expected, base = read(folder), np.asarray(Image.open(folder / "e.webp")).reshape(-1, 4)[:15]
    np.testing.assert_allclose(expected.sh[0].T, np.linspace(-3, 1, 256)[base[:, :3]], atol=0.006)
    for name, root, inner in (("flat", folder, "."), ("nested", tmp_path, "scan")):
        archive = shutil.make_archive(tmp_path / name, "zip", root, inner)
        assert_same(read(tmp_path / archive), expected, 1e-6)


@pytest.mark.parametrize("name", ["../c.webp", "..\\c.webp", "ABSOLUTE", "C:/c.webp", "link.webp"])
def test_a_sog_cannot_reach_outside_its_folder(tmp_path, name):
    write_sog(tmp_path)
    name = name.replace("ABSOLUTE", str(tmp_path / "c.webp"))
    folder = write_sog(tmp_path / "scan", quats={"files": [name]})
    (folder / "link.webp").symlink_to(tmp_path / "c.webp")
    with pytest.raises(OctantError, match="outside its folder"):
        open_file(folder / "meta.json")


def spz_promising(count):
    header = struct.pack("<4sIIBBBB", b"NGSP", 3, count, 3, 12, 0, 0)
    return lambda path: path.write_bytes(gzip.compress(header + bytes(900)))


def sog_with(**changes):
    def write(path):
        with zipfile.ZipFile(path, "w") as archive:
            for file in write_sog(path.parent / "scan", **changes).iterdir():
                archive.write(file, file.name)

    return write


BAD_FILES = {
    ("a.spz", "over the limit"): spz_promising(4_000_000_000),
    ("a.spz", "cut short of the 150,000,000"): spz_promising(150_000_000),
    ("a.spz", "cut short of the 20 "): spz_promising(20),
    ("a.spz", "is no SPZ"): lambda path: path.write_bytes(gzip.compress(b"ply\n" * 9)),
    ("a.spz", "version 5"): lambda path: write_spz(path, 5),
    ("a.splat", "not 32 bytes a splat"): lambda path: path.write_bytes(bytes(33)),
    ("a.sog", "over the limit"): sog_with(count=10**12),
    ("a.sog", "cut short of the 150,000,000"): sog_with(count=150_000_000),
    ("a.sog", "version 9"): sog_with(version=9),
    ("a.sog", "lacks its part 'x.webp'"): sog_with(quats={"files": ["x.webp"]}),
    ("a.sog", "neither WebP nor PNG"): sog_with(quats={"files": ["meta.json"]}),
    ("a.gltf", "holds no Gaussian splats"): lambda path: path.write_text('{"asset": {}}'),
    ("a.gltf", "not a tree"): lambda path: path.write_text(
        '{"scenes": [{"nodes": [0]}], "nodes": [{"children": [0]}]}'
    ),
}


@pytest.mark.parametrize(("name", "cause"), BAD_FILES)
def test_a_bad_file_gets_one_sentence(tmp_path, name, cause):
    BAD_FILES[name, cause](tmp_path / name)
    with pytest.raises(OctantError, match=rf"^{name} .*{cause}.*; .*\.$"):
        read(tmp_path / name)


def test_a_part_past_the_limit_is_not_unpacked(tmp_path, monkeypatch):
    monkeypatch.setattr(folders, "MAX_MEMBER_BYTES", 1000)
    sog_with()(tmp_path / "a.sog")
    with pytest.raises(OctantError, match="over the limit of 1,000"):
        open_file(tmp_path / "a.sog")


@pytest.fixture(scope="module")
def valid_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("valid")
    values = captures.columns(8, 1)
    source = captures.write_ply(folder / "binary.ply", values)
    captures.write_ply(folder / "text.ply", values, text=True)
    for name in ("a.compressed.ply", "a.spz", "a.splat"):
        finish(exporting.convert(source, folder / name))
    write_spz(folder / "v4.spz", 4, extension=struct.pack("<III", 0xADBE0003, 4, 6))
    (folder / "raw.spz").write_bytes(gzip.decompress((folder / "a.spz").read_bytes()))
    sog_with()(folder / "a.sog")
    data, document = gltf_document(read(source), [{"mesh": 0, "scale": [1, 2, 3]}])
    (folder / "a.gltf").write_text(json.dumps(document))
    del document["buffers"][0]["uri"]
    text = json.dumps(document).encode()
    chunks = struct.pack("<I4s", len(text), b"JSON") + text + struct.pack("<I4s", len(data), b"BIN")
    (folder / "a.glb").write_bytes(struct.pack("<4sII", b"glTF", 2, 0) + chunks + data)
    return folder
