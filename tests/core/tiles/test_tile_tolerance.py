"""What writers and servers send against the specification, and other readers accept."""

import json

import cities
import compressed_tiles
import numpy as np
import pytest
import tile_files
from compressed_tiles import edited, textured
from tile_server import Server
from tile_views import QUICK, Opened, decoded, viewer

from octant import OctantError

TILE = cities.Glb().quads(cities.square()).bytes()
PLAIN = compressed_tiles.read("plain.glb")
NEAR = viewer((0, -3, 3), (0, 0, 0))
LEAF = {"boundingVolume": cities.box(), "geometricError": 0, "content": {"uri": "fine.glb"}}


def family(folder, children, **root):
    (folder / "fine.glb").write_bytes(TILE)
    return cities.single(folder, TILE, **{"geometricError": 8, "children": children} | root)


def amend(source, **members):
    source.write_text(json.dumps(json.loads(source.read_text()) | members))
    return source


@pytest.mark.parametrize(
    "children",
    [
        [LEAF | {"geometricError": None}],
        [LEAF | {"geometricError": -1}],
        [LEAF | {"boundingVolume": None}],
        [LEAF | {"boundingVolume": {"box": [], "region": [], "sphere": [0, 0, 0, 2, 0]}}],
        [LEAF | {"viewerRequestVolume": {}, "refine": 1, "children": {}}],
        [LEAF | {"content": {"uri": "", "url": "fine.glb"}}],
        [LEAF | {"content": {"uri": " "}, "children": [LEAF]}],
        [None, {}, LEAF],
        LEAF,
    ],
)
def test_a_careless_child_loads(tmp_path, children):
    with Opened(family(tmp_path, children)) as opened:
        assert opened.settle(NEAR) == ["fine.glb"] and not opened.faults


def test_what_is_missing_or_unknown_is_inherited(tmp_path):
    child = LEAF | {"geometricError": None, "refine": "MERGE"}
    doubled = np.diag([2, 2, 2, 1]).ravel().tolist()
    source = family(tmp_path, [child], geometricError=None, refine="add", transform=doubled)
    about = {"asset": {"gltfUpAxis": 1}, "extensionsRequired": ["KHR_texture_basisu"]}
    with Opened(amend(source, geometricError=40, **about)) as opened:
        assert opened.settle(NEAR) == ["fine.glb", "tile.glb"]
        (below,) = opened.root.children
        assert (opened.root.error, below.error, below.additive) == (80, 40, True)
        assert below.document.up_axis == "Y"


def test_a_damaged_child_is_named_and_its_sibling_loads(tmp_path):
    with Opened(family(tmp_path, [LEAF | {"boundingVolume": {"box": [1]}}, LEAF])) as opened:
        assert opened.settle(NEAR) == ["fine.glb"]
        assert "tileset.json is damaged (a bounding volume" in opened.faults[0]


@pytest.mark.parametrize("status", [200, 204])
def test_an_empty_answer_is_an_empty_tile(tmp_path, status):
    family(tmp_path, [LEAF, LEAF | {"content": {"uri": "sea.glb"}}])
    tile_files.implicit(tmp_path / "implicit")
    with Server(tmp_path) as server:
        server.faults["sea.glb"], server.faults["2.3.3.subtree"] = [status], [status]
        with Opened(f"{server.address}/tileset.json", QUICK) as opened:
            assert opened.settle(NEAR) == ["fine.glb", "sea.glb"] and not opened.faults
        with Opened(f"{server.address}/implicit/tileset.json", QUICK) as opened:
            assert opened.settle(NEAR) == ["0.0.0.glb", "1.1.1.glb"] and not opened.faults
    with pytest.raises(OctantError, match="copy it again"):
        decoded(tmp_path, b"")


def primitive(document):
    return document["meshes"][0]["primitives"][0]


def colour_texture(document):
    return document["materials"][0]["pbrMetallicRoughness"]["baseColorTexture"]


def add_node(document, **node):
    document["scenes"][0]["nodes"].append(len(document["nodes"]))
    document["nodes"].append(node)


