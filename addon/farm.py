"""Making a file that renders the same on a machine with no Octant and none of our other files."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import bpy

from ..core.progress import Job, part
from .culling import bake, bake_guard
from .instancing import rules
from .splats import look, registry
from .tiles import freezing, roots


@dataclass(frozen=True)
class Prepared:
    summary: str
    faults: list[str]  # tiles that are missing
    notes: list[str]


def prepare(
    scene: bpy.types.Scene, frames: range, older_blender: bool = False, pack: bool = True
) -> Job[Prepared]:
    """Nothing changes until every frame has been read."""
    tilesets = roots.in_scene(scene)
    share = 0.7 if tilesets else 0.0
    with freezing.freezers(tilesets, scene, frames) as freezers:
        yield from part(freezing.gather_all(freezers), 0, share)
        baked = yield from part(bake.bake(scene, frames.start, frames.stop - 1), share, 1)
        frozen = sum(each.apply() for each in freezers)
    rules.refresh(scene)
    notes = baked.notes() + (_use_quads(scene) if older_blender else [])
    for library in {each.obj.library for each in bake_guard.baked_by_libraries()} - {None}:
        notes.append(f"{library.name} has a bake, which a farm would obey; clear it in that file.")
    outside = len(_outside_files())
    if pack:
        _pack()
    if left := _outside_files():
        others = f" and {len(left) - 1:,} more files" if len(left) > 1 else ""
        notes.append(f"The .blend does not hold {Path(left[0]).name}{others}; send that along.")
    summary = (
        f"Prepared frames {frames.start} to {frames.stop - 1}: baked {baked.objects:,} objects, "
        f"froze {frozen:,} tiles, packed {max(outside - len(left), 0):,} files"
    )
    return Prepared(summary, [fault for each in freezers for fault in each.faults], notes)


def _use_quads(scene: bpy.types.Scene) -> list[str]:
    notes = []
    for obj in registry.objects():
        if obj.is_editable:
            obj.octant.output = "INSTANCES"
        elif obj.octant.output == "NATIVE":
            notes.append(f'"{obj.name}" is linked; set its Output to Instances in its own file.')
        if look.TOO_FEW_BOUNCES.applies(scene, obj):
            look.TOO_FEW_BOUNCES.fix(scene)
    return notes


def _pack() -> None:
    """Each goes on past a file that is missing or cannot be packed, and then raises."""
    for operator in (bpy.ops.file.pack_all, bpy.ops.file.pack_libraries):
        with suppress(RuntimeError):
            operator()


def _outside_files() -> list[str]:
    bundled = bpy.utils.system_resource("DATAFILES")  # such as brushes, which every Blender has
    paths = set(bpy.utils.blend_paths(absolute=True, packed=False))
    return sorted(path for path in paths if path and not Path(path).is_relative_to(bundled))
