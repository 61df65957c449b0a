"""Google and Cesium ion in a scene, and renders that lack a tile. All servers are on loopback."""

import bpy
import cities
import numpy as np
import pytest
import scenes
import tile_scenes
import tile_services
from PIL import Image
from tile_scenes import data_names, faults, shown
from tile_server import Server
from tile_services import KEY, PLACE, TOKEN

from octant.addon.app.cli import parser, scene_setup
from octant.addon.features.tiles import keys, registry, renders, views
from octant.core.tiles.scheduler import Limits
from octant.core.tiles.selection import Rules

WHERE = "{}, {}".format(*PLACE)
GOOGLE = {"service": "GOOGLE", "token": KEY}
ION = {"service": "ION", "asset_id": 7, "token": TOKEN}
GOOGLE_BY_ION = ION | {"asset_id": 2275207}


@pytest.fixture
def city(scene, tmp_path):
    tile_scenes.flight(scene, frames=2)
    scene.render.filepath = str(tmp_path / "shot")
    return cities.city(tmp_path / "city", 3, place=PLACE)


@pytest.fixture
def ion(city, monkeypatch):
    with tile_services.running(city.parent, monkeypatch) as running, scene_setup.online(True):
        yield running
    keys.current().host_keys.clear()


def stream(**options):
    bpy.ops.octant.import_tileset(**{"place": WHERE} | options)
    bpy.context.object.octant.tiles.refine_error = 4
    bpy.ops.octant.update_tiles()
    return bpy.context.object


def frames(folder):
    return sorted(each.name for each in folder.glob("shot*"))


@pytest.mark.parametrize("renames", [False, True])
def test_a_render_outlives_its_session(scene, ion, tmp_path, renames):
    ion.google.renames = renames
    stream(**GOOGLE)
    scene.frame_set(2)
    ion.google.alive.clear()
    scenes.render(tmp_path)
    assert "2-3-3.glb" in shown() and not faults() and ion.google.sessions == 2 + renames


@pytest.mark.parametrize("options", [GOOGLE, ION, GOOGLE_BY_ION])
def test_no_secret_reaches_the_file_or_the_console(ion, options, tmp_path, capfd):
    stream(**options)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "a.blend"), compress=False)
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "a.blend"))
    bpy.ops.octant.update_tiles()
    assert shown()
    written = (tmp_path / "a.blend").read_bytes() + "".join(capfd.readouterr()).encode()
    assert not [s for s in (KEY, TOKEN, "lent-bearer", "CIqh1sess") if s.encode() in written]


def test_a_colleague_gives_their_own_key(ion, monkeypatch):
    stream(**GOOGLE)
    keys.current().host_keys.clear()
    with pytest.raises(RuntimeError, match="give an API key"):
        bpy.ops.octant.update_tiles()
    bpy.ops.octant.set_service_key(token=KEY)
    bpy.ops.octant.update_tiles()
    assert shown() and not faults()
    assert stream(service="GOOGLE") and not faults()  # the saved key serves the next import


def test_the_environments_key_goes_only_to_the_service(ion, monkeypatch):
    monkeypatch.setenv("OCTANT_GOOGLE_KEY", KEY)
    with tile_services.Google(ion.folder) as other, pytest.raises(RuntimeError, match="403"):
        stream(source=f"{other.address}/v1/3dtiles/root.json")
    assert KEY not in str(other.requests)
    assert stream(service="GOOGLE") and shown()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (GOOGLE | {"place": ""}, "give a latitude and longitude"),
        (GOOGLE | {"place": "Paris"}, "no latitude and longitude"),
        ({"service": "GOOGLE"}, "needs an API key"),
        ({"service": "ION", "token": TOKEN}, "No Cesium ion asset"),
        (ION | {"token": "wrong"}, "error 401"),
    ],
)
def test_a_refused_import_leaves_nothing(scene, ion, options, cause):
    before = data_names()
    with pytest.raises(RuntimeError, match=cause):
        stream(**options)
    assert data_names() == before and not (keys.current().host_keys or scene.octant.origin)
    assert not ion.google.requests


def test_a_globe_with_no_place_says_so(scene, ion, capfd):
    stream(**GOOGLE_BY_ION, place="")
    assert "covers the whole Earth" in "".join(capfd.readouterr()) and not scene.octant.origin
    scene.octant.origin = WHERE
    bpy.ops.octant.update_tiles()
    assert shown() and np.abs(tile_scenes.drawn_points()).max() < 1000


@pytest.mark.parametrize("options", [GOOGLE, GOOGLE_BY_ION])
def test_googles_tiles_are_not_frozen(scene, ion, options, capfd):
    root = stream(**options)
    with pytest.raises(RuntimeError, match="terms forbid"):
        bpy.ops.octant.freeze_tiles()
    capfd.readouterr()
    bpy.ops.octant.prepare()
    assert "terms forbid" in "".join(capfd.readouterr()) and "octant_frozen_v1" not in root
    assert all(obj.is_runtime_data for obj in scene.objects if obj.type == "MESH")


@pytest.mark.parametrize(
    ("options", "frozen", "note"),
    [
        (GOOGLE, False, "Google Maps; Generated city"),
        (ION, True, "Cesium ion; © Town Hall; Generated city"),
    ],
)
def test_a_render_carries_the_attribution(scene, ion, tmp_path, options, frozen, note):
    stream(**options)
    if frozen:
        bpy.ops.octant.freeze_tiles()
    render, pictures = scene.render, []
    render.stamp_note_text = "Mine"
    before = {name: getattr(render, name) for name in dir(render) if "use_stamp" in name}
    for scene.octant.tile_attribution in ("PICTURE", "METADATA"):
        bpy.ops.render.render(write_still=True)
        with Image.open(tmp_path / "shot.png") as picture:
            assert picture.info["Note"] in {note, note.encode().decode("latin1")}
            pictures.append(np.array(picture))
    rows = (pictures[0] != pictures[1]).any(axis=(1, 2))
    assert rows[:14].any() and before == {name: getattr(render, name) for name in before}
    assert render.stamp_note_text == "Mine" and render.stamp_background[3] == 0.25


