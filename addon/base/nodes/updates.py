"""Making many changes to a node tree for the price of one update.

Blender updates a whole tree after each change from Python, so building takes the square of its
size. It skips that while another update is running, and a tree type of our own lets us run then.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager

import bpy

_waiting: list[tuple[Callable[[], None], Future[None]]] = []
_triggers: list[bpy.types.NodeTree] = []


def _run_waiting() -> None:
    while _waiting:
        change, outcome = _waiting.pop()
        try:
            outcome.set_result(change())
        except Exception as error:  # Blender would only print it
            outcome.set_exception(error)


@contextmanager
def batching() -> Iterator[None]:
    """Allow `at_once`. That has a price of its own, which a few nodes do not repay."""
    if _triggers:
        yield
        return
    members = {"bl_label": "", "bl_icon": "NONE", "update": lambda tree: _run_waiting()}
    kind = type("OCTANT_NT_trigger", (bpy.types.NodeTree,), members)
    bpy.utils.register_class(kind)
    _triggers.append(bpy.data.node_groups.new(".Octant", kind.__name__))
    try:
        _triggers[0].nodes.new("NodeReroute")
        yield
    finally:
        bpy.data.node_groups.remove(_triggers.pop())
        bpy.utils.unregister_class(kind)


def is_batching() -> bool:
    return bool(_triggers)


def at_once(tree: bpy.types.NodeTree, change: Callable[[], None]) -> None:
    """While batching, run `change` and then update `tree`. Until then new sockets are not there."""
    outcome: Future[None] = Future()
    _waiting.append((change, outcome))
    _touch(_triggers[0])
    _run_waiting()  # in case Blender has not
    outcome.result()
    _touch(tree)


def _touch(tree: bpy.types.NodeTree) -> None:
    node = tree.nodes[0]
    node.mute = node.mute  # any change starts an update
