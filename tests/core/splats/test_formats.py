"""Reading each format, against splat-transform, the samples, and files made from the specs."""

import gzip
import json
import shutil
import struct
from dataclasses import replace

import captures
import numpy as np
import pytest
import recordings
from captures import assert_same, picture, read
from format_files import gltf_document, sog_with, write_sog, write_spz
from PIL import Image

from octant import OctantError
from octant.addon.features.splats.importing import open_file
from octant.core.progress import finish
from octant.core.splats.axes import upright
from octant.core.splats.formats import folders, saving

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


def psnr_of_conversion(reference, original_path, path):
    original = reference.read_ply(original_path)
    camera = reference.orbit_camera(original)
    return reference.psnr(*(picture(reference, each, camera) for each in (read(path), original)))


def test_a_published_sog_looks_like_its_original(samples, reference, yashica):
    assert psnr_of_conversion(reference, yashica, samples / "splats/brush-yashica-t4.sog") > 27


@pytest.mark.parametrize(
    ("name", "decibels"),
    [
        ("sh3.compressed.ply", 47),
        ("v3.spz", 36),
        ("v4.spz", 36),
        ("v2.sog", 41),
        ("v3.sog", 41),
        ("decimated.ply", 33),
    ],
)
def test_splat_transforms_conversions_look_like_the_original(reference, name, decibels):
    """The original gets 28 dB without its harmonics, and 19 dB with its quaternions misread."""
    assert psnr_of_conversion(reference, recordings.ORIGINAL, recordings.FOLDER / name) > decibels


def test_the_glb_stands_as_the_ply_does(reference):
    original, path = reference.read_ply(recordings.ORIGINAL), recordings.FOLDER / "splats.glb"
    camera = reference.orbit_camera(original)
    assert upright(open_file(path).up_axis)[2, 1] == 1
    ours = picture(reference, read(path), np.diag([-1, -1, 1, 1]) @ camera)
    assert reference.psnr(ours, picture(reference, original, camera)) > 80


def test_saving_over_a_file_keeps_its_link_and_its_permissions(tmp_path, generated, monkeypatch):
    (old := tmp_path / "v3.ply").write_text("old")
    old.chmod(0o660)
    (link := tmp_path / "latest.ply").symlink_to(old)
    capture = replace(open_file(generated), path=link)
    with monkeypatch.context() as patch, pytest.raises(OctantError, match="is read-only"):
        patch.setattr(saving.os, "access", lambda *_: False)  # root may write anything
        finish(saving.save(capture))
    assert old.read_text() == "old"
    finish(saving.save(capture))
    assert link.is_symlink() and len(read(old)) == 8192 and old.stat().st_mode & 0o777 == 0o660


def test_spz_inside_a_glb(samples):
    splats = read(samples / "splats/cesium-spz-basic.glb")
    np.testing.assert_allclose(splats.position[:, 0], [1, 3, -2], atol=1e-6)
    np.testing.assert_allclose(splats.log_scale[:, 0], [3, 2, 1], atol=1e-6)


def test_playbots_streamed_sog_gives_its_finest_level(samples, playbot):
    assert_same(read(samples / "splats/playbot"), read(playbot))


@pytest.mark.parametrize("name", [".", "lod-meta.json"])
def test_a_streamed_sog_gives_the_stretches_of_its_finest_level(tmp_path, name):
    write_sog(
        tmp_path / "coarse", means={"mins": [5] * 3, "maxs": [6] * 3, "files": ["a.webp"] * 2}
    )
    fine = read(write_sog(tmp_path / "fine") / "meta.json")
    coarse = {"1": {"file": 0, "offset": 0, "count": 3}}
    leaves = [{"lods": {"0": {"file": 1, "offset": at, "count": 4}} | coarse} for at in (9, 2)]
    about = {"lodLevels": 2, "filenames": ["coarse/meta.json", "fine/meta.json"]}
    about["tree"] = {"children": [leaves[0], {"children": leaves[1:]}]}
    (tmp_path / "lod-meta.json").write_text(json.dumps(about))
    assert_same(read(tmp_path / name), fine[np.r_[2:6, 9:13]], 1e-6)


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


def test_compressed_ply_with_twelve_properties_and_no_sh(tmp_path):
    ours = read(recordings.write_twelve_properties(tmp_path / "old.ply"))
    assert_same(ours, read(recordings.FOLDER / "twelve-properties-decoded.ply"))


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
