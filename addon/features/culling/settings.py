"""The culling settings of scenes, objects and collections. Other features follow them too."""

from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import BoolProperty, EnumProperty, FloatProperty, IntProperty

from ....core.octree_nodes import DEEPEST, Limits
from ...base import feature, interface_lock
from . import viewport


def _switched(settings: Any, _context: bpy.types.Context) -> None:
    viewport.resume() if settings.cull_viewport else viewport.restore(settings.id_data)


def _render_switched(settings: Any, _context: bpy.types.Context) -> None:
    switch = interface_lock.lock if settings.cull_render else interface_lock.unlock
    switch(settings.id_data, interface_lock.Need.OBJECTS)
    feature.announce()


def _rule_changed(settings: Any, _context: bpy.types.Context) -> None:
    viewport.settings_changed(settings.id_data)
    feature.each(lambda each: each.rule_changed(settings.id_data, reread=False))


def _shadows_changed(settings: Any, _context: bpy.types.Context) -> None:
    viewport.settings_changed(settings.id_data)
    feature.each(lambda each: each.rule_changed(settings.id_data, reread=True))


def _tree_changed(settings: Any, _context: bpy.types.Context) -> None:
    viewport.settings_changed(settings.id_data, reread=True)


def _opt_out_changed(settings: Any, _context: bpy.types.Context) -> None:
    viewport.opt_out_changed(settings.id_data)
    feature.each(lambda each: each.rule_changed(settings.id_data, reread=True))


# None can be animated: a change must go through its update function.
_RULE: dict[str, Any] = {"update": _rule_changed, "options": set()}
_TREE: dict[str, Any] = {"update": _tree_changed, "options": set()}
_OPT_OUT: dict[str, Any] = {
    "name": "Never Cull",
    "update": _opt_out_changed,
    "options": set(),
    "override": {"LIBRARY_OVERRIDABLE"},
}


class SceneSettings:
    if not TYPE_CHECKING:
        cull_viewport: BoolProperty(
            name="Cull in Viewport",
            description="Play back faster by hiding the objects that are out of view. They come "
            "back as the view reaches them, and are saved as shown",
            update=_switched,
            options=set(),
        )
        cull_render: BoolProperty(
            name="Cull in Renders",
            description="Render faster and in less memory, by leaving out the objects that give "
            "a frame nothing. It locks the interface while rendering",
            update=_render_switched,
            options=set(),
        )
        cull_covered: BoolProperty(
            name="Hide Covered",
            description="Also cull in the viewport what lies behind solid objects (occlusion "
            "culling). It pauses in X-ray, wireframe, local view and lit viewports, and while it "
            "would cost more than it saves",
            **_RULE,
        )
        method: EnumProperty(
            name="Method",
            description="How renders, Bake and Prepare find what a picture needs",
            items=[
                (
                    "MEASURED",
                    "Measured",
                    "Follow light through a cheap version of the scene, and hide what gives the "
                    "picture nothing",
                ),
                (
                    "RULES",
                    "Rules",
                    "Guess from bounding boxes and materials. It hides nothing that is covered, "
                    "and can miss the sky's shadows and faint reflections",
                ),
            ],
            **_RULE,
        )
        follow: EnumProperty(
            name="Follow",
            description="The view that decides what the viewport shows",
            items=[
                ("CAMERA", "Camera", "Show what the active camera sees"),
                ("VIEWPORT", "Viewport", "Show what any 3D viewport sees"),
            ],
            **_RULE,
        )
        margin: FloatProperty(
            name="Frame Margin",
            description="Extra view on every side, as a share of the frame. More is safer "
            "against flicker at the edge, and culls less",
            default=0.05,
            min=0,
            soft_max=1,
            subtype="FACTOR",
            **_RULE,
        )
        keep_shadows: BoolProperty(
            name="Shadow Casters",
            description="In renders and rendered viewports, keep objects that can cast a shadow "
            "into view. Turning it off culls more, and loses those shadows",
            default=True,
            update=_shadows_changed,
            options=set(),
        )
        keep_distance: FloatProperty(
            name="Keep Nearby",
            description="In renders and rendered viewports, keep objects this close to the view "
            "for bounce light, and those that a mirror in view shows. 0 keeps neither",
            default=5,
            min=0,
            subtype="DISTANCE",
            **_RULE,
        )
        max_distance: FloatProperty(
            name="Max Distance",
            description="Also cull objects farther from the camera than this, which changes the "
            "picture. 0 is no limit",
            min=0,
            subtype="DISTANCE",
            **_RULE,
        )
        min_pixels: FloatProperty(
            name="Min Size",
            description="Also cull objects smaller on screen than this, which changes the "
            "picture. 0 is no limit",
            min=0,
            soft_max=20,
            subtype="PIXEL",
            **_RULE,
        )
        node_capacity: IntProperty(
            name="Node Capacity",
            description="How many objects an octree node holds before it splits. Fewer means more "
            "nodes to visit and fewer objects to test",
            default=Limits.capacity,
            min=1,
            soft_max=256,
            **_TREE,
        )
        max_depth: IntProperty(
            name="Max Depth",
            description="How many times the octree may split. More separates dense clusters",
            default=Limits.max_depth,
            min=0,
            max=DEEPEST,
            **_TREE,
        )
        min_node_size: FloatProperty(
            name="Min Node Size",
            description="Octree nodes are never smaller than this, however many objects they hold",
            default=Limits.min_size,
            min=0,
            subtype="DISTANCE",
            **_TREE,
        )


class ObjectSettings:
    if not TYPE_CHECKING:
        never_cull: BoolProperty(
            description="Never hide this object, even when it is out of view", **_OPT_OUT
        )


class CollectionSettings:
    if not TYPE_CHECKING:
        never_cull: BoolProperty(
            description="Never hide this collection's objects, even when they are out of view",
            **_OPT_OUT,
        )


BY_OWNER = {"Scene": SceneSettings, "Object": ObjectSettings, "Collection": CollectionSettings}
