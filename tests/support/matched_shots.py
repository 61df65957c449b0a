"""Shots of a capture at Blender's default render settings, and the reference's pictures of them."""

from pathlib import Path

import bpy
import captures
import numpy as np
import reference_render
import scenes
from mathutils import Matrix, Vector
from PIL import Image
from splat_scenes import aim, import_splats


def garden(path, side=40, statue=1500):
    """A patterned floor from -3 to 3, Z up, with a lumpy statue at the back on the left."""
    rng = np.random.default_rng(3)
    floor, body = captures.columns(side * side), captures.surface(statue)
    x, y = (each.ravel() for each in np.meshgrid(*[np.linspace(-3, 3, side)] * 2))
    floor |= {"x": x, "y": y, "z": rng.normal(0, 0.002, len(x)), "opacity": x * 0 + 3}
    floor |= {f"scale_{k}": x * 0 + np.log(each / side) for k, each in enumerate((5, 5, 0.2))}
    floor |= {f"rot_{k}": x * 0 + (k == 0) for k in range(4)}
    floor |= {f"f_dc_{k}": 0.3 + 0.3 * np.sin(3 * x + k) * np.cos(2 * y - k) for k in range(3)}
    floor |= {f"f_rest_{k}": x * 0 for k in range(45)}
    body |= {"x": body["x"] * 0.6 - 1.4, "y": body["y"] * 0.6 + 1.4, "z": body["z"] * 0.6 + 0.7}
    body |= {f"scale_{k}": body[f"scale_{k}"] - 0.3 for k in range(3)}
    body |= {f"f_dc_{k}": body[f"f_dc_{k}"] * 0.6 for k in range(3)}
    body["opacity"] += 2
    values = {name: np.append(floor[name], body[name]).astype("f4") for name in floor}
    return captures.write_ply(path, values)


def looking(eye, target=(0, 0, 0.3)):
    turn = (Vector(eye) - Vector(target)).to_track_quat("Z", "Y")
    return np.array(Matrix.LocRotScale(Vector(eye), turn, None))


GARDEN_VIEW = looking((1.0, -5.5, 3.0))


def shot(path, camera, size=(64, 48), engine="CYCLES", samples=4, match=True):
    """Import a capture in its file's axes. The view transform, dither and denoiser stay on."""
    scene = bpy.context.scene
    scene.render.engine, (scene.render.resolution_x, scene.render.resolution_y) = engine, size
    scene.cycles.samples = scene.eevee.taa_render_samples = samples
    obj = import_splats(path, up_axis="Z")
    aim(camera)
    if match:
        bpy.ops.octant.match_viewport()
    return obj


def expected(path, camera, size=(64, 48)):
    return reference_render.render(reference_render.read_ply(path), camera, size[0], size)


def sun(energy=3, turn=(0.7, 0, 1.2)):
    lamp = scenes.add("Sun", bpy.data.lights.new("Sun", "SUN"), rotation_euler=turn)
    lamp.data.energy = energy
    return lamp


def sky(colour):
    world = bpy.context.scene.world = bpy.data.worlds.new("Sky")
    if world.node_tree is None:
        world.use_nodes = True
    world.node_tree.nodes["Background"].inputs[0].default_value = (*colour, 1)


def box(location, size=0.4, **material):
    obj = scenes.cube("Box", location, scale=(size,) * 3)
    scenes.material(obj, **material)
    return obj


def glowing(location, size=0.4, colour=(3, 0.3, 0.1)):
    """A box that no light changes."""
    obj = box(location, size, Base_Color=(0, 0, 0, 1), Specular_IOR_Level=0, Emission_Strength=1)
    shader = obj.active_material.node_tree.nodes["Principled BSDF"]
    shader.inputs["Emission Color"].default_value = (*colour, 1)
    return obj


def pixel_of(point):
    """The row and the column at which the camera sees a point."""
    scene = bpy.context.scene
    width, height = scene.render.resolution_x, scene.render.resolution_y
    depsgraph = bpy.context.evaluated_depsgraph_get()
    window = scene.camera.calc_matrix_camera(depsgraph, x=width, y=height)
    x, y, _, w = window @ scene.camera.matrix_world.inverted() @ Vector((*point, 1))
    return int((1 - y / w) / 2 * height), int((1 + x / w) / 2 * width)


def with_alpha(folder, name="picture"):
    """The last render's colours, premultiplied, and its alpha."""
    pixels = np.asarray(Image.open(Path(folder) / f"{name}.png").convert("RGBA")) / 255
    return pixels[..., :3] * pixels[..., 3:], pixels[..., 3]


def passes(folder):
    """Every pass of the last render, by "layer.pass", as (rows, columns, channels)."""
    bpy.utils.expose_bundled_modules()
    import OpenImageIO

    settings, path = bpy.context.scene.render.image_settings, str(Path(folder) / "passes.exr")
    kind = "media_type" if hasattr(settings, "media_type") else "file_format"
    before, depth = getattr(settings, kind), settings.color_depth
    setattr(settings, kind, "MULTI_LAYER_IMAGE" if kind == "media_type" else "OPEN_EXR_MULTILAYER")
    bpy.data.images["Render Result"].save_render(path)
    setattr(settings, kind, before)
    settings.file_format, settings.color_depth = "PNG", depth
    image, found, part = OpenImageIO.ImageInput.open(path), {}, 0
    while image.seek_subimage(part, 0):
        pixels = image.read_image("float")
        for number, name in enumerate(image.spec().channelnames):
            found.setdefault(name.rpartition(".")[0], []).append(pixels[..., number])
        part += 1
    return {name: np.dstack(channels) for name, channels in found.items()}
