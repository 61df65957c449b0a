"""The render's frame as a modifier sees it, and splats as ellipses in it.

A place in the frame is x and y in pixels, and a depth in widths of the frame. In that measure,
"close behind" means the same for every lens and distance.
"""

import math
from dataclasses import dataclass

from ....core.splats.model import BLUR, MIN_OPACITY
from ...base.nodes import fields
from ...base.nodes.graph import Graph, Value
from ...base.nodes.groups import grouped
from .. import camera_nodes
from ..splats.handover_nodes import AXES, BOUNCED, COLOUR

_REACH = math.sqrt(-2 * math.log(MIN_OPACITY))  # in standard deviations


@dataclass
class Frame:
    size: Value  # in pixels
    to_camera: Value
    window: Value
    flat: Value  # whether the camera is orthographic
    near: Value
    far: Value

    @classmethod
    def of_camera(cls, g: Graph) -> "Frame":
        with g.frame("Camera"):
            camera = g.node("GeometryNodeInputActiveCamera")
            info = camera.then("GeometryNodeCameraInfo")
            own = g.node("GeometryNodeSelfObject").then("GeometryNodeObjectInfo")
            pose = camera.then("GeometryNodeObjectInfo")
            size = g.vector(g.input(camera_nodes.WIDTH), g.input(camera_nodes.HEIGHT), 1)
            return cls(
                g.math("FLOOR", size + 1e-3),
                camera_nodes.to_camera_space(g, pose, own),
                *(info[name] for name in ("Projection Matrix", "Is Orthographic")),
                *(info[name] for name in ("Clip Start", "Clip End")),
            )


@grouped("Place in Object")
def in_object(
    g: Graph, place: Value, size: Value, to_camera: Value, window: Value, flat: Value
) -> Value:
    cells = window.then("FunctionNodeSeparateMatrix").outputs()
    x, y, widths = (place / size * (2, 2, 2) - (1, 1, 0)).xyz()
    depth = g.choose(flat, widths / cells[0], g.math("EXPONENT", widths / cells[0]))
    w = g.choose(flat, 1.0, depth)
    across = ((x + cells[8] - cells[12]) * w) / cells[0]
    up = ((y + cells[9] - cells[13]) * w) / cells[5]
    back = to_camera.then("FunctionNodeInvertMatrix")
    return g.vector(across, up, depth * -1.0).then("FunctionNodeTransformPoint", back)


@grouped("Project Splats")
def projected(
    g: Graph,
    vertices: Value,
    selection: Value,
    antialiased: Value,
    border: Value,
    size: Value,
    to_camera: Value,
    window: Value,
    flat: Value,
    near: Value,
    far: Value,
) -> Value:
    """Splats at their places in the frame, with `rgb`, `opacity`, `normal` and `depth`.

    At an offset (x, y), a splat's `form` (a, b, c) gives its standard deviations as the length of
    (a x + b y, c y). Its `reach` is how far it can be seen: in x, in y and in deviations.
    """
    cells = window.then("FunctionNodeSeparateMatrix").outputs()
    seen = fields.position(g).then("FunctionNodeTransformPoint", to_camera)
    depth, colour = g.attribute("depth", "FLOAT"), g.attribute(COLOUR, "FLOAT_COLOR")
    a, b, c = axes = [g.attribute(name, "FLOAT_VECTOR") for name in AXES]
    edge = (border + 3) / size * 2 + 1
    selection &= _may_show(g, seen, a, b, c, edge, to_camera, window, flat, near, far)
    splats = fields.without(vertices.then("GeometryNodeMeshToPoints", selection), "radius", BOUNCED)
    splats = fields.stored(splats, depth=seen.xyz()[2] * -1.0)
    back = to_camera.then("FunctionNodeInvertMatrix")
    to_eye = g.choose(flat, (0, 0, 1), seen * -1.0).then("FunctionNodeTransformDirection", back)
    splats = fields.stored(splats, normal=_normal(g, a, b, c, to_eye))

    x, y, _ = seen.then("FunctionNodeProjectPoint", window).xyz()
    turned = [axis.then("FunctionNodeTransformDirection", to_camera) for axis in axes]
    width, height, _ = size.xyz()
    w, perspective = g.choose(flat, 1.0, depth), ~flat
    slope_x, slope_y = (
        shift + g.node("ShaderNodeClamp", place, -1.3, 1.3) * perspective
        for shift, place in ((cells[8], x), (cells[9], y))
    )
    rows = (
        g.vector(cells[0], 0, slope_x) * (width / 2 / w),
        g.vector(0, cells[5], slope_y) * (height / 2 / w),
    )
    u, v = (g.vector(*(g.math("DOT_PRODUCT", row, axis) for axis in turned)) for row in rows)
    splats = fields.without(fields.stored(splats, u=u, v=v), *AXES)
    widths = g.choose(flat, depth, g.math("LOGARITHM", depth, math.e)) * (cells[0] / 2)
    place = g.vector((x + 1.0) * (width / 2), (y + 1.0) * (height / 2), widths)
    splats = _as_ellipses(g, splats.then("GeometryNodeSetPosition", Position=place), antialiased)
    return fields.without(g.store(splats, "rgb", colour, "FLOAT_VECTOR"), COLOUR)


