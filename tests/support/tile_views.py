"""Looking at tilesets through the core alone."""

import multiprocessing
import os
import subprocess
import sys
import threading
import time

import cities
import numpy as np

from octant import OctantError
from octant.core import worker_process
from octant.core.tiles import addresses, worker
from octant.core.tiles.fetching import Network
from octant.core.tiles.loading import TileLoader, TileWorker
from octant.core.tiles.scheduler import Limits, Scheduler
from octant.core.tiles.selection import Rules, Viewer
from octant.core.view import Projection, View
from octant.core.worker_process import Caller

SIZE, HALF_HEIGHT = (1280, 720), 0.4
QUICK = Network(online=True, timeout=0.5, attempts=4, first_wait=0.04, longest_wait=0.08)


def view(eye, target, up=(0, 0, 1), orthographic=0):
    back = np.subtract(eye, target, dtype=float)
    right = np.cross(up, back)
    axes = np.array([right, np.cross(back, right), back])
    pose = np.eye(4)
    pose[:3] = np.column_stack([(axes / np.linalg.norm(axes, axis=1, keepdims=True)).T, eye])
    half = np.array(SIZE) / SIZE[1] * (orthographic or HALF_HEIGHT)
    projection = Projection.ORTHOGRAPHIC if orthographic else Projection.PERSPECTIVE
    return View(pose, projection, -half, half, 0.01, 1e8, SIZE)


def viewer(*arguments, **options):
    return Viewer(view(*arguments, **options), np.eye(4))


class Shelf:
    """A store that only keeps count."""

    show_seconds = 0

    def __init__(self):
        self.held, self.visible = {}, set()

    def commit(self, tile, decoded):
        assert tile not in self.held
        self.held[tile] = decoded

    def seconds_to_show(self, _tile):
        return self.show_seconds

    def show(self, coming, going):
        assert self.visible.isdisjoint(coming) and all(tile in self.held for tile in coming)
        self.visible = self.visible - set(going) | set(coming)

    def evict(self, tiles):
        assert self.visible.isdisjoint(tiles)
        for tile in tiles:
            self.held.pop(tile, None)


def on_a_thread():
    """The worker inside this process, where it starts at once and a test can patch it."""
    ours, theirs = multiprocessing.Pipe()
    threading.Thread(target=worker.serve, args=[Caller(theirs)], daemon=True).start()
    return ours, lambda: None


def in_a_process():
    return worker_process.launch(worker.main, [sys.executable, "-I", "-c"])


def workers():
    """The ids of the worker processes that this one has started, and that still run."""
    found = subprocess.run(["pgrep", "-fP", str(os.getpid()), "tiles.worker"], capture_output=True)
    return list(map(int, found.stdout.split()))


class Opened:
    def __init__(self, source, network=None, launch=on_a_thread):
        address, self.shelf = addresses.of_source(str(source)), Shelf()
        self.loader = TileLoader(TileWorker(launch), address, network or Network())
        try:
            tree = self.loader.open()
            while not tree.done():
                self.loader.receive(1, wait=1)
            self.root = tree.result()
        except Exception:
            self.loader.close()
            raise
        self.scheduler = Scheduler(self.root, self.loader, self.shelf)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.scheduler.cancel_all()
        self.loader.close()

    @property
    def faults(self):
        return [tile.fault for tile in self.scheduler.failed]

    def settle(self, *viewers, rules=None, limits=None):
        for _ in range(20_000):
            self.scheduler.tick(viewers, rules or Rules(), limits or Limits(replan=0))
            if self.scheduler.is_settled:
                return sorted(tile.name for tile in self.scheduler.shown)
            time.sleep(0.001)
        raise TimeoutError


def decoded(folder, data):
    """The parts of one tile's file."""
    with Opened(cities.single(folder, data)) as opened:
        opened.settle(viewer((0, -3, 3), (0, 0, 0)))
        if opened.faults:
            raise OctantError(opened.faults[0])
        return opened.shelf.held[opened.root].parts
