"""Printing statistics: in words at a terminal, and by field name to a script that reads them."""

import sys
from collections.abc import Iterator

from ....core.differences import Difference
from ....core.optimizing.costs import size
from ....core.reasons import LABELS, Reason
from ....core.stats import Stats

_COUNTS = {
    "objects_shown": "Objects shown",
    "objects_culled": "Objects culled",
    "triangles_saved": "Triangles saved",
    "triangles_drawn": "Triangles drawn",
    "instances_shown": "Instances shown",
    "instances_culled": "Instances culled",
    "splats_stored": "Splats stored",
    "splats_in_view": "Splats in view",
    "splats_drawn": "Splats drawn",
}


def show(stats: Stats) -> None:
    for line in (_in_words if sys.stdout.isatty() else _by_field)(stats):
        print(line)


def show_difference(difference: Difference) -> None:
    block, brightness = f"{difference.block:.1%}", f"{difference.brightness:+z.2%}"
    if sys.stdout.isatty():
        print(f"The worst spot is {block} off, and the brightness changes by {brightness}")
    else:
        print(f"{'worst_block':18}{block}\n{'brightness':18}{brightness}")


def _in_words(stats: Stats) -> Iterator[str]:
    rows = {label: f"{n:,}" for name, label in _COUNTS.items() if (n := getattr(stats, name))}
    rows["Reasons"] = _counted({LABELS[Reason[name]]: n for name, n in stats.reasons.items()})
    rows["Reduced"], rows["Tiles"] = _counted(stats.reduced), _counted(stats.tiles)
    for label, count in (("Splat memory", stats.splat_bytes), ("Tile memory", stats.tile_bytes)):
        rows[label] = size(count) if count else ""
    if milliseconds := stats.query_ms + stats.apply_ms:
        rows["Time to cull"] = f"{milliseconds:,.1f} ms"
    rows["Credits"] = "; ".join(stats.tile_credits)
    yield from (f"{label:18}{text}" for label, text in rows.items() if text)
    yield from stats.tile_faults
    if stats.render:
        yield "In a render"
        yield from (f"  {line}" for line in _in_words(stats.render))


def _by_field(stats: Stats) -> Iterator[str]:
    for name, value in vars(stats).items():
        if isinstance(value, Stats):
            yield name
            yield from (f"  {line}" for line in _by_field(value))
        elif isinstance(value, dict) and value:
            yield f"{name:18}{_counted(value)}"
        elif isinstance(value, list):
            yield from (f"{name:18}{line}" for line in value)
        elif value or (name == "objects_culled" and stats.reasons):
            yield f"{name:18}{round(value, 1):,}"


def _counted(counts: dict[str, int]) -> str:
    return ", ".join(f"{kind.lower()} {count:,}" for kind, count in counts.items())
