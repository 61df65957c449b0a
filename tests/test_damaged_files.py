"""A damaged file gets one sentence and logs no bug. A bug is logged, and blames no file."""

import gzip
import json
import struct

import bpy
import captures
import cities
import mutations
import numpy as np
import pytest
import tile_files
import tile_scenes
from format_files import write_each_format, write_sog
from messages import assert_our_bug, assert_sentence, broken
from tile_views import Opened, viewer

import octant
from octant import OctantError
from octant.addon.app.cli import parser
from octant.addon.features.tiles import registry
from octant.core.splats.formats import ply, sog, spz
from octant.core.tiles import tileset
from octant.core.tiles.content import containers, meshes
from octant.core.tiles.selection import Rules

NEAR, EVERYTHING = viewer((0, -3, 3), (0, 0, 0)), Rules(0, 0, surroundings=True)
BUGS = [AttributeError, TypeError, ValueError, KeyError, IndexError, RuntimeError, struct.error]


def damaging(path):
    whole = path.read_bytes()
    try:
        for data in mutations.of(whole):
            path.write_bytes(data)
            yield
    finally:
        path.write_bytes(whole)


@pytest.fixture(scope="module")
def splat_files(tmp_path_factory):
    folder = write_each_format(tmp_path_factory.mktemp("valid"))
    stretch = {"lods": {"0": {"file": 0, "offset": 2, "count": 9}}}
    streamed = {"lodLevels": 1, "filenames": ["scan/meta.json"], "environment": "a.sog"}
    streamed |= {"tree": {"children": [stretch]}, "comments": ["Vertical axis: z"]}
    (folder / "lod-meta.json").write_text(json.dumps(streamed))
    return folder


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    "name",
    [
        *("binary.ply", "text.ply", "a.compressed.ply", "a.splat", "a.spz", "raw.spz", "v4.spz"),
        *("a.sog", "scan/meta.json", "scan/a.webp", "lod-meta.json", "a.gltf", "a.glb"),
        *("a.ksplat", "first/meta.json"),
    ],
)
def test_a_mutated_splat_file_imports_or_gets_a_sentence(splat_files, name):
    path = splat_files / name
    opened = path.with_name("meta.json") if "/" in name else path
    assert len(captures.read(opened))
    for _ in damaging(path):
        try:
            result = captures.stored(opened, "BALANCED", lod=True)
            assert captures.unpacked(result.attributes, result.layout).is_valid().all()
        except OctantError as error:
            assert str(error).startswith(f"{opened.name} ")
            assert_sentence(str(error))


def rich_glb(**material):
    """With every part of glTF that a tile's reader looks at."""
    glb, corners = cities.Glb(extensions={"CESIUM_RTC": {"center": [0, 0, 0]}}), cities.square()
    texture = glb.texture(np.zeros((2, 2, 3), "u1")) | {"texCoord": 0}
    change = {"offset": [0, 0], "scale": [1, 1], "rotation": 1}
    texture["extensions"] = {"KHR_texture_transform": change}
    pbr = {"baseColorTexture": texture, "baseColorFactor": [1] * 4, "metallicFactor": 0}
    material |= {"pbrMetallicRoughness": pbr, "emissiveFactor": [0] * 3, "alphaMode": "MASK"}
    glb.quads(corners, corners[..., :2], material, rotation=[0, 0, 0, 1], scale=[1, 1, 1])
    shaders = {"KHR_techniques_webgl": {"values": {"u_diffuse": [1] * 4, "u_map": {"index": 0}}}}
    repeats = {"TRANSLATION": glb.accessor(np.eye(3)), "SCALE": glb.accessor(np.ones((3, 3)))}
    repeated = {"EXT_mesh_gpu_instancing": {"attributes": repeats}}
    glb.quads(corners, corners[..., :2], {"extensions": shaders}, extensions=repeated)
    glb.quads(corners, matrix=np.eye(4).ravel().tolist())
    points = glb.document["meshes"][2]["primitives"][0]
    points["mode"], points["attributes"]["COLOR_0"] = 0, glb.accessor(np.ones((4, 3)))
    glb.document["extensionsUsed"] = glb.document["extensionsRequired"] = ["KHR_texture_transform"]
    return glb.bytes()


