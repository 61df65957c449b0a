"""Starting and stopping the features, and telling them of a load, an undo, an append or a save."""

from contextlib import ExitStack
from dataclasses import dataclass, field

import bpy

from ..base import feature, handlers, session
from ..base.feature import Change, Feature
from ..base.handlers import Handlers, run_timer
from ..base.nodes import modifier_groups
from . import exports, overlay, rendering
from .features import FEATURES
from .optimizing import shots


class _App(Feature):
    """What serves all features, and so follows them."""

    def sync(self, change: Change) -> None:
        rendering.watch()
        if change in {Change.LOAD, Change.UNDO}:
            exports.watch()
            overlay.watch()
        if change is Change.UNDO:
            shots.follow_undo()


@dataclass
class _Save(session.State):
    undo: ExitStack = field(default_factory=ExitStack)


def start() -> None:
    feature.active[:] = [*FEATURES, _App()]
    _HANDLERS.attach()
    if isinstance(bpy.data, bpy.types.BlendData):
        _after_load()
    else:  # Blender withholds the file while it enables an add-on
        run_timer(_after_load)


def stop() -> None:
    session.reset()
    handlers.detach_all()
    feature.each(lambda each: each.stop())
    feature.active.clear()
    session.reset()
    handlers.detach_all()


def _after_load(*_: object) -> None:
    run_timer(_after_load, False)
    session.reset()
    modifier_groups.update_all()
    feature.announce(Change.LOAD)


def _after_append(*_: object) -> None:
    modifier_groups.update_all()
    feature.announce(Change.APPEND)


def _before_undo(*_: object) -> None:
    feature.each(lambda each: each.before_undo())
    session.reset_for_undo()


def _after_undo(*_: object) -> None:
    feature.announce(Change.UNDO)


def _before_save(*_: object) -> None:
    _Save.get().undo = feature.entered(lambda each: each.saving())


def _after_save(*_: object) -> None:
    _Save.get().undo.close()


_HANDLERS = Handlers(
    load_pre=lambda *_: session.reset(),
    load_post=_after_load,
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
