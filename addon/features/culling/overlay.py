"""A culler's octree and the views that it follows, as overlay lines."""

from dataclasses import replace

import bpy
import numpy as np

from ....core import boxes as box
from ....core import wireframe
from ....core.view import Projection
from ....core.wireframe import Lines
from .layer import LayerCuller

_FRUSTUM_COLOUR = (1.0, 1.0, 1.0, 1.0)


def lines_of(culler: LayerCuller, settings: bpy.types.PropertyGroup) -> Lines:
    parts, depths = [], range(settings.overlay_min_depth, settings.overlay_max_depth + 1)
    for tree in (culler.inventory.tree.still, culler.inventory.tree.moving):
        states = None
        if settings.overlay_colour == "STATE" and culler.views:
            frustums = [view.with_margin(settings.margin).frustum() for view in culler.views]
            states = np.array([tree.query(frustum).states for frustum in frustums]).max(axis=0)
        parts.append(wireframe.draw_nodes(tree, states, depths))

    boxes = culler.inventory.boxes[culler.inventory.known]
    for view in culler.views if settings.overlay_frustum and settings.follow == "CAMERA" else ():
        if len(boxes) and view.projection is not Projection.PANORAMIC:
            # The frustum is cut off where the scene ends.
            farthest = ((view.eye - box.corners(box.union(boxes))) @ view.to_world[:3, 2]).max()
            corners = replace(view, far=np.clip(farthest, view.near, view.far)).corners()
            parts.append(Lines.of_boxes(corners[None], np.array([_FRUSTUM_COLOUR])))
    return Lines.joined(parts)
