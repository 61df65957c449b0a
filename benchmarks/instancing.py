"""Grass as separate objects and as instances, finding its duplicates, and culling a million."""

import math

import numpy as np
from common import SCRATCH, isolated, octant, run_parts, seconds, table

SIZE = (960, 540)


def blade(count=1):
    import bpy

    mesh = bpy.data.meshes.new("Blade")
    points = [(-0.03, 0, 0), (0.03, 0, 0), (0.02, 0.04, 0.3), (-0.02, 0.04, 0.3), (0, 0.15, 0.55)]
    tuft = [(x + 0.02 * k, y, z) for k in range(count) for x, y, z in points]
    faces = [[5 * k + i for i in face] for k in range(count) for face in ((0, 1, 2, 3), (3, 2, 4))]
    mesh.from_pydata(tuft, [], faces)
    mesh.uv_layers.new()
    return mesh


def meadow(count, kind):
    import bpy
    from mathutils import Euler, Matrix

    bpy.ops.wm.read_factory_settings(use_empty=True)
    scene, mesh, rng = bpy.context.scene, blade(), np.random.default_rng(0)
    for index in range(count):
        obj = bpy.data.objects.new(f"Blade.{index:06}", mesh if kind == "shared" else mesh.copy())
        place, turn = (*rng.uniform(-20, 20, 2), 0), Euler((0, 0, rng.uniform(0, 6.3)))
        pose = Matrix.LocRotScale(place, turn, [rng.uniform(0.7, 1.4)] * 3)
        if kind == "applied":
            obj.data.transform(pose)
        else:
            obj.matrix_basis = pose
        scene.collection.objects.link(obj)
    bpy.ops.wm.save_as_mainfile(filepath=str(SCRATCH / "meadow.blend"))


def frame_time(location, tilt, angle):
    """Median seconds to evaluate and draw in Solid mode, with the camera turning."""
    import bpy
    from solid import Solid

    scene = bpy.context.scene
    if not scene.camera:
        scene.camera = bpy.data.objects.new("Camera", bpy.data.cameras.new("Camera"))
        scene.collection.objects.link(scene.camera)
    scene.camera.location, scene.camera.data.angle, scene.camera.data.clip_end = (
        location,
        angle,
        1000,
    )
    solid = Solid(scene)
    solid.resize(SIZE)

    def frame(step):
        scene.camera.rotation_euler = (tilt, 0, step * 0.01)
        bpy.context.view_layer.update()
        solid.draw(scene.camera.matrix_world)

    return float(np.median([seconds(lambda step=step: frame(step)) for step in range(7)][2:]))


def before_and_after():
    import bpy

    whole_meadow = (0, -50, 50), math.pi / 4, 1.1
    bpy.ops.wm.read_factory_settings(use_empty=True)
    empty = frame_time(*whole_meadow)
    octant.register()
    bpy.ops.wm.open_mainfile(filepath=str(SCRATCH / "meadow.blend"))
    before = frame_time(*whole_meadow)
    bpy.ops.octant.instance_duplicates(whole_scene=True)
    after = frame_time(*whole_meadow)
    assert not octant.stats(bpy.context.scene).instances_culled
    return empty, before, after


def frames():
    rows = []
    for count in (10_000, 50_000):
        isolated(meadow, count, "identical")
        empty, before, after = isolated(before_and_after)
        times = [f"{time * 1e3:,.0f} ms" for time in (before, after)]
        rows.append([f"{count:,}", *times, f"{before / after:.1f}x", f"{after / empty:.1f}x"])
    header = ["Blades, all in view", "As objects", "As instances", "Faster"]
    table([*header, "Of an empty viewport's time"], rows)


def open_and_find():
    import bpy

    octant.register()
    opening = seconds(lambda: bpy.ops.wm.open_mainfile(filepath=str(SCRATCH / "meadow.blend")))
    return opening, seconds(lambda: bpy.ops.octant.find_duplicates(whole_scene=True))


def finding():
    rows = []
    for kind in ("shared", "identical", "applied"):
        isolated(meadow, 50_000, kind)
        rows.append(
            [f"{kind.title()} meshes", *(f"{time:.1f} s" for time in isolated(open_and_find))]
        )
    table(["50,000 objects", "Opening the file", "Finding duplicates"], rows)


def scatter_of_a_million(blades):
    import bpy

    bpy.ops.wm.read_factory_settings(use_empty=True)
    octant.register()
    bpy.ops.mesh.primitive_grid_add(size=400, x_subdivisions=999, y_subdivisions=999)
    bpy.ops.node.new_geometry_nodes_modifier()
    tree = bpy.context.object.modifiers[0].node_group
    source, placing = (
        tree.nodes.new(f"GeometryNode{n}") for n in ("ObjectInfo", "InstanceOnPoints")
    )
    source.inputs[0].default_value = bpy.data.objects.new("Tuft", blade(blades))
    tree.links.new(tree.nodes["Group Input"].outputs[0], placing.inputs[0])
    tree.links.new(source.outputs["Geometry"], placing.inputs["Instance"])
    tree.links.new(placing.outputs[0], tree.nodes["Group Output"].inputs[0])
    among_them = (0, 0, 2), math.pi / 2, 0.65
    before = frame_time(*among_them)
    bpy.ops.octant.cull_instances()
    return before, frame_time(*among_them), octant.stats(bpy.context.scene).instances_shown


def culling():
    rows = []
    for blades in (1, 10):
        before, after, shown = isolated(scatter_of_a_million, blades)
        times = f"{before * 1e3:,.0f} ms", f"{after * 1e3:,.0f} ms", f"{before / after:.1f}x"
        rows.append([f"{3 * blades} triangles", f"{shown:,}", *times])
    table(["1,000,000 instances of", "Shown", "No culling", "Culled", "Faster"], rows)


if __name__ == "__main__":
    run_parts(frames, finding, culling)
