"""Making a mesh of a capture's surface."""

from typing import TYPE_CHECKING

import bpy
from bpy.props import BoolProperty, IntProperty

from ..addon.features.splats import proxy
from ..addon.geometry import capture_proxies
from ..addon.geometry.splats import storage
from ..core.progress import Job
from .job import JobOperator


class OCTANT_OT_make_proxy(JobOperator):
    """Make or renew an unseen mesh of the splats, for snapping, physics, holdouts and occlusion"""

    bl_idname = "octant.make_proxy"
    bl_label = "Make Proxy"
    bl_options = {"UNDO"}

    if not TYPE_CHECKING:
        resolution: IntProperty(
            name="Resolution",
            description="Cells along the capture's longest side. More keeps finer parts and "
            "narrower gaps, and takes longer",
            default=proxy.RESOLUTION,
            min=16,
            max=1024,
            soft_min=64,
            soft_max=512,
        )
        triangles: IntProperty(
            name="Triangles",
            description="How many triangles to simplify to. More follow the capture more closely",
            default=proxy.TRIANGLES,
            min=100,
            soft_max=200_000,
        )
        hollow: BoolProperty(
            name="Hollow",
            description="Keep the inner side of a large closed shape, such as an empty room",
        )

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        if not _capture(context):
            cls.poll_message_set("The active object must be a splat object, or its proxy")
            return False
        if context.mode != "OBJECT":
            cls.poll_message_set("A proxy is made in Object Mode")
            return False
        return True

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        if bpy.app.background:
            return super().invoke(context, event)
        return context.window_manager.invoke_props_dialog(self, confirm_text="Make")

    def job(self, context: bpy.types.Context) -> Job[None]:
        options = self.resolution, self.triangles, self.hollow
        made = yield from proxy.make_proxy(_capture(context), *options)
        unseen = "" if made.show_instancer_for_viewport else "; it is there but not drawn"
        self.report({"INFO"}, f'"{made.name}" has {len(made.data.polygons):,} triangles{unseen}')


def _capture(context: bpy.types.Context) -> bpy.types.Object | None:
    obj = context.object
    return obj if storage.info(obj) else capture_proxies.capture_of(obj)


CLASSES = [OCTANT_OT_make_proxy]
