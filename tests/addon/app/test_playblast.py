"""Playblasts with no window, against the reference rasteriser."""

import wave

import bpy

# isort: split
import aud  # which bpy provides
import captures
import cities
import numpy as np
import pytest
import scenes
import snapshots
import tile_scenes
import tile_services
from messages import assert_sentence
from PIL import Image
from splat_scenes import import_splats

from octant.addon.app.cli import scene_setup
from octant.addon.app.playblast import playblast
from octant.addon.features.splats.sorted import programs
from octant.addon.geometry.splats import controls

SIZE = 96, 64
GREEN = 0, 1, 0


@pytest.fixture
def shot(scene, reference, tmp_path):
    """A cloud of splats before a camera. Gives what the reference makes of some of them."""
    path = captures.write_ply(tmp_path / "cloud.ply", captures.columns(1500))
    import_splats(path, up_axis="Z")
    scenes.camera(location=(0, -6, 0)).data.lens = 36
    render, scene.frame_end, scene.display.shading.light = scene.render, 1, "FLAT"
    render.resolution_x, render.resolution_y, render.resolution_percentage = 192, 128, 50
    render.filepath, every = str(tmp_path / "out/##"), reference.read_ply(path)

    def expected(keep=lambda position: slice(None), white=False, camera="Camera"):
        splats = reference.Splats(*(each[keep(every.position)] for each in vars(every).values()))
        if white:  # which gives their coverage
            splats.sh = np.full_like(splats.sh[:, :1], 0.5 / 0.28209479)
        pose = np.array(bpy.data.objects[camera].matrix_world)
        return reference.render(splats, pose, SIZE[0], SIZE)

    return expected


def written(tmp_path):
    return sorted(path.name for path in (tmp_path / "out").iterdir())


def as_movie(scene):
    if hasattr(settings := scene.render.image_settings, "media_type"):
        settings.media_type = "VIDEO"
    settings.file_format = "FFMPEG"
    scene.render.ffmpeg.format, scene.render.ffmpeg.codec = "MPEG4", "H264"


def state():
    spaces = [a.spaces.active for s in bpy.data.screens for a in s.areas if a.type == "VIEW_3D"]
    shown = [
        (s.overlay.show_overlays, s.shading.light, *s.shading.background_color) for s in spaces
    ]
    handlers = bpy.app.handlers.render_init[:], bpy.app.handlers.depsgraph_update_post[:]
    engines = bpy.types.RenderEngine.bl_rna_get_subclass_py("OCTANT_STAND_IN")
    users = {block: block.users for block in bpy.data.user_map()}
    return shown, handlers, engines, users, bpy.context.preferences.system.viewport_aa


def test_stills_follow_the_range_the_markers_and_keys(scene, shot, tmp_path):
    first, second = scene.camera, scenes.camera("Side", (6, 0, 0), turn=90)
    second.data.lens = 36
    scene.timeline_markers.new("A", frame=1).camera = first
    scene.timeline_markers.new("B", frame=6).camera = second
    scenes.animate(first, "location", {2: (0, -6, 0), 4: (1, -5, 0)})
    cloud = bpy.data.objects["cloud"]
    cloud.octant.display, cloud.octant.viewport_budget = "POINTS", 10
    crop = scenes.add("Box", scale=(9, 9, 9))
    scenes.animate(crop, "scale", {4: (9, 9, 9), 6: (9, 9, 1)})
    controls.CROP.set(cloud.modifiers[0], crop)
    scene.frame_start, scene.frame_end, scene.frame_step = 2, 7, 2
    scene.view_settings.exposure = 2
    scene.frame_set(3, subframe=0.5)
    before, others = snapshots.of_file(), state()
    assert bpy.ops.octant.playblast() == {"FINISHED"}
    assert not snapshots.differences(before, snapshots.of_file()) and state() == others
    assert written(tmp_path) == ["02.png", "04.png", "06.png"]
    cropped = {"camera": "Side", "keep": lambda position: abs(position[:, 2]) <= 1}
    for frame, options in ((2, {}), (4, {}), (6, cropped)):
        scene.frame_set(frame)
        got = scenes.read_picture(tmp_path / f"out/0{frame}.png")
        assert scenes.psnr(got, shot(**options)) > 42

    (tmp_path / "out/02.png").write_bytes(b"mine")
    scene.render.use_overwrite = False
    bpy.ops.octant.playblast()
    assert (tmp_path / "out/02.png").read_bytes() == b"mine"


