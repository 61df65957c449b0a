"""A texture's header gives its cost, and gets a bad one refused."""

import io
import struct

import bpy
import cities
import pytest
from PIL import Image
from tile_scenes import faults, shown, stream
from tile_views import on_a_thread

import octant
from octant.addon.features.tiles import worker
from octant.core import images

KINDS = {
    "png": ("RGB", "PNG", {}),
    "jpeg": ("RGB", "JPEG", {}),
    "progressive": ("RGB", "JPEG", {"progressive": True}),
    "bmp": ("RGB", "BMP", {}),
    "webp": ("RGB", "WEBP", {}),
    "lossless": ("RGB", "WEBP", {"lossless": True}),
    "alpha": ("RGBA", "WEBP", {}),
}


@pytest.fixture(params=["OpenImageIO", "imbuf"], autouse=True)
def library(request, monkeypatch):
    monkeypatch.setattr(worker, "_launch", on_a_thread)
    if request.param == "imbuf":
        monkeypatch.setattr(images, "has_openimageio", lambda: False)


def encoded(kind):
    mode, name, options = KINDS[kind]
    Image.new(mode, (300, 200)).save(file := io.BytesIO(), name, **options)
    return file.getvalue()


def load(folder, data):
    glb, corners = cities.Glb(textures=[{"source": 0}]), cities.square()
    glb.document["images"] = [{"bufferView": glb.view(data)}]
    material = {"pbrMetallicRoughness": {"baseColorTexture": {"index": 0}}}
    stream(cities.single(folder, glb.quads(corners, corners[..., :2], material).bytes()))


@pytest.mark.parametrize("kind", KINDS)
def test_its_pixels_count_against_the_budget(scene, tmp_path, kind):
    load(tmp_path, data := encoded(kind))
    assert shown() and [tuple(image.size) for image in bpy.data.images] == [(300, 200)]
    assert 0 < octant.stats(scene).tile_bytes - 4 * 300 * 200 - len(data) < 50_000


@pytest.mark.parametrize("kind", ["png", "progressive", "webp"])
def test_a_broken_header_loses_only_the_texture(scene, tmp_path, caplog, kind):
    load(tmp_path, encoded(kind)[:22])
    assert shown() and not bpy.data.images and "A texture is left out: tile.glb" in caplog.text


@pytest.mark.parametrize(("kind", "layout"), [("png", ">II"), ("progressive", ">HH")])
def test_an_oversized_one_is_refused(scene, tmp_path, kind, layout):
    sides = (300, 200) if kind == "png" else (200, 300)
    load(
        tmp_path, encoded(kind).replace(struct.pack(layout, *sides), struct.pack(layout, 9, 20_000))
    )
    assert not shown() and "over 16,384 pixels across" in faults()[0]
