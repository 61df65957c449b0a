"""`octant demo`: building the two shots, rendering them, and saying what came of it."""

import argparse
import importlib
import os
import signal
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import bpy

from ....core.errors import OctantError
from ....core.pictures import psnr
from ....core.progress import finish
from ....core.splats import room
from ...geometry.splats import storage
from .. import second_blender, small_renders
from ..cli import console, scene_setup
from . import frames, sheet, splat_shot, town

_WIDTH, _QUICK_WIDTH, _WIDTHS = 640, 160, range(32, 3841)
_TOWN_SAMPLES, _SPLAT_SAMPLES = 6, 8
_UNDENOISED_SAMPLES = 16
_QUICK_DENSITY = 0.04
_FILES = {
    "demo.png": "the town without and with Octant, and the figures",
    "demo.blend": "open it, press N, and in the Octant tab press Optimize Shot",
    "splats.png": "the rocket and its shadow in the capture",
    "splats.blend": "open it, move the rocket or the sun, and press F12",
}


def width(given: str) -> int:
    if not (given.isdecimal() and len(given) < 5 and int(given) in _WIDTHS):
        raise argparse.ArgumentTypeError(f"give a number from {_WIDTHS[0]} to {_WIDTHS[-1]}")
    return int(given)


def run(options: argparse.Namespace) -> None:
    if bpy.app.binary_path:  # the program takes Ctrl-C only to stop a render of its own
        signal.signal(signal.SIGINT, signal.default_int_handler)
    pixels = options.width or (_QUICK_WIDTH if options.quick else _WIDTH)
    with _all_at_once(options.folder) as work:
        # First, so that a capture that cannot be read is refused at once.
        _build_splat_shot(work / "splats.blend", pixels, options.capture, options.quick)
        _compare_town(work, pixels, options.quick)
        _say("\nRendering the splat shot ...")
        _say(f"  It took {_render(work / 'splats.blend', work / 'splats.png', False).time}.")
    _say(f"\nWrote to {options.folder}:")
    for name, purpose in _FILES.items():
        _say(f"  {name:14}{purpose}")
    usual = "blender -c octant" if bpy.app.binary_path else "octant"
    program = os.environ.get("OCTANT_PROGRAM", usual)
    _say(f"Next, try your own work:\n  {program} optimize SHOT.blend")
    if not options.capture:
        _say(f"  {program} demo --capture SCAN.ply")


def _build_splat_shot(blend: Path, pixels: int, path: Path | None, quick: bool) -> None:
    scene = _new_scene(pixels, _SPLAT_SAMPLES)
    if path:
        job = splat_shot.in_capture(scene, path)
    else:
        job = splat_shot.in_woodland(scene, _QUICK_DENSITY if quick else 1)
    capture, notes = console.run(job, "Building the splat shot")
    _save(blend)
    count = storage.required_info(capture).count
    source = path.name if path else "a generated woodland"
    _say(f"Built a splat shot: a CG rocket in {source}, of {count:,} splats.")
    for note in notes:
        _say(f"  Note: {note}")