def test_meshes_hide_and_are_hidden_on_a_transparent_film(scene, shot, tmp_path):
    wall = scenes.cube("Wall", (-9, 0, 0), scale=(9, 1e-4, 9))
    scenes.material(wall).diffuse_color = (*GREEN, 1)
    scene.render.film_transparent = True
    bpy.ops.octant.playblast(filepath=str(tmp_path / "a_"))
    got = np.asarray(Image.open(tmp_path / "a_0001.png")) / 255
    colour, alpha = got[..., :3] * got[..., 3:], got[..., 3:]

    def in_front(position):
        return position[:, 1] < 0

    over_wall = shot(in_front) + (1 - shot(in_front, white=True)) * GREEN
    assert scenes.psnr(colour[:, :48], over_wall[:, :48]) > 40 and alpha[:, :47].min() == 1
    assert scenes.psnr(colour[:, 48:], shot()[:, 48:]) > 40
    assert scenes.psnr(alpha[:, 48:], shot(white=True)[:, 48:]) > 40

    scene.render.image_settings.file_format = "OPEN_EXR"
    bpy.ops.octant.playblast(filepath=str(tmp_path / "a_"))
    light = np.reshape(bpy.data.images.load(str(tmp_path / "a_0001.exr")).pixels[:], (64, 96, 4))
    decoded = np.where(got < 0.04045, got / 12.92, ((got + 0.055) / 1.055) ** 2.4)
    assert scenes.psnr(light[::-1, :, :3], decoded[..., :3] * alpha) > 50


def test_a_movie_has_every_frame_at_the_scenes_rate_with_its_sound(scene, shot, tmp_path):
    as_movie(scene)
    scene.render.fps, scene.frame_end = 12, 3
    scene.render.ffmpeg.constant_rate_factor = "LOSSLESS"
    scenes.animate(scene.camera, "location", {1: (0, -6, 0), 3: (2, -6, 0)})
    with wave.open(str(tmp_path / "tone.wav"), "wb") as tone:
        tone.setparams((1, 2, 8000, 0, "NONE", ""))
        tone.writeframes((np.sin(np.arange(8000)) * 9000).astype("i2").tobytes())
    strips, scene.render.ffmpeg.audio_codec = scene.sequence_editor_create().strips, "AAC"
    strips.new_sound("Tone", str(tmp_path / "tone.wav"), 1, 1)
    strips.new_image("Slate", str(tmp_path / "slate.png"), 2, 1)
    bpy.ops.octant.playblast(filepath=str(tmp_path / "out/shot.mp4"))
    assert abs(aud.Sound(str(tmp_path / "out/shot.mp4")).data()).max() > 0.1 and len(strips) == 2
    assert written(tmp_path) == ["shot.mp4"]
    clip = bpy.data.movieclips.load(str(tmp_path / "out/shot.mp4"))
    assert (clip.frame_duration, clip.fps, clip.size[:]) == (3, 12, SIZE)
    first = np.reshape(bpy.data.images.load(clip.filepath).pixels[:], (64, 96, 4))[::-1, :, :3]
    assert scenes.psnr(first, shot()) > 30


