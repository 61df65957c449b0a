"""A sequence's settings, as `Object.octant.sequence`."""

from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import BoolProperty, FloatProperty, IntProperty, PointerProperty, StringProperty

from .....core.splats.sequences.numbering import MOST_FRAMES
from ....base.stamps import SEQUENCE
from . import fetching, folders, following, record

# The file is chosen before Blender evaluates a frame's keys, so none of these can be keyed.
_PLAIN: dict[str, Any] = {"options": set(), "override": {"LIBRARY_OVERRIDABLE"}}


def _follow(settings: bpy.types.PropertyGroup, context: bpy.types.Context) -> None:
    if SEQUENCE in settings.id_data and not following.is_rendering():
        following.follow(context.scene)


def _set_folder(settings: bpy.types.PropertyGroup, folder: str) -> None:
    if record.is_sequence(obj := settings.id_data):
        folders.write(obj, folder)
        if record.HELD in obj.data:  # another take's file can have the same name, size and time
            obj.data[record.HELD]["version"] = ""


def _trim(settings: bpy.types.PropertyGroup, _context: bpy.types.Context) -> None:
    fetching.expect(settings.id_data, [])


class SequenceSettings(bpy.types.PropertyGroup):
    if not TYPE_CHECKING:
        folder: StringProperty(
            name="Folder",
            description="Where the files are. Press Reload if they have other names or numbers",
            subtype="DIR_PATH",
            get=lambda self: folders.written(self.id_data),
            set=_set_folder,
            update=_follow,
            options={"PATH_SUPPORTS_BLEND_RELATIVE"},
        )
        offset: IntProperty(
            name="Offset",
            description="Delay the sequence by so many frames. At 0 its first file is at frame 1",
            min=-2 * MOST_FRAMES,
            max=2 * MOST_FRAMES,
            update=_follow,
            **_PLAIN,
        )
        speed: FloatProperty(
            name="Speed",
            description="How many files pass in one frame. Below zero it plays from the last one",
            default=1,
            min=-MOST_FRAMES,
            max=MOST_FRAMES,
            soft_min=-4,
            soft_max=4,
            precision=3,
            update=_follow,
            **_PLAIN,
        )
        loop: BoolProperty(
            name="Loop",
            description="Repeat the sequence, instead of holding its first and last files",
            update=_follow,
            **_PLAIN,
        )
        memory_budget: IntProperty(
            name="Memory (MB)",
            description="The memory for frames that are read ahead or were just shown. "
            "More plays more smoothly; 0 reads each frame when it is due",
            default=1024,
            min=0,
            update=_trim,
            **_PLAIN,
        )
        followed: BoolProperty(
            description="Always on. By its absence a prepared sequence knows that Octant is too",
            default=True,
            options={"HIDDEN"},
        )


class ObjectSettings:
    if not TYPE_CHECKING:
        sequence: PointerProperty(type=SequenceSettings, override={"LIBRARY_OVERRIDABLE"})
