"""Building test scenes, and judging them without Octant's help."""

import json
import math
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import bpy
import numpy as np
from bpy_extras.object_utils import world_to_camera_view
from PIL import Image

SUPPORT = Path(__file__).resolve().parent
ROOT = SUPPORT.parents[1]
AHEAD, BEHIND = (0, 20, 0), (0, -20, 0)
EEVEE = "BLENDER_EEVEE" if bpy.app.version >= (5, 0) else "BLENDER_EEVEE_NEXT"
IMPORT_OCTANT = f"""
import importlib.util, sys
spec = importlib.util.spec_from_file_location("octant", {str(ROOT / "__init__.py")!r})
sys.modules["octant"] = octant = importlib.util.module_from_spec(spec)
spec.loader.exec_module(octant)
"""


def add(name, data=None, location=(0, 0, 0), collection=None, **properties):
    obj = bpy.data.objects.new(name, data)
    (collection or bpy.context.scene.collection).objects.link(obj)
    obj.location = location
    for key, value in properties.items():
        setattr(obj, key, value)
    return obj


def cube_mesh():
    mesh = bpy.data.meshes.new("Cube")
    faces = [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]
    mesh.from_pydata([(x, y, z) for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)], [], faces)
    return mesh


def cube(name, location=(0, 0, 0), **properties):
    return add(name, cube_mesh(), location, **properties)


def waving(name, location):
    obj = cube(name, location)
    obj.modifiers.new("Wave", "WAVE")
    return obj


def collection(name, linked=True):
    made = bpy.data.collections.new(name)
    if linked:
        bpy.context.scene.collection.children.link(made)
    return made


def overridden(linked):
    """An editable override of a linked collection, in the scene."""
    scene = bpy.context.scene
    scene.collection.children.link(linked)
    made = linked.override_hierarchy_create(scene, bpy.context.view_layer, do_fully_editable=True)
    scene.collection.children.unlink(linked)
    return made


def camera(name="Camera", location=(0, 0, 0), turn=0.0):
    """Looking along +Y, turned left by `turn` degrees."""
    obj = add(name, bpy.data.cameras.new(name), location)
    obj.rotation_euler = (math.pi / 2, 0, math.radians(turn))
    bpy.context.scene.camera = obj
    return obj


def ring(count, make=cube, radius=30):
    angles = np.linspace(0, 2 * math.pi, count, endpoint=False)
    return [
        make(f"Ring{i}", (radius * -math.sin(a), radius * math.cos(a), 0))
        for i, a in enumerate(angles)
    ]


def animate(owner, path, values):
    """Linear keys from a dictionary of frames."""
    bpy.context.preferences.edit.keyframe_new_interpolation_type = "LINEAR"
    for frame, value in values.items():
        setattr(owner, path, value)
        owner.keyframe_insert(path, frame=frame)
    data = owner.id_data.animation_data
    for curve in data.action.layers[0].strips[0].channelbag(data.action_slot).fcurves:
        for key in curve.keyframe_points:
            key.interpolation = "CONSTANT" if curve.data_path.startswith("hide") else "LINEAR"


def pan(obj, frames, degrees):
    turned = (math.pi / 2, 0, math.radians(degrees))
    animate(obj, "rotation_euler", {1: (math.pi / 2, 0, 0), frames: turned})


def material(obj, **inputs):
    made = bpy.data.materials.new(obj.name)
    if made.node_tree is None:
        made.use_nodes = True
    for name, value in inputs.items():
        made.node_tree.nodes["Principled BSDF"].inputs[name.replace("_", " ")].default_value = value
    obj.data.materials.append(made)
    return made


def geometry_nodes(obj):
    """A new modifier's tree, its input geometry and its output socket."""
    tree = bpy.data.node_groups.new("Nodes", "GeometryNodeTree")
    for side in ("INPUT", "OUTPUT"):
        tree.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")
    obj.modifiers.new("Nodes", "NODES").node_group = tree
    return (
        tree,
        tree.nodes.new("NodeGroupInput").outputs[0],
        tree.nodes.new("NodeGroupOutput").inputs[0],
    )


def hidden():
    bpy.context.view_layer.update()
    return {obj.name for obj in bpy.context.view_layer.objects if not obj.visible_get()}


