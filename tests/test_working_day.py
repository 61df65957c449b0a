"""Hundreds of random actions across all features, and a process that is killed at work."""

import os
import random
import signal
import subprocess
import sys

import bpy
import captures
import cities
import pytest
import scenes
import tile_scenes
from mathutils import Matrix

import octant
from octant.addon.features.tiles import streaming

STEPS, SEEDS = 250, os.environ.get("OCTANT_SEEDS", "1 2").split()
FLAGS = ("hide_viewport", "hide_render")


def props():
    """The user's own cubes. Each carries what the user did to it, through undo and files alike."""
    return sorted((o for o in bpy.context.view_layer.objects if "mine" in o), key=lambda o: o.name)


def place_of(obj):
    above = place_of(obj.parent) @ obj.matrix_parent_inverse if obj.parent else Matrix()
    return above @ obj.matrix_basis


def eye_key(scene, layer):
    return f"eye {scene.name}/{layer.name}"


def select_only(objects):
    for obj in bpy.context.selected_objects:
        obj.select_set(False)
    for obj in objects:
        obj.select_set(True)
    bpy.context.view_layer.objects.active = objects[0] if objects else None


class User:
    """Each public method is an action. One that gives a name is followed by an undo step."""

    def __init__(self, seed, folder):
        self.random, self.folder = random.Random(seed), folder
        self.undoable = self.redoable = 0
        self.scan = captures.write_ply(folder / "scan.ply", captures.columns(40, 1))
        self.city = cities.city(folder / "city", 3, 4, 1)
        for name in ("Other", "Scene"):
            scene = bpy.data.scenes.get(name) or bpy.data.scenes.new(name)
            bpy.context.window.scene, scene.frame_end = scene, 8
            scene.view_layers.new("Second").use = False
            scenes.set_up_render(scene, size=(16, 16), samples=1)
            scenes.pan(scenes.camera(location=(0, 0, 2)), 8, 300)
            for _ in range(15):
                self.add()
            scene.octant.cull_viewport = scene.octant.cull_render = True
        self.save()
        self.reopen()

    def _some(self, count=1):
        visible = [obj for obj in props() if obj.visible_get()]
        return self.random.sample(visible, min(count, len(visible)))

    def _moved(self):
        bpy.context.scene["edited since the bake"] = True

    def add(self):
        spot = [self.random.uniform(-40, 40), self.random.uniform(-40, 40), 0]
        obj = self.random.choice([scenes.cube, scenes.cube, scenes.waving])("Prop", spot)
        obj["mine"] = dict.fromkeys(FLAGS, False)
        return "Add"

    def delete(self):
        select_only(self._some() or [])
        if self.random.random() < 0.3:
            others = [o for o in bpy.context.visible_objects if "mine" not in o and not o.parent]
            select_only([o for o in others if o.type != "CAMERA"][:1])
        bpy.ops.object.delete()
        self._moved()
        return "Delete"

    def duplicate(self):
        select_only(self._some(2))
        bpy.ops.object.duplicate(linked=self.random.random() < 0.5)
        for obj in bpy.context.selected_objects:
            obj["mine"] = {flag: obj["mine"][flag] for flag in FLAGS}
        select_only([])
        return "Duplicate"

    def rename(self):
        self.random.choice(list(bpy.context.scene.objects)).name = f"Thing {self.random.random()}"
        return "Rename"

    def move(self):
        for obj in self.random.sample(props(), min(3, len(props()))):
            obj.location.xy = self.random.uniform(-40, 40), self.random.uniform(-40, 40)
        self._moved()
        return "Move"

    def parent(self):
        if len(props()) > 1:
            child, parent = self.random.sample(props(), 2)
            child.parent = None if parent in child.children_recursive else parent
        self._moved()
        return "Parent"

    def hide(self):
        for obj in self._some():
            way = self.random.choice([*FLAGS, "eye"])
            if way == "eye":
                obj.hide_set(True)
                obj["mine"][eye_key(bpy.context.scene, bpy.context.view_layer)] = True
            elif "octant_baked_v1" not in obj:  # a bake owns these flags, as any keys would
                setattr(obj, way, True)
                obj["mine"][way] = True
        return "Hide"

    def scrub(self):
        bpy.context.scene.frame_set(self.random.randint(1, 8))

    def undo(self):
        if self.undoable:
            bpy.ops.ed.undo()
            self.undoable, self.redoable = self.undoable - 1, self.redoable + 1

    def redo(self):
        if self.redoable:
            bpy.ops.ed.redo()
            self.undoable, self.redoable = self.undoable + 1, self.redoable - 1

    def switch(self):
        window = bpy.context.window
        window.scene = bpy.data.scenes[self.random.choice(["Scene", "Other"])]
        window.view_layer = self.random.choice(list(window.scene.view_layers))
        return "Switch"

    def append(self):
        with bpy.data.libraries.load(str(self.folder / "library.blend")) as (stored, wanted):
            wanted.objects = self.random.sample(sorted(stored.objects), 3)
        for obj in wanted.objects:
            if not obj.parent or "mine" in obj:
                bpy.context.scene.collection.objects.link(obj)
        for obj in bpy.data.objects:
            if "mine" in obj and (obj in wanted.objects or not obj.users_scene):
                obj["mine"] = {flag: obj["mine"][flag] for flag in FLAGS}
        self._moved()
        return "Append"

    def save(self):
        scenes.save(self.folder / "day.blend", handlers=self.random.random() < 0.6)
        if not (self.folder / "library.blend").exists() or self.random.random() < 0.5:
            (self.folder / "library.blend").write_bytes((self.folder / "day.blend").read_bytes())

    def reopen(self):
        bpy.ops.wm.open_mainfile(filepath=str(self.folder / "day.blend"))
        bpy.ops.ed.undo_push(message="Original")
        self.undoable = self.redoable = 0

    def disable_and_enable(self):
        octant.unregister()
        self.check_own_state()
        octant.register()

    def toggle(self):
        settings = bpy.context.scene.octant
        settings.cull_viewport = self.random.random() < 0.8
        return "Toggle"

    def bake(self):
        bpy.context.scene["edited since the bake"] = False
        self.random.choice([bpy.ops.octant.bake, bpy.ops.octant.prepare])()
        return "Bake"

    def clear(self):
        bpy.ops.octant.clear_bake()
        if any("octant_tileset" in obj for obj in bpy.context.scene.objects):
            bpy.ops.octant.unfreeze_tiles()
        return "Clear"

    def instance(self):
        select_only([obj for obj in self._some(8) if not any(obj["mine"].values())])
        try:
            bpy.ops.octant.instance_duplicates()
        except RuntimeError as error:
            assert "Traceback" not in str(error)
        return "Instance"

    def release(self):
        select_only([obj for obj in bpy.context.visible_objects if "octant_instances" in obj])
        if bpy.context.selected_objects:
            bpy.ops.octant.release_instances()
        select_only([])
        return "Release"

    def import_splats(self):
        bpy.ops.octant.import_splats(filepath=str(self.scan))
        return "Import"

    def stream(self):
        if sum("octant_tileset" in obj for obj in bpy.data.objects) < 3:
            bpy.ops.octant.import_tileset(source=str(self.city))
        bpy.ops.octant.update_tiles()
        return "Stream"

    def render(self):
        bpy.ops.render.render()

    def check_view(self):
        scene, layer = bpy.context.scene, bpy.context.view_layer
        streaming.tick()
        scene.frame_set(scene.frame_current)
        layer.update()
        assert octant.stats(scene).tile_faults == []
        for obj in props():
            mine = obj["mine"]
            hidden = mine["hide_viewport"] or eye_key(scene, layer) in mine
            stale = "octant_baked_v1" in obj and scene.get("edited since the bake", True)
            if hidden:
                assert not obj.visible_get(), obj.name
            elif not stale and scenes.in_frame(scene, scene.camera, place_of(obj).translation):
                assert obj.visible_get(), obj.name

    def check_own_state(self):
        for scene in bpy.data.scenes:
            for layer in scene.view_layers:
                for obj in (obj for obj in layer.objects if "mine" in obj):
                    assert obj.hide_get(view_layer=layer) == (eye_key(scene, layer) in obj["mine"])
                    if "octant_baked_v1" not in obj:
                        assert all(getattr(obj, f) == obj["mine"][f] for f in FLAGS), obj.name


