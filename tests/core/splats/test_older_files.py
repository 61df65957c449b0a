"""Files from older or slightly off writers give what a clean one does, or are refused by name."""

import gzip
import json
import struct

import captures
import numpy as np
import pytest
import recordings
from captures import assert_same, read
from format_files import gltf_document, write_first_sog, write_ksplat, write_sog, write_spz
from PIL import Image
from plyfile import PlyData

from octant import OctantError
from octant.addon.features.splats.exporting import convert
from octant.addon.features.splats.importing import open_file
from octant.core.progress import finish
from octant.core.splats.axes import upright
from octant.core.splats.covariance import covariance_of


@pytest.fixture
def values():
    values = captures.columns(200, 2)
    return values | {f"f_dc_{k}": values[f"f_dc_{k}"].clip(-1.7, 1.7) for k in range(3)}


@pytest.fixture
def clean(tmp_path, values):
    return read(captures.write_ply(tmp_path / "clean.ply", values))


@pytest.mark.parametrize("level", [0, 1, 2])
@pytest.mark.parametrize("degree", [0, 1, 2])
def test_ksplat(tmp_path, clean, level, degree):
    clean = clean.with_sh_degree(degree)
    assert_same(
        read(write_ksplat(tmp_path / "a.ksplat", [clean[:41], clean[41:]], level)), clean, 8e-3
    )


def test_splat_transform_agrees_on_ksplat_and_sog_1(tmp_path, clean, splat_transform):
    ksplat = write_ksplat(tmp_path / "a.ksplat", [clean[:41], clean[41:]], 2)
    for path in (ksplat, write_first_sog(tmp_path / "scan")):
        assert_same(read(path), read(splat_transform(path, tmp_path / "theirs.ply")))


def test_sog_1_has_ranges_for_codebooks(tmp_path):
    splats = read(write_first_sog(tmp_path))
    scale, base = (np.array(Image.open(tmp_path / f"{n}.webp")).reshape(-1, 4)[:15] for n in "de")
    np.testing.assert_allclose(splats.log_scale[1], scale[:, 1] / 255 * 3 - 5, atol=1e-5)
    np.testing.assert_allclose(splats.logit_opacity, base[:, 3] / 255 * 10 - 4, atol=1e-5)
    assert len(splats.sh) == 4 and -0.41 < splats.sh[1:].min() < splats.sh[1:].max() < 0.61


def test_early_sog_2(tmp_path):
    expected, meta = read(write_sog(tmp_path)), json.loads((tmp_path / "meta.json").read_text())
    del meta["shN"]["bands"], meta["shN"]["count"]
    assert_same(read(write_sog(tmp_path, shN=meta["shN"], antialias=True)), expected)
    assert open_file(tmp_path).antialiased
    meta["scales"]["codebook"][:128] = [None] * 128
    expected.log_scale[expected.log_scale < -1] = -np.inf
    assert_same(read(write_sog(tmp_path, scales=meta["scales"])), expected)
    with pytest.raises(OctantError, match="lost its scales"):
        read(write_sog(tmp_path, scales=meta["scales"] | {"codebook": [None] * 256}))


SYSTEMS = "LDB RDB LUB RUB LDF RDF LUF RUF LFD RFD LFU RFU LBD RBD LBU RBU".split()  # noqa: SIM905
WAYS = {
    "R": (1, 0, 0),
    "F": (0, 1, 0),
    "U": (0, 0, 1),
    "L": (-1, 0, 0),
    "B": (0, -1, 0),
    "D": (0, 0, -1),
}


def with_ending(path, flags, ending):
    data = bytearray(gzip.decompress(path.read_bytes()))
    data[14] |= flags
    (path := path.with_name("changed.spz")).write_bytes(gzip.compress(data + ending))
    return path


def axes_of(splats):
    xx, yy, zz, xy, xz, yz = covariance_of(np.exp(splats.log_scale), splats.unit_rotation)
    shape = np.array([[xx, xy, xz], [xy, yy, yz], [xz, yz, zz]]).T
    return splats.position, shape, np.array([-splats.sh[3], -splats.sh[1], splats.sh[2]])[:, 0]