def spz_in_a_glb(data):
    glb = cities.Glb(nodes=[{"mesh": 0}], scenes=[{"nodes": [0]}], scene=0)
    packed = {"KHR_gaussian_splatting_compression_spz_2": {"bufferView": glb.view(data)}}
    glb.document["accessors"] = [{"componentType": 5126, "count": 8, "type": "VEC3"}]
    primitive = {"attributes": {"POSITION": 0}, "mode": 0}
    primitive["extensions"] = {"KHR_gaussian_splatting": {"extensions": packed}}
    glb.document["meshes"] = [{"primitives": [primitive]}]
    glb.document["extensionsRequired"] = ["KHR_gaussian_splatting", *packed]
    return glb.bytes()


@pytest.fixture(scope="module")
def tilesets(splat_files, tmp_path_factory):
    folder, places = tmp_path_factory.mktemp("tiles"), tile_files.PLACES.astype("<f4")
    folded = np.full((2, len(places), 2), [[(32768, 65535)], [(65535, 32768)]], "<u2")
    turned = {"NORMAL_UP_OCT32P": folded[0], "NORMAL_RIGHT_OCT32P": folded[1]}
    colours = np.arange(3 * len(places), dtype="u1")
    files = {
        "composite/tile.cmpt": tile_files.composite(
            tile_files.batched(), tile_files.instanced(POSITION=places)
        ),
        "textured/tile.b3dm": tile_files.batched(),
        "centred/tile.b3dm": tile_files.batched(RTC_CENTER=[0.1, 0.2, 0.3]),
        "turned/tile.i3dm": tile_files.instanced(**tile_files.quantized(), **turned),
        "external/tile.i3dm": tile_files.instanced(
            "../rich/tile.glb", POSITION=places, EAST_NORTH_UP=True
        ),
        "quantized/tile.pnts": tile_files.points(**tile_files.quantized(), RGB=colours),
        "constant/tile.pnts": tile_files.points(
            POSITION=places, CONSTANT_RGBA=[255, 255, 0, 51], RTC_CENTER=[0.1, 0.2, 0.3]
        ),
    }
    on_earth = cities.placed_at(40, -75).T.ravel().tolist()
    for name, data in files.items():
        path = folder / name
        cities.single(
            path.parent, data, path.name, cities.box(halves=(5, 5, 5)), transform=on_earth
        )
    zipped = cities.single(folder / "gzipped", gzip.compress(tile_files.batched(), mtime=0))
    zipped.write_bytes(gzip.compress(zipped.read_bytes(), mtime=0))
    tile_files.implicit(folder / "implicit")
    cities.single(folder / "rich", rich_glb())
    cities.single(folder / "foreign", rich_glb(normalTexture={"index": 0}))
    splats = json.loads((splat_files / "a.gltf").read_text()) | {"asset": {"version": "2.0"}}
    cities.single(folder / "splats", json.dumps(splats).encode())
    cities.single(folder / "spz", spz_in_a_glb((splat_files / "a.spz").read_bytes()))
    linked = {"boundingVolume": {"region": [0, 0, 0.1, 0.1, 0, 9]}, "geometricError": 0}
    linked |= {"contents": [{"uri": "../rich/tileset.json"}], "refine": "ADD"}
    tile = {"transform": np.eye(4).ravel().tolist(), "children": [linked], "geometricError": 9}
    cities.single(folder / "tree", rich_glb(), viewerRequestVolume={"sphere": [0, 0, 0, 9]}, **tile)
    return folder


