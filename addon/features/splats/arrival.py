"""Ending an import during which the user has gone on working, without upsetting that work."""

import time
from contextlib import AbstractContextManager, nullcontext

import bpy

from ....core.progress import Job
from ...base import session
from ...geometry.splats import modifiers

_POLL_SECONDS = 0.005
_IMPORTS = {"OCTANT_OT_import_splats", "OCTANT_OT_stream_splats"}


class Arrival:
    """Notes where an import began. It holds no data-block, as an undo may come before the end."""

    def __init__(self) -> None:
        self.scene_uid = bpy.context.scene.session_uid
        self._view_layer, self._selection = bpy.context.view_layer.name, _selection()

    def in_its_scene(self) -> AbstractContextManager[object]:
        """A context in which new objects go where their sketch is."""
        scene = next((s for s in bpy.data.scenes if s.session_uid == self.scene_uid), None)
        # Blender 4.5 shows no sketch, and crashes in an override while another thread runs.
        if scene in {None, bpy.context.scene} or not modifiers.sorts_by_default():
            return nullcontext()
        view_layer = scene.view_layers.get(self._view_layer) or scene.view_layers[0]
        return bpy.context.temp_override(scene=scene, view_layer=view_layer)

    def may_select(self) -> bool:
        """False if the user has turned to something else, for which the next key is meant."""
        at_home = bpy.context.scene.session_uid == self.scene_uid
        return at_home and bpy.context.mode == "OBJECT" and _selection() <= self._selection


def pause_in_work() -> Job[None]:
    """Wait out a drag, a stroke or a job, which new objects and an undo step would break into."""
    while session.JOB_RUNNING or any(
        _is_edit(operator)
        for window in bpy.context.window_manager.windows
        for operator in window.modal_operators
    ):
        time.sleep(_POLL_SECONDS)
        yield 1


def _is_edit(operator: bpy.types.Operator) -> bool:
    name, options = operator.bl_idname, operator.bl_options
    # Some add-ons keep an operator running for the whole session.
    is_foreign = bpy.types.Operator.bl_rna_get_subclass_py(name) and not name.startswith("OCTANT")
    return "BLOCKING" in options or ("UNDO" in options and not is_foreign and name not in _IMPORTS)


def _selection() -> set[int]:
    return {obj.session_uid for obj in bpy.context.view_layer.objects.selected}