@pytest.mark.parametrize("system", SYSTEMS)
def test_an_spz_stands_as_its_coordinate_system_says(tmp_path, clean, system):
    finish(convert(tmp_path / "clean.ply", plain := tmp_path / "a.spz"))
    records = struct.pack("<II12xIII", 0xADBE0002, 12, 0xADBE0003, 4, SYSTEMS.index(system) + 1)
    meant = np.array([WAYS[letter] for letter in system]).T
    fourth = write_spz(tmp_path / "b.spz", 4), write_spz(tmp_path / "c.spz", 4, extension=records)
    for unnamed, named in ((plain, with_ending(plain, 2, records)), fourth):
        turn = meant.T @ upright(open_file(named).up_axis)[:3, :3]
        (centres, shapes, shine), expected = axes_of(read(named)), axes_of(read(unnamed))
        for got, wanted in zip(
            (turn @ centres, turn @ shapes @ turn.T, turn @ shine), expected, strict=True
        ):
            np.testing.assert_allclose(got, wanted, atol=1e-5)


def test_an_spz_warns_of_the_systems_that_its_library_turns_over(tmp_path, clean):
    finish(convert(tmp_path / "clean.ply", plain := tmp_path / "a.spz"))
    other = struct.pack("<II", 0xADBE0005, 2 << 20) + bytes(2 << 20)
    for name, up_axis, advice in (("RFD", "NEGATIVE_Z", "Z"), ("RBU", "Z", "-Z"), ("RFU", "Z", "")):
        record = struct.pack("<III", 0xADBE0003, 4, SYSTEMS.index(name) + 1)
        capture = open_file(with_ending(plain, 2, other + record))
        assert capture.up_axis == up_axis
        assert capture.notes[0].partition("set Up Axis to ")[2] == advice
    for ending in (bytes(1 << 16), struct.pack("<II", 5, 1 << 30)):
        with pytest.raises(OctantError, match="extensions over the limit"):
            open_file(with_ending(plain, 2, ending))


