"""The command line, as `octant` from the wheel and as `blender -c octant` from the extension."""

import argparse
import sys
from dataclasses import asdict
from pathlib import Path
from typing import TypeVar

import bpy

from ..core.errors import OctantError
from ..core.progress import Job, finish
from ..core.splats.loading import Quality
from . import demo, staging
from .culling import viewport
from .splats import importing
from .statistics import scene_stats

T = TypeVar("T")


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
    parser = argparse.ArgumentParser("octant", description="Cull big scenes, import big splats.")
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

    command = commands.add_parser("import", help="import a Gaussian splat file")
    command.add_argument("file", type=Path)
    command.add_argument("-o", "--output", type=Path, help="the .blend to save")
    command.add_argument("--render", type=Path, metavar="PNG", help="render it with Cycles")
    command.add_argument(
        "--quality", type=str.upper, choices=list(map(str, Quality)), default="BALANCED"
    )
    command.add_argument(
        "--up-axis", type=str.upper, choices=["AUTO", *importing.UP_ROTATIONS], default="AUTO"
    )
    command.set_defaults(run=_import)
    return parser


def _demo(options: argparse.Namespace) -> None:
    try:
        options.folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise OctantError(
            f"{options.folder} cannot be made ({error.strerror}); name another folder."
        ) from None
    scene = demo.build()
    scene.octant.cull_viewport = True
    _deliver(scene, options.folder / "demo.blend", options.folder / "demo.png")


def _cull(options: argparse.Namespace) -> None:
    scene = staging.open_file(options.blend)
    if options.frame is not None:
        scene.frame_set(options.frame)
    if options.margin is not None:
        scene.octant.margin = options.margin
    scene.octant.cull_viewport = True
    viewport.cull_once(scene, bpy.context.view_layer)
    _deliver(scene, options.output, options.render)


def _import(options: argparse.Namespace) -> None:
    scene = staging.empty_scene()
    job = importing.import_splats(options.file, Quality(options.quality), options.up_axis)
    obj, notes = _run(job, "Importing")
    for note in notes:
        print(f"Note: {note}")
    staging.frame_splats(scene, obj)
    scene.cycles.use_denoising = False  # it would blur what is all emission
    _deliver(scene, options.output, options.render)


def _deliver(scene: bpy.types.Scene, blend: Path | None, picture: Path | None) -> None:
    stats = scene_stats(scene)
    if blend:
        staging.save(blend)
        print(f"Saved {blend}")
    if picture:
        staging.render(scene, picture)
        print(f"Rendered {picture}")
    for name, value in asdict(stats).items():
        if isinstance(value, dict):
            value = ", ".join(f"{key.lower()} {count:,}" for key, count in value.items())
        if value:
            print(f"{name:18}{value if isinstance(value, str) else format(round(value, 1), ',')}")


def _run(job: Job[T], title: str) -> T:
    def show(done: float) -> None:
        if sys.stderr.isatty():
            print(f"{title} {done:4.0%}", end="\r", file=sys.stderr)

    return finish(job, show)
