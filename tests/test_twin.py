"""Whatever Octant does between a user's edits, taking it out leaves just those edits.

One file gets the edits with Octant's operators in between. Its twin gets only the edits, with
Octant off. OCTANT_STEPS lengthens the run.
"""

import os
from contextlib import nullcontext

import awkward
import bpy
import scenes
import snapshots
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

import octant
from octant.addon.base import stamps
from octant.addon.features.detail import cache, dense
from octant.core.detail import meshes

STEPS = int(os.environ.get("OCTANT_STEPS", 160))
STEPS_IN_A_FILE = 40
O = bpy.ops.octant  # noqa: E741


def layer():
    return bpy.context.view_layer


def link_to(collection, obj):
    if obj not in set(collection.objects):
        collection.objects.link(obj)


def duplicate(obj, n):
    made = obj.copy()
    made.name, made.location.z = f"New{n}", n % 5
    bpy.context.scene.collection.objects.link(made)


def move_to_collection(obj, n):
    for home in obj.users_collection:
        home.objects.unlink(obj)
    bpy.data.collections[("Set", "Rocks", "Kit")[n % 3]].objects.link(obj)


def toggle_eye(obj, n):
    if obj in set(layer().objects):
        obj.hide_set(bool(n % 2))


def select(obj, n):
    if obj in set(layer().objects):
        obj.select_set(bool(n % 3))


def move_vertex(obj, n):
    obj.data.vertices[1].co.z += n / 100
    obj.data.update()


# Each takes an object and a number.
ON_ANY = {"eye": toggle_eye, "select": select}
ON_EDITABLE = {
    "move": lambda obj, n: setattr(obj, "location", (n % 60 - 30, n % 70 - 35, 1)),
    "rotation mode": lambda obj, n: setattr(obj, "rotation_mode", ("QUATERNION", "YXZ")[n % 2]),
    "unrender": lambda obj, n: setattr(obj, "hide_render", bool(n % 2)),
    "disable": lambda obj, n: setattr(obj, "hide_viewport", bool(n % 2)),
}
ON_LOCAL = {
    "key visibility": lambda obj, n: obj.keyframe_insert(("hide_viewport", "hide_render")[n % 2]),
    "key colour": lambda obj, n: obj.keyframe_insert("color"),
    "custom": lambda obj, n: obj.__setitem__("note", n),
    "rename": lambda obj, n: setattr(obj, "name", f"Named{n}"),
    "asset": lambda obj, n: obj.asset_mark(),
    "delete": lambda obj, n: bpy.data.objects.remove(obj),
    "duplicate": duplicate,
    "other scene": lambda obj, n: link_to(bpy.data.scenes[n % 2].collection, obj),
    "collection": move_to_collection,
    "parent": lambda obj, n: setattr(obj, "parent", bpy.data.objects["Rig"] if n % 2 else None),
    "modifier": lambda obj, n: obj.modifiers.new("Smooth", "SUBSURF"),
    "vertex": move_vertex,
}
ON_OBJECTS = ON_ANY | ON_EDITABLE | ON_LOCAL
# A script cannot hide what is hidden already, so the manual has it do this inside `unculled`.
FLAGS = {
    "eye": lambda obj: obj in set(layer().objects) and obj.hide_get(),
    "unrender": lambda obj: obj.hide_render,
    "disable": lambda obj: obj.hide_viewport,
}


def switch_scene(n):
    bpy.context.window.scene = bpy.data.scenes[n % 2]


def switch_layer(n):
    layers = bpy.context.scene.view_layers
    bpy.context.window.view_layer = layers[n % len(layers)]


ON_FILE = {
    "frame": lambda n: bpy.context.scene.frame_set(n % 12 + 1),
    "scene": switch_scene,
    "layer": switch_layer,
    "move rig": lambda n: setattr(bpy.data.objects["Rig"].location, "x", 1 + n % 9),
    "render": lambda n: bpy.ops.render.render(),
}


def setting(name, value):
    return lambda: setattr(bpy.context.scene.octant, name, value)


def release():
    instancers = [obj for obj in layer().objects if stamps.is_instancer(obj)]
    for obj in layer().objects:
        obj.select_set(obj in instancers)
    if layer().objects.selected:
        O.release_instances()


def look_unculled():
    with octant.unculled():
        pass


def reduced_render():
    bpy.context.scene.octant.reduce_detail = True
    bpy.ops.render.render()


OPERATIONS = {
    "live": setting("cull_viewport", True),
    "cull renders": setting("cull_render", True),
    "reduce": setting("reduce_detail", True),
    "limit": setting("limit_triangles", True),
    "reduced render": reduced_render,
    "once": lambda: O.cull(),
    "restore": lambda: O.restore(),
    "bake": lambda: O.bake(),
    "bake a part": lambda: O.bake(frame_start=3, frame_end=6),
    "clear": lambda: O.clear_bake(),
    "prepare": lambda: O.prepare(pack=False),
    "instance": lambda: O.instance_duplicates(whole_scene=True),
    "release": release,
    "measure": lambda: O.measure(frames=2),
    "unculled": look_unculled,
    "re-enable": lambda: (octant.unregister(), octant.register()),
}


def play(step, folder):
    kind, *arguments = step
    if kind in ON_OBJECTS:
        key, n = arguments
        ON_OBJECTS[kind](bpy.data.objects[key], n)
    elif kind in ON_FILE:
        ON_FILE[kind](*arguments)
    elif kind == "undo":
        bpy.ops.ed.undo()
    elif kind in {"reopen", "crash"}:
        bpy.ops.wm.open_mainfile(filepath=str(scenes.save(folder / "day.blend", kind == "reopen")))


