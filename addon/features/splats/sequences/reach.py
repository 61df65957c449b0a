"""Where a sequence's splats go over all its frames, for a crop that is to hold them."""

from collections.abc import Iterator
from dataclasses import replace

import bpy
import numpy as np

from .....core.arrays import Floats
from .....core.errors import OctantError
from .....core.progress import finish
from .....core.splats import states
from .....core.splats.detail import tree
from .....core.splats.packing import POSITION
from ....geometry.splats import storage
from . import fetching, picker, record, showing

_MOST_BYTES = 256 << 20  # of frames as they are stored, since the user waits for them


def centres_by_frame(obj: bpy.types.Object) -> Iterator[Floats]:
    """Each frame's (3, n) centres in the object's space. Of a long take, evenly spread ones."""
    for number in _chosen(obj)[0]:
        feed, matrix = fetching.feed_of(obj), showing.placement(obj)
        bare = replace(feed.sequence.recipe, lod=False, sh_degree=0)
        try:
            if number in feed.files:
                attributes = finish(replace(feed.source(number), recipe=bare).read()).attributes
            else:
                attributes = storage.read(picker.Frames(obj).by_number[number]).attributes
        except OctantError:  # so it is never shown either
            continue
        rows = tree.originals(attributes)
        centres = attributes[POSITION][rows[states.present(states.of(attributes)[rows])]]
        yield (matrix[:3, :3] @ centres.T * bare.unit + matrix[:3, 3:]).astype(np.float32)


def caution(obj: bpy.types.Object) -> str:
    """Why a new crop may not hold every frame, if so."""
    chosen, total = _chosen(obj)
    fitted = f"The crop was fitted to {len(chosen):,} of {total:,} frames; check the others."
    return fitted if len(chosen) < total else ""


def _chosen(obj: bpy.types.Object) -> tuple[list[int], int]:
    """The numbers to read, and how many there are in all."""
    if not record.is_sequence(obj) or record.is_edited(obj):
        return [], 0
    feed = fetching.feed_of(obj)
    numbers = sorted({*feed.files, *picker.Frames(obj).by_number})
    count = min(len(numbers), max(_MOST_BYTES // max(feed.sequence.frame_bytes, 1), 3))
    places = np.linspace(0, len(numbers) - 1, count).round().astype(int)
    return [numbers[place] for place in places], len(numbers)
