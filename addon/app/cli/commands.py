"""What each command of the command line does."""

import argparse
import platform
from dataclasses import replace
from functools import partial
from pathlib import Path

import bpy

from ....core.errors import OctantError
from ....core.progress import finish
from ....core.splats.loading import Quality, load
from ....core.splats.synthetic import knot
from ....core.stats import Stats
from ....core.tiles import services
from ...base import gpu_context
from ...base.stand_in_scene import stand_in_for
from ...features.culling import bake, viewport
from ...features.instancing import finding, merging, report
from ...features.splats import exporting, importing
from ...features.splats.matching import scenes as matching
from ...features.splats.sorted import doctor
from ...features.tiles import origin, streaming
from ...features.tiles.importing import import_tileset
from ...scene import cameras
from .. import farm, verify
from ..statistics import foresee_render, scene_stats
from . import console, figures, scene_setup


def run_cull(options: argparse.Namespace) -> None:
    scene = scene_setup.open_file(options.blend)
    if options.frame is not None:
        scene.frame_set(options.frame)
    if options.margin is not None:
        scene.octant.margin = options.margin
    cameras.require_camera(scene)
    if not options.render:
        foresee_render(scene)
    scene.octant.cull_viewport = scene.octant.cull_render = True
    viewport.cull_once(bpy.context.view_layer)
    stats = _deliver(scene, options.output, options.render)
    if stats.render:
        print(f"The viewport culls {_share(stats)}, and a render {_share(stats.render)}")


def _share(stats: Stats) -> str:
    return f"{stats.objects_culled:,} of {stats.objects_culled + stats.objects_shown:,} objects"


def run_verify(options: argparse.Namespace) -> int:
    scene = scene_setup.open_file(options.blend)
    verdict = console.run(verify.verify(scene, options.frames, options.width), "Verifying")
    for frame, psnr in verdict.decibels.items():
        print(f"frame {frame:<12}{psnr:.1f} dB")
    if options.output:
        bpy.data.images[verify.IMAGE].save(filepath=str(options.output.resolve()))
    figures.show_difference(verdict.difference)
    print(verdict.sentence())
    return 0 if verdict.passed else 1


def _open_with_range(options: argparse.Namespace) -> tuple[bpy.types.Scene, int, int, Path]:
    scene = scene_setup.open_file(options.blend)
    start = scene.frame_start if options.start is None else options.start
    end = scene.frame_end if options.end is None else options.end
    beside = options.blend.with_stem(f"{options.blend.stem}-{options.suffix}")
    return scene, start, end, options.output or beside


def run_bake(options: argparse.Namespace) -> None:
    scene, start, end, output = _open_with_range(options)
    record = console.run(bake.bake(scene, start, end), "Baking")
    scene_setup.save(output)
    print(f"Baked {record.summary()}, frames {start} to {end}, into {output}")
    for note in record.notes():
        print(note)


def run_prepare(options: argparse.Namespace) -> int:
    scene, start, end, output = _open_with_range(options)
    if options.reduce_detail:
        scene.octant.reduce_detail = True
    with scene_setup.online(options.online):
        job = farm.prepare(scene, range(start, end + 1), options.older_blender, options.pack)
        done = console.run(job, "Preparing")
    scene_setup.save(output)
    print(f"{done.summary}, into {output}", *done.faults, *done.notes, sep="\n")
    return 1 if done.faults else 0


def run_instance(options: argparse.Namespace) -> None:
    objects = list(scene_setup.open_file(options.blend).objects)
    if bpy.context.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")
    duplicates = console.run(finding.find(objects), "Finding")
    found = report.of(duplicates)
    for line in found.groups:
        print(f"{len(line.uids):8,} like {line.label}")
    if not options.output:
        print(found.sentence("can become"))
        return
    if options.link_only:
        print(f"{merging.link(objects, duplicates):,} meshes were merged away")
    else:
        console.run(merging.instance(duplicates.groups), "Instancing")
        print(found.sentence("became"))
    _deliver(bpy.context.scene, options.output, None)


def run_import(options: argparse.Namespace) -> None:
    scene = scene_setup.empty_scene()
    job = importing.import_splats(
        [options.file], Quality(options.quality), options.lod, options.up_axis
    )
    (obj,), notes = console.run(job, "Importing")
    for note in notes:
        print(f"Note: {note}")
    scene_setup.frame_splats(scene, obj)
    scene_setup.show_as_in_a_window(obj)
    scene.cycles.use_denoising = False  # what is all emission has no noise
    if options.render:
        matching.match(scene)
    _deliver(scene, options.output, options.render)


def run_convert(options: argparse.Namespace) -> None:
    job = exporting.convert(
        options.file, options.output, options.up_axis, options.count, not options.recentre
    )
    count, notes = console.run(job, "Converting")
    for note in notes:
        print(f"Note: {note}")
    print(f"Wrote {count:,} splats to {options.output}")


def run_tiles(options: argparse.Namespace) -> int:
    scene = scene_setup.open_file(options.blend) if options.blend else scene_setup.empty_scene()
    place = origin.parse(options.origin) if options.origin else None
    if options.height is not None:
        if not (place := place or origin.of(scene)) or not abs(options.height) < 1e9:
            raise OctantError("--height is in metres above a place; give a number and --origin.")
        place = replace(place, height=options.height)
    if options.allow_missing:
        scene.octant.missing_tiles = "WARN"
    with scene_setup.online(options.online):
        tileset = console.run(import_tileset(services.expanded(options.source), place), "Opening")
        if note := tileset.lacks_place(scene):
            print(f"Note: {note.replace('as the Origin', 'with --origin')}")
        if options.pixel_error is not None:
            tileset.root.octant.pixel_error = options.pixel_error
        if options.budget:
            tileset.root.octant.tiles.memory_budget = options.budget
        if not cameras.active_camera(scene):
            scene_setup.frame_sphere(scene, *finish(tileset.opened(scene)).bounds())
        if not options.blend:
            scene_setup.add_daylight(scene)
        console.run(streaming.update(scene, bpy.context.view_layer), "Loading")
        if options.render and not options.blend and matching.captures_in(scene):
            matching.match(scene)
        _deliver(scene, options.output, options.render)
    return 1 if tileset.faults else 0


def run_doctor(options: argparse.Namespace) -> int:
    print(f"{'Blender':16}{bpy.app.version_string} on {platform.platform()}", flush=True)
    gpu_context.require()
    scene = scene_setup.empty_scene()
    scene.render.resolution_x, scene.render.resolution_y = doctor.SIZE
    stored = console.run(load(knot(options.splats), Quality.BALANCED, lod=True), "Generating")
    scene_setup.frame_splats(scene, obj := importing.add_object("Knot", stored, "Y"))
    obj.octant.drawn_sorted = True  # or the modifier would draw it too
    examine = partial(doctor.examine, obj, bpy.context.evaluated_depsgraph_get())
    with stand_in_for(scene, gpu_context.only_in_renders()) as stand_in:
        stand_in.scene.camera = scene.camera
        found = gpu_context.call(examine, stand_in)
    size = "{}x{}".format(*doctor.SIZE)
    print(f"{'Capture':16}{options.splats:,} generated splats, at {size}")
    for name, value in found.lines.items():
        print(f"{name:16}{value}")
    return 0 if found.is_well else 1


def _deliver(scene: bpy.types.Scene, blend: Path | None, picture: Path | None) -> Stats:
    if blend:
        scene_setup.save(blend)
        print(f"Saved {blend}")
    if picture:
        scene_setup.render(scene, picture)
        print(f"Rendered {picture}")
    figures.show(stats := scene_stats(scene))
    return stats
