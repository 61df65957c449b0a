"""The steps that change a scene's structure, which Optimize Shot offers and does not take."""

from dataclasses import dataclass

import bpy

from ....core.errors import OctantError
from ....core.progress import Job, part
from ...base import feature, selection, stamps
from ...base.nodes import modifier_groups
from ...features.instancing import finding, merging, releasing, report, rules
from ...features.instancing.cull_nodes import CULLER
from ...scene.evaluation import geometry_of
from . import record
from .record import Mark

WORDS = {
    Mark.INSTANCER: ("Instancing duplicates", "Replace each group of copies with one instancer"),
    Mark.SCATTER: ("Culling scatters", "Add a modifier that leaves out the unneeded instances"),
}
_FEWEST_INSTANCES = 100
_MANY_OBJECTS = 1000  # from which the viewport gains, whatever a render does


@dataclass(frozen=True)
class Taken:
    what: str  # such as "This replaces 900 copies with 3 objects"
    helps_viewport: bool = False


def take(scene: bpy.types.Scene, kind: Mark) -> Job[Taken | None]:
    """Take a step in the active scene. Gives None if it has nothing to act on."""
    if kind is Mark.INSTANCER:
        return (yield from _instance(scene))
    if not (scatters := _scatters()):
        return None
    for obj in scatters:
        merging.add_culling(obj)
    record.mark(scene, scatters, kind)
    rules.start_culling(scene)
    feature.announce()
    return Taken(f"This adds a culling modifier to {_some(len(scatters), 'scatter')}")


def take_back(scene: bpy.types.Scene) -> Job[list[str]]:
    """Gives a sentence for each instancer that cannot be released, and so stays."""
    instancers, faults = [], []
    for obj in filter(stamps.is_instancer, record.marked(scene, Mark.INSTANCER)):
        if bpy.context.mode != "OBJECT":
            bpy.ops.object.mode_set(mode="OBJECT")
        try:
            releasing.check(obj)
            instancers.append(obj)
        except OctantError as error:
            faults.append(str(error))
    if instancers:
        with selection.kept():
            yield from releasing.release(instancers)
    record.unmark(record.marked(scene, Mark.INSTANCER), Mark.INSTANCER)  # those that stayed
    if scatters := record.marked(scene, Mark.SCATTER):
        for modifier in filter(None, map(CULLER.on, scatters)):
            CULLER.remove(modifier)
        record.unmark(scatters, Mark.SCATTER)
        modifier_groups.remove_unused([CULLER])
        rules.stop_culling()
        feature.announce()
    return faults


def _instance(scene: bpy.types.Scene) -> Job[Taken | None]:
    duplicates = yield from part(finding.find(list(scene.objects)), 0, 0.5)
    if not (found := report.of(duplicates)).groups:
        return None
    with selection.kept():
        instancers = yield from part(merging.instance(duplicates.groups), 0.5, 1)
    record.mark(scene, instancers, Mark.INSTANCER)
    what = f"This replaces {found.objects:,} copies with {_some(len(instancers), 'object')}"
    return Taken(what, found.objects - len(instancers) >= _MANY_OBJECTS)


def _scatters() -> list[bpy.types.Object]:
    def is_scatter(obj: bpy.types.Object) -> bool:
        geometry = geometry_of(obj.evaluated_get(depsgraph))
        instances = geometry and geometry.instances_pointcloud()
        return bool(instances and len(instances.points) >= _FEWEST_INSTANCES)

    with feature.suspended():
        depsgraph = bpy.context.evaluated_depsgraph_get()
        return [
            obj
            for obj in bpy.context.view_layer.objects
            if any(modifier.type == "NODES" for modifier in obj.modifiers)
            if record.can_mark(obj) and not any(map(stamps.is_own_modifier, obj.modifiers))
            if not obj.hide_render and obj.evaluated_get(depsgraph).is_evaluated and is_scatter(obj)
        ]


def _some(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'s' * (count != 1)}"
