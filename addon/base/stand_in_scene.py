"""An empty copy of a scene that Python renders.

Only a render writes movies and burns in metadata, and in Blender 4.5 only a render gets a GPU
context with no window.
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

import bpy

from ...core.errors import OctantError
from .render_result import result_image

_ENGINE = "OCTANT_STAND_IN"
_EVENTS = ("render_", "frame_change_", "depsgraph_update_")


@dataclass(frozen=True)
class StandIn:
    scene: bpy.types.Scene
    engine: Any

    def render(self, frame: Callable[[bpy.types.RenderEngine], object], **options: bool) -> None:
        """Run Blender's render operator, with `frame` in place of the engine."""
        errors: list[Exception] = []

        def render(engine: bpy.types.RenderEngine) -> None:
            try:
                frame(engine)
            except Exception as error:  # Blender would only print it
                errors.append(error)
                engine.error_set("Stopped")

        self.engine.calls = [render]
        try:
            with _no_handlers():
                bpy.ops.render.render(scene=self.scene.name, **options)
        except RuntimeError as error:
            cause = str(error).strip().splitlines()[0].removeprefix("Error: ").rstrip(".")
            sentence = f"Blender wrote no output ({cause}); check the Output properties."
            errors.append(OctantError(sentence))
        finally:
            self.engine.calls = []
        if errors:
            raise errors[0]


@contextmanager
def stand_in_for(scene: bpy.types.Scene, with_gpu: bool) -> Iterator[StandIn]:
    """A copy with the scene's output settings, markers and sound. No trace of it stays."""

    class Engine(bpy.types.RenderEngine):
        bl_idname, bl_label, bl_use_gpu_context = _ENGINE, "Octant", with_gpu

        def render(self, _depsgraph: bpy.types.Depsgraph) -> None:
            self.calls[0](self)

    with ExitStack() as undo:
        bpy.utils.register_class(Engine)
        undo.callback(bpy.utils.unregister_class, Engine)
        if not result_image():
            undo.callback(lambda: bpy.data.batch_remove(list(filter(None, [result_image()]))))
        copy = scene.copy()
        undo.callback(bpy.data.scenes.remove, copy)
        _empty(copy)
        copy.name, copy.render.engine = f"{scene.name} (Octant)", _ENGINE
        yield StandIn(copy, Engine)


def _empty(scene: bpy.types.Scene) -> None:
    for members in (scene.collection.children, scene.collection.objects):
        for member in members[:]:
            members.unlink(member)
    for layer in scene.view_layers[1:]:
        scene.view_layers.remove(layer)
    scene.animation_data_clear()
    scene.view_layers[0].use, scene.background_set = True, None
    if bodies := scene.rigidbody_world:
        bodies.enabled = False
    # Turning the sequencer off would silence it. Removing a strip also removes its effects.
    strips = scene.sequence_editor.strips if scene.sequence_editor else []
    while picture := next((strip for strip in strips if strip.type != "SOUND"), None):
        strips.remove(picture)
    render = scene.render
    render.use_compositing = render.use_freestyle = False
    render.use_border = render.use_multiview = render.use_persistent_data = False


@contextmanager
def _no_handlers() -> Iterator[None]:
    """Keep add-ons, Octant too, from taking this for a render of the user's scene."""
    handlers = bpy.app.handlers
    lists = [getattr(handlers, name) for name in dir(handlers) if name.startswith(_EVENTS)]
    before = [each[:] for each in lists]
    try:
        for each in lists:
            each.clear()
        yield
    finally:
        for each, functions in zip(lists, before, strict=True):
            each[:] = functions
