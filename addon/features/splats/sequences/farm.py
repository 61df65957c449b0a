"""Storing a sequence's frames in the .blend, so that it plays and renders without Octant."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial

import bpy

from .....core.errors import OctantError
from .....core.progress import Job, in_turn
from .....core.splats.loading import StoredSplats
from .....core.splats.sequences.reader import size_of
from ....base.feature import FarmPlan
from ....base.nodes.modifier_groups import remove_unused
from ....geometry.splats import storage
from . import fetching, holders, picker, record, showing, staleness
from .picker import PICKER

_AHEAD = 2


@dataclass
class _Store:
    """The files that one Prepare has read. Duplicates of a sequence share them."""

    splats: dict[object, StoredSplats] = field(default_factory=dict)
    meshes: dict[object, bpy.types.Mesh] = field(default_factory=dict)
    bytes: int = 0


def prepare(plan: FarmPlan) -> Job[object] | None:
    objects, store = [], _Store()
    for obj in record.objects_in(plan.scene):
        if obj.library or obj.override_library:
            if not PICKER.on(obj):
                plan.faults.append(
                    f'"{obj.name}" is linked, so a farm shows one frame; prepare its own file.'
                )
        elif record.is_edited(obj):
            plan.faults.append(f'"{obj.name}" was edited, so a farm shows one frame; reload it.')
        else:
            objects.append(obj)
    if not objects:
        return None

    def report() -> None:
        size = f"{store.bytes / 1e6:,.0f} MB"
        plan.done.append(f"stored {len(store.meshes):,} frames of splats ({size})")

    plan.commits.append(report)  # which runs last
    return in_turn([_gather(obj, plan, store) for obj in objects])


def clear(objects: list[bpy.types.Object]) -> None:
    """Remove what Prepare stored for these objects."""
    for obj in objects:
        if (modifier := PICKER.on(obj)) and not (obj.library or obj.override_library):
            picker.FRAMES.set(modifier, None)
            PICKER.remove(modifier)
    holders.remove_unused()
    remove_unused([PICKER])


def clear_scene(scene: bpy.types.Scene) -> None:
    if PICKER.is_in_file():
        clear([*record.objects_in(scene), *PICKER.users_in(scene)])


def take_over() -> None:
    """Switch the modifiers off in viewports, where Octant's sorted display needs to be alone."""
    for modifier in _modifiers():
        if modifier.show_viewport:
            modifier.show_viewport = False


def hand_over() -> None:
    """Bring the modifiers up to date and switch them on, for a Blender that has no Octant."""
    for modifier in _modifiers():
        obj = modifier.id_data
        plays = record.is_sequence(obj) and not record.is_edited(obj)
        modifier.show_viewport = modifier.show_render = plays
        if plays and obj.is_editable:
            _copy_settings(obj, modifier)
            holders.line_up(obj)


@contextmanager
def saving() -> Iterator[None]:
    holders.remove_unused()
    staleness.log_all()
    hand_over()
    try:
        yield
    finally:
        take_over()


def _modifiers() -> list[bpy.types.NodesModifier]:
    return [modifier for obj in PICKER.users() for modifier in PICKER.all_on(obj)]


def _gather(obj: bpy.types.Object, plan: FarmPlan, store: _Store) -> Job[None]:
    wanted = sorted(set(fetching.numbers_at(obj, plan.scene, plan.frames)))
    feed, files = fetching.feed_of(obj), dict[int, str]()

    def key(number: int, version: str) -> object:
        return feed.folder, feed.sequence.recipe, number, version

    for done, number in enumerate(wanted):
        yield done / len(wanted)
        try:
            found = fetching.fetch(obj, number, lambda *file: key(*file) in store.splats)
        except OctantError as error:
            raise OctantError(f'"{obj.name}" cannot be prepared. {error}') from None
        fetching.expect(obj, wanted[done + 1 : done + 1 + _AHEAD])
        files[found.number] = found.version
        if found.splats:
            store.splats[key(found.number, found.version)] = found.splats
            store.bytes += size_of(found.splats)
        if found.fault:
            plan.faults.append(f"{found.fault} The farm shows frame {found.number} instead.")
    keyed = [(number, version, key(number, version)) for number, version in files.items()]
    unread = [feed.source(each).version for each in (feed.files.keys() - files) & {*wanted}]
    notes = {holders.PREPARED: " ".join(map(str, wanted)), staleness.UNREAD: "/".join(unread)}
    plan.commits.append(partial(_write, obj, notes, keyed, store))


def _write(
    obj: bpy.types.Object,
    notes: dict[str, str],
    files: list[tuple[int, str, object]],
    store: _Store,
) -> None:
    collection = bpy.data.collections.new(f".{obj.name} Frames")
    collection.id_properties_ensure().update(notes)
    for number, version, key in files:
        name = f".{obj.name} {number}"
        if key not in store.meshes:
            store.meshes[key] = storage.create_mesh(name, store.splats.pop(key))
            record.note_held(store.meshes[key], number, version)
        collection.objects.link(bpy.data.objects.new(name, store.meshes[key]))
    if not (modifier := PICKER.on(obj)):
        active, modifier = obj.modifiers.active, PICKER.add_to(obj)
        modifier.show_viewport = modifier.show_in_editmode = modifier.show_expanded = False
        obj.modifiers.move(obj.modifiers.find(modifier.name), 0)
        obj.modifiers.active = active
    picker.FRAMES.set(modifier, collection)
    holders.line_up(obj)
    _copy_settings(obj, modifier)
    holders.remove_unused()


def _copy_settings(obj: bpy.types.Object, modifier: bpy.types.NodesModifier) -> None:
    timing, render = record.timing_of(obj), (obj.users_scene or [bpy.context.scene])[0].render
    side = {"START": 0.5, "END": -0.5}.get(render.motion_blur_position, 0.0)
    for control, value in {
        picker.OFFSET: float(timing.offset),
        picker.SPEED: timing.speed,
        picker.LOOP: timing.loop,
        picker.LENGTH: float(len(fetching.span_of(obj))),
        picker.SHUTTER: side * render.motion_blur_shutter * render.use_motion_blur,
    }.items():
        control.update(modifier, value)
    for control, column in zip(picker.PLACEMENT, showing.placement(obj)[:3].T, strict=True):
        control.set(modifier, column.tolist())
