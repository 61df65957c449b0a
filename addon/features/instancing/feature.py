"""Instancing's settings, lifecycle, statistics and overlay, as one Feature."""

from collections.abc import Iterator
from contextlib import nullcontext
from functools import partial
from typing import TYPE_CHECKING

import bpy
from bpy.props import EnumProperty

from ....core.stats import Stats
from ...base import interface_lock, removal
from ...base.feature import Change, Context, FarmPlan, Feature, OverlayLayer
from ...geometry import hidden_cells
from ...geometry.instancer_nodes import INSTANCER
from . import repairing, rules, statistics
from .cull_nodes import CULLER


class SceneSettings:
    if not TYPE_CHECKING:
        duplicates_in: EnumProperty(
            name="Look In",
            description="Where to look for duplicates",
            items=[
                ("SCENE", "Scene", "Look through every object of the scene"),
                ("SELECTION", "Selection", "Look only through the selected objects"),
            ],
            options=set(),
        )


class Instancing(Feature):
    settings = {"Scene": SceneSettings}

    def sync(self, change: Change) -> None:
        if change is Change.LOAD:
            removal.note_loaded()
        if change.replaces_data:  # an autosave can catch a render's cells
            hidden_cells.release()
        if change is Change.APPEND:
            repairing.unlink_sources()
        if change.replaces_data:
            for obj in INSTANCER.users():
                repairing.upgrade(obj)
            rules.exempt_instanced(bpy.context.scene)
        repairing.attach_handlers()

    def stop(self) -> None:
        for scene in bpy.data.scenes:
            interface_lock.unlock(scene, interface_lock.Need.INSTANCES)
        hidden_cells.release()

    def rule_changed(self, block: bpy.types.ID, reread: bool) -> None:
        if block.id_type == "SCENE":
            (rules.refresh if reread else rules.copy_settings)(block)
        elif any(map(CULLER.on, block.all_objects if block.id_type == "COLLECTION" else [block])):
            rules.refresh(bpy.context.scene)

    def saving(self) -> Context:
        rules.refresh(bpy.context.scene)
        return nullcontext()

    def unculled(self) -> Context:
        return rules.showing_all()

    def acts_in_renders(self) -> bool:
        return CULLER.is_in_file()

    def rendering(self, scene: bpy.types.Scene) -> Context:
        return rules.rendering(scene)

    def prepare(self, plan: FarmPlan) -> None:
        plan.commits.append(partial(rules.refresh, plan.scene))

    def add_stats(self, stats: Stats, view_layer: bpy.types.ViewLayer) -> None:
        stats.instances_shown, stats.instances_culled = statistics.totals(view_layer)

    def overlay(self, context: bpy.types.Context) -> Iterator[OverlayLayer]:
        for obj in statistics.culled_objects(context.view_layer):
            key = obj.matrix_world.copy(), statistics.counts(obj)
            yield OverlayLayer(key, partial(statistics.octree_lines, obj, context))
