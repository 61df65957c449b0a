"""Making data-blocks so that a failure leaves none behind."""

from collections.abc import Iterator
from contextlib import contextmanager

import bpy


@contextmanager
def all_or_nothing() -> Iterator[None]:
    def data_blocks() -> set[bpy.types.ID]:
        data = bpy.data
        kinds = data.objects, data.meshes, data.pointclouds, data.node_groups, data.materials
        return {*data.texts, *(block for kind in kinds for block in kind)}

    before = data_blocks()
    try:
        yield
    except BaseException:
        bpy.data.batch_remove(data_blocks() - before)
        raise
