"""Giving some things their full detail back for a while, to find which of them a picture lacks."""

from collections.abc import Iterator
from contextlib import contextmanager

import bpy

from ...base.temporary import overridden
from . import applying, render
from .plan import Purpose


def reduced_in_last_render(scene: bpy.types.Scene) -> list[bpy.types.ID]:
    """The objects, curves and images that it reduced, or that Prepare has."""
    data, prepared = bpy.data, applying.in_file(Purpose.FARM).blocks()
    uids = render.Results.get().uids.get(scene.session_uid, set())
    uids = (uids if scene.octant.reduce_detail else set()) | {b.session_uid for b in prepared}
    return [
        each for each in (*data.objects, *data.curves, *data.images) if each.session_uid in uids
    ]


@contextmanager
def in_full(blocks: list[bpy.types.ID]) -> Iterator[None]:
    prepared = applying.in_file(Purpose.FARM)
    rest = prepared.without(set(blocks))
    applying.change(prepared, rest, Purpose.FARM)
    try:
        with overridden(render.Results.get(), exempt=set(blocks)):
            yield
    finally:
        applying.change(rest, prepared, Purpose.FARM)