def test_a_file_saved_during_a_render_gets_its_metadata_back(scene, ion, tmp_path):
    def save(*_):
        assert scene.render.use_stamp
        scenes.save(tmp_path / "a.blend", handlers=False)

    stream(**GOOGLE)
    scene.render.stamp_note_text = "Mine"
    bpy.app.handlers.render_post.append(save)
    bpy.ops.render.render()
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "a.blend"))
    render = bpy.context.scene.render
    assert render.stamp_note_text == "Mine" and render.stamp_background[3] == 0.25
    assert render.use_stamp_date and not (render.use_stamp or render.use_stamp_note)


def test_a_render_opens_no_session_for_a_tileset_that_it_does_not_show(ion, tmp_path):
    stream(**GOOGLE).hide_render = True
    bpy.ops.wm.open_mainfile(filepath=str(scenes.save(tmp_path / "a.blend")))
    bpy.ops.render.render()
    assert ion.google.sessions == 1


def test_a_render_that_warns_asks_again_later(scene, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(renders, "_RETRY_SECONDS", 0)
    monkeypatch.setattr(renders, "_PATIENCE", 0)
    tile_scenes.flight(scene, frames=2).animation_data_clear()
    scene.octant.missing_tiles, scene.render.filepath = "WARN", str(tmp_path / "shot")
    with Server(cities.city(tmp_path / "one", 1).parent) as server, scene_setup.online(True):
        server.faults["0-0-0.glb"] = [404]
        bpy.ops.octant.import_tileset(source=f"{server.address}/tileset.json")
        bpy.ops.render.render(animation=True)
    assert "frame 1 lacks" in caplog.text and "frame 2 lacks" not in caplog.text


def test_a_moving_view_fetches_nothing_ahead_from_google(scene, ion):
    ahead = []
    for options in (ION, GOOGLE):
        tiles = registry.of(stream(**options)).stream
        tiles.scheduler.forget_history()
        tiles.tick([], Rules(), Limits(replan=0), views.rendered(tiles, scene, 2))
        ahead.append(bool(tiles.scheduler.plan.ahead))
    assert ahead == [True, False]


def test_the_command_line_knows_the_services(ion, monkeypatch, capfd):
    monkeypatch.setenv("OCTANT_ION_TOKEN", TOKEN)
    assert parser.main(["tiles", "ion:2275207", "--origin", WHERE, "--height", "5"]) == 0
    assert "Google Maps" in capfd.readouterr().out and len(shown()) > 1
    assert bpy.context.scene.octant.origin_height == 5


@pytest.mark.parametrize("markers", [False, True])
def test_a_render_stops_at_the_frame_that_lacks_a_tile(scene, city, tmp_path, caplog, markers):
    camera, scene.octant.cull_render = scene.camera, True
    if markers:
        scene.timeline_markers.new("Cut", frame=1).camera = camera
    camera.data.clip_end = 300
    (city.parent / "2-3-3.glb").rename(tmp_path / "aside")
    (city.parent / "0-0-0.glb").unlink()  # finer tiles replace it in every frame
    stream(source=str(city))
    for _ in range(2):  # frame 1 does not need it, even once it is known to have failed
        with pytest.raises(RuntimeError):
            bpy.ops.render.render(animation=True)
        assert frames(tmp_path) == ["shot0001.png"]
        assert "stopped at frame 2: 2-3-3.glb does not exist" in caplog.text
        assert scene.camera == camera and all(m.camera == camera for m in scene.timeline_markers)

    scene.octant.missing_tiles = "WARN"
    bpy.ops.render.render(animation=True)
    assert len(frames(tmp_path)) == 2
    scene.octant.missing_tiles = "STOP"
    (tmp_path / "aside").rename(city.parent / "2-3-3.glb")
    bpy.ops.render.render(animation=True)
    assert "2-3-3.glb" not in str(faults())


def test_a_tileset_that_does_not_open_stops_a_render_unless_it_is_hidden(scene, city, tmp_path):
    root = stream(source=str(city))
    root.octant.tiles.source = str(tmp_path / "absent.json")
    with pytest.raises(RuntimeError):
        bpy.ops.render.render(write_still=True)
    assert not frames(tmp_path)
    root.hide_render = True
    bpy.ops.render.render()
    scene.collection.children.link(aside := bpy.data.collections.new("Aside"))
    scene.collection.objects.unlink(root)
    aside.objects.link(root)
    root.hide_render, aside.hide_render = False, True
    bpy.ops.render.render(write_still=True)
    assert frames(tmp_path)


def test_the_command_line_names_the_missing_tile(city, tmp_path, monkeypatch, capfd):
    monkeypatch.setattr(scene_setup, "PICTURE_SIZE", (96, 54))
    for tile in city.parent.glob("*.glb"):
        tile.unlink()
    command = ["tiles", str(city), "--render", str(tmp_path / "shot.png")]
    assert parser.main(command) == 1 and not frames(tmp_path)
    assert "octant: The render stopped at frame 1: " in (said := capfd.readouterr().err)
    assert ".glb does not exist" in said.splitlines()[-1]
    assert parser.main([*command, "--allow-missing"]) == 1 and frames(tmp_path)
