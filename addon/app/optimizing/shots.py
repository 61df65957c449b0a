"""Optimize Shot from start to end, and taking it back."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import bpy

from ....core.errors import OctantError
from ....core.optimizing import steps
from ....core.optimizing.costs import duration
from ....core.optimizing.report import HeavyObject, Outcome, Report, State, Step
from ....core.optimizing.search import Search, Setup
from ....core.progress import Job
from ...base import session
from ...features.culling import bake_record, results
from ...scene import cameras, method
from ...scene.influence import Influence
from .. import scene_copy, verify
from . import offers, record, trials
from .running import Pace, Runner

FRAMES, WIDTH = 3, 320
_ENGINES = {"CYCLES": "Cycles", "BLENDER_EEVEE": "EEVEE", "BLENDER_EEVEE_NEXT": "EEVEE"}
_NOTHING_TO_DO = {
    record.Mark.INSTANCER: "The scene has no duplicates that can be instanced.",
    record.Mark.SCATTER: "",
}


@dataclass
class _Reports(session.State):
    survives_undo = True
    by_scene: dict[int, Report] = field(default_factory=dict)


def optimize(
    scene: bpy.types.Scene, frame_count: int, width: int, say: Callable[[str], None]
) -> Job[Report]:
    """Switch on what pays and keeps the picture. Nothing changes before the last step."""
    _check(scene)
    render, own, pace = scene.render, record.own_setup(scene), Pace(say)
    size = [
        n * render.resolution_percentage // 100 for n in (render.resolution_x, render.resolution_y)
    ]
    with scene_copy.of(scene) as copy:
        surveyed = yield from pace.call("Reading the scene", 0.05, trials.surveyed, copy)
        tried = Runner(copy, _frames(scene, frame_count), min(width, size[0]), pace)
        if render.engine != "CYCLES":  # or one trial would pay for compiling all the shaders
            yield from tried.time(None)
        search = Search(tried, own, method.is_measured(scene))
        chosen = yield from search.run()
        if not any(search.costs.values()):
            raise OctantError(
                f'Scene "{scene.name}" stopped Blender with Octant and without, probably for lack '
                "of memory; close other programs, or render less of it."
            )
        obstacle = method.obstacle(scene) or "The culling method is Rules"
        # An earlier run's settings stay where they only fail to pay, as in a light frame.
        was, outcome = record.present_setup(scene), steps.outcome_of(search, chosen)
        used = was if outcome is Outcome.NOTHING_PAYS else chosen or own
        listed = steps.of_settings(search, chosen, used, obstacle)
        for kind in offers.WORDS:
            listed += yield from _offer(kind, tried, search, chosen)
    checks = search.checks
    report = Report(
        file=Path(bpy.data.filepath).name,
        scene=scene.name,
        frame=scene.frame_current,
        resolution=(size[0], size[1]),
        engine=_ENGINES.get(render.engine, render.engine),
        blender=bpy.app.version_string,
        outcome=outcome,
        before=search.before,
        after=search.costs[chosen] if chosen else None,
        changes=steps.changes(own, chosen) if chosen else [],
        check=checks.get(chosen) if chosen else next(reversed(checks.values()), None),
        steps=listed,
        objects=[_spared(each, used) for each in surveyed.objects],
        textures=surveyed.textures,
        notes=surveyed.warnings + _notes(scene, chosen, pace),
        dropped=steps.dropped(was, used),
    )
    if outcome is not Outcome.NOTHING_PAYS:
        record.apply(scene, used)
    _keep(scene, report)
    return report


def take_offer(scene: bpy.types.Scene, kind: record.Mark) -> Job[None]:
    _check_editable(scene)
    if not (yield from offers.take(scene, kind)):
        raise OctantError(f'Scene "{scene.name}" has nothing for that step; optimize it again.')
    for step in report.steps if (report := last_report(scene)) else ():
        if step.name == kind:
            step.state = State.TAKEN


def remove(scene: bpy.types.Scene) -> Job[list[str]]:
    """Take back what Optimize Shot and its offers did. Gives a sentence for what could not be."""
    _check_editable(scene)
    faults = yield from offers.take_back(scene)
    record.take_back(scene)
    if bake_record.of(scene):
        faults.append("The scene is still baked; Clear, under Bake and Farm, removes that.")
    if _Reports.get().by_scene.pop(scene.session_uid, None):
        found = results.of(scene)
        found.verdict = found.sheet = found.render_seconds = found.render_bytes = None
    return faults


def last_report(scene: bpy.types.Scene) -> Report | None:
    """The last report, unless an undo has taken back what it tells of."""
    report = _Reports.get().by_scene.get(scene.session_uid)
    return None if report and report.changes and not record.exists(scene) else report


def follow_undo() -> None:
    """An offer whose taking was undone stands again."""
    for scene in bpy.data.scenes:
        for step in report.steps if (report := last_report(scene)) else ():
            if step.state in {State.OFFERED, State.TAKEN}:
                is_taken = record.marked(scene, record.Mark(step.name))
                step.state = State.TAKEN if is_taken else State.OFFERED


def _check(scene: bpy.types.Scene) -> None:
    _check_editable(scene)
    cameras.require_camera(scene)
    verify.rendered_layers(scene)


def _check_editable(scene: bpy.types.Scene) -> None:
    if scene.library or scene.override_library:
        raise OctantError(f'Scene "{scene.name}" is linked; optimize it in its own file.')


def _frames(scene: bpy.types.Scene, count: int) -> list[int]:
    """Frames over the range, with the timed one in the place of the nearest."""
    now = scene.frame_current
    if not (scene.timeline_markers or Influence().has_any_change()):
        return [now]
    frames = verify.spread(scene, count)
    frames.remove(min(frames, key=lambda frame: abs(frame - now)))
    return sorted([now, *frames])


def _offer(
    kind: record.Mark, tried: Runner, search: Search, chosen: Setup | None
) -> Job[list[Step]]:
    """What a change of structure would save, on top of the settings that the scene will have."""
    step = partial(Step, kind.value, title := offers.WORDS[kind][0])
    order = trials.restructured, tried.copy, (setup := chosen or search.own), kind
    if not (found := (yield from tried.pace.call(f"Trying {title.lower()}", 0.15, *order))):
        return [step(State.OFF, _NOTHING_TO_DO[kind])] if _NOTHING_TO_DO[kind] else []
    copy, taken = found
    key, tried = (
        setup if setup.cull or setup.reduce else None,
        replace(tried, copy=copy, offer=title.lower()),
    )
    if not (cost := (yield from tried.time(setup))):
        return [step(State.OFF, f"{taken.what}. The frame does not render with it.")]
    if (base := search.costs.get(key)) and cost.may_differ_by_chance_from(base):
        base = yield from search.time_again(key)
        cost = cost.best((yield from tried.time(setup)) or cost)
    finding = f"{taken.what}. In a render it then {cost.saving_on(base)}."
    if taken.helps_viewport:
        finding += " The viewport has far fewer objects to handle."
    if not (cost.pays_against(base) or taken.helps_viewport):
        return [step(State.OFF, finding, cost)]
    if not search.before:
        return [step(State.OFFERED, finding, cost)]
    if (verdict := (yield from tried.verify(setup, False)).verdict).passed:
        return [step(State.OFFERED, finding, cost, verdict.lowest_psnr)]
    return [step(State.OFF, f"{finding} It changes the picture.", cost, verdict.lowest_psnr)]


def _spared(heavy: HeavyObject, used: Setup) -> HeavyObject:
    is_spared = heavy.name in used.spared and not heavy.library
    return replace(heavy, culled=False, role="Missed when culled") if is_spared else heavy


def _notes(scene: bpy.types.Scene, chosen: Setup | None, pace: Pace) -> list[str]:
    notes = []
    if chosen and chosen.reduce and pace.filling_seconds >= 5:
        notes.append(
            f"Filling the detail cache took {duration(pace.filling_seconds)}, once; "
            "another machine will spend that too, unless the shot is prepared for a farm."
        )
    if painted := [each.name for each in bpy.data.images if each.is_dirty and each.users]:
        notes.append(f"The trials ran without the unsaved changes to {painted[0]}.")
    if bake_record.of(scene):
        notes.append("The scene's bake was left out of the trials; bake or prepare it again.")
    return notes


def _keep(scene: bpy.types.Scene, report: Report) -> None:
    _Reports.get().by_scene[scene.session_uid], found = report, results.of(scene)
    found.verdict = found.sheet = found.render_seconds = found.render_bytes = None
    if report.check:
        found.sheet = report.check.sheet
        if report.after or report.is_picture_in_doubt:  # or it is of what was turned down
            found.verdict = report.check.verdict
    if (before := report.before) and (after := report.after):
        found.render_seconds = before.seconds, after.seconds
        found.render_bytes = before.peak_bytes, after.peak_bytes
