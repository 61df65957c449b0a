"""The modifier that leaves out the instances a camera does not need. It runs without Octant."""

from dataclasses import dataclass
from itertools import chain

from ...base import stamps
from ...base.nodes.graph import Graph, Value
from ...base.nodes.groups import grouped
from ...base.nodes.inputs import HIDDEN, Driven, Input
from ...base.nodes.modifier_groups import ModifierGroup
from ...geometry import camera_nodes, cell_nodes, hidden_cells
from ...geometry.hidden_cells import HOME, NEVER_CULL, RENDER, SCENE_ID

MOST_LIGHTS = 8
_NEVER = 1e7  # shadow lengths beyond this stand for infinity

VIEWPORT = Input(
    "Viewport",
    "Bool",
    "Leave out of the viewport what the active camera does not need. Off shows every instance",
    {"default_value": True},
)


def _from_scene(name: str, socket_type: str = "Float") -> Input:
    return Input(name, socket_type, "Octant copies this from the scene", HIDDEN)


MARGIN = _from_scene("Margin")
KEEP_DISTANCE = _from_scene("Keep Distance")
MAX_DISTANCE = _from_scene("Max Distance")
MIN_PIXELS = _from_scene("Min Pixels")
# In an instance's own space, for what its bounds leave out. It is negative where that is unknown.
PADDING = _from_scene("Padding")
FLOOR = _from_scene("Floor")  # no shadow shows below this height
RENDER_NEEDS_ALL = _from_scene("Render Needs All", "Bool")
_SCENE = Input(
    "Scene", "Float", "Driven by the scene", HIDDEN, driven=Driven("id", {"id": f'["{SCENE_ID}"]'})
)
_BLUR = Driven("blur", {"blur": "render.use_motion_blur"})  # the rules know only one moment
_BLURRED = Input("Motion Blur", "Float", "Driven by the scene", HIDDEN, driven=_BLUR)
LIGHTS = [
    # A lamp's size is its radius. A sun's is minus one, less the tangent of its angular radius.
    (_from_scene(f"Light {k}", "Object"), _from_scene(f"Light {k} Size"))
    for k in range(1, MOST_LIGHTS + 1)
]
_INPUTS = [VIEWPORT, RENDER, MARGIN, KEEP_DISTANCE, MAX_DISTANCE, MIN_PIXELS, PADDING, FLOOR]
_INPUTS += [NEVER_CULL, RENDER_NEEDS_ALL, *chain(*LIGHTS), *camera_nodes.INPUTS, HOME, _SCENE]
_INPUTS += [hidden_cells.MEASURED, hidden_cells.MEASURING]
_INPUTS += [hidden_cells.BAKED, hidden_cells.BAKE_LIFTED, _BLURRED]


@dataclass
class _Spheres:
    centre: Value  # in the object's space
    radius: Value  # in the world's
    known: Value


def _build(g: Graph, geometry: Value) -> Value:
    active = camera_nodes.active_camera(g)
    sight = camera_nodes.sight(g, active, g.input(MARGIN))
    spheres = _spheres(g, sight)
    with g.frame("In or near the view"):
        planes = sight.low_planes, sight.high_planes
        low, high = (spheres.centre.then("FunctionNodeTransformPoint", each) for each in planes)
        outside = g.math("MAXIMUM", low, high).largest() - spheres.radius
        needed = outside <= g.input(KEEP_DISTANCE)
    needed = _or_shading(g, needed, geometry, spheres, sight)
    with g.frame("Measured cells, in place of those rules"):
        in_viewport, cells = g.node("GeometryNodeIsViewport"), _hidden_cells(g)
        measured = g.choose(in_viewport, g.input(hidden_cells.MEASURING), cell_nodes.is_list(cells))
        listed = g.choose(in_viewport, False, cell_nodes.is_in_cell(g, cells))
        needed = g.choose(measured, ~listed, needed | ~spheres.known)
    with g.frame("Too far or too small"):
        seen = spheres.centre.then("FunctionNodeTransformPoint", sight.to_camera)
        distance = g.math("LENGTH", seen) - spheres.radius
        farthest, fewest = g.input(MAX_DISTANCE), g.input(MIN_PIXELS)
        needed = g.choose(
            farthest > 0.0, needed & ((distance <= farthest) | ~spheres.known), needed
        )
        shrinking = g.choose(sight.flat, sight.nearest, g.math("MAXIMUM", distance, 1e-9))
        large = 2 * spheres.radius * sight.focal >= fewest * shrinking
        needed = g.choose(fewest > 0.0, needed & (large | ~spheres.known), needed)

    with g.frame("Cull"):
        unsure = g.input(RENDER_NEEDS_ALL) | (g.input(_BLURRED) > 0.0)
        in_render = g.input(RENDER) & (measured | ~unsure)
        on = g.choose(in_viewport, g.input(VIEWPORT) | measured, in_render)
        on &= g.input(HOME).equals(g.input(_SCENE))
        # Random colours and motion blur follow an instance's id, which is otherwise its index.
        numbered = g.store(geometry, "id", g.node("GeometryNodeInputID"), domain="INSTANCE")
        culled = numbered.then("GeometryNodeDeleteGeometry", ~needed, domain="INSTANCE")
        result = g.choose(on & active.exists & ~g.input(NEVER_CULL), culled, geometry)
        shown, total = _count_as_text(result), _count_as_text(geometry)
        words = g.add("GeometryNodeStringJoin", " shown of ")
        for part in (total, shown):
            g.feed(words.inputs[1], part)
        g.add("GeometryNodeWarning", True, g.value(words.outputs[0]), warning_type="INFO")
        return result


