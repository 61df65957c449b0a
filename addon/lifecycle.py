"""What happens to Octant's state when a file is saved, loaded or undone, or the add-on stops."""

from contextlib import ExitStack

import bpy

from . import exports, overlay, results
from .culling import bake_guard, hiding, render, viewport
from .handlers import Handlers, run_timer
from .instancing import rules, upkeep
from .instancing.cull_nodes import CULLER
from .instancing.nodes import INSTANCER
from .nodes import modifier_groups
from .splats import figures_on_screen, registry, watching
from .splats.node_group import SPLATS
from .splats.sorted import switching
from .tiles import registry as tilesets
from .tiles import streaming
from .tiles.point_nodes import POINTS

_saving = ExitStack()


def start() -> None:
    _HANDLERS.attach()
    if isinstance(bpy.data, bpy.types.BlendData):
        _take_over_file()
    else:  # Blender withholds the file while it enables an add-on
        run_timer(_take_over_file)


def stop() -> None:
    _HANDLERS.attach(False)
    run_timer(_take_over_file, False)
    exports.stop()
    overlay.stop()
    upkeep.stop()
    bake_guard.stop()
    streaming.stop()
    figures_on_screen.stop()
    switching.stop()
    rules.watch(False)
    modifier_groups.forget_users()
    registry.stop()
    watching.stop()
    viewport.stop()
    render.stop()
    for scene in bpy.data.scenes:
        render.unlock(scene)
    hiding.restore_everything()


def _take_over_file(*_: object) -> None:
    """An autosave skips the save handlers, so a file can arrive with objects still hidden."""
    run_timer(_take_over_file, False)
    viewport.forget()
    registry.stop()
    watching.stop()
    hiding.restore_everything()
    streaming.sync()
    _update_modifiers()
    results.forget()
    bake_guard.sync()
    viewport.resume()
    exports.watch()
    watching.after_load()
    render.sync()
    overlay.sync()


def _update_modifiers() -> None:
    for group in (SPLATS, INSTANCER, CULLER, POINTS):
        group.update()
    upkeep.sync()
    rules.watch()
    registry.forget_objects()
    watching.sync()
    registry.mark_instanced()
    switching.sync()


def _before_replacing_data(*_: object) -> None:
    render.forget()
    bake_guard.forget()
    modifier_groups.forget_users()
    registry.forget_objects()
    viewport.forget()


def _before_load(*_: object) -> None:
    exports.stop()
    streaming.stop()
    _before_replacing_data()


def _before_undo(*_: object) -> None:
    tilesets.withdraw()
    _before_replacing_data()


def _after_undo(*_: object) -> None:
    exports.watch()
    streaming.sync()
    bake_guard.sync()
    viewport.adopt_records()
    upkeep.sync()
    rules.watch()
    watching.after_undo()
    switching.sync()
    render.sync()
    overlay.sync()


def _after_append(*_: object) -> None:
    _update_modifiers()
    upkeep.put_sources_away()
    streaming.sync()
    viewport.show_strays()
    bake_guard.sync()
    render.sync()


def _before_save(*_: object) -> None:
    if tilesets.tilesets():
        streaming.sync()
    registry.mark_instanced()
    _saving.enter_context(viewport.lifted())


def _after_save(*_: object) -> None:
    _saving.close()


_HANDLERS = Handlers(
    load_pre=_before_load,
    load_post=_take_over_file,
    load_post_fail=_after_undo,
    undo_pre=_before_undo,
    redo_pre=_before_undo,
    undo_post=_after_undo,
    redo_post=_after_undo,
    blend_import_post=_after_append,
    save_pre=_before_save,
    save_post=_after_save,
    save_post_fail=_after_save,
)
