"""Functions of Values as node groups. Small trees read better, and Blender builds them faster."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any, Concatenate, ParamSpec

import bpy

from . import layout
from .graph import Graph, Value

GRAPH_VERSION = 4  # raise it whenever any generated nodes change
_STAMP = "octant_function"
_SOCKET_NAMES = {"VALUE": "Float", "BOOLEAN": "Bool", "RGBA": "Color"}

P = ParamSpec("P")
# Quoted, because `typing` caches the class, which keeps bpy loaded, and then 4.5 hangs at exit.
NodeFunction = Callable[Concatenate["Graph", P], "Value"]


def grouped(title: str) -> Callable[[NodeFunction[P]], NodeFunction[P]]:
    """Make a function a node group. Values are its inputs; other arguments pick a variant."""

    def decorate(function: NodeFunction[P]) -> NodeFunction[P]:
        @wraps(function)
        def call(g: Graph, /, *args: P.args, **kwargs: P.kwargs) -> Value:
            _, *arguments = inspect.signature(function).bind(g, *args, **kwargs).arguments.items()
            values = {name: value for name, value in arguments if isinstance(value, Value)}
            constants = {name: value for name, value in arguments if name not in values}
            # Only a group made by this Blender will do: nodes differ between versions.
            key = f"{GRAPH_VERSION} {bpy.app.version[:2]} {title} {constants}"
            made = (t for t in bpy.data.node_groups if t.get(_STAMP) == key and not t.library)
            tree = next(made, None) or _build(key, title, function, values, constants)
            return g.node("GeometryNodeGroup", *values.values(), node_tree=tree)

        return call

    return decorate


def _build(
    key: str,
    title: str,
    function: Callable[..., Value],
    values: dict[str, Value],
    constants: dict[str, Any],
) -> bpy.types.NodeTree:
    tree = bpy.data.node_groups.new(f".{title}", "GeometryNodeTree")  # a dot keeps it out of menus
    g = Graph(tree)
    labels = {name: name.replace("_", " ").title() for name in values}
    for name, value in values.items():
        tree.interface.new_socket(labels[name], socket_type=_socket_type(value))
    inputs = g.node("NodeGroupInput")
    result = function(g, **{name: inputs[label] for name, label in labels.items()}, **constants)
    tree.interface.new_socket("Result", in_out="OUTPUT", socket_type=_socket_type(result))
    g.add("NodeGroupOutput", result)
    layout.arrange(tree)
    tree[_STAMP] = key
    return tree


def _socket_type(value: Value) -> str:
    return "NodeSocket" + _SOCKET_NAMES.get(value.socket.type, value.socket.type.title())
