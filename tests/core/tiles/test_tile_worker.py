"""The worker as a real process: its death, its parent's, and what crosses between them."""

import json
import os
import signal
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import cities
import pytest
import tile_services
from checkout import ROOT
from messages import assert_sentence
from tile_views import QUICK, Opened, in_a_process, viewer, workers

from octant import OctantError
from octant.core import worker_process
from octant.core.tiles import worker
from octant.core.tiles.scheduler import Limits
from octant.core.tiles.selection import Rules

NEAR = viewer((0, -10, 1400), (0, 0, 0))
ALL = ["1-0-0.glb", "1-0-1.glb", "1-1-0.glb", "1-1-1.glb"]


def with_decoder(statement):
    """A launcher whose worker runs a statement before it decodes each `model`."""
    patch = f"""
gltf = importlib.import_module("octant.core.tiles.content.gltf")
def parts(model, *others, plain=gltf.parts):
    {statement}
    return plain(model, *others)
gltf.parts = parts
"""
    mark = "    pipe = "
    boot = f"import sys; exec(sys.argv[1].replace({mark!r}, {f'    exec({patch!r}); pipe = '!r}))"
    return lambda: worker_process.launch(worker.main, [sys.executable, "-I", "-c", boot])


def test_a_killed_worker_is_replaced_and_loses_no_tile(server):
    server.faults["1-0-1.glb"] = [0.4]
    with Opened(server.source, QUICK, in_a_process) as opened:
        while not server.times("1-0-1.glb"):
            opened.scheduler.tick([NEAR], Rules(), Limits(replan=0))
        os.kill(first := workers()[0], signal.SIGKILL)
        assert opened.settle(NEAR) == ALL and not opened.faults
        assert len(workers()) == 1 and first not in workers()
    assert not workers()


def test_after_a_death_a_silent_server_holds_up_no_other_tile(server):
    server.faults["0-0-0.glb"] = [20.0, 20.0]
    with Opened(server.source, replace(QUICK, timeout=30), in_a_process) as opened:
        while not server.times("0-0-0.glb"):
            opened.scheduler.tick([NEAR], Rules(), Limits(replan=0, fetches=1))
        os.kill(workers()[0], signal.SIGKILL)
        while len(server.times("0-0-0.glb")) < 2:
            opened.loader.receive(1, wait=0.01)
        while len(opened.shelf.held) < 4:
            opened.scheduler.tick([NEAR], Rules(), Limits(replan=0))
        assert sorted(tile.name for tile in opened.shelf.held) == ALL


def test_a_tile_that_crashes_the_worker_is_the_only_one_that_fails(server):
    launch = with_decoder("model.name == '1-0-1.glb' and os.kill(os.getpid(), 9)")
    with Opened(server.source, QUICK, launch) as opened:
        assert opened.settle(NEAR) == ["0-0-0.glb"]
        (fault,) = opened.faults
        assert fault.startswith("1-0-1.glb crashed its decoder") and len(opened.shelf.held) == 4
        assert_sentence(fault)


def test_a_bug_in_the_worker_is_logged_here_once_and_without_keys(server, bugs):
    launch = with_decoder("raise KeyError(model.name[:0] + 'https://a.example/b?s3' + 'cret')")
    with Opened(server.source, QUICK, launch) as opened:
        opened.settle(NEAR)
        assert len(opened.faults) == 5 and "a bug in Octant" in opened.faults[0]
    logged = bugs.pop().getMessage()
    assert "Traceback" in logged and "KeyError" in logged and "s3cret" not in logged


def test_a_new_worker_keeps_the_session_that_was_paid_for(tmp_path, monkeypatch):
    with tile_services.running(cities.city(tmp_path / "city", 2).parent, monkeypatch) as ion:
        source = f"{ion.google.address}/v1/3dtiles/root.json?key={tile_services.KEY}"
        with Opened(source, QUICK, in_a_process) as opened:
            os.kill(workers()[0], signal.SIGKILL)
            assert opened.settle(NEAR) == ALL and ion.google.sessions == 1
            assert not opened.loader.terms.may_keep


@pytest.mark.parametrize("command", [["/no/such/python"], [sys.executable, "-c", "pass"]])
def test_a_worker_that_cannot_start_gets_a_sentence(server, command):
    with pytest.raises(OctantError, match=r"^tileset.json needs Octant's worker") as error:
        Opened(server.source, QUICK, lambda: worker_process.launch(worker.main, command))
    assert_sentence(str(error.value))


def test_no_worker_outlives_a_parent_that_is_killed(server):
    script = f"""
import sys; sys.path.append({str(ROOT / "tests/support")!r})
import checkout
from tile_views import *
opened = Opened({server.source!r}, QUICK, in_a_process)
print(workers()[0], flush=True)
os.kill(os.getpid(), 9)
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as parent:
        orphan = Path("/proc", parent.stdout.readline().decode().strip(), "cmdline")
    for _ in range(500):
        if not (is_alive := orphan.exists() and orphan.read_bytes()):
            break
        time.sleep(0.01)
    assert not is_alive


def test_json_too_deep_to_send_gets_a_sentence(tmp_path):
    source = cities.single(tmp_path, b"")
    about = json.dumps(json.loads(source.read_text()) | {"extras": "DEEP"})
    for depth in (400, 800, 3000, 8000):
        source.write_text(about.replace('"DEEP"', "[" * depth + "]" * depth))
        try:
            Opened(source).loader.close()
        except OctantError as error:
            assert "nested too deeply" in str(error)
