"""Putting a plan in force, reading it back from the file, and taking it out again."""

from collections.abc import Collection, Iterator
from contextlib import suppress

import bpy

from ....core.detail.meshes import MOST_LEVELS
from ...base import animation, bulk, stamps
from ...base.nodes import modifier_groups
from ...base.nodes.modifier_groups import ModifierGroup
from . import nodes, twins, values
from .nodes import INSTANCES, STAND_IN
from .plan import Instances, Plan, Purpose, StandIn

Images = dict[bpy.types.Image, bpy.types.Image]


def change(old: Plan, new: Plan, purpose: Purpose) -> None:
    """Write only what differs, as Blender evaluates again whatever is written."""
    for (block, path), steps in old.values.items():
        if (block, path) not in new.values or (
            purpose is Purpose.FARM and new.values[block, path] != steps
        ):
            with suppress(ReferenceError):  # a script has deleted it
                (values.undrive if purpose is Purpose.FARM else values.restore)(block, path)
    for group, before, after in (
        (STAND_IN, old.stand_ins, new.stand_ins),
        (INSTANCES, old.scatters, new.scatters),
    ):
        for obj in before.keys() - after.keys():
            with suppress(ReferenceError):
                remove_modifier(group, obj, purpose)

    for (block, path), steps in new.values.items():
        if old.values.get((block, path)) != steps:
            with suppress(ReferenceError):
                if purpose is Purpose.FARM:
                    values.drive(block, path, steps)
                else:
                    values.lower(block, path, steps[0][1])
    twins.make(_for_linked(new), purpose)
    for obj, stand_in in new.stand_ins.items():
        if old.stand_ins.get(obj) != stand_in:
            with suppress(ReferenceError):
                _write_stand_in(_modifier(STAND_IN, obj, purpose), stand_in, purpose)
    for obj, instances in new.scatters.items():
        with suppress(ReferenceError):
            if old.scatters.get(obj) != instances or obj.library:
                _write_instances(_modifier(INSTANCES, obj, purpose), instances, purpose)
    if old.images != new.images:
        _swap_images(old.images, new.images, purpose)


def _for_linked(plan: Plan) -> Iterator[bpy.types.ID | None]:
    """The parts that linked objects need."""
    if stand_ins := [each for obj, each in plan.stand_ins.items() if _is_linked(obj)]:
        yield STAND_IN.tree("", {})
        yield from (holder for each in stand_ins for holder in each.holders.values())
    if scatters := [each for obj, each in plan.scatters.items() if _is_linked(obj)]:
        yield INSTANCES.tree("", {})
        yield from (part for each in scatters for part in (each.table, each.stand_ins))


def _is_linked(obj: bpy.types.Object) -> bool:
    with suppress(ReferenceError):
        return bool(obj.library)
    return False


def _modifier(group: ModifierGroup, obj: bpy.types.Object, purpose: Purpose) -> bpy.types.Modifier:
    if modifier := _find(group, obj, purpose):
        return modifier
    active, modifier = obj.modifiers.active, obj.modifiers.new(group.title.lstrip("."), "NODES")
    modifier.node_group = twins.for_use_in(obj, group.tree("", {}), purpose)
    modifier.show_viewport = purpose is Purpose.VIEWPORT
    modifier.show_render = not modifier.show_viewport
    modifier.show_in_editmode = modifier.show_expanded = modifier.show_group_selector = False
    nodes.PURPOSE.set(modifier, purpose.value)
    cullers = [place for place, each in enumerate(obj.modifiers) if stamps.is_culler(each)]
    if cullers:  # which must come last, and leaves no instance at its index
        obj.modifiers.move(obj.modifiers.find(modifier.name), cullers[0])
    obj.modifiers.active = active
    return modifier


def _find(group: ModifierGroup, obj: bpy.types.Object, purpose: Purpose) -> bpy.types.Modifier:
    return next((each for each in group.all_on(obj) if nodes.PURPOSE.get(each) == purpose), None)


def remove_modifier(group: ModifierGroup, obj: bpy.types.Object, purpose: Purpose) -> None:
    while modifier := _find(group, obj, purpose):
        if group is STAND_IN:
            values.undrive(obj, nodes.LEVEL.path(modifier), put_back=False)
        active = obj.modifiers.active
        was_ours = active == modifier
        obj.modifiers.remove(modifier)
        obj.modifiers.active = None if was_ours else active


def _write_instances(
    modifier: bpy.types.NodesModifier, instances: Instances, purpose: Purpose
) -> None:
    obj = modifier.id_data
    nodes.TABLE.set(modifier, table := twins.for_use_in(obj, instances.table, purpose))
    nodes.STAND_INS.set(modifier, twins.for_use_in(obj, instances.stand_ins, purpose))
    if table and table != instances.table:  # which is written anew for each view
        rows = bulk.floats(instances.table.data.attributes["position"].data, "vector", 3)
        bulk.set_attribute(table.data, "position", "FLOAT_VECTOR", rows)
        table.data.update()