def test_culled_meshes_tiles_and_deformed_captures_are_in_it(scene, shot, tmp_path):
    bpy.data.objects["cloud"].modifiers.new("Bend", "SIMPLE_DEFORM")
    bpy.data.objects["cloud"].octant.output = "INSTANCES"
    scenes.material(behind := scenes.cube("Behind", (0, -90, 0))).diffuse_color = (*GREEN, 1)
    behind.scale = 60, 1, 60
    scenes.pan(scene.camera, 2, 180)
    scene.frame_end, scene.octant.cull_viewport = 2, True
    bpy.ops.octant.playblast()
    assert np.ptp(scenes.read_picture(tmp_path / "out/01.png"), axis=2).mean() > 0.03
    assert scenes.read_picture(tmp_path / "out/02.png")[32, 48] == pytest.approx(GREEN, abs=0.01)
    assert not behind.visible_get()

    bpy.data.batch_remove(bpy.data.objects)
    tile_scenes.look((0, 0, 300), (0, 1, 0))
    bpy.ops.octant.import_tileset(source=str(cities.city(tmp_path / "city", 2)))
    bpy.ops.octant.playblast()
    assert scenes.read_picture(tmp_path / "out/01.png").any(axis=2).mean() > 0.9


def test_a_services_attribution_is_in_it(scene, shot, tmp_path, monkeypatch):
    tile_scenes.look((0, 0, 300), (0, 1, 0))
    city = cities.city(tmp_path / "city", 1).parent
    with tile_services.running(city, monkeypatch), scene_setup.online(True):
        monkeypatch.setenv("OCTANT_ION_TOKEN", tile_services.TOKEN)
        bpy.ops.octant.import_tileset(service="ION", asset_id=7)
        pictures = []
        for scene.octant.tile_attribution in ("PICTURE", "METADATA"):
            bpy.ops.octant.playblast()
            pictures.append(scenes.read_picture(tmp_path / "out/01.png"))
    with Image.open(tmp_path / "out/01.png") as written:
        assert written.info["Note"].startswith("Cesium ion")
    assert np.abs(pictures[0] - pictures[1])[:14].max() > 0.2


@pytest.mark.parametrize("end", ["cancelled", "failed"])
def test_an_unfinished_movie_leaves_nothing_behind(scene, shot, tmp_path, monkeypatch, end):
    as_movie(scene)
    scene.frame_end, scene.frame_current = 5, 4
    bpy.context.view_layer.update()
    before, others = snapshots.of_file(), state()
    if end == "cancelled":
        job = playblast(bpy.context.view_layer, None, "")
        assert [next(job), next(job)] == [0, 0.2]
        job.close()
    else:
        monkeypatch.setattr(programs, "_source", lambda _names: "not GLSL")
        with pytest.raises(RuntimeError, match="did not compile"):
            bpy.ops.octant.playblast()
    assert not snapshots.differences(before, snapshots.of_file()) and state() == others
    assert not written(tmp_path)


def test_bad_settings_get_one_sentence(scene, tmp_path):
    def refused(words, filepath=tmp_path / "a"):
        with pytest.raises(RuntimeError, match=words) as caught:
            bpy.ops.octant.playblast(filepath=str(filepath))
        assert_sentence(str(caught.value).strip())

    refused("no camera")
    scenes.camera().data.type = "PANO"
    refused("perspective or orthographic")
    scene.camera.data.type = "ORTHO"
    refused("names a movie", tmp_path / "a.mp4")
    refused("template", tmp_path / "{nothing}")
    (tmp_path / "file").touch()
    refused("cannot be written", tmp_path / "file/a")
    as_movie(scene)
    scene.render.resolution_x = 33
    refused("divisible by 2")
    assert [path.name for path in tmp_path.iterdir()] == ["file"] and len(bpy.data.scenes) == 1


def test_with_no_gpu_it_says_so(monkeypatch):
    for drivers in ("__EGL_VENDOR_LIBRARY_FILENAMES", "VK_DRIVER_FILES", "VK_ICD_FILENAMES"):
        monkeypatch.setenv(drivers, "absent")
    code = """
        scenes.camera()
        try:
            bpy.ops.octant.playblast()
        except RuntimeError as error:
            result = str(error)
    """
    assert "neither OpenGL nor Vulkan" in scenes.in_new_process(code, with_octant=True)