ACTIONS = """add delete duplicate rename move parent hide scrub scrub scrub undo undo undo redo redo
switch append save reopen disable_and_enable toggle bake clear clear instance release import_splats
stream render""".split()  # noqa: SIM905


@pytest.mark.parametrize("seed", SEEDS)
def test_a_day_of_random_actions(scene, tmp_path, seed):
    bpy.context.preferences.edit.undo_steps = 256
    user = User(seed, tmp_path)
    for action in user.random.choices(ACTIONS, k=STEPS):
        print(action)
        if name := getattr(user, action)():
            bpy.ops.ed.undo_push(message=name)
            user.undoable, user.redoable = user.undoable + 1, 0
        user.check_view()
    for each in bpy.data.scenes:
        bpy.context.window.scene = each
        bpy.ops.octant.restore()
        user.clear()
    assert not any("octant_baked_v1" in obj for obj in bpy.data.objects if obj.users_scene)
    user.check_own_state()


# Each autosaves and dies at its worst moment.
MOMENTS = {
    "culled": "bpy.context.scene.frame_set(3); die()",
    "importing": """
from octant.addon.geometry.splats import storage
storage.create_mesh = lambda *a, make=storage.create_mesh: (make(*a), die())
bpy.ops.octant.import_splats(filepath=f"{folder}/scan.ply")""",
    "rendering": """
culled = lambda: any(obj.hide_render for obj in bpy.data.objects)
bpy.app.handlers.render_post.append(lambda *_: culled() and die())
bpy.ops.render.render()""",
}


