"""Functions of Values as node groups. Small trees read better, and Blender builds them faster."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any, Concatenate, ParamSpec

import bpy

from . import layout, updates
from .graph import Graph, Value

GRAPH_VERSION = 7  # raise it whenever any generated nodes change
_STAMP = "octant_function"
_SOCKET_NAMES = {"VALUE": "Float", "BOOLEAN": "Bool", "RGBA": "Color"}

P = ParamSpec("P")
# Quoted, because `typing` caches the class, which keeps bpy loaded, and then 4.5 hangs at exit.
NodeFunction = Callable[Concatenate["Graph", P], "Value"]
_Body = Callable[Concatenate["Graph", P], "Value | dict[str, Value]"]


def grouped(title: str) -> Callable[[_Body[P]], NodeFunction[P]]:
    """Make a function a node group. Values are its inputs; other arguments pick a variant.

    It may return several outputs by name. A call gives the first, and so the others.
    """

    def decorate(function: _Body[P]) -> NodeFunction[P]:
        signature = inspect.signature(function)

        @wraps(function)
        def call(g: Graph, /, *args: P.args, **kwargs: P.kwargs) -> Value:
            _, *arguments = signature.bind(g, *args, **kwargs).arguments.items()
            values = {name: value for name, value in arguments if isinstance(value, Value)}
            constants = {name: value for name, value in arguments if name not in values}
            # Only a group made by this Blender will do: nodes differ between versions.
            kind = g.tree.bl_idname
            key = f"{GRAPH_VERSION} {bpy.app.version[:2]} {kind} {title} {constants}"
            made = (t for t in bpy.data.node_groups if t.get(_STAMP) == key and not t.library)
            tree = next(made, None) or _build(kind, key, title, function, values, constants)
            return g.node(kind.replace("Tree", "Group"), *values.values(), node_tree=tree)

        return call

    return decorate


@updates.batching()
def _build(
    kind: str,
    key: str,
    title: str,
    function: Callable[..., Value | dict[str, Value]],
    values: dict[str, Value],
    constants: dict[str, Any],
) -> bpy.types.NodeTree:
    tree = bpy.data.node_groups.new(f".{title}", kind)  # a dot keeps it out of menus
    g = Graph(tree)
    labels = {name: name.replace("_", " ").title() for name in values}
    for name, value in values.items():
        tree.interface.new_socket(labels[name], socket_type=_socket_type(value))
    inputs = g.node("NodeGroupInput")
    result = function(g, **{name: inputs[label] for name, label in labels.items()}, **constants)
    results = result if isinstance(result, dict) else {"Result": result}
    for name, value in results.items():
        tree.interface.new_socket(name, in_out="OUTPUT", socket_type=_socket_type(value))
    g.add("NodeGroupOutput", *results.values())
    layout.arrange(tree)
    tree[_STAMP] = key
    return tree


def _socket_type(value: Value) -> str:
    return "NodeSocket" + _SOCKET_NAMES.get(value.type, value.type.title())
