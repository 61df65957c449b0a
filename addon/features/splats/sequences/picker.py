"""The modifier that gives a prepared sequence each frame's splats where there is no Octant.

It stands before the splat modifier, and takes a mesh from a collection that is in no scene. Each
object there lies along X at its file's distance from the first, so no name or order matters.
"""

from functools import cached_property

import bpy

from .....core.splats.sequences.timing import SLACK
from ....base.nodes import fields
from ....base.nodes.graph import Graph, Value
from ....base.nodes.inputs import HIDDEN, Driven, Input
from ....base.nodes.modifier_groups import ModifierGroup
from . import record

_SET = "Set by Octant from the object's sequence"
FRAMES = Input("Frames", "Collection", "The files that Prepare for Farm stored")
OFFSET, SPEED, LENGTH, SHUTTER = (
    Input(name, "Float", _SET, HIDDEN) for name in ("Offset", "Speed", "Length", "Mid Shutter")
)
LOOP = Input("Loop", "Bool", _SET, HIDDEN)
# The columns of the matrix that Apply Transform and Set Origin have given the object's mesh.
PLACEMENT = tuple(Input(name, "Vector", _SET, HIDDEN) for name in ("X", "Y", "Z", "Origin"))
_BY_OCTANT = Driven("on", {"on": "octant.sequence.followed"}, own=True)
FOLLOWED = Input("Followed by Octant", "Float", "Driven by Octant", HIDDEN, driven=_BY_OCTANT)


def _place(g: Graph) -> Value:
    """`core.splats.sequences.timing`, in nodes."""
    now = g.node("GeometryNodeInputSceneTime")["Frame"] - g.input(SHUTTER)
    elapsed = g.math("FLOOR", now + 0.5) - (g.input(OFFSET) + 1.0)
    place = g.math("FLOOR", elapsed * g.math("ABSOLUTE", g.input(SPEED)) + SLACK)
    last = g.input(LENGTH) - 1.0
    held = g.math("MINIMUM", g.math("MAXIMUM", place, 0.0), last)
    place = g.choose(g.input(LOOP), g.math("FLOORED_MODULO", place, g.input(LENGTH)), held)
    return g.choose(g.input(SPEED) < 0.0, last - place, place)


def _build(g: Graph, mesh: Value) -> Value:
    with g.frame("This frame's file"):
        wanted = _place(g)
    with g.frame("The nearest that is stored"):
        frames = g.node("GeometryNodeCollectionInfo", g.input(FRAMES), Separate_Children=True)
        place, statistic = fields.position(g).xyz()[0], "GeometryNodeAttributeStatistic"
        before = frames.then(statistic, place <= wanted, place, domain="INSTANCE")["Max"]
        first = frames.then(statistic, Attribute=place, domain="INSTANCE")["Min"]
        nearest = place.equals(g.math("MAXIMUM", before, first))
        chosen = frames.then("GeometryNodeSeparateGeometry", nearest, domain="INSTANCE")
    with g.frame("In the mesh's place"):
        matrix = g.matrix(*zip(*(g.input(column).xyz() for column in PLACEMENT), strict=True))
        placed = chosen.then("GeometryNodeSetInstanceTransform", Transform=matrix)
        count = frames.then("GeometryNodeAttributeDomainSize", component="INSTANCES")
        idle = (g.input(FOLLOWED) > 0.5) | count.equals(0)
        return g.choose(idle, mesh, placed.then("GeometryNodeRealizeInstances"))


PICKER = ModifierGroup(
    "octant_sequence_group",
    "Octant Sequence",
    "Gives each frame's splats where Octant is not installed",
    (FRAMES, OFFSET, SPEED, LOOP, LENGTH, SHUTTER, *PLACEMENT, FOLLOWED),
    _build,
)


class Frames:
    """The frames that Prepare has stored for an object, if any."""

    def __init__(self, obj: bpy.types.Object) -> None:
        self.collection = FRAMES.get(modifier) if (modifier := PICKER.on(obj)) else None

    @cached_property
    def by_number(self) -> dict[int, bpy.types.Object]:
        holders = self.collection.objects if self.collection else ()
        sound = (each for each in holders if record.HELD in (each.data or ()))
        return {record.held_by(each.data)[0]: each for each in sound}