@pytest.mark.parametrize("moment", MOMENTS)
def test_a_killed_process_loses_nothing(scene, tmp_path, moment):
    tile_scenes.flight(scene, size=(16, 16))
    scenes.ring(40, scenes.waving, radius=500)[3].hide_set(True)
    tile_scenes.stream(cities.city(tmp_path / "city", 2)).select_set(False)
    captures.write_ply(tmp_path / "scan.ply", captures.columns())
    bpy.ops.wm.open_mainfile(filepath=str(scenes.save(tmp_path / "saved.blend")))
    own, names = scenes.user_state(), tile_scenes.data_names()
    script = f"""
import bpy, os, sys; sys.path.insert(0, {str(scenes.SUPPORT)!r}); import scenes
{scenes.IMPORT_OCTANT}
folder = {str(tmp_path)!r}
def die():
    scenes.save(f"{{folder}}/autosave.blend", handlers=False)
    os.kill(os.getpid(), 9)
octant.register()
bpy.ops.wm.open_mainfile(filepath=f"{{folder}}/saved.blend")
bpy.context.scene.octant.cull_viewport = bpy.context.scene.octant.cull_render = True
bpy.ops.octant.update_tiles()
assert len(scenes.hidden()) > 9
bpy.ops.wm.save_mainfile()
{MOMENTS[moment]}"""
    died = subprocess.run([sys.executable, "-c", script], env=scenes.child_environment())
    assert died.returncode == -signal.SIGKILL

    assert scenes.in_new_process("result = scenes.user_state()", tmp_path / "saved.blend") == own
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "autosave.blend"))
    bpy.ops.octant.restore()
    assert scenes.user_state() == own and tile_scenes.data_names() == names
