"""Redirects, Retry-After and cache headers, against servers on loopback."""

import shutil
import subprocess
import time
from contextlib import closing
from dataclasses import replace
from email.utils import formatdate
from threading import Event

import cities
import pytest
from tile_server import Server
from tile_views import QUICK, Opened, viewer

from octant import OctantError
from octant.core.tiles.fetching import Fetcher, Key

NEAR = viewer((0, -10, 1400), (0, 0, 0))


@pytest.fixture
def get(server, tmp_path):
    """Fetches one file through a disk cache, as a new run of Blender would."""
    (server.folder / "a").write_text("old")

    def get(**changes):
        network = replace(QUICK, cache_folder=tmp_path / "cache", cache_bytes=1 << 20, **changes)
        with closing(Fetcher(network)) as fetcher:
            return fetcher.get(f"{server.address}/a", Event()).data.decode()

    return get


@pytest.mark.parametrize(
    ("headers", "second", "offline"),
    [
        ({}, "old", True),
        ({"Cache-Control": "private, max-age=100, must-revalidate"}, "old", True),
        ({"Expires": formatdate(2**32 + 5, usegmt=True)}, "old", True),
        ({"Cache-Control": "max-age=" + "9" * 30}, "old", True),
        ({"Cache-Control": "max-age=100", "Age": "101"}, "new", True),
        ({"Cache-Control": "max-age=1, stale-while-revalidate=99", "Age": "2"}, "new", True),
        ({"Cache-Control": "max-age=100, must-revalidate", "Age": "101"}, "new", False),
        ({"Cache-Control": "no-store"}, "new", False),
        ({"Cache-Control": "no-cache"}, "new", False),
        ({"Expires": "nonsense"}, "new", False),
        ({"Vary": "*"}, "new", False),
    ],
)
def test_the_cache_follows_the_headers(server, get, headers, second, offline):
    server.headers = headers
    assert get() == "old"
    (server.folder / "a").write_text("new")
    assert get() == second
    if offline:
        assert get(online=False) == second
    else:
        with pytest.raises(OctantError, match="Allow Online Access"):
            get(online=False)


def test_a_stale_file_is_asked_about_and_not_sent_again(server, get):
    server.headers = {"Cache-Control": "max-age=0", "ETag": '"1"'}
    assert [get(), get(), get()] == ["old"] * 3
    (server.folder / "a").write_text("new")
    server.headers["ETag"] = '"2"'
    assert get() == "new"
    server.headers["Cache-Control"] = "max-age=100"
    assert [get(), get()] == ["new"] * 2
    assert server.statuses == [200, 304, 304, 200, 304]


def test_a_passing_redirect_is_reused_only_offline(server, get):
    (server.folder / "b").write_text("elsewhere")
    server.faults["a"] = ["/b"]
    assert [get(), get(online=False)] == ["elsewhere"] * 2
    time.sleep(0.01)
    assert get() == "old"


def test_retry_after_pauses_the_whole_host(server):
    server.faults["a"] = [(429, {"Retry-After": "1"})]
    with closing(Fetcher(replace(QUICK, attempts=1))) as fetcher:
        with pytest.raises(OctantError, match="429"):
            fetcher.get(f"{server.address}/a", Event())
        fetcher.get(server.source, Event())
    assert server.times("tileset.json")[0] - server.times("a")[0] >= 1


@pytest.mark.parametrize("dated", [False, True])
def test_a_long_pause_fails_at_once_and_says_how_long(server, dated):
    pause = formatdate(time.time() + 3600, usegmt=True) if dated else "3600"
    server.faults["tileset.json"] = [(503, {"Retry-After": pause})]
    with pytest.raises(OctantError, match="a pause of 60 minutes"):
        Opened(server.source, QUICK)
    assert len(server.requests) == 1


@pytest.mark.parametrize("pause", ["soon", "-1", "Thu, 01 Jan 1970 00:00:00 GMT"])
def test_a_senseless_pause_is_ignored(server, pause):
    server.faults["tileset.json"] = [(503, {"Retry-After": pause})]
    with Opened(server.source, QUICK) as opened:
        assert len(opened.settle(NEAR)) == 4


def test_a_redirect_keeps_the_query_for_the_tiles(server):
    server.faults["old.json"] = ["/tileset.json?extra=1"]
    network = replace(QUICK, keys=(Key(server.address, "key=s3cret"),))
    with Opened(f"{server.address}/old.json?v=2", network) as opened:
        assert len(opened.settle(NEAR)) == 4
    assert {query for _, query, _, _ in server.requests[1:]} == {"extra=1&v=2&key=s3cret"}


def test_another_host_gets_only_the_query_that_it_is_given(server):
    network = replace(QUICK, keys=(Key(server.address, "key=s3cret"),))
    with Server(server.folder) as other:
        server.faults["tileset.json"] = [f"{other.address}/tileset.json?key=signed"]
        with Opened(f"{server.source}?v=2", network) as opened:
            assert len(opened.settle(NEAR)) == 4
    assert {query for _, query, _, _ in other.requests} == {"key=signed"}


@pytest.mark.parametrize(("status", "fails"), [(404, False), (503, True)])
def test_an_outage_fails_a_tile_where_an_absent_texture_does_not(server, status, fails):
    glb = cities.Glb(images=[{"uri": "a.png"}], textures=[{"source": 0}])
    (server.folder / "1-0-0.glb").write_bytes(glb.quads(cities.square((0, 0), 9)).bytes())
    server.faults["a.png"] = [status] * QUICK.attempts
    with Opened(server.source, QUICK) as opened:
        opened.settle(NEAR)
        assert opened.faults == ["a.png got error 503 from 127.0.0.1; retry later."] * fails
    assert server.times("a.png")


def test_endless_redirects_end(server):
    server.faults["tileset.json"] = ["/tileset.json"] * 99
    with pytest.raises(OctantError, match="answer is not valid"):
        Opened(server.source, QUICK)


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl, to make a certificate")
@pytest.mark.parametrize("upgrade", [True, False])
def test_a_key_follows_to_https_and_never_back(server, tmp_path, monkeypatch, upgrade):
    command = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=x"
    )
    command += " -addext subjectAltName=IP:127.0.0.1 -keyout key -out cert"
    subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)
    (both := tmp_path / "both").write_text(
        (tmp_path / "key").read_text() + (tmp_path / "cert").read_text()
    )
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "cert"))
    with Server(server.folder, tls=both) as secure:
        first, second = (server, secure) if upgrade else (secure, server)
        first.faults["tileset.json"] = [f"{second.address}/tileset.json"]
        key = Key(first.address, "key=s3cret", (("Authorization", "Bearer s3cret"),))
        with Opened(f"{first.address}/tileset.json", replace(QUICK, keys=(key,))) as opened:
            assert len(opened.settle(NEAR)) == 4
    sent = {(query, headers.get("Authorization")) for _, query, headers, _ in second.requests}
    assert sent == {("key=s3cret", "Bearer s3cret") if upgrade else ("", None)}
