"""`octant optimize`."""

import argparse
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import bpy

from ....core.errors import OctantError
from ....core.optimizing import page
from ....core.optimizing.costs import size
from ....core.optimizing.report import Report, State
from ...base.temporary import overridden
from ..optimizing import shots
from ..optimizing.record import Mark
from . import console, scene_setup

_MOST_ROWS = 5  # of the heaviest things; the report has more


def run_optimize(options: argparse.Namespace) -> int:
    opened = scene_setup.open_file(options.blend, options.enable_autoexec)
    scene, (output, html, json) = _scene(options, opened), _paths(options)
    window, frame = bpy.context.window_manager.windows[0], scene.frame_current
    window.scene = scene
    if options.frame is not None:
        scene.frame_set(options.frame)
    progress = console.Progress("Optimizing")
    # The trials follow this preference where Blender cannot say what it trusts.
    trust = {"use_scripts_auto_execute": True} if options.enable_autoexec else {}
    with scene_setup.online(options.online), overridden(bpy.context.preferences.filepaths, **trust):
        job = shots.optimize(scene, options.frames, options.width, progress.retitle)
        report = progress.run(job)
    offered = [step for step in report.steps if step.state is State.OFFERED]
    for step in (taken := offered if options.take_offers else []):
        console.run(shots.take_offer(scene, Mark(step.name)), step.title)
    print(*map(_printable, _lines(report)), sep="\n")
    if offered and not taken:
        print("To take what is offered too, run this again with --take-offers.")
    page.write(report, html, json)
    print(f"Wrote {html} and {json}")
    if report.changes or report.dropped or taken or options.output:
        if options.frame is not None:
            scene.frame_set(frame)
        window.scene = opened  # a farm renders the scene that the file opens on
        scene_setup.save(output)
        print(f"Saved {output}")
    elif output.exists():
        print(f"{output} is from an earlier run, and was left as it is")
    return 1 if report.is_picture_in_doubt else 0


def _scene(options: argparse.Namespace, scene: bpy.types.Scene) -> bpy.types.Scene:
    if options.scene and not (scene := bpy.data.scenes.get(options.scene)):
        names = ", ".join(f'"{each.name}"' for each in bpy.data.scenes)
        raise OctantError(f'{options.blend} has no scene "{options.scene}"; choose from {names}.')
    return scene


def _paths(options: argparse.Namespace) -> tuple[Path, Path, Path]:
    name = options.blend.stem
    output = options.output or options.blend.with_name(f"{name}-optimized.blend")
    beside = options.json.with_suffix(".html") if options.json else None
    html = options.html or beside or output.with_name(f"{name}-report.html")
    json = options.json or html.with_suffix(".json")
    blends = {options.blend.resolve(), output.resolve()}
    if len({html.resolve(), json.resolve()} - blends) < 2:
        raise OctantError("--html and --json each need a file of their own; give other names.")
    for path in (output, html, json):
        scene_setup.check_writable(path)
    return output, html, json


def _lines(report: Report) -> Iterator[str]:
    yield report.summary()
    header = report.columns()
    yield from _table("", [header, *report.figures()])
    yield f"  {report.basis()}"
    steps = [(each.title, each.state.value, each.finding) for each in report.steps]
    yield from _table("What each step saves", steps)
    objects = [(each.title(), each.weight(), each.gives()) for each in report.objects]
    yield from _table("Heaviest objects", objects[:_MOST_ROWS])
    textures = [(each.name, size(each.memory_bytes), each.gives()) for each in report.textures]
    yield from _table("Heaviest textures", textures[:_MOST_ROWS])
    yield ""
    yield from report.notes


def _table(title: str, rows: Sequence[Sequence[str]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    if rows:
        yield from ("", title) if title else ("",)
    for row in rows:
        yield "  " + "   ".join(map(str.ljust, row, widths)).rstrip()


def _printable(line: str) -> str:
    """A name must not steer the terminal, nor stop a console that lacks its letters."""
    shown = "".join(each if each.isprintable() else "?" for each in line)
    encoding = sys.stdout.encoding or "utf-8"
    return shown.encode(encoding, "replace").decode(encoding)
