"""A mistyped address gets one sentence, wherever it stands, and its secrets stay out of it."""

import logging

import bpy
import cities
import pytest
import requests
from messages import assert_sentence
from tile_scenes import faults, shown, stream
from tile_server import Server
from tile_views import QUICK, Opened, viewer

from octant import OctantError
from octant.addon.app.cli import parser, scene_setup
from octant.addon.base import preferences
from octant.addon.features.tiles import keys, streaming
from octant.core.tiles.fetching import Key, Network

NEAR = viewer((0, -3, 3), (0, 0, 0))

TILE = cities.Glb().quads(cities.square()).bytes()
ADDRESSES = [
    *("http://[127.0.0.1/t.json", "http://127.0.0.1]/t.json", "http://[nonsense]/t.json"),
    *("http://127.0.0.1:port/t.json", "http://127.0.0.1:99999/t.json", "http://127.0.0.1:-1/"),
    *("http://", "http:///t.json", "http://127.0.0.1 /t.json", "http://127.0.0.1\u2100/t.json"),
    *("htp://127.0.0.1/t.json", "http://me:s3cret@127.0.0.1:x/t.json", "file://[/t.json"),
    "file:///t%00.json",
]
PATHS = ["~nobody-at-all/t.json", "x" * 5000, "127.0.0.1/t.json", "data:,{", "a\nb.json"]


def assert_discreet(message):
    assert_sentence(message.strip())
    assert "s3cret" not in message


@pytest.mark.parametrize("given", ADDRESSES + PATHS, ids=lambda given: given[:40])
def test_in_the_operator_the_property_and_the_command_line(scene, tmp_path, capfd, given):
    assert not bpy.app.online_access
    source = f"{given}?key=s3cret"
    with pytest.raises(RuntimeError) as report:
        bpy.ops.octant.import_tileset(source=source)
    assert_discreet(str(report.value))
    assert not keys.current().host_keys

    root = stream(good := cities.single(tmp_path, TILE))
    root.octant.tiles.source = source
    assert "s3cret" not in root.octant.tiles.source
    while streaming.tick():
        pass
    assert_discreet(*faults())
    root.octant.tiles.source = str(good)
    bpy.ops.octant.update_tiles()
    assert shown() and not faults()

    capfd.readouterr()
    assert parser.main(["tiles", source]) == 1
    assert_discreet(capfd.readouterr().err)


@pytest.mark.parametrize(
    "source", ["127.0.0.1/t.json?key=s3cret", "//127.0.0.1/t.json?s3cret", "me:s3cret@127.0.0.1"]
)
def test_without_a_scheme_it_is_no_path_and_its_secret_is_not_saved(scene, tmp_path, source):
    stream(cities.single(tmp_path, TILE)).octant.tiles.source = source
    with pytest.raises(RuntimeError, match="has an address that is not valid") as report:
        bpy.ops.octant.update_tiles()
    assert_discreet(str(report.value))
    assert not shown() and not keys.current().host_keys
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "a.blend"), compress=False)
    assert b"s3cret" not in (tmp_path / "a.blend").read_bytes()


def test_a_path_may_hold_a_question_mark(scene, tmp_path):
    path = str(cities.single(tmp_path / "final?v=2", TILE))
    root = stream(path)
    root.octant.tiles.source = path
    bpy.ops.octant.update_tiles()
    assert root.octant.tiles.source == path and shown() and not faults()


@pytest.mark.parametrize(
    "uri", [*ADDRESSES, "a\0.glb", "%00", "x" * 5000, "data:;base64,A"], ids=len
)
def test_inside_a_tileset_or_a_tile(tmp_path, uri, caplog):
    uri += "?key=s3cret" * (not uri.startswith("data:"))
    with Opened(cities.single(tmp_path / "a", TILE, content={"uri": uri})) as opened:
        assert not opened.settle(NEAR)
        assert_discreet(*opened.faults)
    naming = cities.Glb(images=[{"uri": uri}], textures=[{"source": 0}])
    material = {"pbrMetallicRoughness": {"baseColorTexture": {"index": 0}}}
    naming.quads(corners := cities.square(), corners[..., :2], material)
    with Opened(cities.single(tmp_path / "b", naming.bytes())) as opened:
        assert opened.settle(NEAR) == ["tile.glb"]
    assert "A texture is left out" in caplog.text and "s3cret" not in caplog.text


@pytest.mark.parametrize("place", ["[127.0.0.1", "127.0.0.1:port", "127.0.0.1:99999", "\xff:x"])
def test_in_a_redirect(tmp_path, place):
    with Server(tmp_path) as server, pytest.raises(OctantError) as error:
        server.faults["t.json"] = [f"http://{place}/t.json?key=s3cret"]
        Opened(f"{server.address}/t.json", QUICK)
    assert_discreet(str(error.value))


@pytest.mark.parametrize(
    "header", ["X-Key: s3cret\nmore", "X-Key: s3cret€", "Clé: s3cret", ": s3cret"]
)
def test_in_a_host_key(scene, tmp_path, header):
    keys = preferences.current().host_keys
    for host in (*ADDRESSES, ""):
        keys.add().host = host
    with Server(cities.single(tmp_path, TILE).parent) as server, scene_setup.online(True):
        stream(f"{server.address}/tileset.json")
        assert shown()
        key = keys.add()
        key.host, key.header = server.address, header
        with pytest.raises(RuntimeError, match="its key") as report:
            bpy.ops.octant.update_tiles()
    assert_discreet(str(report.value))


def test_the_log_of_a_bug_holds_no_secret(tmp_path, monkeypatch, bugs):
    def fail(_session, address, headers, **_):
        raise TypeError(address, headers)

    secret, host = "s3" + "cret", "http://127.0.0.1:9"
    key = Key(host, f"key={secret}", (("Authorization", f"Bearer {secret}2"),))
    monkeypatch.setattr(requests.Session, "get", fail)
    source = cities.single(tmp_path, b"", content={"uri": f"{host}/a.glb?session={secret}3"})
    with Opened(source, Network(True, (key,))) as opened:
        opened.settle(NEAR)
    logged = logging.Formatter().format(bugs.pop())
    assert f"TypeError: ('{host}/a.glb?***" in logged and secret not in logged


def test_a_damaged_cache_is_named(tmp_path):
    (tmp_path / "cache.db").write_text("Some notes that are no database. " * 9)
    with pytest.raises(OctantError, match=r"The tile cache in .* delete that folder"):
        Opened(tmp_path, Network(cache_folder=tmp_path, cache_bytes=1))
