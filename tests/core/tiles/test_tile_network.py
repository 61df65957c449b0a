"""Fetching from servers on loopback."""

import gc
import gzip
import threading
import time
from dataclasses import replace

import cities
import numpy as np
import pytest
from tile_server import Server
from tile_views import QUICK, Opened, viewer

from octant import OctantError
from octant.core.tiles import fetching
from octant.core.tiles.fetching import Key, Network
from octant.core.tiles.scheduler import Limits
from octant.core.tiles.selection import Rules

NEAR = viewer((0, -10, 1400), (0, 0, 0))
ALL = ["1-0-0.glb", "1-0-1.glb", "1-1-0.glb", "1-1-1.glb"]


@pytest.fixture
def other(server):
    with Server(server.folder) as running:
        yield running


@pytest.mark.parametrize("fault", [429, 500, 503, "reset", "cut", 0.8])
def test_a_passing_fault_is_retried(server, fault):
    server.faults["1-0-1.glb"] = [fault]
    with Opened(server.source, QUICK) as opened:
        assert opened.settle(NEAR) == ALL
    assert [len(server.times(name)) for name in ALL] == [1, 2, 1, 1]


def test_waits_grow_and_attempts_end(server):
    server.faults["1-0-1.glb"] = [500] * 4
    with Opened(server.source, QUICK) as opened:
        assert opened.settle(NEAR) == ["0-0-0.glb"]
        assert opened.faults == ["1-0-1.glb got error 500 from 127.0.0.1; retry later."]
        assert (np.diff(server.times("1-0-1.glb")) >= (0.04, 0.08, 0.08)).all()
        opened.scheduler.retry(opened.scheduler.failed)
        assert opened.settle(NEAR) == ALL


@pytest.mark.parametrize(
    ("fault", "cause"),
    [(404, "error 404"), (403, "key"), ("huge", "over 256 MB"), (None, "is not glTF")],
)
def test_a_lasting_fault_is_asked_for_once(server, fault, cause):
    server.faults["1-0-1.glb"] = [fault]
    (server.folder / "1-0-1.glb").write_text("<html>Please log in</html>")
    with Opened(server.source, QUICK) as opened:
        assert opened.settle(NEAR) == ["0-0-0.glb"]
        assert cause in opened.faults[0]
    assert len(server.times("1-0-1.glb")) == 1


def test_unzipping_stops_at_the_limit(server, monkeypatch):
    monkeypatch.setattr(fetching, "LARGEST_FILE", 1 << 20)
    (server.folder / "1-0-1.glb").write_bytes(gzip.compress(bytes(8 << 20)))
    with Opened(server.source, QUICK) as opened:
        opened.settle(NEAR)
        assert "is over 1 MB" in opened.faults[0]


def test_queries_and_keys_stay_on_their_host(server, other):
    source = server.folder / "tileset.json"
    source.write_text(source.read_text().replace("1-0-0.glb", f"{other.address}/1-0-0.glb"))
    server.faults["1-0-1.glb"] = [f"{other.address}/1-0-1.glb"]
    server.faults["1-1-1.glb"] = [404]
    key = Key(server.address, "key=s3cret", (("X-Key", "s3cret"),))
    with Opened(f"{server.source}?v=a%2Fb", replace(QUICK, keys=(key,))) as opened:
        opened.settle(NEAR)
        assert len(opened.faults) == 1 and "s3cret" not in f"{opened.faults} {key}"
    assert {(query, headers["X-Key"]) for _, query, headers, _ in server.requests} == {
        ("v=a%2Fb&key=s3cret", "s3cret")
    }
    assert sorted((name, query) for name, query, _, _ in other.requests) == [
        (n, "") for n in ALL[:2]
    ]
    assert "s3cret" not in str(other.requests)


def test_a_remote_tileset_cannot_name_local_files(server):
    source, local = server.folder / "tileset.json", (server.folder / "1-0-0.glb").as_uri()
    source.write_text(source.read_text().replace("1-0-0.glb", local))
    server.faults["1-0-1.glb"] = [local]
    model = f'{{"asset": {{}}, "buffers": [{{"uri": "{local}"}}]}}'
    (server.folder / "1-1-0.glb").write_text(model)
    with Opened(server.source, QUICK) as opened:
        assert opened.settle(NEAR) == ["0-0-0.glb"]
        assert sorted(tile.name for tile in opened.scheduler.failed) == ALL[:3]


def test_offline_asks_nothing_but_the_cache(server, tmp_path):
    with pytest.raises(OctantError, match="Allow Online Access"):
        Opened(server.source, Network())
    assert not server.requests
    caching = replace(QUICK, cache_folder=tmp_path / "cache", cache_bytes=1 << 20)
    for network in (caching, caching, replace(caching, online=False)):
        with Opened(f"{server.source}?key=s3cret", network) as opened:
            assert opened.settle(NEAR) == ALL
    assert len(server.requests) == 6


def test_the_cache_keeps_to_its_size(tmp_path):
    folder, limit = tmp_path / "cache", 400_000
    with Server(cities.city(tmp_path / "city", 3, houses=12, error=500).parent) as server:
        network = replace(QUICK, cache_folder=folder, cache_bytes=limit)
        with Opened(f"{server.address}/tileset.json", network) as opened:
            assert len(opened.settle(NEAR)) == 16
    assert sum(path.stat().st_size for path in server.folder.iterdir()) > 3 * limit
    assert sum(path.stat().st_size for path in folder.rglob("*.val")) <= limit


def test_workers_stop_in_the_middle_of_a_wait(server):
    before = set(threading.enumerate())
    server.faults["0-0-0.glb"] = [500]
    with Opened(server.source, replace(QUICK, first_wait=100, longest_wait=100)) as opened:
        opened.scheduler.tick([NEAR], Rules(), Limits())
        while not server.times("0-0-0.glb"):
            time.sleep(0.01)
        workers = [t for t in set(threading.enumerate()) - before if "Pool" in t.name and t.ident]
    deadline = time.monotonic() + 20
    for worker in workers:
        while worker.is_alive() and time.monotonic() < deadline:
            gc.collect()  # an idle decoder ends when its pool is freed
            worker.join(0.1)
    assert workers and not any(worker.is_alive() for worker in workers)
