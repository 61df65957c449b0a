"""Blending ellipses front to back in each pixel: a tiled rasteriser in geometry nodes.

Bands of rows are drawn apart, which bounds the memory. In a band, each tile lists the splats that
touch it, and each pixel works down its tile's list in growing batches until it is opaque.
"""

import math

from ....core.splats.model import MIN_OPACITY
from ...base.nodes import fields, zones
from ...base.nodes.graph import Graph, Value
from ...base.nodes.groups import grouped
from .layer_nodes import OPAQUE, layers

TILE = 4  # pixels
_BAND = 32_768  # pixels
_BATCH = 500_000  # pairs of a pixel and a splat
_FIRST_BATCH, _GROWTH = 24, 1.5  # splats for each pixel
_SLICE = 0.01  # of depth, within which a pixel's splats are summed at once
_MOST_OPACITY = 0.99


@grouped("Rasterise")
def rasterised(g: Graph, ellipses: Value, corner: Value, size: Value) -> Value:
    """The layers of each pixel of a rectangle, row by row. Every pixel has one at least."""
    width, height, _ = size.xyz()
    rows = g.math("CEIL", _BAND / TILE / width) * TILE

    def band(number: Value) -> Value:
        start = corner + g.vector(0, number * rows, 0)
        extent = g.vector(width, g.math("MINIMUM", rows, height - number * rows), 1)
        return _band(g, ellipses, start, extent)

    return zones.joined(g, fields.whole(height / rows, "CEILING"), band)


@grouped("Rasterise Band")
def _band(g: Graph, ellipses: Value, corner: Value, size: Value) -> Value:
    away = g.math("ABSOLUTE", fields.position(g) - (corner + size / 2))
    x, y, _ = (away - g.attribute("reach", "FLOAT_VECTOR") - size / 2).xyz()
    ellipses = fields.only(ellipses, (x < 0.0) & (y < 0.0))
    ellipses = ellipses.then("GeometryNodeSortElements", Sort_Weight=g.attribute("depth", "FLOAT"))
    entries = _tile_lists(g, ellipses, corner, size)

    width, height, _ = size.xyz()
    number, columns = fields.index(g), fields.whole(width)
    column, row = g.math("MODULO", number, columns), g.math("DIVIDE_FLOOR", number, columns)
    centres = corner + g.vector(column, row, 0) + (0.5, 0.5, 0)
    pixels = fields.whole(width * height).then("GeometryNodePoints", centres)
    pixels = fields.stored(fields.without(pixels, "radius"), pixel=number)

    ends = fields.only(fields.stored(entries, end=number), g.attribute("splat", "INT") < 0)
    tile = g.math("DIVIDE_FLOOR", row, TILE) * g.math("DIVIDE_CEIL", columns, TILE)
    tile += g.math("DIVIDE_FLOOR", column, TILE)
    end, left = g.attribute("end", "INT"), g.attribute("left", "INT")
    first = g.sample(ends, end + 1, tile - 1)
    waiting = fields.stored(pixels, next=first, left=g.sample(ends, end, tile) - first)
    waiting = fields.only(waiting, left > 0)
    return layers(g, g.join(_blended(g, waiting, ellipses, entries), pixels))


@grouped("List Splats by Tile")
def _tile_lists(g: Graph, ellipses: Value, corner: Value, size: Value) -> Value:
    """Each tile's splats in their order, and then a `splat` of -1."""
    tiles = g.math("CEIL", size / TILE)
    centre, reach = fields.position(g) - corner, g.attribute("reach", "FLOAT_VECTOR")
    low = g.math("MAXIMUM", g.math("FLOOR", (centre - reach + 0.5) / TILE), 0)
    high = g.math("MINIMUM", g.math("FLOOR", (centre + reach - 0.5) / TILE), tiles - 1)
    across, up, _ = g.math("MAXIMUM", high - low + 1, 0).xyz()
    splat, number = g.attribute("splat", "INT"), fields.index(g)
    listed = fields.count(ellipses).then("GeometryNodePoints", g.sample(ellipses, low, number))
    listed = fields.stored(
        fields.without(listed, "radius"),
        splat=number,
        across=g.sample(ellipses, fields.whole(across), number),
    )
    amount = g.sample(ellipses, fields.whole(across * up), number)
    listed = listed.then("GeometryNodeDuplicateElements", Amount=amount)
    copy, columns = listed["Duplicate Index"], g.attribute("across", "INT")
    step = g.vector(g.math("MODULO", copy, columns), g.math("DIVIDE_FLOOR", copy, columns), 0)
    tile = fields.position(g) + step

    # A slanting needle misses most of the tiles in its box.
    slant = g.sample(ellipses, g.attribute("form", "FLOAT_VECTOR"), splat) * (1, 1, 0)
    offset = (tile + 0.5) * TILE + corner - g.sample(ellipses, fields.position(g), splat)
    slack = g.math("DOT_PRODUCT", g.math("ABSOLUTE", slant), (TILE - 1) / 2)
    miss = g.math("ABSOLUTE", g.math("DOT_PRODUCT", slant, offset)) - slack
    touches = miss <= g.sample(ellipses, reach, splat).xyz()[2]
    wide, tall, _ = tiles.xyz()
    which = fields.whole(g.math("DOT_PRODUCT", tile, g.vector(1, wide, 0)))
    listed = fields.stored(listed, tile=g.choose(touches, which, -1))
    listed = fields.only(fields.without(listed, "across"), g.attribute("tile", "INT") >= 0)

    ends = fields.without(fields.whole(wide * tall).then("GeometryNodePoints"), "radius")
    ends = g.store(fields.stored(ends, tile=number), "splat", -1, "INT")
    return fields.grouped_by(g.join(listed, ends), g.attribute("tile", "INT"))


