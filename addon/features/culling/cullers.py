"""The culler of each view layer that is culled in the viewport."""

import time
from dataclasses import dataclass, field

import bpy

from ....core.reasons import Reason
from ...base import visibility
from ...base.session import OWN_UPDATE, Hold, State
from ...scene import cameras, view_layers
from .layer import LayerCuller, Pace

PAUSED = Hold()  # no handler or timer culls


@dataclass
class Cullers(State):
    by_layer: dict[int, LayerCuller] = field(default_factory=dict)  # by the view layer's address
    unsettled_since: float | None = None


def of(view_layer: bpy.types.ViewLayer) -> LayerCuller | None:
    return Cullers.get().by_layer.get(view_layer.as_pointer())


def create(depsgraph: bpy.types.Depsgraph) -> LayerCuller:
    """Read the layer afresh. What is hidden stays so."""
    culler = Cullers.get().by_layer[depsgraph.view_layer.as_pointer()] = LayerCuller(depsgraph)
    return culler


def restart(view_layer: bpy.types.ViewLayer, pace: Pace | None) -> LayerCuller:
    """Create a culler and, given a pace, cull with it."""
    with PAUSED:
        culler = create(view_layers.evaluated(view_layer))
    if pace:
        cull(culler, view_layer.depsgraph, pace)
        with OWN_UPDATE:  # or our own writes would pass for the user's
            view_layer.update()
    cameras.redraw_viewports()
    return culler


def cull(
    culler: LayerCuller, depsgraph: bpy.types.Depsgraph, pace: Pace, new_frame: bool = False
) -> None:
    before = culler.stats
    with PAUSED:
        culler.cull(depsgraph, may_disable(depsgraph.view_layer), pace, new_frame)
    if culler.stats is not before:
        waiting = pace is Pace.LIVE and Reason.NOT_WORTH_HIDING.name in culler.stats.reasons
        waiting |= bool(culler.covering and culler.covering.is_due)
        Cullers.get().unsettled_since = time.monotonic() if waiting else None
        cameras.redraw_viewports()


def may_disable(view_layer: bpy.types.ViewLayer) -> bool:
    """Whether no other layer is on screen, as disabling an object hides it in all of them."""
    return {each for each in view_layers.shown() if each.id_data == view_layer.id_data} <= {
        view_layer
    }


def drop_unshown() -> None:
    """Restore the live layers that have left the screen, so that nothing disabled is missed."""
    shown, by_layer = view_layers.shown(), Cullers.get().by_layer
    layers = {each.as_pointer(): each for scene in bpy.data.scenes for each in scene.view_layers}
    for address in list(by_layer):
        if not (layer := layers.get(address)):
            del by_layer[address]
            visibility.restore_flag("hide_viewport", bpy.data.objects)
        elif layer.id_data.octant.cull_viewport and layer not in shown:
            del by_layer[address]
            visibility.restore_layer(layer)
            visibility.restore_flag("hide_viewport", layer.id_data.objects)
