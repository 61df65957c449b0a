"""Smaller images, against the render with the full ones."""

import bpy
import detailed
import numpy as np
import pytest
import scans
from detailed import rendered
from PIL import Image

HAS_CACHE = bpy.app.version >= (5, 2)


def poster(image, place):
    """It glows with the image's colour, over its alpha."""
    bpy.ops.mesh.primitive_plane_add(location=place, rotation=(np.pi / 2, 0, 0))
    node = scans.wear(obj := bpy.context.object, image)
    tree = node.id_data
    tree.links.new(node.outputs["Alpha"], tree.nodes["Principled BSDF"].inputs["Alpha"])
    return obj, node


def sizes(node):
    return rendered(lambda _: node.image.size[:])


def speckles(path, tinted):
    """Dark and bright squares at random. On the right the dark ones are clear, and may be green."""
    bright = np.random.default_rng(0).integers(2, size=(64, 64, 1)).repeat(8, 0).repeat(8, 1)
    pixels = np.where(bright, (255, 40, 255, 255), (0, 40, 0, 255)).astype("u1")
    pixels[:, 256:] = np.where(
        bright[:, 256:], pixels[:, 256:], (0, 255, 0, 0) if tinted else (255, 40, 255, 0)
    )
    Image.fromarray(pixels).save(path)
    return bpy.data.images.load(str(path))


@pytest.mark.parametrize("kind", ["sRGB", "Non-Color", "float"])
def test_a_smaller_image_has_the_same_tone(studio, tmp_path, kind):
    image = speckles(tmp_path / "a.png", tinted=kind != "Non-Color")
    if kind == "float":
        pixels = np.array(image.pixels[:], "f4").reshape(-1, 4)
        image = bpy.data.images.new("Float", 512, 512, alpha=True, float_buffer=True)
        pixels[:, :3] *= pixels[:, 3:] * 0.9
        image.pixels.foreach_set(pixels.ravel())
    else:
        image.colorspace_settings.name = kind
    image.pack()
    _, node = poster(image, (0, 12, 0))
    studio.cycles.samples, studio.octant.detail_error = 64, 0.8
    assert sizes(node) == (32, 32) and node.image == image
    full, small = detailed.both_pictures(tmp_path)
    for half in (slice(39, 46), slice(50, 57)):
        tones = [each[39:57, half].mean(axis=(0, 1)) for each in (small, full)]
        np.testing.assert_allclose(*tones, atol=0.012)


def test_the_size_follows_the_nearest_user_and_the_mapping(studio, tmp_path):
    (image := scans.picture(tmp_path / "a.png", 1024)).pack()
    _, far = poster(image, (0, 100, 0))
    assert sizes(far) == (16, 16)
    near, node = poster(image, (0, 12, 0))
    assert sizes(far) == (64, 64)
    place, mapping = (node.id_data.nodes.new(f"ShaderNode{k}") for k in ("TexCoord", "Mapping"))
    mapping.inputs["Scale"].default_value = (0.25, 0.25, 1)
    node.id_data.links.new(place.outputs["UV"], mapping.inputs[0])
    node.id_data.links.new(mapping.outputs[0], node.inputs[0])
    assert sizes(far) == (256, 256)
    near.octant.never_reduce = True
    assert sizes(far) == (1024, 1024)


@pytest.mark.parametrize("packed", [True, False])
def test_an_image_that_a_threshold_reads_stays_sharp(studio, tmp_path, packed):
    image = speckles(tmp_path / "a.png", tinted=False)
    if packed:
        image.pack()
    poster(scans.picture(tmp_path / "b.png", 256), (3, 30, 0))
    _, node = poster(image, (0, 30, 0))
    tree = node.id_data
    (test := tree.nodes.new("ShaderNodeMath")).operation = "GREATER_THAN"
    test.inputs[1].default_value = 0.3
    tree.links.new(node.outputs[0], test.inputs[0])
    tree.links.new(test.outputs[0], tree.nodes["Principled BSDF"].inputs["Base Color"])
    assert sizes(node) == (512, 512) and detailed.likeness(tmp_path) > 50
    assert node.image == image and bool(image.packed_file) == packed


def test_a_file_goes_through_the_texture_cache_where_cycles_has_one(studio, tmp_path):
    (folder := tmp_path / "textures").mkdir()
    _, node = poster(scans.picture(folder / "a.png", 256), (0, 12, 0))
    assert sizes(node) == ((256, 256) if HAS_CACHE else (64, 64))
    assert detailed.likeness(tmp_path) > 50
    assert [each.name for each in folder.iterdir()] == ["a.png"]
    assert bool(list((tmp_path / "cache").rglob("*.tx"))) == HAS_CACHE
