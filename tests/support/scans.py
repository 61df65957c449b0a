"""Dense, textured meshes that stand for photogrammetry scans."""

import math

import bpy
import numpy as np
import scenes
from PIL import Image


def mesh(triangles, seed=0, opening=0.0):
    """A bumpy boulder a unit in radius, with a UV seam. With an `opening` it has a border below."""
    rng, rows = np.random.default_rng(seed), round(math.sqrt(triangles / 4))
    columns = 2 * rows
    down, round_ = np.meshgrid(
        np.linspace(0.002, math.pi - 0.002 - opening, rows + 1),
        np.arange(columns) * math.tau / columns,
        indexing="ij",
    )
    ways = np.stack(
        [np.sin(down) * np.cos(round_), np.sin(down) * np.sin(round_), np.cos(down)], -1
    )
    ways, radii = ways.reshape(-1, 3).astype("f4"), 1
    for frequency in 2 ** np.arange(1, 7):
        waves = rng.normal(0, frequency, (3, 4)).astype("f4")
        radii += np.sin(ways @ waves + rng.uniform(0, 7, 4)).sum(axis=1) * 0.08 / frequency**1.3
    row, column = np.mgrid[:rows, :columns].reshape(2, -1, 1)
    row, column = row + (0, 1, 1, 0, 1, 0), column + (0, 0, 1, 0, 1, 1)  # noqa: RUF005
    made = bpy.data.meshes.new("Scan")
    made.vertices.add(len(ways))
    made.loops.add(row.size)
    made.polygons.add(row.size // 3)
    places, corners = ways * radii[:, None], row * columns + column % columns
    made.attributes["position"].data.foreach_set("vector", places.astype("f4").ravel())
    made.attributes[".corner_vert"].data.foreach_set("value", corners.astype("i4").ravel())
    made.polygons.foreach_set("loop_start", np.arange(0, row.size, 3, dtype="i4"))
    made.update(calc_edges=True)
    flat = np.stack([column / columns, 1 - row / rows], -1).astype("f4")
    made.attributes.new("UVMap", "FLOAT2", "CORNER").data.foreach_set("vector", flat.ravel())
    return made


def picture(path, size, seed=0):
    """Mottled at every scale."""
    rng = np.random.default_rng(seed)
    grain = np.zeros((size, size), "f4")
    for cells in (8, 64, min(512, size)):
        coarse = Image.fromarray(rng.random((cells, cells), "f4"))
        grain += np.asarray(coarse.resize((size, size), Image.Resampling.BILINEAR))
    colour = rng.uniform(70, 160, 3).astype("f4")
    Image.fromarray(((0.4 + 0.35 * grain[..., None]) * colour).astype("u1")).save(path)
    return bpy.data.images.load(str(path))


def wear(obj, image):
    """Returns the image's node."""
    tree = scenes.material(obj, Roughness=0.8).node_tree
    texture = tree.nodes.new("ShaderNodeTexImage")
    texture.image = image
    tree.links.new(texture.outputs[0], tree.nodes["Principled BSDF"].inputs["Base Color"])
    return texture


def field(folder, count, triangles=250_000, texture=2048, seed=0):
    """Scans on a plain under a sun, all in view, from 6 m to 90 m away."""
    scene, rng = bpy.context.scene, np.random.default_rng(seed)
    scenes.set_up_render(scene, size=(320, 180), samples=16)
    scene.view_settings.view_transform, scene.frame_end = "AgX", 48
    scene.world = bpy.data.worlds.new("Sky")
    scene.world.color = (0.3, 0.4, 0.55)
    sun = scenes.add("Sun", bpy.data.lights.new("Sun", "SUN"), rotation_euler=(0.9, 0, 1))
    sun.data.energy = 3
    ground = scenes.cube("Ground", (0, 0, -1), scale=(400, 400, 1))
    scenes.material(ground, Base_Color=(0.25, 0.22, 0.15, 1), Roughness=1)
    camera = scenes.camera(location=(0, 0, 6))
    camera.data.lens, camera.data.clip_end, camera.rotation_euler.x = 28, 1000, 1.3
    scenes.animate(camera, "location", {1: (-2, -2, 6), 48: (2, 2, 6)})
    for number in range(count):
        away = 6 + 84 * ((number + 0.5) / count) ** 0.7
        place = (rng.uniform(-0.55, 0.55) * away, away, 0.7)
        obj = scenes.add(f"Scan {number:03}", mesh(triangles, 1000 * seed + number), place)
        obj.rotation_euler.z = rng.uniform(0, math.tau)
        wear(obj, picture(folder / f"scan {number}.jpg", texture, 1000 * seed + number))
    return scene