def test_what_is_no_splat_file_is_refused_by_its_cause(tmp_path, clean):
    data = (tmp_path / "clean.ply").read_bytes()
    header = data[: data.index(b"end_header\n") + 11]
    noise, page = np.random.default_rng(0).bytes(len(data) // 32 * 32), "<p>é 404".encode() * 320
    for name, content, cause in (
        ("a.ply", data.replace(b"\n", b"\r\n"), "copied as text"),
        ("a.ply", header + noise, "random bytes"),
        ("a.splat", noise, "random bytes"),
        ("a.splat", page, "holds text"),
        ("a.ksplat", page, "holds text"),
    ):
        (tmp_path / name).write_bytes(content)
        with pytest.raises(OctantError, match=cause):
            read(tmp_path / name)


@pytest.mark.parametrize("text", [False, True])
def test_a_ply_that_holds_more_than_its_header_says_gets_a_note(tmp_path, clean, text):
    ply = PlyData.read(tmp_path / "clean.ply", mmap=False)
    ply.text = text
    ply.write(path := tmp_path / "a.ply")
    path.write_bytes(data := path.read_bytes() + b"\n")
    assert not captures.stored(path).notes
    path.write_bytes(data.replace(b"vertex 200", b"vertex 199"))
    (note,) = captures.stored(path).notes
    assert "goes on after the 199 splats" in note


def test_sparks_levels_of_detail_give_their_leaves(tmp_path, values):
    values["opacity"] = -np.abs(values["opacity"]) - 0.1
    finish(convert(captures.write_ply(tmp_path / "a.ply", values), plain := tmp_path / "a.spz"))
    children = (np.arange(200) % 5 == 0).astype("<u2") * 4
    got, halved = read(with_ending(plain, 0x80, children.tobytes() + bytes(800))), read(plain)
    np.testing.assert_array_equal(got.position, halved.position[:, children == 0])
    np.testing.assert_allclose(got.opacity, 2 * halved.opacity[children == 0], atol=1e-6)
    for flags in (0x80, 0x82):
        with pytest.raises(OctantError, match="Spark's level-of-detail flag"):
            read(with_ending(plain, flags, b""))


def as_lengths(values):
    return {name: np.exp(values[name]) for name in values if name.startswith("scale")}


def as_shares(values):
    return 1 / (1 + np.exp(-values["opacity"]))


def as_colours(values, kind, white):
    colours = (values.pop(f"f_dc_{k}") * 0.2820948 + 0.5 for k in range(3))
    return {
        n: (c * white).round(4).astype(kind)
        for n, c in zip(("red", "green", "blue"), colours, strict=True)
    }


PLY_HABITS = {
    "lengths": as_lengths,
    "opacities": lambda v: {"opacity": as_shares(v)},
    "both": lambda v: as_lengths(v) | {"opacity": as_shares(v)},
    "bytes": lambda v: {"opacity": np.rint(as_shares(v) * 255).astype("u1")},
    "alpha": lambda v: {"alpha": as_shares({"opacity": v.pop("opacity")})},
    "floats to 255": lambda v: as_colours(v, "f4", 255),
}


@pytest.mark.parametrize("habit", PLY_HABITS)
def test_ply_habits(tmp_path, values, clean, habit):
    values.update(PLY_HABITS[habit](values))
    assert_same(read(captures.write_ply(tmp_path / "a.ply", values)), clean, 3e-3)


def test_a_ply_in_millimetres_or_of_round_splats(tmp_path, values, clean):
    values |= {axis: values[axis] * 1000 for axis in "xyz"}
    values["scale_0"] += np.log(1000)
    del values["scale_1"], values["scale_2"]
    got = read(captures.write_ply(tmp_path / "a.ply", values))
    np.testing.assert_allclose(got.log_scale, clean.log_scale[[0, 0, 0]] + np.log(1000), atol=1e-5)


def test_compressed_ply_habits(tmp_path):
    """An infinite range for flat splats, and gsplat's SH element with no properties."""
    whole = PlyData.read(recordings.FOLDER / "sh3.compressed.ply", mmap=False)
    whole["chunk"]["min_scale_z"] = -np.inf
    PlyData([whole["chunk"], whole["vertex"]]).write(path := tmp_path / "a.ply")
    path.write_bytes(path.read_bytes().replace(b"end_header", b"element sh 300\nend_header"))
    expected = read(recordings.FOLDER / "sh3.compressed.ply")
    np.testing.assert_array_equal(read(path).log_scale[:2], expected.log_scale[:2])


@pytest.mark.parametrize("habit", ["logs", "logits", "signs", "unsaid shares", "far off"])
def test_gltf_habits(tmp_path, clean, habit):
    clean, far = clean.with_sh_degree(1), [5e6 * (habit == "far off"), 0, 0]
    data, document = gltf_document(clean, [{"mesh": 0, "translation": far}])
    data = bytearray(data)
    scales = np.frombuffer(data, "<f4", 18 * 200).reshape(200, 18)[:, 3:6]
    if habit == "logs":
        scales[:] = clean.log_scale.T
    elif habit == "signs":
        scales[::3] *= -1
    elif habit == "unsaid shares":
        del document["accessors"][7]["normalized"]
    elif habit == "logits":
        document["accessors"][7] |= {"componentType": 5126}
        document["bufferViews"][2]["byteLength"] = 800
        data = data[:-400] + clean.logit_opacity.tobytes()
    (tmp_path / "a.bin").write_bytes(data)
    document["buffers"] = [{"uri": "a.bin"}]
    (path := tmp_path / "a.gltf").write_text(json.dumps(document))
    stored = captures.stored(path, origin=None)
    assert_same(captures.unpacked(stored.attributes, stored.layout), clean)
    assert list(stored.origin) == far and len(stored.notes) == habit.startswith("log")
