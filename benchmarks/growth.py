"""How Instance, Release and saving grow with the work, each in a fresh process."""

from common import SCRATCH, isolated, octant, seconds, table

FILE = str(SCRATCH / "growth.blend")


def write_file(groups, copies, separate):
    import bpy

    bpy.ops.wm.read_factory_settings(use_empty=True)
    scene = bpy.context.scene
    scene.camera = bpy.data.objects.new("Camera", bpy.data.cameras.new("Camera"))
    scene.collection.objects.link(scene.camera)
    for group in range(groups):
        for copy in range(copies):
            name = f"Rock{group:05}.{copy:06}"
            if separate or not copy:
                mesh = bpy.data.meshes.new(name)
                points = [(-1 - group / 10, 0, 0), (1, 0, 0), (0, 2, 0), (0, 0, 3)]
                mesh.from_pydata(points, [], [(0, 1, 2), (0, 1, 3)])
            obj = bpy.data.objects.new(name, mesh)
            obj.location = (group, copy % 300, copy // 300)
            scene.collection.objects.link(obj)
    bpy.ops.wm.save_as_mainfile(filepath=FILE)


def round_trip():
    import bpy

    octant.register()
    bpy.ops.wm.open_mainfile(filepath=FILE)
    bpy.context.view_layer.update()
    return [
        seconds(lambda: bpy.ops.octant.instance_duplicates(whole_scene=True)),
        seconds(lambda: bpy.ops.wm.save_as_mainfile(filepath=FILE + "1", copy=True)),
        seconds(bpy.ops.octant.release_instances),
    ]


def timed(*shape):
    isolated(write_file, *shape)
    return isolated(round_trip)


if __name__ == "__main__":
    rows = []
    for label, small, large in (
        ("5,000 and 50,000 objects, one mesh", (1, 5000, False), (1, 50_000, False)),
        ("5,000 and 50,000 separate meshes", (1, 5000, True), (1, 50_000, True)),
        ("200 and 2,000 instancers of two", (200, 2, False), (2000, 2, False)),
    ):
        pairs = zip(timed(*small), timed(*large), strict=True)
        rows.append([label, *(f"{a:.2f} s, {b:.2f} s: {b / a:.1f}x" for a, b in pairs)])
    table(["Ten times the work", "Instance", "Save", "Release"], rows)