CARELESS = {
    "no asset": (lambda d: d.pop("asset"), True),
    "scene": (lambda d: d.update(scene=4), True),
    "node's mesh": (lambda d: add_node(d, mesh=7), True),
    "node's child": (lambda d: add_node(d, children=[70]), True),
    "scene's node": (lambda d: d["scenes"][0]["nodes"].append(70), True),
    "sampler": (lambda d: d["textures"][0].update(sampler=-1), True),
    "empty meshes": (lambda d: d["meshes"].extend([{}, {"primitives": [{}]}]), True),
    "stride": (lambda d: d["bufferViews"][0].update(byteStride=0), True),
    "view extension": (lambda d: d["bufferViews"][0].update(extensions={"ACME_note": {}}), True),
    "short normals": (lambda d: d["accessors"][1].update(count=3), True),
    "no normals": (lambda d: d["accessors"][1].pop("bufferView"), True),
    "short UVs": (lambda d: d["accessors"][2].update(count=3), False),
    "material": (lambda d: primitive(d).update(material=-1), False),
    "texture": (lambda d: colour_texture(d).update(index=9), False),
    "source": (lambda d: d["textures"][0].pop("source"), False),
    "image": (lambda d: d["images"][0].pop("bufferView"), False),
    "not an image": (lambda d: d["images"][0].update(bufferView=0), False),
}


@pytest.mark.parametrize("name", CARELESS)
def test_a_careless_gltf_keeps_its_triangles(tmp_path, name):
    change, keeps_texture = CARELESS[name]
    (part,) = decoded(tmp_path, edited(PLAIN, change))
    assert len(part.geometry.triangles) == 96 and bool(part.pictures) == keeps_texture


def test_a_tile_whose_only_mesh_is_absent_is_named(tmp_path):
    with pytest.raises(OctantError, match="is damaged"):
        decoded(tmp_path, edited(TILE, lambda d: d["nodes"][0].update(mesh=7)))


def test_json_padded_with_zeros_and_names_in_a_local_encoding(tmp_path):
    document = {}
    edited(TILE, document.update)
    text = json.dumps(document | {"extras": "建筑"}, ensure_ascii=False).encode("gbk")
    (part,) = decoded(tmp_path, compressed_tiles.with_json(TILE, text + bytes(5)))
    assert len(part.geometry.triangles) == 2


def test_a_node_may_have_two_parents_but_not_be_its_own(tmp_path):
    def with_parents(*children):
        nodes = [{"mesh": 0}, *({"children": [each]} for each in children)]
        return edited(TILE, lambda d: d.update(nodes=nodes, scenes=[{"nodes": [1, 2]}]))

    assert len(decoded(tmp_path, with_parents(0, 0))[0].geometry.triangles) == 4
    with pytest.raises(OctantError, match="not a tree"):
        decoded(tmp_path, with_parents(0, 2))


def test_common_materials_give_their_colour(tmp_path):
    common = {"technique": "CONSTANT", "values": {"diffuse": [1, 0, 0, 1]}}
    glb = cities.Glb(extensionsRequired=["KHR_materials_common"])
    glb.quads(cities.square(), material={"extensions": {"KHR_materials_common": common}})
    (spec,) = decoded(tmp_path, glb.bytes())[0].geometry.specs
    assert spec.unlit and spec.colour == (1, 0, 0, 1)


def test_points_do_without_colours_that_have_no_place(tmp_path):
    data = tile_files.points(POSITION=tile_files.PLACES.astype("<f4"), RGB={})
    assert len(decoded(tmp_path, data)[0].geometry.positions) == 25


@pytest.mark.parametrize("fault", [404, 403, 204, "local"])
def test_a_missing_texture_is_named_once_and_loses_no_tile(tmp_path, caplog, fault):
    image = tmp_path / "wall.ktx2"
    image.write_bytes(compressed_tiles.read("uastc.ktx2"))
    family(tmp_path, [LEAF, LEAF])
    uri = image.as_uri() if fault == "local" else image.name
    (tmp_path / "fine.glb").write_bytes(textured(uri).bytes())
    with Server(tmp_path) as server, Opened(f"{server.address}/tileset.json", QUICK) as opened:
        server.faults[image.name] = [fault] * 9
        assert opened.settle(NEAR) == ["fine.glb"] * 2 and not opened.faults
        assert not any(each.parts[0].pictures for each in opened.shelf.held.values())
    assert caplog.text.count("A texture is left out") == 1


def test_a_texture_falls_back_on_its_other_image(tmp_path, caplog):
    glb = textured(compressed_tiles.read("uastc.ktx2"))
    glb.document["images"].append({"uri": "gone.png"})
    glb.document["textures"][0]["source"] = 1
    assert decoded(tmp_path, glb.bytes())[0].pictures and not caplog.text


@pytest.mark.parametrize("levels", [{"availableLevels": 2000}, {"maximumLevel": 1999}])
def test_too_many_implicit_levels_are_refused_on_opening(tmp_path, levels):
    tiling = {"subdivisionScheme": "OCTREE", "subtreeLevels": 2, "subtrees": {"uri": "a"}}
    with pytest.raises(OctantError, match=r"^tileset.json has 2,000 implicit levels.*; set its"):
        Opened(cities.single(tmp_path, TILE, implicitTiling=tiling | levels))