@grouped("May Show")
def _may_show(
    g: Graph,
    seen: Value,
    x: Value,
    y: Value,
    z: Value,
    edge: Value,
    to_camera: Value,
    window: Value,
    flat: Value,
    near: Value,
    far: Value,
) -> Value:
    """Whether a splat at this place before the camera can reach to within the frame's `edge`."""
    cells, depth = window.then("FunctionNodeSeparateMatrix").outputs(), seen.xyz()[2] * -1.0
    turned = (axis.then("FunctionNodeTransformDirection", to_camera) for axis in (x, y, z))
    longest = g.vector(*(g.math("LENGTH", axis) for axis in turned)).largest()
    slopes = g.math("ABSOLUTE", g.vector(cells[8], cells[9], 0)) + 1.3
    reach = (g.vector(cells[0], cells[5], 0) + slopes) * (
        longest * _REACH / g.choose(flat, 1.0, depth)
    )
    across, up, _ = (
        g.math("ABSOLUTE", seen.then("FunctionNodeProjectPoint", window)) - reach - edge
    ).xyz()
    return (depth > near) & (depth < far) & (across < 0.0) & (up < 0.0)


@grouped("Normal of Splat")
def _normal(g: Graph, x: Value, y: Value, z: Value, to_eye: Value) -> Value:
    """A flat splat's normal, on the eye's side. A round one faces the eye."""
    unit = g.math("LENGTH", x) + g.math("LENGTH", y) + g.math("LENGTH", z)
    x, y, z = x / unit, y / unit, z / unit
    faces = [g.math("CROSS_PRODUCT", a, b) for a, b in ((x, y), (y, z), (z, x))]
    normal = to_eye
    for _ in range(2):  # each round turns it nearer to the largest face's
        a, b, c = (face * g.math("DOT_PRODUCT", face, normal) for face in faces)
        normal = g.math("NORMALIZE", a + b + c)
    return normal


@grouped("Ellipses")
def _as_ellipses(g: Graph, splats: Value, antialiased: Value) -> Value:
    u, v = g.attribute("u", "FLOAT_VECTOR"), g.attribute("v", "FLOAT_VECTOR")
    uu, uv, vv = (g.math("DOT_PRODUCT", a, b) for a, b in ((u, u), (u, v), (v, v)))
    # From a cross product, since a difference would lose a needle's width.
    area = g.math("LENGTH", g.math("CROSS_PRODUCT", u, v))
    blurred = g.math("SQRT", area * area + (uu + vv + BLUR) * BLUR)
    wide, tall = g.math("SQRT", uu + BLUR), g.math("SQRT", vv + BLUR)
    opacity = g.attribute(COLOUR, "FLOAT_COLOR").then("FunctionNodeSeparateColor")["Alpha"]
    opacity *= g.choose(antialiased > 0.5, area / blurred, 1.0)
    faded = g.math("LOGARITHM", g.attribute("opacity", "FLOAT") / MIN_OPACITY, math.e)
    splats = fields.stored(
        splats,
        opacity=opacity,
        form=g.vector(tall / blurred, uv / (tall * blurred) * -1.0, 1.0 / tall),
        reach=g.vector(wide, tall, 1) * g.math("SQRT", faded * 2.0),
    )
    return fields.without(splats, "u", "v")
