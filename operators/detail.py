"""Operators for stand-ins and their cache."""

import math

import bpy

from ..addon.features.detail import cache, dense, viewport
from ..addon.features.detail.subjects import Subjects
from ..addon.scene import links
from ..core.progress import Job
from .base import Operator
from .job import JobOperator


class OCTANT_OT_build_stand_ins(JobOperator):
    """Simplify this scene's dense meshes into the cache now, so that no render waits for that"""

    bl_idname = "octant.build_stand_ins"
    bl_label = "Build Stand-ins"

    def job(self, context: bpy.types.Context) -> Job[None]:
        with viewport.set_aside():
            meshes = dense.DenseMeshes(Subjects(context.scene))
            found = yield from meshes.ladders(
                meshes.among(links.with_members(context.scene.objects))
            )
        self.report({"INFO"}, f"The cache has stand-ins for {len(set(found.values())):,} meshes")


class OCTANT_OT_fit_viewport(Operator):
    """Choose the viewport's stand-ins for the present view, as Octant does in a window"""

    bl_idname = "octant.fit_viewport"
    bl_label = "Fit Viewport"
    bl_options = {"INTERNAL"}

    def run(self, _context: bpy.types.Context) -> None:
        viewport.fit(math.inf)


class OCTANT_OT_clear_detail_cache(Operator):
    """Delete the cached stand-ins and smaller images. They are built again when needed"""

    bl_idname = "octant.clear_detail_cache"
    bl_label = "Clear Detail Cache"

    def run(self, _context: bpy.types.Context) -> None:
        with viewport.lifted():
            cache.clear()


CLASSES = [OCTANT_OT_build_stand_ins, OCTANT_OT_fit_viewport, OCTANT_OT_clear_detail_cache]