def settle(step):
    """What Blender's event loop does after each action."""
    layer().update()
    if step[0] != "undo":
        bpy.ops.ed.undo_push(message=step[0])


def take_octant_out():
    for scene in bpy.data.scenes:
        bpy.context.window.scene = scene
        scene.octant.cull_render = scene.octant.reduce_detail = scene.octant.limit_triangles = False
        O.restore()
        O.clear_bake()
    for scene in bpy.data.scenes:
        bpy.context.window.scene, bpy.context.window.view_layer = scene, scene.view_layers[0]
        release()


def final_state(folder):
    bpy.ops.wm.open_mainfile(filepath=str(scenes.save(folder / "end.blend")))
    for scene in bpy.data.scenes:
        bpy.context.window.scene = scene
        for each in scene.view_layers:
            bpy.context.window.view_layer = each
            each.update()  # only then does its evaluation reach the objects
            scene.frame_set(2)
            scene.frame_set(1)
    state = snapshots.of_file()
    own = ("node_groups[", "[octant]", ".objects.active")  # the template's, and its own settings
    return {path: value for path, value in state.items() if not any(part in path for part in own)}


def machine(start, folder, played):
    class Day(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            octant.register()
            bpy.ops.wm.open_mainfile(filepath=str(start))
            self.steps, self.undoable, self.whole = [], 0, True
            settle(("start",))

        def take(self, *step, around=nullcontext):
            self.whole = False
            with around():
                OPERATIONS[step[0]]() if step[0] in OPERATIONS else play(step, folder)
            settle(step)
            self.steps.append(step)
            self.undoable = {"undo": self.undoable - 1, "reopen": 0, "crash": 0}.get(
                step[0], min(self.undoable + 1, 20)
            )
            self.whole = True

        @rule(
            kind=st.sampled_from(list(ON_OBJECTS)), which=st.integers(0, 99), n=st.integers(0, 99)
        )
        def edit_an_object(self, kind, which, n):
            objects = [
                obj
                for obj in bpy.data.objects
                if obj.type == "MESH" and obj.users_collection and not stamps.is_instancer(obj)
                if kind in ON_ANY or not obj.is_property_readonly("hide_render")
                if kind not in ON_LOCAL or not obj.override_library
            ]
            obj = objects[which % len(objects)]
            hidden = kind in FLAGS and FLAGS[kind](obj)
            key = obj.name, obj.library and obj.library.filepath
            unique = 100 * len(self.steps) + n
            self.take(kind, key, unique, around=octant.unculled if hidden else nullcontext)

        @rule(kind=st.sampled_from(list(ON_FILE)), n=st.integers(0, 99))
        def edit_the_file(self, kind, n):
            self.take(kind, n)

        @rule(kind=st.sampled_from(list(OPERATIONS)))
        def use_octant(self, kind):
            self.take(kind)

        @rule(kind=st.sampled_from(["undo", "undo", "undo", "reopen", "crash"]))
        def go_back(self, kind):
            self.take(kind if self.undoable or kind != "undo" else "reopen")

        @invariant()
        def the_live_view_lacks_nothing(self):
            scene = bpy.context.scene
            live = scene.octant.cull_viewport and "octant_bake_v3" not in scene
            if live and len(self.steps) % 4 == 3:
                hidden = {obj for obj in layer().objects if not obj.visible_get()}
                with octant.unculled():
                    missed = [obj for obj in hidden if obj.type == "MESH" and obj.visible_get()]
                    places = [obj.matrix_world.translation for obj in missed]
                    assert not any(scenes.in_frame(scene, scene.camera, p) for p in places), (
                        self.steps
                    )

        def teardown(self):
            if not self.whole:
                return
            take_octant_out()
            octant.unregister()
            ours = final_state(folder)
            bpy.ops.wm.open_mainfile(filepath=str(start))
            settle(("start",))
            for step in self.steps:
                play(step, folder)
                settle(step)
            played.append(len(self.steps))
            assert snapshots.differences(ours, final_state(folder)) == {}, self.steps

    return Day


def test_taking_octant_out_leaves_the_twin(scene, tmp_path, capfd, monkeypatch):
    # So that the file's small meshes have stand-ins.
    monkeypatch.setattr(dense, "FEWEST_TRIANGLES", 250)
    monkeypatch.setattr(meshes, "FEWEST_TRIANGLES", 16)
    monkeypatch.setattr(cache, "folder", lambda: tmp_path / "cache")
    awkward.build(tmp_path, detail=True)
    O.instance_duplicates(whole_scene=True)  # only so that the file has the node groups, once
    for tree in bpy.data.node_groups:
        tree.use_fake_user = True
    bpy.data.libraries.write(str(tmp_path / "nodes.blend"), set(bpy.data.node_groups))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "awkward.blend"))
    with bpy.data.libraries.load(str(tmp_path / "nodes.blend")) as (stored, wanted):
        wanted.node_groups = stored.node_groups
    for tree in wanted.node_groups:
        tree.use_fake_user = True
    start, played = scenes.save(tmp_path / "start.blend"), []

    days = settings(
        max_examples=STEPS // STEPS_IN_A_FILE,
        stateful_step_count=STEPS_IN_A_FILE,
        phases=[Phase.generate],
    )
    run_state_machine_as_test(machine(start, tmp_path, played), settings=days)
    with capfd.disabled():
        print(f" {sum(played):,} steps in {len(played)} files")
