"""From splat files to objects in the scene."""

import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import bpy

from ....core.errors import OctantError
from ....core.parallel import in_background
from ....core.progress import Job, part
from ....core.reading import printable
from ....core.splats import origins, precision, room
from ....core.splats.axes import UP_ROTATIONS
from ....core.splats.formats.opening import open_capture
from ....core.splats.loading import Quality, StoredSplats, load
from ....core.splats.model import Capture
from ....core.splats.packing import LOG_SCALE_MAX, LOG_SCALE_MIN, POSITION, SCALE, Encoding
from ....core.splats.sketching import Sketcher
from ...base import feature
from ...base.handlers import run_timer
from ...base.selection import link_to_active_collection, select_only
from ...base.transactions import all_or_nothing
from ...geometry.splats import modifiers, storage
from ...scene import cameras
from . import few_splats, file_frame, orientation
from .arrival import Arrival, pause_in_work
from .sorted import sketches, switching

_POLL_SECONDS = 0.03


def import_splats(
    paths: list[Path],
    quality: Quality = Quality.BALANCED,
    lod: bool = True,
    up_axis: str = "AUTO",
    is_modal: bool = False,
) -> Job[tuple[list[bpy.types.Object], list[str]]]:
    """Import files, changing Blender data only at the end. Returns objects and user notes.

    If it `is_modal`, the user goes on working, and the viewports show what has been read so far.
    """
    if not paths:
        raise OctantError("No splat file was given; choose one.")
    captures = [open_file(path) for path in paths]
    room.check(captures, quality, lod)
    axes = [each.up_axis if up_axis == "AUTO" else up_axis for each in captures]
    guessed = [up_axis == "AUTO" and axis == "NEGATIVE_Y" for axis in axes]  # as no file says
    loaded, done, total = [], 0, sum(capture.count for capture in captures)
    arrival = Arrival()
    with ExitStack() as shown:
        for capture, axis in zip(captures, axes, strict=True):
            start, done = done, done + capture.count
            if is_modal and modifiers.sorts_by_default():
                capture = shown.enter_context(_sketched(capture, axis, arrival.scene_uid))
            with in_memory(capture.path):
                job = in_background(load(capture, quality, lod, origin=None, own_unit=True))
                loaded.append((yield from part(job, start / total, done / total)))
        if is_modal:
            yield from pause_in_work()
        with in_memory(paths[-1]), all_or_nothing(), arrival.in_its_scene():
            names = [name_of(each.path) for each in captures]
            objects = list(map(add_object, names, loaded, axes, guessed))
        if not is_modal or arrival.may_select():
            select_only(objects)
        feature.announce()
    named = [f"{path.name}: " if len(paths) > 1 else "" for path in paths]
    return objects, [
        type(note)(name + note) for name, s in zip(named, loaded, strict=True) for note in s.notes
    ]


@contextmanager
def _sketched(capture: Capture, up_axis: str, scene_uid: int) -> Iterator[Capture]:
    """The capture, such that the viewports show it while it is read."""
    with sketches.showing(sketcher := Sketcher(capture), up_axis, scene_uid):
        switching.sync()
        run_timer(_follow_sketches)
        yield sketcher.capture


def _follow_sketches() -> float | None:
    """Redraw for each sharper sketch, and tidy up after the last."""
    due = [each for each in sketches.arriving() if each.is_due()]
    if due or not sketches.arriving():
        cameras.redraw_viewports("WINDOW")
    if sketches.arriving():
        return _POLL_SECONDS
    switching.sync()
    return None


def open_file(path: Path, whole: bool = True) -> Capture:
    bpy.utils.expose_bundled_modules()  # the bpy module keeps OpenImageIO off the path
    return open_capture(path, whole)


@contextmanager
def in_memory(path: Path) -> Iterator[None]:
    """Turn running out of memory into a sentence that names the file."""
    try:
        yield
    except MemoryError:
        advice = "close other programs, or make tiles of it with `octant convert`"
        raise OctantError(f"{path.name} does not fit in memory; {advice}.") from None


def add_object(
    name: str, stored: StoredSplats, up_axis: str, axis_is_guess: bool = False
) -> bpy.types.Object:
    """Make and place an object, adding to `stored.notes` if it is not where its file has it."""
    _, radius = origins.bulk(stored.attributes[POSITION])
    if stored.layout.encoding is Encoding.FLOAT:
        sizes = stored.attributes[SCALE][precision.sampled(len(stored.attributes[SCALE]))]
        if share := precision.share_of(precision.resized(sizes, LOG_SCALE_MIN, LOG_SCALE_MAX)):
            stored.notes.append(
                f"{share} are too large or small for the sorted viewport in Lossless"
            )
    waits = few_splats.can_wait(stored)
    obj = bpy.data.objects.new(name, storage.create_mesh(name, stored, not waits))
    obj.rotation_euler, obj[orientation.RECORD] = UP_ROTATIONS[up_axis], up_axis
    modifiers.add(obj)
    link_to_active_collection(obj)
    if note := file_frame.place(obj, stored.origin, radius * stored.unit, axis_is_guess):
        stored.notes.append(note)
    if waits:
        few_splats.wait(obj)
    return obj


def name_of(path: Path) -> str:
    if path.is_dir() or path.name.lower() in {"meta.json", "lod-meta.json"}:
        name = (path if path.is_dir() else path.parent).resolve().name
    else:
        name = re.sub(r"(?i)(\.compressed)?\.[^.]*$", "", path.name)
    return printable(name).strip() or "Splats"
