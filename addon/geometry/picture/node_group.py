"""The picture modifier: a capture as small quads that face the camera, a few behind each pixel."""

from functools import partial, reduce

from ...base import stamps
from ...base.nodes import fields
from ...base.nodes.graph import Graph, Value
from ...base.nodes.groups import grouped
from ...base.nodes.inputs import HIDDEN, Driven, Input
from ...base.nodes.modifier_groups import ModifierGroup
from .. import camera_nodes
from ..splats import handover_nodes
from ..splats.controls import PICTURE_MODIFIER
from ..splats.handover_nodes import AXES, BOUNCED, setting
from ..splats.materials import CORNER
from . import materials
from .frame_nodes import Frame, in_object, projected
from .quad_nodes import Quads
from .raster_nodes import rasterised

IN_SHADOW_LAYER = Driven("on", {"on": f'["{stamps.SHADOW_LAYER}"]["on"]'}, of_layer=True)
SHADOWS = Input("Shadow Layer", "Float", "Driven by the view layer", HIDDEN, driven=IN_SHADOW_LAYER)
_ANY_BLUR = Driven(
    "focus or motion or stereo",
    {
        "focus": "camera.data.dof.use_dof",
        "motion": "render.use_motion_blur",
        "stereo": "render.use_multiview",
    },
)
_BLURRED = Input("Blurred", "Float", "Driven by the scene", HIDDEN, driven=_ANY_BLUR)
# EEVEE is the first engine.
_IN_EEVEE = Driven("n * (by == 0)", {"n": "eevee.taa_render_samples", "by": "render.engine"})
SAMPLES = Input("EEVEE Samples", "Float", "Driven by the scene", HIDDEN, driven=_IN_EEVEE)
SEED = Input("Seed", "Int", "Set by Octant: its number among the scene's captures", HIDDEN)
_OVERLAP = 1.02  # of opaque quads, so that rounding opens no crack between them
_OFF_CENTRE = (0.01, 0.0, 0.0)  # or a pixel's central ray could hit both triangles of a quad
_NO_DEPTH, _CLEAR = 1e6, 1e-3


def _build(g: Graph, handed: Value) -> Value:
    frame = Frame.of_camera(g)
    with g.frame("Splats and settings"):
        relight, receives, strength, margin, antialiased = (
            setting(g, handed, name)
            for name in (*handover_nodes.SETTINGS, handover_nodes.ANTIALIASED)
        )
        points = handed.then("GeometryNodeSeparateComponents")["Mesh"]
        bounced = g.attribute(BOUNCED, "BOOLEAN")
        coarse = fields.without(points.then("GeometryNodeMeshToPoints", bounced), "radius", BOUNCED)
    with g.frame("Layers of each pixel"):
        blurred, samples = g.input(_BLURRED) > 0.5, g.input(SAMPLES)
        # A pixel's filter reaches past the frame, and a lens or a shutter reaches further.
        border = g.math("CEIL", frame.size * (margin * blurred) + 2) * (1, 1, 0)
        corner, size = border * -1, frame.size + border * 2
        ellipses = projected(g, points, ~bounced, antialiased, border, **vars(frame))
        layers = rasterised(g, ellipses, corner, size)
    with g.frame("Picture"):
        lens = frame.size, frame.to_camera, frame.window, frame.flat
        shade = g.vector(relight, strength * receives, g.choose(blurred, -1.0, 1.0) / samples)
        picture = _picture(g, layers, corner, size, blurred, shade, g.input(SEED), *lens)
    with g.frame("For the bounce object"):
        coarse = g.store(coarse, materials.RELIGHT, relight)
        receiver = g.choose(receives > 0.5, _receiver(g, layers, *lens), None)
        in_shadow_layer = g.input(SHADOWS) > 0.5
        # Vertices in an instance, which no renderer draws.
        cargo = g.choose(in_shadow_layer, receiver, coarse).then("GeometryNodePointsToVertices")
        cargo = cargo.then("GeometryNodeGeometryToInstance")
        drawn = g.choose(in_shadow_layer, cargo, g.join(picture, cargo))
        return g.choose(setting(g, handed, handover_nodes.HANDED) > 0.5, drawn, handed)


