"""The command line, as `octant` from the wheel and as `blender -c octant` from the extension."""

import argparse
import re
import sys
from contextlib import nullcontext
from pathlib import Path

from ....core.errors import OctantError, as_user_error
from ....core.splats.axes import UP_ROTATIONS
from ....core.splats.loading import Quality
from ....core.splats.tiling.converting import is_tileset
from ..demo import command as demo
from ..optimizing.shots import FRAMES, WIDTH
from . import commands, console, optimizing, scene_setup

_AXES = ["AUTO", *UP_ROTATIONS]


def main(arguments: list[str]) -> int:
    try:
        options = _parser().parse_args(arguments)
    except SystemExit as request:  # Blender would print it as a traceback
        return int(request.code or 0)
    try:
        if any("\0" in each for each in arguments):
            raise OctantError("An argument holds a NUL character; type it again.")
        makes_folder = options.run is commands.run_convert and (
            is_tileset(options.output) or options.output.is_dir()
        )
        for name in () if makes_folder else ("output", "render"):
            scene_setup.check_writable(getattr(options, name, None))
        with nullcontext() if options.verbose else console.without_blenders_log():
            return options.run(options) or 0
    except BrokenPipeError:  # as when `head` has read enough
        return 1
    except Exception as error:
        if isinstance(error, OSError) and error.filename and error.strerror:
            error = OctantError(f"{error.filename} cannot be used ({error.strerror}); check it.")
        print(f"octant: {as_user_error(error, 'The command')}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("octant: The command was cancelled.", file=sys.stderr)
        return 130


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("octant", description="Cull, instance, import and stream.")
    subparsers = parser.add_subparsers(required=True, metavar="command")

    command = subparsers.add_parser(
        "demo", help="render a heavy shot without and with Octant, and a splat shot"
    )
    command.add_argument("folder", type=Path, nargs="?", default=Path("octant-demo"))
    command.add_argument(
        "--capture", type=Path, metavar="FILE", help="your own splats, for the splat shot"
    )
    command.add_argument("--width", type=demo.width, help="of each picture; default: 640 pixels")
    command.add_argument(
        "--quick", action="store_true", help="only check that it works, on small scenes"
    )
    command.set_defaults(run=demo.run)

    command = subparsers.add_parser(
        "optimize", help="switch on what pays in a .blend, verify it, and write a report"
    )
    command.add_argument("blend", type=Path)
    command.add_argument(
        "-o", "--output", type=Path, help="default: NAME-optimized.blend, if anything changes"
    )
    command.add_argument("--html", type=Path, help="default: NAME-report.html, beside the output")
    command.add_argument("--json", type=Path, help="default: beside the page")
    command.add_argument("--scene", help="default: the file's active scene")
    command.add_argument("--frame", type=_frame, help="the one to time; default: the current frame")
    command.add_argument("--frames", type=_positive, default=FRAMES, help="how many to verify")
    command.add_argument("--width", type=_positive, default=WIDTH, help="of those, in pixels")
    command.add_argument(
        "--take-offers", action="store_true", help="also change the structure where that pays"
    )
    command.add_argument(
        "-y", "--enable-autoexec", action="store_true", help="run the file's scripts and drivers"
    )
    command.add_argument("--online", action="store_true", help="allow Blender online access")
    command.set_defaults(run=optimizing.run_optimize)

    command = subparsers.add_parser("cull", help="report what culling saves in a .blend")
    command.add_argument("blend", type=Path)
    command.add_argument("--frame", type=_frame, help="default: the file's current frame")
    command.add_argument("--margin", type=float, help="a share of the frame")
    command.add_argument("-o", "--output", type=Path, help="save a copy with culling switched on")
    command.add_argument("--render", type=Path, metavar="PNG", help="render the frame")
    command.set_defaults(run=commands.run_cull)

    command = subparsers.add_parser("verify", help="exit with 1 if culling changes the picture")
    command.add_argument("blend", type=Path)
    command.add_argument("--frames", type=_positive, default=5, help="how many to compare")
    command.add_argument("--width", type=_positive, default=320, help="of each, in pixels")
    command.add_argument("-o", "--output", type=Path, metavar="PNG", help="the difference image")
    command.set_defaults(run=commands.run_verify)

    command = subparsers.add_parser("bake", help="write each frame's visibility as keyframes")
    _add_blend_arguments(command, "baked")
    command.set_defaults(run=commands.run_bake)

    command = subparsers.add_parser("prepare", help="bake, freeze and pack, for a render farm")
    _add_blend_arguments(command, "farm")
    command.add_argument("--reduce-detail", action="store_true", help="switch that setting on")
    command.add_argument("--older-blender", action="store_true", help="for a farm before 5.3")
    command.add_argument(
        "--pack", action=argparse.BooleanOptionalAction, default=True, help="pack external files"
    )
    command.add_argument("--online", action="store_true", help="allow Blender online access")
    command.set_defaults(run=commands.run_prepare)

    command = subparsers.add_parser("instance", help="turn repeated objects into culled instances")
    command.add_argument("blend", type=Path)
    command.add_argument("-o", "--output", type=Path, help="without it, duplicates are only listed")
    command.add_argument("--link-only", action="store_true", help="only make identical meshes one")
    command.set_defaults(run=commands.run_instance)

    command = subparsers.add_parser("import", help="import a Gaussian splat file")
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
    command.set_defaults(run=commands.run_import)

    command = subparsers.add_parser(
        "convert", help="write a splat file in another format, or as 3D Tiles"
    )
    command.add_argument("file", type=Path)
    command.add_argument(
        "output", type=Path, help=".ply, .compressed.ply, .spz, .sog, .splat or FOLDER/tileset.json"
    )
    command.add_argument(
        "--count", type=_positive, default=0, help="merge down to this many splats"
    )
    command.add_argument(
        "--up-axis",
        type=str.upper,
        choices=_AXES,
        default="AUTO",
        help="of the output; for a tileset, whose own is Z, of the input",
    )
    command.add_argument(
        "--recentre", action="store_true", help="move a far-off capture to the origin"
    )
    command.set_defaults(run=commands.run_convert)

    command = subparsers.add_parser("tiles", help="load a 3D Tiles tileset, and render it")
    command.add_argument(
        "source", help="a tileset.json or lod-meta.json, its folder or address, google, or ion:ID"
    )
    command.add_argument("--blend", type=Path, help="add it to this scene, and use its camera")
    command.add_argument("-o", "--output", type=Path, help="the .blend to save")
    command.add_argument("--render", type=Path, metavar="PNG", help="render the frame")
    command.add_argument(
        "--origin", metavar="LAT,LON", help="write --origin=-33.9,151.2 in the south"
    )
    command.add_argument("--height", type=float, metavar="M", help="of the origin, above WGS 84")
    command.add_argument("--allow-missing", action="store_true", help="render though tiles failed")
    command.add_argument("--pixel-error", type=float, help="default: 18")
    command.add_argument("--budget", type=_positive, metavar="MB", help="default: 1024")
    command.add_argument("--online", action="store_true", help="allow Blender online access")
    command.set_defaults(run=commands.run_tiles)

    command = subparsers.add_parser("doctor", help="test and time how this machine draws splats")
    command.add_argument(
        "--splats", type=_splat_count, default=1_000_000, help="of the generated capture"
    )
    command.set_defaults(run=commands.run_doctor)

    for command in subparsers.choices.values():
        command.add_argument("--verbose", action="store_true", help="show Blender's own log too")
    return parser


def _add_blend_arguments(command: argparse.ArgumentParser, suffix: str) -> None:
    command.add_argument("blend", type=Path)
    command.add_argument("-o", "--output", type=Path, help=f"default: NAME-{suffix}.blend")
    command.add_argument("--start", type=_frame, help="default: the scene's")
    command.add_argument("--end", type=_frame, help="default: the scene's")
    command.set_defaults(suffix=suffix)


def _positive(given: str) -> int:
    if not (given.isdecimal() and len(given) < 11 and 0 < int(given) < 2**31):
        raise argparse.ArgumentTypeError("give a whole number above 0, and up to two billion")
    return int(given)


def _splat_count(given: str) -> int:
    if not (given.isdecimal() and len(given) < 11 and 1000 <= int(given) <= 10_000_000):
        raise argparse.ArgumentTypeError("give a number from 1000 to 10000000")
    return int(given)


def _frame(given: str) -> int:
    if not re.fullmatch(r"[+-]?[0-9]{1,9}", given.strip()):
        raise argparse.ArgumentTypeError("give a frame's number")
    return int(given)
