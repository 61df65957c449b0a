"""Making a file that renders the same on a machine with no Octant and none of our other files."""

from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

import bpy

from ...core.progress import Job, in_turn
from ..base import disk_caches, feature, stamps
from ..base.feature import FarmPlan
from ..base.temporary import overridden


@dataclass(frozen=True)
class Prepared:
    summary: str
    faults: list[str]  # tiles that are missing
    notes: list[str]


def prepare(
    scene: bpy.types.Scene, frames: range, older_blender: bool = False, pack: bool = True
) -> Job[Prepared]:
    """Have every feature prepare the frames. Nothing changes until all have been read."""
    plan = FarmPlan(scene, frames, older_blender)
    with plan.cleanup:
        yield from in_turn([job for each in feature.active if (job := each.prepare(plan))])
        for commit in reversed(plan.commits):
            commit()
    with _without_photos():
        outside = len(_outside_files())
        if pack:
            _pack()
        left = _outside_files()
    if left:
        others = f" and {len(left) - 1:,} more files" if len(left) > 1 else ""
        plan.notes.append(
            f"The .blend does not hold {Path(left[0]).name}{others}; send that along."
        )
    if bpy.data.filepath and (caches := disk_caches.beside(bpy.data.filepath)).is_dir():
        plan.notes.append(
            f"The .blend does not hold the simulations in {caches.name}; send that folder along, "
            "named after the farm's file."
        )
    done = ", ".join(sorted([*plan.done, f"packed {max(outside - len(left), 0):,} files"]))
    return Prepared(
        f"Prepared frames {frames.start} to {frames.stop - 1}: {done}", plan.faults, plan.notes
    )


def _without_photos() -> ExitStack:
    """Hide the photos of captures' cameras, which can be gigabytes that no render reads."""
    stack, photos = ExitStack(), [each for each in bpy.data.images if stamps.PHOTO in each]
    for image, users in bpy.data.user_map(subset=photos).items() if photos else ():
        if image.is_editable and all(user.id_type == "CAMERA" for user in users):
            stack.enter_context(overridden(image, filepath_raw=""))
    return stack


def _pack() -> None:
    """Pack what can be packed. Each operator goes on past a bad file, and then raises."""
    for operator in (bpy.ops.file.pack_all, bpy.ops.file.pack_libraries):
        with suppress(RuntimeError):
            operator()


def _outside_files() -> list[str]:
    bundled = bpy.utils.system_resource("DATAFILES")  # such as brushes, which every Blender has
    paths = set(bpy.utils.blend_paths(absolute=True, packed=False))
    # Appended data remembers the file that it came from, but does not need it.
    linked = {Path(each.filepath).name for each in bpy.data.libraries}
    paths = {each for each in paths if not each.endswith(".blend") or Path(each).name in linked}
    return sorted(path for path in paths if path and not Path(path).is_relative_to(bundled))
