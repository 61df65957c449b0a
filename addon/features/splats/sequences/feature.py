"""Splat sequences, as the add-on sees them."""

import bpy

from .....core.progress import Job
from ....base.feature import Change, Context, FarmPlan, Feature
from . import farm, folders, following, holders, record, settings


class Sequences(Feature):
    classes = (settings.SequenceSettings,)
    settings = {"Object": settings.ObjectSettings}

    def sync(self, change: Change) -> None:
        following.sync()
        if change.replaces_data:
            holders.withdraw()
            farm.take_over()
        if change is Change.LOAD:
            folders.after_load(record.objects())
        if change.replaces_data:  # what was appended or undone may be relative to another file
            folders.relate_to(record.objects(), bpy.data.filepath)
        if bpy.context.scene and not following.is_rendering():
            following.follow(bpy.context.scene)

    def stop(self) -> None:
        farm.hand_over()

    def saving(self) -> Context:
        return farm.saving()

    def acts_in_renders(self) -> bool:
        return bool(record.objects())

    def rendering(self, scene: bpy.types.Scene) -> Context:
        return following.rendering(scene)

    def before_frame(self, scene: bpy.types.Scene) -> Job[None]:
        following.before_rendered_frame(scene)
        yield from ()

    def prepare(self, plan: FarmPlan) -> Job[object] | None:
        return farm.prepare(plan)