@grouped("Quads of Layers")
def _picture(
    g: Graph,
    layers: Value,
    corner: Value,
    extent: Value,
    blurred: Value,
    shade: Value,
    seed: Value,
    size: Value,
    to_camera: Value,
    window: Value,
    flat: Value,
) -> Value:
    weight, before, cover = (g.attribute(name, "FLOAT") for name in ("weight", "before", "cover"))
    last, centre = g.attribute("last", "BOOLEAN"), fields.position(g)
    pixels = fields.only(layers, last)
    quads = Quads(g.join(fields.only(layers, weight > 0.0), _rim(g, pixels, corner, extent)))
    own, is_last = quads.at_vertices(centre), quads.at_vertices(last)
    x, y, _ = (own + quads.corner / 2).xyz()
    # Rays that leave the camera's centre would slip between the last layers, unless they meet.
    joined = _nearest_around(g, pixels, g.vector(x, y, 0) - corner, extent)
    apart = own + quads.corner * g.choose(
        quads.at_vertices(last & (cover > 0.999)), _OVERLAP / 2, 0.5
    )
    place = g.choose(blurred, g.choose(is_last, g.vector(x, y, joined), apart), apart)

    # It goes through every value across a pixel, each capture in its own direction.
    turn = g.math("MODULO", seed, 4)
    slant = g.vector(~turn.equals(1), (turn > 0) * g.choose(turn > 2, -1.0, 1.0), 0)
    sweep = g.math("DOT_PRODUCT", quads.corner, slant / 2) + 0.5
    quads.mesh = g.store(quads.mesh, materials.SWEEP, sweep)
    odd_x, odd_y, _ = g.math("FLOOR", g.math("FRACTION", centre / 2) * 2).xyz()
    quads.store(materials.CLASS, odd_x + odd_y * 2)

    alpha = weight / (1.0 - before)
    colours = {
        materials.LIGHT: (g.attribute("light", "FLOAT_VECTOR"), before),
        materials.WHOLE: (g.attribute("whole", "FLOAT_VECTOR"), cover),
        materials.SHADE: (shade, g.choose(alpha > 0.999, 1.0, alpha)),
    }
    places = in_object(g, place + _OFF_CENTRE, size, to_camera, window, flat)
    material = g.node(
        "GeometryNodeSwitch", g.math("ABSOLUTE", shade.xyz()[2]) <= 0.0, input_type="MATERIAL"
    )
    for socket, role in (("True", materials.BLENDED), ("False", materials.DITHERED)):
        g.feed(material.socket.node.inputs[socket], materials.ensure(role))
    normal = g.attribute("normal", "FLOAT_VECTOR")
    return fields.without(quads.finished(places, material, colours, normal), CORNER)


@grouped("Rim")
def _rim(g: Graph, pixels: Value, corner: Value, extent: Value) -> Value:
    """Clear layers beside the others, by which the compositor tells an edge from a hidden part."""
    low = g.math("FLOOR", fields.position(g) - corner)
    depth = g.math("MINIMUM", *(_nearest_around(g, pixels, at, extent) for at in (low, low + 1)))
    rim = fields.only(pixels, g.attribute("weight", "FLOAT") <= 0.0)
    rim = rim.then("GeometryNodeSetPosition", Offset=g.vector(0, 0, depth))
    rim = fields.only(rim, fields.position(g).xyz()[2] < _NO_DEPTH / 2)
    return g.store(g.store(rim, "weight", _CLEAR, "FLOAT"), "cover", _CLEAR, "FLOAT")


@grouped("Nearest Depth Around")
def _nearest_around(g: Graph, pixels: Value, corner: Value, extent: Value) -> Value:
    """The least depth of the four pixels that meet at a corner."""
    depth = fields.position(g).xyz()[2]
    depth = g.choose(g.attribute("weight", "FLOAT") > 0.0, depth, _NO_DEPTH)
    depths = []
    for step in ((0, 0, 0), (1, 0, 0), (0, 1, 0), (1, 1, 0)):
        x, y, _ = g.math("MINIMUM", g.math("MAXIMUM", corner - step, 0), extent - 1).xyz()
        column, row, width = (fields.whole(each, "ROUND") for each in (x, y, extent.xyz()[0]))
        depths.append(g.sample(pixels, depth, row * width + column))
    return reduce(partial(g.math, "MINIMUM"), depths)


@grouped("Shadow Receiver")
def _receiver(
    g: Graph, layers: Value, size: Value, to_camera: Value, window: Value, flat: Value
) -> Value:
    """Each pixel's main layer, as a centre and two half edges."""
    points = fields.only(layers, g.attribute("main", "BOOLEAN"))
    centre, right, up = (
        in_object(g, fields.position(g) + step, size, to_camera, window, flat)
        for step in ((0, 0, 0), (64, 0, 0), (0, 64, 0))  # far enough apart to lose no precision
    )
    for name, edge in zip(AXES, (right, up), strict=False):
        points = g.store(points, name, (edge - centre) * (_OVERLAP / 128))
    points = points.then("GeometryNodeSetPosition", Position=centre)
    return fields.without(points, "rgb", "light", "whole", "weight", "before", "cover")


PICTURE = ModifierGroup(
    stamps.PICTURE_GROUP,
    PICTURE_MODIFIER,
    "Draws the splats for the render's camera, as a splat viewer does",
    (camera_nodes.WIDTH, camera_nodes.HEIGHT, SHADOWS, _BLURRED, SAMPLES, SEED),
    _build,
)
