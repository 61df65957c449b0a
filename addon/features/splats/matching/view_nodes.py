"""A scene's view transform in compositor nodes, forwards and backwards."""

from dataclasses import dataclass

import bpy

from ....base.nodes.graph import Graph, Value
from ....base.nodes.groups import grouped
from ....base.nodes.srgb import decoded, encoded

# The colour spaces that Blender's own views lead to, on an sRGB display.
COLOUR_SPACES = {
    "AgX": "AgX Base sRGB",
    "Filmic": "Filmic sRGB",
    "Khronos PBR Neutral": "Khronos PBR Neutral sRGB",
    "ACES 1.3": "ACES 1.3 sRGB",
    "ACES 2.0": "ACES 2.0 sRGB",
}
_FOR_INSPECTION = {"Raw", "False Color", "Filmic Log"}


@dataclass(frozen=True)
class View:
    transform: str = "Standard"
    look: str = "None"
    display: str = "sRGB"
    saves_light: bool = False  # whether the scene's files hold light, for later work


def has_looks() -> bool:
    """Whether the compositor can apply any view, with its look. Blender 4.5's knows only spaces."""
    return hasattr(bpy.types, "CompositorNodeConvertToDisplay")


@grouped("To Display")
def displayed(g: Graph, light: Value, exposure: Value, gamma: Value, view: View) -> Value:
    shown = _converted(g, light * 2**exposure, view, backwards=False)
    return _power(g, shown, 1.0 / gamma)


@grouped("From Display")
def undisplayed(g: Graph, colour: Value, exposure: Value, gamma: Value, view: View) -> Value:
    """The light that the view shows as this colour, or as near to it as the view can come."""
    return _converted(g, _power(g, colour, gamma), view, backwards=True) / 2**exposure


def _power(g: Graph, colour: Value, exponent: Value) -> Value:
    inside = g.math("MINIMUM", g.math("MAXIMUM", colour.then("ShaderNodeVectorMath"), 0), 1)
    return g.vector(*(part**exponent for part in inside.xyz()))


def _converted(g: Graph, colour: Value, view: View, backwards: bool) -> Value:
    if has_looks() and view.transform not in _FOR_INSPECTION:
        node = g.add("CompositorNodeConvertToDisplay", colour, backwards)
        node.display_settings.display_device = view.display
        node.view_settings.view_transform, node.view_settings.look = view.transform, view.look
    elif space := COLOUR_SPACES.get(view.transform):
        node = g.add("CompositorNodeConvertColorSpace", colour)
        ends = ("Linear Rec.709", space)
        node.from_color_space, node.to_color_space = reversed(ends) if backwards else ends
    else:
        return (decoded if backwards else encoded)(g, colour)
    return g.value(node.outputs[0]).then("ShaderNodeVectorMath")