def _write_stand_in(modifier: bpy.types.NodesModifier, stand_in: StandIn, purpose: Purpose) -> None:
    for level, slot in enumerate(nodes.LEVELS):
        slot.update(
            modifier, twins.for_use_in(modifier.id_data, stand_in.holders.get(level), purpose)
        )
    nodes.VERTICES.set(modifier, stand_in.vertices)
    nodes.AS_INSTANCE.set(modifier, stand_in.as_instance)
    nodes.LEVEL.set(modifier, stand_in.steps[0][1])
    if len(stand_in.steps) > 1:
        values.drive(modifier.id_data, nodes.LEVEL.path(modifier), stand_in.steps, MOST_LEVELS)


def shader_groups() -> list[bpy.types.NodeTree]:
    return [each for each in bpy.data.node_groups if each.type == "SHADER"]


def image_nodes() -> Iterator[bpy.types.ShaderNodeTexImage]:
    owners = (*bpy.data.materials, *bpy.data.worlds, *bpy.data.lights)
    for tree in filter(None, (*(each.node_tree for each in owners), *shader_groups())):
        yield from (node for node in tree.nodes if getattr(node, "image", None))


def _swap_images(before: Images, smaller: Images, purpose: Purpose) -> None:
    swaps = []
    for node in image_nodes():
        image = node.image
        original = (
            image.get(stamps.ORIGINAL_IMAGE) if image.get(stamps.DETAIL_PART) == purpose else image
        )
        if original and (original in smaller or original in before):
            swaps.append((node, original, smaller.get(original)))
    twins.make((small for node, _, small in swaps if node.id_data.library), purpose)
    for node, original, small in swaps:
        if (wanted := twins.for_use_in(node.id_data, small, purpose) or original) != node.image:
            node.image = wanted
            node.id_data.update_tag()


def in_file(purpose: Purpose) -> Plan:
    """The plan that is in force, but for the values that a render has lowered."""
    found = Plan()
    for obj in STAND_IN.users():
        if modifier := _find(STAND_IN, obj, purpose):
            path = nodes.LEVEL.path(modifier)
            keyed = (
                values.steps_of(c) for c in animation.detail_drivers(obj) if c.data_path == path
            )
            steps = next(keyed, ((values.BEFORE_ALL, nodes.LEVEL.get(modifier)),))
            holders = {
                n: held for n, each in enumerate(nodes.LEVELS) if (held := each.get(modifier))
            }
            settings = nodes.VERTICES.get(modifier), bool(nodes.AS_INSTANCE.get(modifier))
            found.stand_ins[obj] = StandIn(holders, steps, *settings)
    for obj in INSTANCES.users():
        if modifier := _find(INSTANCES, obj, purpose):
            found.scatters[obj] = Instances(
                nodes.TABLE.get(modifier), nodes.STAND_INS.get(modifier)
            )
    for image in bpy.data.images:
        if (
            image.get(stamps.DETAIL_PART) == purpose
            and image.users
            and image.get(stamps.ORIGINAL_IMAGE)
        ):
            found.images[image[stamps.ORIGINAL_IMAGE]] = image
    data = bpy.data
    for block in (*data.objects, *data.curves, *data.worlds) if purpose is Purpose.FARM else ():
        for curve in animation.detail_drivers(block):
            if curve.data_path.endswith(("render_levels", "resolution_u", "resolution", "_method")):
                found.values[block, curve.data_path] = values.steps_of(curve)
    return found


def remove_all(purpose: Purpose) -> None:
    """Take out all that serves this purpose, whether or not this process put it there."""
    change(in_file(purpose), Plan(), purpose)
    if purpose is Purpose.RENDER:
        values.restore_all()
    twins.remove(purpose)
    remove_parts(purpose)


def remove_parts(purpose: Purpose, but: Collection[bpy.types.ID] = ()) -> None:
    """Remove the stand-ins, tables and images that were made for a purpose, and are not in use."""
    data = bpy.data
    # Their counts of users do not tell: a modifier that is removed leaves those as they were.
    used = {*but, *in_file(purpose).parts()}
    used |= {obj for each in used if each.id_type == "COLLECTION" for obj in each.objects}
    used |= {each.data for each in used if each.id_type == "OBJECT"}
    every = (*data.collections, *data.objects, *data.meshes, *data.images)
    ours = (each for each in every if each.get(stamps.DETAIL_PART) == purpose)
    if unused := [each for each in ours if not (each.library or each in used)]:
        data.batch_remove(unused)
    if STAND_IN.is_in_file() or INSTANCES.is_in_file():
        modifier_groups.remove_unused([STAND_IN, INSTANCES])


def unlink_parts() -> None:
    """Appending a prepared object puts what it uses into the scene, where it would be seen."""
    for home in (*bpy.data.collections, *(scene.collection for scene in bpy.data.scenes)):
        if not home.library and stamps.DETAIL_PART not in home:
            for members in (home.objects, home.children):
                for each in [each for each in members if stamps.DETAIL_PART in each]:
                    members.unlink(each)
