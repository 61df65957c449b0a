"""The command line, as `octant` from the wheel and as `blender -c octant` from the extension."""

import argparse
import sys
from pathlib import Path
from typing import TypeVar

import bpy

from ..core.errors import OctantError
from ..core.progress import Job, finish
from ..core.splats.axes import UP_ROTATIONS
from ..core.splats.loading import Quality
from ..core.stats import Stats
from . import cameras, demo, staging
from .culling import bake, verify, viewport
from .instancing import finding, merging, report
from .splats import exporting, importing
from .statistics import scene_stats
from .tiles import origin, streaming
from .tiles.importing import import_tileset

T = TypeVar("T")
_AXES = ["AUTO", *UP_ROTATIONS]


def main(arguments: list[str]) -> int:
    try:
        options = _parser().parse_args(arguments)
    except SystemExit as request:  # Blender would print it as a traceback
        return int(request.code or 0)
    try:
        for name in ("output", "render"):
            staging.check_writable(getattr(options, name, None))
        return options.run(options) or 0
    except OctantError as error:
        print(f"octant: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("octant", description="Cull, instance, import and stream.")
    commands = parser.add_subparsers(required=True, metavar="command")

    command = commands.add_parser("demo", help="generate a city and splats, cull, render and save")
    command.add_argument("folder", type=Path, nargs="?", default=Path("octant-demo"))
    command.set_defaults(run=_demo)

    command = commands.add_parser("cull", help="report what culling saves in a .blend")
    command.add_argument("blend", type=Path)
    command.add_argument("--frame", type=int, help="default: the file's current frame")
    command.add_argument("--margin", type=float, help="a share of the frame")
    command.add_argument("-o", "--output", type=Path, help="save a copy with culling switched on")
    command.add_argument("--render", type=Path, metavar="PNG", help="render the frame")
    command.set_defaults(run=_cull)

    command = commands.add_parser("verify", help="exit with 1 if culling changes the picture")
    command.add_argument("blend", type=Path)
    command.add_argument("--frames", type=_positive, default=5, help="how many to compare")
    command.add_argument("--width", type=_positive, default=320, help="of each, in pixels")
    command.add_argument("-o", "--output", type=Path, metavar="PNG", help="the difference image")
    command.set_defaults(run=_verify)

    command = commands.add_parser("bake", help="write each frame's visibility as keyframes")
    command.add_argument("blend", type=Path)
    command.add_argument("-o", "--output", type=Path, help="default: NAME-baked.blend beside it")
    command.add_argument("--start", type=int, help="default: the scene's")
    command.add_argument("--end", type=int, help="default: the scene's")
    command.set_defaults(run=_bake)

    command = commands.add_parser("instance", help="turn repeated objects into culled instances")
    command.add_argument("blend", type=Path)
    command.add_argument("-o", "--output", type=Path, help="without it, duplicates are only listed")
    command.add_argument("--link-only", action="store_true", help="only make identical meshes one")
    command.set_defaults(run=_instance)

    command = commands.add_parser("import", help="import a Gaussian splat file")
    command.add_argument("file", type=Path)
    command.add_argument("-o", "--output", type=Path, help="the .blend to save")
    command.add_argument("--render", type=Path, metavar="PNG", help="render it with Cycles")
    command.add_argument(
        "--quality", type=str.upper, choices=list(map(str, Quality)), default="BALANCED"
    )
    command.add_argument("--up-axis", type=str.upper, choices=_AXES, default="AUTO")
    command.add_argument(
        "--lod", action=argparse.BooleanOptionalAction, default=True, help="build detail levels"
    )
    command.set_defaults(run=_import)

    command = commands.add_parser("convert", help="write a splat file in another format")
    command.add_argument("file", type=Path)
    command.add_argument("output", type=Path, help=".ply, .compressed.ply, .spz or .splat")
    command.add_argument(
        "--count", type=_positive, default=0, help="merge down to this many splats"
    )
    command.add_argument(
        "--up-axis", type=str.upper, choices=_AXES, default="AUTO", help="of the output"
    )
    command.set_defaults(run=_convert)

    command = commands.add_parser("tiles", help="load a 3D Tiles tileset, and render it")
    command.add_argument("source", help="a tileset.json, its folder or its address")
    command.add_argument("--blend", type=Path, help="add it to this scene, and use its camera")
    command.add_argument("-o", "--output", type=Path, help="the .blend to save")
    command.add_argument("--render", type=Path, metavar="PNG", help="render the frame")
    command.add_argument(
        "--origin", metavar="LAT,LON", help="write --origin=-33.9,151.2 in the south"
    )
    command.add_argument("--pixel-error", type=float, help="default: 18")
    command.add_argument("--budget", type=_positive, metavar="MB", help="default: 1024")
    command.add_argument("--online", action="store_true", help="allow Blender online access")
    command.set_defaults(run=_tiles)
    return parser


def _positive(text: str) -> int:
    if not text.isdigit() or not int(text):
        raise argparse.ArgumentTypeError("give a whole number above 0")
    return int(text)


def _demo(options: argparse.Namespace) -> None:
    try:
        options.folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise OctantError(
            f"{options.folder} cannot be made ({error.strerror}); name another folder."
        ) from None
    scene = demo.build()
    scene.octant.cull_viewport = scene.octant.cull_render = True
    _deliver(scene, options.folder / "demo.blend", options.folder / "demo.png")


def _cull(options: argparse.Namespace) -> None:
    scene = staging.open_file(options.blend)
    if options.frame is not None:
        scene.frame_set(options.frame)
    if options.margin is not None:
        scene.octant.margin = options.margin
    scene.octant.cull_viewport = scene.octant.cull_render = True
    viewport.cull_once(scene, bpy.context.view_layer)
    _deliver(scene, options.output, options.render)


def _verify(options: argparse.Namespace) -> int:
    scene = staging.open_file(options.blend)
    decibels = _run(verify.verify(scene, options.frames, options.width), "Verifying")
    for frame, psnr in decibels.items():
        print(f"frame {frame:<12}{psnr:.1f} dB")
    if options.output:
        bpy.data.images[verify.IMAGE].save(filepath=str(options.output.resolve()))
    passed, message = verify.verdict(decibels)
    print(message)
    return 0 if passed else 1


def _bake(options: argparse.Namespace) -> None:
    scene = staging.open_file(options.blend)
    start = scene.frame_start if options.start is None else options.start
    end = scene.frame_end if options.end is None else options.end
    record = _run(bake.bake(scene, start, end), "Baking")
    output = options.output or options.blend.with_stem(f"{options.blend.stem}-baked")
    staging.save(output)
    print(f"Baked {record.objects:,} objects, frames {start} to {end}, into {output}")


def _instance(options: argparse.Namespace) -> None:
    objects = list(staging.open_file(options.blend).objects)
    if bpy.context.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")
    duplicates = _run(finding.find(objects), "Finding")
    found = report.of(duplicates)
    for line in found.groups:
        print(f"{len(line.uids):8,} like {line.label}")
    if not options.output:
        print(found.sentence("can become"))
        return
    if options.link_only:
        print(f"{merging.link(objects, duplicates):,} meshes were merged away")
    else:
        _run(merging.instance(duplicates.groups), "Instancing")
        print(found.sentence("became"))
    _deliver(bpy.context.scene, options.output, None)


def _import(options: argparse.Namespace) -> None:
    scene = staging.empty_scene()
    job = importing.import_splats(
        [options.file], Quality(options.quality), options.lod, options.up_axis
    )
    (obj,), notes = _run(job, "Importing")
    for note in notes:
        print(f"Note: {note}")
    staging.frame_splats(scene, obj)
    scene.cycles.use_denoising = False  # it would blur what is all emission
    _deliver(scene, options.output, options.render)


def _convert(options: argparse.Namespace) -> None:
    job = exporting.convert(options.file, options.output, options.up_axis, options.count)
    count, notes = _run(job, "Converting")
    for note in notes:
        print(f"Note: {note}")
    print(f"Wrote {count:,} splats to {options.output}")


def _tiles(options: argparse.Namespace) -> int:
    scene = staging.open_file(options.blend) if options.blend else staging.empty_scene()
    if options.origin:
        origin.store(scene, origin.parse(options.origin))
    with staging.online(options.online):
        tileset = _run(import_tileset(options.source), "Opening")
        if options.pixel_error is not None:
            tileset.root.octant.pixel_error = options.pixel_error
        if options.budget:
            tileset.root.octant.tiles.memory_budget = options.budget
        if not cameras.active_camera(scene):
            staging.frame_sphere(scene, *finish(tileset.opened(scene)).bounds(tileset.root))
        if not options.blend:
            staging.add_daylight(scene)
        _run(streaming.update(scene, bpy.context.view_layer), "Loading")
        _deliver(scene, options.output, options.render)
    return 1 if tileset.faults else 0


def _deliver(scene: bpy.types.Scene, blend: Path | None, picture: Path | None) -> None:
    if blend:
        staging.save(blend)
        print(f"Saved {blend}")
    if picture:
        staging.render(scene, picture)
        print(f"Rendered {picture}")
    _print_stats(scene_stats(scene))


def _print_stats(stats: Stats, indent: str = "") -> None:
    for name, value in vars(stats).items():
        if isinstance(value, Stats):
            print(name)
            _print_stats(value, "  ")
        elif isinstance(value, dict) and value:
            print(f"{indent}{name:18}" + ", ".join(f"{k.lower()} {n:,}" for k, n in value.items()))
        elif isinstance(value, list):
            print("".join(f"{indent}{name:18}{line}\n" for line in value), end="")
        elif value or (name == "objects_culled" and stats.reasons):
            print(f"{indent}{name:18}{round(value, 1):,}")


def _run(job: Job[T], title: str) -> T:
    def show(done: float) -> None:
        if sys.stderr.isatty():
            print(f"{title} {done:4.0%}", end="\r", file=sys.stderr)

    return finish(job, show)