def _hidden_cells(g: Graph) -> Value:
    """The list that a running render has given, or else the bake's for this frame."""
    live, baked = (
        g.input(each).then("GeometryNodeObjectInfo")["Geometry"]
        for each in (hidden_cells.MEASURED, hidden_cells.BAKED)
    )
    return g.choose(cell_nodes.is_list(live) | g.input(hidden_cells.BAKE_LIFTED), live, baked)


def _count_as_text(geometry: Value) -> Value:
    sizes = geometry.then("GeometryNodeAttributeDomainSize", component="INSTANCES")
    return sizes["Instance Count"].then("FunctionNodeValueToString", data_type="INT")


def _spheres(g: Graph, sight: camera_nodes.SightFields) -> _Spheres:
    with g.frame("Bounds"):
        bounds = g.node("GeometryNodeInputInstanceBounds")
        matrix = g.node("GeometryNodeInstanceTransform")
        low, high = bounds["Min"], bounds["Max"]
        half = g.math("MULTIPLY_ADD", high - low, 0.5, g.input(PADDING))
        centre = ((low + high) * 0.5).then("FunctionNodeTransformPoint", matrix)
        known = (half.largest() > 0.0) & (g.input(PADDING) >= 0.0)
        return _Spheres(centre, _radius(g, half, matrix) * sight.stretch, known)


@grouped("Radius of a Placed Box")
def _radius(g: Graph, half: Value, matrix: Value) -> Value:
    """The distance to a placed box's farthest corner, which shear can make any of four pairs."""
    corners = (half, half * (-1, 1, 1), half * (1, -1, 1), half * (1, 1, -1))
    a, b, c, d = (
        g.math("LENGTH", each.then("FunctionNodeTransformDirection", matrix)) for each in corners
    )
    return g.math("MAXIMUM", g.math("MAXIMUM", a, b), g.math("MAXIMUM", c, d))


def _or_shading(
    g: Graph, needed: Value, geometry: Value, spheres: _Spheres, sight: camera_nodes.SightFields
) -> Value:
    with g.frame("Casts a shadow into view"):
        to_world = g.node("GeometryNodeSelfObject").then("GeometryNodeObjectInfo")
        height = spheres.centre.then("FunctionNodeTransformPoint", to_world).xyz()[2]
        own = geometry.then(
            "GeometryNodeAttributeStatistic", Attribute=height - spheres.radius, domain="INSTANCE"
        )
        floor = g.math("MINIMUM", own["Min"], g.input(FLOOR))
        below = g.matrix(*[(0, 0, -1, floor)] * 3) @ to_world
        for light, size in LIGHTS:
            pose = g.input(light).then("GeometryNodeObjectInfo")
            planes = sight.low_planes, sight.high_planes, below
            shades = _shades(
                g, spheres.centre, spheres.radius, pose, g.input(size), to_world, *planes
            )
            needed = g.choose(g.math("LENGTH", pose["Scale"]) > 0.0, needed | shades, needed)
        return needed


@grouped("Shadow Reaches the View")
def _shades(
    g: Graph,
    centre: Value,
    radius: Value,
    light: Value,
    size: Value,
    to_world: Value,
    low_planes: Value,
    high_planes: Value,
    floor_planes: Value,
) -> Value:
    """Whether a sphere's shadow can reach the view: `core.indirect.shades`, in nodes."""
    to_local = to_world.then("FunctionNodeInvertMatrix")
    lamp = g.node("FunctionNodeTransformPoint", (0, 0, 0), to_local @ light)
    sunward = g.math("NORMALIZE", g.node("FunctionNodeTransformDirection", (0, 0, 1), light))
    sunward = sunward.then("FunctionNodeTransformDirection", to_local)
    entries, leavings = [], []
    for planes in (low_planes, high_planes, floor_planes):
        depth = radius - centre.then("FunctionNodeTransformPoint", planes)
        from_sun = sunward.then("FunctionNodeTransformDirection", planes) - (size + 1)
        from_lamp = depth + (lamp.then("FunctionNodeTransformPoint", planes) + size)
        drift = g.choose(size < 0.0, from_sun, from_lamp)
        entries.append(g.math("MINIMUM", depth, 0) / g.math("MAXIMUM", drift, 1e-12))
        leavings.append(g.math("MINIMUM", drift, 0) / g.math("MAXIMUM", depth, 1e-12))
    enters, leaving_rate = (
        (g.math("MINIMUM", g.math("MINIMUM", a, b), c) * -1.0).largest()
        for a, b, c in (entries, leavings)
    )
    return (enters < _NEVER) & (enters * leaving_rate <= 1.0)


CULLER = ModifierGroup(
    stamps.CULLING_GROUP,
    "Octant Culling",
    "Leaves out the instances that the active camera does not need",
    _INPUTS,
    _build,
)
