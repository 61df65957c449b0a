"""Which stored splats are drawn: `core.splats.detail.cut` in nodes."""

from ....core.splats import states
from ....core.splats.detail import cut, tree
from ...base.nodes.graph import Graph, Value
from ...base.nodes.groups import grouped
from ..camera_nodes import CameraFields, sight, stretch_of
from . import controls
from .crop_nodes import CropFields

_RANK = "rank"
_SAMPLING = 32


@grouped("Count of Merged Splats")
def merged_count(g: Graph, stored: Value) -> Value:
    """Count the merged splats: 0 without a tree, or where a vertex edit has broken it."""
    rows = count_of(stored)
    whole = (g.sample(stored, g.attribute(tree.PARENT, "INT"), 0) + rows).equals(0)
    return g.choose(whole, g.sample(stored, g.attribute(tree.NODE, "INT"), rows - 1), 0)


def ranked(
    g: Graph, stored: Value, camera: CameraFields, crop: CropFields, applied: Value
) -> Value:
    """A point for each merged splat, ranked by how much it would change the camera's picture."""
    seen = sight(g, camera, g.input(controls.MARGIN))
    with g.frame("Error of each merged splat"):
        seen.stretch = stretch_of(g, seen.to_camera @ applied)  # errors are in the capture's units
        index, word = g.node("GeometryNodeInputIndex"), g.attribute(tree.NODE, "INT")
        centre = g.sample(stored, g.node("GeometryNodeInputPosition"), index)
        merged = merged_count(g, stored).then("GeometryNodePoints")
        shape = g.sample(stored, word, index)
        radius = 2 ** _octaves(g, shape, tree.LENGTH_BITS)
        outside = g.input(controls.OUTSIDE)
        state = g.sample(stored, g.attribute(states.STATE, "INT"), index)
        error = _octaves(g, shape, 0) + _has(state, states.STALE) * cut.STALE_OCTAVES
        rank = _rank(g, centre, radius, error, outside, **vars(seen))
        merged, reaches = crop.reaches(merged, centre, radius)
        rank = g.choose(reaches & ~_has(state, states.GONE), rank, float(-cut.RANK_LIMIT))
        return g.store(merged, _RANK, rank)


@grouped("Cut")
def selection(g: Graph, stored: Value, merged: Value, pixel_error: Value, budget: Value) -> Value:
    index, word = g.node("GeometryNodeInputIndex"), g.attribute(tree.NODE, "INT")
    with g.frame("Pixel error and budget"):
        pixels = g.math("MAXIMUM", pixel_error, 1e-30)
        least = g.math("LOGARITHM", pixels, 2.0) * cut.RANKS_PER_OCTAVE
        least = g.math("MAXIMUM", least, 1.0 - cut.RANK_LIMIT)
        gained = g.sample(stored, word, index).bits(2 * tree.LENGTH_BITS, 3)
        limited = (budget > 0) & (budget < count_of(stored) - count_of(merged, "POINTCLOUD"))
        least = g.choose(limited, _least_within(g, merged, gained, least, budget), least)

    with g.frame("Cut"):
        refined, parent = g.attribute(_RANK, "FLOAT") >= least, g.attribute(tree.PARENT, "INT")
        reached = g.sample(merged, refined, parent) | (index < 1)
        chosen = reached & ~g.sample(merged, refined, index)
        whole = count_of(merged, "POINTCLOUD") > 0
        gone = stored.then("GeometryNodeAttributeStatistic", Attribute=is_gone(g))["Sum"]
        thinned = (word >= 0) & _thinned(g, count_of(stored) - gone, budget)
        return g.choose(whole, chosen, thinned) & ~is_gone(g)


def is_gone(g: Graph) -> Value:
    """Whether each splat is hidden or deleted."""
    return _has(g.attribute(states.STATE, "INT"), states.GONE)


def _has(state: Value, bits: int) -> Value:
    return state.then("FunctionNodeBitMath", bits, operation="AND") > 0


def count_of(geometry: Value, component: str = "MESH") -> Value:
    return geometry.then("GeometryNodeAttributeDomainSize", component=component)["Point Count"]


def _octaves(g: Graph, word: Value, first: int) -> Value:
    step = 1 / tree.STEPS_PER_OCTAVE
    return g.math("MULTIPLY_ADD", word.bits(first, tree.LENGTH_BITS), step, -tree.LENGTH_ONE * step)


@grouped("Rank by Screen-Space Error")
def _rank(
    g: Graph,
    centre: Value,
    radius: Value,
    log2_error: Value,
    outside: Value,
    low_planes: Value,
    high_planes: Value,
    to_camera: Value,
    flat: Value,
    stretch: Value,
    nearest: Value,
    focal: Value,
) -> Value:
    low, high, offset = (
        centre.then("FunctionNodeTransformPoint", matrix)
        for matrix in (low_planes, high_planes, to_camera)
    )
    radius *= stretch
    distance = g.math("MAXIMUM", g.choose(flat, 0.0, g.math("LENGTH", offset) - radius), nearest)
    beyond = g.math("MAXIMUM", g.math("MAXIMUM", low, high).largest() - radius, 0.0)
    farthest = distance / g.math("MAXIMUM", outside, 1e-6)
    distance = g.math("MINIMUM", g.math("MULTIPLY_ADD", beyond, cut.FALLOFF, distance), farthest)
    octaves = log2_error + g.math("LOGARITHM", focal * stretch / distance, 2.0)
    limit = cut.RANK_LIMIT - 1
    return g.node("ShaderNodeClamp", octaves * cut.RANKS_PER_OCTAVE, -limit, limit)


@grouped("Least Rank Within Budget")
def _least_within(g: Graph, merged: Value, gained: Value, least: Value, budget: Value) -> Value:
    """The least rank within the budget. Sorting is slow, so a sample rules out most first."""
    sampled = g.math("MODULO", g.node("GeometryNodeInputIndex"), _SAMPLING) < 1
    generous = g.math("MULTIPLY_ADD", budget, 1.2 / _SAMPLING, 1000.0)
    least = _least_affordable(g, merged, sampled, gained, least, generous)
    return _least_affordable(g, merged, least.equals(least), gained, least, budget * 1.0)


@grouped("Least Affordable Rank")
def _least_affordable(
    g: Graph, merged: Value, among: Value, gained: Value, least: Value, budget: Value
) -> Value:
    rank = g.attribute(_RANK, "FLOAT")
    merged = g.store(merged, "gained", gained)
    wanted = merged.then("GeometryNodeSeparateGeometry", among & (rank >= least))
    ordered = wanted.then("GeometryNodeSortElements", Sort_Weight=rank * -1.0)
    total = g.attribute("gained", "INT").then("GeometryNodeAccumulateField", data_type="INT")
    over = total >= budget
    lifted = g.math("FLOOR", rank) + 1.0 + cut.RANK_LIMIT  # so that none over the budget gives 0
    highest = ordered.then("GeometryNodeAttributeStatistic", over, lifted)["Max"]
    return g.math("MAXIMUM", least, highest - cut.RANK_LIMIT)


@grouped("Thin to Budget")
def _thinned(g: Graph, count: Value, budget: Value) -> Value:
    period = cut.THINNING_PERIOD
    rate = budget / count * (period * 0.999999)
    rate = rate.then("FunctionNodeFloatToInt", rounding_mode="FLOOR")
    step = g.math("MODULO", g.node("GeometryNodeInputIndex"), period) * rate
    return g.choose((budget > 0) & (budget < count), g.math("MODULO", step, period) < rate, True)
