"""Reading COLMAP's models, transforms.json and cameras.json."""

import json
import math

import bpy  # noqa: F401 (it brings imbuf, which measures photos)
import camera_files as files
import numpy as np
import pytest
from messages import assert_sentence
from PIL import Image

from octant.core.errors import OctantError
from octant.core.progress import finish
from octant.core.splats.cameras.opening import read_cameras

POINTS = np.random.default_rng(1).normal(size=(9, 3))
SWAP = np.array([[1.0, 0, 0, 0], [0, 0, 1, 0], [0, -1, 0, 0], [0, 0, 0, 1]])


def read(path, **options):
    return finish(read_cameras(path, **options))


def assert_projects(shoot, photos, points=POINTS):
    for shot, photo in zip(shoot.shots, photos, strict=True):
        x, y, z = ((points - shot.pose[:3, 3]) @ shot.pose[:3, :3]).T
        lens = shot.lens
        got = np.column_stack([lens.cx - lens.fx * x / z, lens.cy + lens.fy * y / z])
        np.testing.assert_allclose(got, photo.project(POINTS), atol=1e-6)
        assert (z < 0).all() and (lens.width, lens.height) == files.SIZE


def put_photos(folder, photos):
    folder.mkdir(parents=True)
    for photo in photos:
        Image.new("RGB", files.SIZE).save(folder / photo.name)
    return [folder / photo.name for photo in photos]


@pytest.mark.parametrize("binary", [False, True])
def test_colmap_is_found_from_any_of_its_folders_and_files(tmp_path, binary):
    photos = files.photos(tallness=1.1)
    model = files.colmap(tmp_path / "sparse/0", photos, binary)
    (model / "points3D.ply").touch()
    paths = put_photos(tmp_path / "images_4", photos[:2])
    for picked in (tmp_path, model.parent, model, *model.iterdir()):
        assert_projects(shoot := read(picked), photos)
        assert [shot.photo for shot in shoot.shots] == [*paths, None]


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize(
    ("model", "focals", "bends", "dropped"),
    [
        (("SIMPLE_PINHOLE", 0), 1, [], False),
        (("SIMPLE_RADIAL", 2), 1, [0.1], True),
        (("RADIAL", 3), 1, [0, 0], False),
        (("OPENCV", 4), 2, [0, 0, 0, 0.01], True),
        (("OPENCV_FISHEYE", 5), 2, [0] * 4, True),
        (("RAD_TAN_THIN_PRISM_FISHEYE", 11), 2, [0] * 12, True),
        (("EUCM", 16), 2, [0, 1], False),
    ],
)
def test_colmaps_models(tmp_path, binary, model, focals, bends, dropped):
    photos = files.photos()
    files.colmap(tmp_path, photos, binary, model, lambda pinhole: [*pinhole[2 - focals :], *bends])
    assert_projects(shoot := read(tmp_path), photos)
    assert shoot.shots[0].lens.dropped == model[0] * dropped


def test_text_as_editors_and_scripts_leave_it(tmp_path):
    photos = files.photos()
    files.colmap(tmp_path, photos, False)
    lines = (tmp_path / "images.txt").read_text().splitlines()
    for kept in (lines, [line for line in lines if "png" in line]):
        (tmp_path / "images.txt").write_bytes("\r\n".join([*kept, "", ""]).encode("utf-8-sig"))
        assert_projects(read(tmp_path), photos)


def test_nerfstudio_goes_to_the_coordinates_of_the_splats(tmp_path):
    photos = files.photos(tallness=0.9)
    path = files.transforms(tmp_path / "transforms.json", photos, SWAP, fl_x=7, fl_y=7, k1=0.1)
    assert_projects(shoot := read(tmp_path), photos)
    assert shoot.shots[0].lens.dropped == "OPENCV"
    assert_projects(read(path, as_written=True), photos, POINTS @ SWAP[:3, :3].T)
    trained = {"transform": [[0, 1, 0, 1], [-1, 0, 0, 2], [0, 0, 1, 3]], "scale": 0.25}
    (tmp_path / "dataparser_transforms.json").write_text(json.dumps(trained))
    moved = np.c_[POINTS, np.ones(9)] @ np.transpose(trained["transform"]) / 4
    assert_projects(read(path), photos, moved)


def test_an_angle_alone_takes_the_size_from_the_photos(tmp_path):
    photos, angle = files.photos(centred=True), 2 * math.atan(32 / 50)
    path = tmp_path / "transforms_train.json"
    files.transforms(path, photos, own_lenses=False, camera_angle_x=angle)
    path.write_text(path.read_text().replace(".png", ""))
    assert "guess" in read(tmp_path).notes[0]
    put_photos(tmp_path / "images", photos)
    assert_projects(shoot := read(tmp_path), photos)
    assert not shoot.notes


def test_cameras_json_finds_the_photos_that_it_was_trained_from(tmp_path):
    photos = files.photos(centred=True, tallness=1.02)
    paths = put_photos(tmp_path / "data/images", photos)
    (output := tmp_path / "runs/a/b").mkdir(parents=True)
    files.cameras_json(output / "cameras.json", photos)
    (output / "cfg_args").write_text(f"Namespace(source_path={str(tmp_path / 'data')!r})")
    assert_projects(shoot := read(output), photos)
    assert [shot.photo for shot in shoot.shots] == paths


@pytest.mark.parametrize(
    "name", ["cameras.bin", "images.bin", "cameras.txt", "images.txt", "a.json", "b.json"]
)
def test_any_damage_gives_cameras_or_a_sentence(tmp_path, name):
    photos, rng, refused = files.photos(), np.random.default_rng(0), 0
    files.colmap(tmp_path, photos, name.endswith("bin"))
    files.transforms(tmp_path / "a.json", photos, SWAP, camera_angle_x=1)
    files.cameras_json(tmp_path / "b.json", photos)
    whole = (tmp_path / name).read_bytes()
    scraps = b"", b"nan", b"1e999", b"-", b"0", b"\xff" * 8, b"\0" * 8, b"null", b"[]", b"\n"
    for at in rng.integers(0, len(whole), 60):
        rest = scraps[rng.integers(10)] + whole[at + rng.integers(9) :] if at % 5 else b""
        (tmp_path / name).write_bytes(whole[:at] + rest)
        try:
            assert np.isfinite([shot.pose for shot in read(tmp_path / name).shots]).all()
        except OctantError as error:
            assert_sentence(str(error))
            refused += name.partition(".")[0] in str(error)
    assert refused > 10