@grouped("Blend Pixels")
def _blended(g: Graph, pixels: Value, ellipses: Value, entries: Value) -> Value:
    def step(iteration: Value, waiting: Value, slices: Value) -> list[Value]:
        count = fields.count(waiting)
        batch = fields.whole(g.math("MINIMUM", _GROWTH**iteration * _FIRST_BATCH, _BATCH / count))
        hits = _hits(g, waiting, batch, ellipses, entries)
        more = _slices(g, hits, ellipses).then("GeometryNodeGeometryToInstance")
        busy = count > 0
        return [
            g.choose(busy, _still_waiting(g, hits, batch), waiting),
            g.choose(busy, g.join(slices, more), slices),
        ]

    # A round grows the batch, or finishes half of the pixels, or does half a batch of pairs.
    pairs = fields.statistic(pixels, g.attribute("left", "INT"))["Sum"]
    rounds = fields.whole(pairs * (2 / _BATCH)) + 48
    _, slices = zones.repeat(g, rounds, [pixels, None], step)
    return slices.then("GeometryNodeRealizeInstances")


@grouped("Hit Splats")
def _hits(g: Graph, pixels: Value, batch: Value, ellipses: Value, entries: Value) -> Value:
    """The next splats that show in each pixel. Its last is kept too, to carry the pixel on."""
    amount = g.math("MINIMUM", g.attribute("left", "INT"), batch)
    pairs = pixels.then("GeometryNodeDuplicateElements", Amount=amount)
    copy, splat = pairs["Duplicate Index"], g.attribute("splat", "INT")
    pairs = fields.stored(pairs, splat=g.sample(entries, splat, g.attribute("next", "INT") + copy))
    x, y, _ = (fields.position(g) - g.sample(ellipses, fields.position(g), splat)).xyz()
    a, b, c = g.sample(ellipses, g.attribute("form", "FLOAT_VECTOR"), splat).xyz()
    across, up = g.math("MULTIPLY_ADD", a, x, b * y), c * y
    falloff = g.math("EXPONENT", g.math("MULTIPLY_ADD", across, across, up * up) * -0.5)
    peak, alpha = g.sample(ellipses, g.attribute("opacity", "FLOAT"), splat), _alpha(g)
    pairs = fields.stored(pairs, alpha=falloff * peak)
    hits = fields.only(pairs, (alpha >= MIN_OPACITY) | copy.equals(amount - 1))
    shown = g.math("MINIMUM", alpha, _MOST_OPACITY) * (alpha >= MIN_OPACITY)
    passed = g.math("LOGARITHM", 1.0 - alpha, math.e)
    passed = fields.summed(passed, g.attribute("pixel", "INT"))["Trailing"]
    return fields.stored(hits, alpha=shown, passed=g.attribute("passed", "FLOAT") + passed)


@grouped("Pixels Still Waiting")
def _still_waiting(g: Graph, hits: Value, batch: Value) -> Value:
    pixels = fields.only(hits, fields.differs(g.attribute("pixel", "INT"), 1))
    passed, left = g.attribute("passed", "FLOAT"), g.attribute("left", "INT")
    pixels = fields.stored(
        pixels,
        passed=passed + g.math("LOGARITHM", 1.0 - _alpha(g), math.e),
        next=g.attribute("next", "INT") + batch,
        left=left - batch,
    )
    pixels = fields.without(pixels, "splat", "alpha")
    return fields.only(pixels, (left > 0) & (passed > math.log(1 - OPAQUE)))


@grouped("Sum Slices")
def _slices(g: Graph, hits: Value, ellipses: Value) -> Value:
    """Weighted sums of each run of hits at one depth: `rgb`, `normal`, `mass` as (1, depth)."""
    passed, splat = g.attribute("passed", "FLOAT"), g.attribute("splat", "INT")
    hits = fields.without(hits, "next", "left")
    hits = fields.only(hits, (_alpha(g) > 0.0) & (passed > math.log(1 - OPAQUE)))
    depth = g.sample(ellipses, fields.position(g), splat).xyz()[2]
    run, weight = g.attribute("run", "INT"), _alpha(g)
    starts = fields.differs(g.attribute("pixel", "INT"), -1) | fields.differs(run, -1)
    hits = fields.stored(hits, run=fields.whole(depth / _SLICE))
    hits = fields.stored(hits, run=fields.summed(starts), alpha=weight * g.math("EXPONENT", passed))
    sums = {
        name: g.sample(ellipses, g.attribute(name, "FLOAT_VECTOR"), splat)
        for name in ("rgb", "normal")
    } | {"mass": g.vector(1, depth, 0)}
    hits = fields.stored(hits, **{k: fields.summed(v * weight, run) for k, v in sums.items()})
    hits = fields.only(hits, fields.differs(run, 1))
    return fields.without(hits, "splat", "alpha", "passed", "run")


def _alpha(g: Graph) -> Value:
    return g.attribute("alpha", "FLOAT")
