"""From a folder of numbered splat files to one object, and reading that folder again."""

from dataclasses import dataclass, replace
from pathlib import Path

import bpy

from .....core.errors import OctantError
from .....core.parallel import in_background
from .....core.progress import Job, part
from .....core.splats.loading import Quality, StoredSplats
from .....core.splats.model import Loss
from .....core.splats.sequences import frames, numbering
from .....core.splats.sequences.frames import Recipe, Source
from .....core.splats.sequences.numbering import Pattern, Span
from .....core.splats.sequences.reader import size_of
from ....base import feature
from ....base.selection import select_only
from ....base.stamps import SEQUENCE
from ....base.transactions import all_or_nothing
from ....geometry.splats import modifiers
from .. import importing
from . import farm, fetching, folders, picker, record, showing
from .record import Sequence


@dataclass
class Report:
    summary: str
    faults: list[str]  # the files that are missing or damaged
    has_loss: bool  # which the summary names


@dataclass
class _Scan:
    sequence: Sequence
    first: StoredSplats  # of the first file that can be read
    number: int
    version: str
    notes: list[str]
    faults: list[str]


def import_sequence(
    picked: Path, quality: Quality = Quality.BALANCED, lod: bool = False, up_axis: str = "AUTO"
) -> Job[tuple[bpy.types.Object, Report]]:
    """Import the sequence of a picked file or folder, to start with the scene's first frame."""
    folder, pattern = numbering.find(picked.absolute())
    # A palette takes longer to find than a frame lasts.
    usable = Quality.BALANCED if quality is Quality.COMPACT else quality
    scan = yield from _scan(folder, pattern, Recipe(usable, lod, 0, "", None))
    scan.notes += ["Compact is too slow to play, so it is Balanced"] * (usable is not quality)
    axis = scan.sequence.recipe.up_axis if up_axis == "AUTO" else up_axis
    with importing.in_memory(folder), all_or_nothing():
        obj = importing.add_object(folder.name, scan.first, axis)
        record.note_held(obj.data, scan.number, scan.version)
        obj.octant.sequence.offset = bpy.context.scene.frame_start - 1
        scan.sequence.store(obj)
        folders.choose(obj, folder)
    select_only([obj])
    feature.announce()
    return obj, _report(f"Imported {obj.name}", scan)


def reload(obj: bpy.types.Object) -> Job[Report]:
    """Take in the files that the folder has now, and drop any edit of the mesh."""
    check_own(obj)
    before, folder = Sequence.of(obj), folders.of(obj)
    known = folder.is_dir() and before.pattern.files_in(folder)
    folder, pattern = (folder, before.pattern) if known else numbering.find(folder)
    scan = yield from _scan(folder, pattern, before.recipe)
    if picker.Frames(obj).collection:
        scan.notes.append("prepare it for the farm again")
    farm.clear([obj])
    fetching.forget(obj)
    if obj.data.users > 1:
        obj.data = obj.data.copy()
    obj.shape_key_clear()
    scan.sequence.store(obj)
    if folder != folders.of(obj):
        folders.choose(obj, folder)
    showing.fill(obj, scan.first, scan.number, scan.version)
    modifiers.follow_mesh(obj)
    feature.announce()
    return _report(f"Reloaded {obj.name}", scan)


def make_still(obj: bpy.types.Object) -> None:
    """Make it an ordinary capture of the frame that it shows."""
    check_own(obj)
    bpy.context.view_layer.update()
    farm.clear([obj])
    if obj.data.users > 1:
        obj.data = obj.data.copy()
    del obj[SEQUENCE]
    obj.data.pop(record.HELD, None)
    obj.octant.property_unset("sequence")
    feature.announce()


def check_own(obj: bpy.types.Object) -> None:
    if not record.is_sequence(obj):
        raise OctantError("The active object is no splat sequence; select one.")
    if obj.library or obj.override_library or obj.data.library:
        raise OctantError(f'"{obj.name}" is linked; change it in its own file, or make it local.')
    if obj.data.is_editmode:
        raise OctantError(f'"{obj.name}" is in Edit Mode; leave that first.')


def _scan(folder: Path, pattern: Pattern, recipe: Recipe) -> Job[_Scan]:
    bpy.utils.expose_bundled_modules()  # for SOG's images
    files = pattern.files_in(folder)
    span = Span.of(list(files), pattern)
    with importing.in_memory(folder):
        found = yield from part(in_background(frames.survey(folder, files)), 0, 0.7)
        recipe = replace(recipe, sh_degree=found.sh_degree, up_axis=recipe.up_axis or found.up_axis)
        for number in (each for each in files if each not in found.faults):
            source = Source.at(folder / files[number], recipe)
            try:
                first = yield from part(in_background(source.read()), 0.7, 1)
                if not frames.is_empty(first):  # which could choose no origin
                    break
            except OctantError as error:
                found.faults[number] = str(error)
        else:
            empty = f"Every frame of {pattern} is empty; export the sequence again."
            raise OctantError(next(iter(found.faults.values()), empty))
    largest = size_of(first) * found.most_splats // first.count
    sequence = Sequence(
        pattern, span, replace(recipe, origin=first.origin, unit=first.unit), largest
    )
    notes, faults = [], [found.faults[each] for each in sorted(found.faults)]
    if span.step > 1:
        notes.append(
            f"it goes in steps of {span.step}, so a Speed of {span.step} plays one a frame"
        )
    if others := numbering.others_in(folder, files.values()):
        more = f" and {len(others) - 1:,} more" if others[1:] else ""
        notes.append(f"left out {others[0]}{more}")
    if gaps := span.gaps(files):
        faults.insert(0, f"{folder.name} lacks frame {gaps}; the frame before shows instead.")
    return _Scan(sequence, first, number, source.version, notes, faults)


def _report(done: str, scan: _Scan) -> Report:
    span = scan.sequence.span
    files = f"{done}: {scan.sequence.pattern}, {span.first} to {span.last}"
    has_loss = any(isinstance(note, Loss) for note in scan.first.notes)
    return Report("; ".join([files, *scan.notes, *scan.first.notes]), scan.faults, has_loss)