TILE_FILES = [
    *("rich/tile.glb", "foreign/tile.glb"),
    *("tree/tileset.json", "implicit/tileset.json", "implicit/subtrees/0.0.0.subtree"),
    *("composite/tile.cmpt", "textured/tile.b3dm", "centred/tile.b3dm"),
    *("turned/tile.i3dm", "external/tile.i3dm", "quantized/tile.pnts", "constant/tile.pnts"),
    "gzipped/tileset.json",
]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("name", TILE_FILES)
def test_a_mutated_tile_loads_or_gets_a_sentence(scene, tilesets, name, bugs):
    root = tile_scenes.stream(tilesets / name.partition("/")[0], refine_error=0)
    assert tile_scenes.shown()
    for _ in damaging(tilesets / name):
        registry.of(root).restart(registry.of(root).opening.source)
        try:
            bpy.ops.octant.update_tiles()
        except RuntimeError as report:
            assert_sentence(str(report).strip())
        assert not bugs
        for fault in tile_scenes.faults():
            assert_sentence(fault)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("name", ["splats", "spz"])
def test_a_mutated_tile_of_splats_decodes_or_gets_a_sentence(tilesets, name):
    with Opened(tilesets / name) as opened:
        assert opened.settle(NEAR)
    for _ in damaging(tilesets / name / "tile.glb"):
        with Opened(tilesets / name) as opened:
            if not opened.settle(NEAR):
                assert_sentence(opened.faults[0])


@pytest.mark.parametrize("kind", BUGS)
@pytest.mark.parametrize(
    ("name", "module", "function"),
    [("binary.ply", ply, "columns_of"), ("a.spz", spz, "_decode"), ("a.sog", sog, "sh_count")],
)
def test_a_bug_in_a_splat_decoder_is_ours(
    splat_files, tmp_path, monkeypatch, capsys, bugs, name, module, function, kind
):
    monkeypatch.setattr(module, function, broken(kind))
    assert parser.main(["convert", str(splat_files / name), str(tmp_path / "a.ply")]) == 1
    assert_our_bug(capsys.readouterr().err, bugs, kind)


@pytest.mark.parametrize("kind", BUGS)
@pytest.mark.parametrize(
    ("module", "function"), [(meshes, "_triangles"), (containers, "unpack"), (tileset, "_children")]
)
def test_a_bug_in_a_tile_decoder_is_ours_and_logged_once(
    tmp_path, monkeypatch, bugs, module, function, kind
):
    monkeypatch.setattr(module, function, broken(kind))
    with Opened(cities.city(tmp_path, 2)) as opened:
        opened.settle(NEAR, rules=EVERYTHING)
        assert_our_bug(opened.faults[-1], bugs, kind)


def test_a_bug_in_opening_a_tileset_is_ours(scene, tmp_path, monkeypatch, bugs):
    monkeypatch.setattr(tileset, "_tile", broken(KeyError))
    with pytest.raises(RuntimeError) as report:
        tile_scenes.stream(cities.city(tmp_path, 1))
    assert_our_bug(str(report.value), bugs, KeyError)
    assert not octant.stats(scene).tile_faults


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b'{"a":' * 100_000, "nested too deeply"),
        (b'{"a": 1' + b"0" * 5000 + b"}", "endless number"),
        (b'{\n"a": }', "breaks at line 2, column 6"),
        (struct.pack("<4sIII", b"cmpt", 1, 16, 1), "cut short"),
        (
            b"".join(struct.pack("<4sIII", b"cmpt", 1, 16 * n, 1) for n in range(5000, 0, -1)),
            "over 16 levels deep",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_tile_past_a_limit_is_refused(tmp_path, data, cause):
    with Opened(cities.single(tmp_path, data)) as opened:
        opened.settle(NEAR)
        assert cause in opened.faults[0]


def test_null_stands_for_absent_and_a_tile_may_quote_its_numbers(tmp_path):
    nulls = dict.fromkeys(["children", "transform", "extensions", "viewerRequestVolume"])
    quoted = {"geometricError": "0.0", "volume": {"sphere": ["0", "-0.5", "0", "2e0"]}}
    with Opened(cities.single(tmp_path, rich_glb(), **quoted, **nulls)) as opened:
        assert opened.settle(NEAR) == ["tile.glb"]
    assert len(captures.read(write_sog(tmp_path / "scan", shN=None, comments=None))) == 15