def _compare_town(work: Path, pixels: int, quick: bool) -> None:
    scene = _new_scene(pixels, _TOWN_SAMPLES)
    is_whole = town.build(scene, 0 if quick else room.free_bytes())
    _save(blend := work / "demo.blend")
    count, setting = len(scene.objects), _setting_of(scene)
    is_denoised = scene.cycles.use_denoising
    _say(f"Built a {'heavy' if is_whole else 'small'} shot: a canal town of {count:,} objects.")
    if not (is_whole or quick):
        _say("  Note: Too little memory is free for the whole town, so there is less to gain.")
    scene_setup.empty_scene()  # which leaves the memory to the renders

    # Octant goes first, so that it is not the one to find the system's caches warm.
    _say("\nRendering the town with Octant, in a fresh Blender ...")
    after = _render(blend, work / "with.png", True)
    _say("Rendering it without Octant, in another ...")
    before = _render(blend, work / "without.png", False)
    pictures = [small_renders.pixels_of(each.picture)[..., :3] for each in (before, after)]
    likeness = f"{psnr(*pictures):.1f} dB PSNR"
    note = f"The pictures agree to {likeness}.   One whole frame each: {setting}."
    sheet.write(work / "demo.png", (before, after), pictures, note)

    time, memory = frames.gains(before, after)
    _say(f"\n{'':15}{'Without Octant':>14}{'With Octant':>14}")
    _say(f"  {'Time':13}{before.time:>14}{after.time:>14}   {time}")
    _say(f"  {'Peak memory':13}{before.memory:>14}{after.memory:>14}   {memory}\n")
    _say(f"  The pictures agree to {likeness}; above 40 dB they are hard to tell apart.")
    if not is_denoised:
        _say("  This Blender has no denoiser, so their noise counts as a difference too.")
    _say(f"  Octant left out {after.objects_culled:,} objects, and gave others less detail.")
    _say(f"  {setting}.")
    if quick:
        _say("  So small a shot has little to gain; leave out --quick to see a heavy one.")
    else:
        _say("  The time is saved in preparing the frame, so more samples add to both alike.")


def _setting_of(scene: bpy.types.Scene) -> str:
    render, cycles = scene.render, scene.cycles
    return (
        f"Cycles {bpy.app.version_string}, {render.resolution_x} x {render.resolution_y}, "
        f"{cycles.samples} samples, {'denoised' if cycles.use_denoising else 'no denoiser'}, "
        f"{render.threads} processor threads"
    )


def _new_scene(pixels: int, samples: int) -> bpy.types.Scene:
    scene = scene_setup.empty_scene()
    scene.render.resolution_x, scene.render.resolution_y = pixels, round(pixels * 9 / 16)
    cycles = scene.cycles
    # Some Linux distributions build Blender with no denoiser.
    cycles.use_denoising = importlib.import_module("_cycles").with_openimagedenoise
    cycles.samples = samples if cycles.use_denoising else _UNDENOISED_SAMPLES
    cycles.max_bounces, cycles.diffuse_bounces = 4, 2
    cycles.denoising_prefilter, cycles.denoising_quality = "FAST", "BALANCED"
    return scene


def _save(blend: Path) -> None:
    """Save it so that it opens on the camera's view."""
    for area in (area for screen in bpy.data.screens for area in screen.areas):
        if area.type == "VIEW_3D":
            view = area.spaces.active.region_3d
            view.view_perspective, view.view_camera_zoom = "CAMERA", 20
    scene_setup.save(blend)


def _render(blend: Path, picture: Path, with_octant: bool) -> frames.Frame:
    try:
        frame: frames.Frame = finish(
            second_blender.call(frames.render, blend, picture, with_octant)
        )
    except second_blender.StoppedError:
        raise OctantError(
            f"The render of {blend.name} stopped, probably out of memory; "
            "close other programs, or add --quick."
        ) from None
    return frame


@contextmanager
def _all_at_once(folder: Path) -> Iterator[Path]:
    """A place to work in. Its files reach the folder only when all are done."""
    made = [each for each in (folder, *folder.parents) if not os.path.lexists(each)]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        work = tempfile.TemporaryDirectory(prefix=".octant-", dir=folder.resolve())
    except OSError as error:
        raise OctantError(
            f"{folder} cannot be made or written to ({error.strerror}); name another folder."
        ) from None
    try:
        with work as name:
            for each in _FILES:
                scene_setup.check_writable(folder / each)
            yield Path(name)
            for path in (folder / each for each in _FILES):
                if path.suffix == ".blend" and path.exists():  # the user may have worked in it
                    path.replace(path.with_suffix(".blend1"))
                Path(name, path.name).replace(path)
    finally:
        with suppress(OSError):  # they are not empty if all went well
            for empty in made:
                empty.rmdir()


def _say(line: str) -> None:
    print(line, flush=True)