def in_frame(scene, cam, point):
    x, y, depth = world_to_camera_view(scene, cam, point)
    return 0 <= x <= 1 and 0 <= y <= 1 and cam.data.clip_start <= depth <= cam.data.clip_end


def really_in_view():
    """The objects with an evaluated vertex, their own or an instance's, in the camera's frame."""
    depsgraph = bpy.context.evaluated_depsgraph_get()
    scene, found = bpy.context.scene, set()
    cam = scene.camera.evaluated_get(depsgraph)
    for instance in depsgraph.object_instances:
        obj = instance.object
        owner = (instance.parent or obj).original.name
        if obj.type == "MESH" and owner not in found:
            matrix = instance.matrix_world.copy()
            if any(in_frame(scene, cam, matrix @ vertex.co) for vertex in obj.data.vertices):
                found.add(owner)
    return found


def user_state():
    """All that culling must leave as it found it."""
    return {
        "objects": {
            obj.name: [
                obj.hide_viewport,
                obj.hide_render,
                sorted(set(obj.keys()) - {"octant", "cycles"}),
            ]
            for obj in bpy.data.objects
        },
        "layers": {
            f"{scene.name}/{layer.name}": [
                sorted(obj.name for obj in layer.objects if obj.hide_get(view_layer=layer)),
                sorted(set(layer.keys()) - {"cycles"}),
            ]
            for scene in bpy.data.scenes
            for layer in scene.view_layers
        },
    }


def settings_of(scene):
    """The render's and Octant's plain settings."""
    owners = (scene.render, scene.render.image_settings, scene.cycles, scene.eevee, scene.octant)
    plain = {"BOOLEAN", "INT", "FLOAT", "ENUM"}
    return [
        (p.identifier, getattr(owner, p.identifier))
        for owner in (*owners, *scene.view_layers)
        for p in owner.bl_rna.properties
        if p.type in plain and not getattr(p, "is_array", False)
    ]


def save(path, handlers=True):
    """Without handlers, it is what an autosave writes."""
    held = [] if handlers else [bpy.app.handlers.save_pre, bpy.app.handlers.save_post]
    before = [list(each) for each in held]
    for each in held:
        each.clear()
    bpy.ops.wm.save_as_mainfile(filepath=str(path), copy=True)
    for each, functions in zip(held, before, strict=True):
        each.extend(functions)
    return path


def in_new_process(code, blend=None, with_octant=False, python=sys.executable):
    """Run code that sets `result`, with this module as `scenes`."""
    script = [f"import bpy, json, os, sys; sys.path.insert(0, {str(SUPPORT)!r}); import scenes"]
    script += ["bpy.ops.wm.read_factory_settings(use_empty=True)"]
    script += [IMPORT_OCTANT + "octant.register()"] if with_octant else []
    script += [f"bpy.ops.wm.open_mainfile(filepath={str(blend)!r})"] if blend else []
    script += [textwrap.dedent(code), "print('\\nRESULT', json.dumps(result), flush=True)"]
    done = subprocess.run(
        [python, "-c", "\n".join(script)],
        capture_output=True,
        text=True,
        env=child_environment(),
        timeout=300,
    )
    assert "RESULT" in done.stdout and "Traceback" not in done.stderr, done.stdout + done.stderr
    return json.loads(done.stdout.rpartition("\nRESULT ")[2].splitlines()[0])


def child_environment(**extra):
    """Importing bpy points OCIO at this version's colour configuration."""
    return {key: value for key, value in os.environ.items() if key != "OCIO"} | extra


def set_up_render(scene, engine="CYCLES", size=(64, 64), samples=8):
    scene.render.engine = engine
    scene.render.resolution_x, scene.render.resolution_y = size
    scene.render.dither_intensity = 0
    scene.cycles.samples = scene.eevee.taa_render_samples = samples
    scene.cycles.use_denoising = scene.cycles.use_adaptive_sampling = False
    scene.view_settings.view_transform = "Standard"


def read_picture(path):
    return np.asarray(Image.open(path).convert("RGB")) / 255


def render(folder, name="picture"):
    bpy.context.scene.render.filepath = str(Path(folder) / f"{name}.png")
    bpy.ops.render.render(write_still=True)
    return read_picture(Path(folder) / f"{name}.png")


def psnr(a, b):
    return -10 * math.log10(max(np.mean((a - b) ** 2), 1e-12))
