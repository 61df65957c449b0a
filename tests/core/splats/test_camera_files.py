"""Reading COLMAP's models, transforms.json and cameras.json."""

import json
import math

import bpy  # noqa: F401 (it brings imbuf, which measures photos)
import camera_files as files
import captures
import numpy as np
import pytest
from messages import assert_sentence
from PIL import Image

from octant.core.errors import OctantError
from octant.core.progress import finish
from octant.core.splats.cameras.opening import read_cameras
from octant.core.splats.cameras.photos import labels_of
from octant.core.splats.cameras.placing import Subject

POINTS = np.random.default_rng(1).normal(size=(9, 3))
SWAP = np.array([[1.0, 0, 0, 0], [0, 0, 1, 0], [0, -1, 0, 0], [0, 0, 0, 1]])
OLDER = np.array([[0.0, 1, 0, 0], [1, 0, 0, 0], [0, 0, -1, 0], [0, 0, 0, 1]])
TRAINED = np.array([[0, 0.6, 0.8, 1], [1, 0, 0, 2], [0, 0.8, -0.6, 3], [0, 0, 0, 4]]) / 4


def moved(points, matrix):
    return points @ matrix[:3, :3].T + matrix[:3, 3]


@pytest.fixture(scope="module")
def centres():
    """A lumpy subject on a square of ground that has most of the splats."""
    shell = np.column_stack([captures.surface(4000)[axis] for axis in "xyz"])
    ground = np.random.default_rng(0).uniform(-3, 3, (20_000, 3)) * (1, 0.01, 1)
    return np.vstack([ground, shell * 0.7 + (0.3, -0.7, 0.2)])


def model_with_points(folder, photos, centres, binary=False):
    noise = np.random.default_rng(0).normal(0, 0.01, (len(centres[::8]), 3))
    files.points(files.colmap(folder, photos, binary), centres[::8] + noise, binary)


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
    placed = np.c_[POINTS, np.ones(9)] @ np.transpose(trained["transform"]) / 4
    assert_projects(read(path), photos, placed)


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


@pytest.mark.parametrize(("applied", "stated"), [(SWAP, True), (OLDER, False)])
def test_a_nerfstudio_folder_is_placed_by_its_dataparser(tmp_path, centres, applied, stated):
    photos, path = files.photos(), tmp_path / "transforms.json"
    model_with_points(tmp_path / "colmap/sparse/0", photos, centres, binary=True)
    frames = json.loads(files.transforms(path, photos, applied).read_text())["frames"]
    if not stated:
        path.write_text(json.dumps({"frames": frames}))
    subject = Subject(moved(centres, TRAINED), "Z")
    shoot = read(tmp_path, subject=subject)
    assert not shoot.is_lined_up and "dataparser_transforms.json" in shoot.warnings[0]
    assert_sentence(shoot.warnings[0])
    trained = {"transform": (TRAINED[:3] * 4).tolist(), "scale": 0.25}
    (tmp_path / "dataparser_transforms.json").write_text(json.dumps(trained))
    for picked in (tmp_path, path, tmp_path / "colmap/sparse/0"):
        assert_projects(read(picked), photos, moved(POINTS, TRAINED))
        assert_projects(shoot := read(picked, subject=subject), photos, moved(POINTS, TRAINED))
        assert shoot.is_lined_up and not shoot.warnings
    assert_projects(read(tmp_path, subject=Subject(centres, "NEGATIVE_Y")), photos)


def test_instant_ngp_is_matched_to_its_model_or_doubted(tmp_path, centres):
    photos, subject = files.photos(), Subject(centres, "NEGATIVE_Y")
    path = files.transforms(tmp_path / "transforms.json", photos, TRAINED * [[4], [4], [4], [1]])
    path.write_text(json.dumps({"frames": json.loads(path.read_text())["frames"]}))
    assert not (shoot := read(path, subject=subject)).is_lined_up and shoot.warnings
    model_with_points(tmp_path / "colmap_text", photos, centres)
    assert_projects(shoot := read(path, subject=subject), photos)
    assert shoot.is_lined_up


@pytest.mark.parametrize(
    ("turn", "signs"), [("NONE", (1, 1, 1)), ("HALF_X", (1, -1, -1)), ("HALF_Z", (-1, -1, 1))]
)
def test_they_turn_as_a_converter_turned_the_capture(tmp_path, centres, turn, signs):
    photos, subject = files.photos(), Subject(centres * signs, "Y")
    files.colmap(tmp_path, photos, False)
    assert "another Turn" in read(tmp_path, subject=subject).warnings[0]
    assert_projects(shoot := read(tmp_path, subject=subject, turn=turn), photos, POINTS * signs)
    assert not (shoot.is_lined_up or shoot.warnings)
    model_with_points(tmp_path, photos, centres)
    assert_projects(shoot := read(tmp_path, subject=subject), photos, POINTS * signs)
    assert shoot.is_lined_up and not shoot.warnings
    shoot = read(tmp_path, subject=Subject(centres * signs + (0.4, 0, 0), "Y"))
    assert not shoot.is_lined_up and shoot.warnings


def test_a_synthetic_scene_is_not_turned_to_the_up_axis_of_a_ply(tmp_path, centres):
    photos = [each for each in files.photos(12) if each.rotation[1, 2] < -0.5]  # with Z up
    files.transforms(tmp_path / "transforms_train.json", photos)
    assert_projects(shoot := read(tmp_path, subject=Subject(centres, "NEGATIVE_Y")), photos)
    assert not shoot.warnings


def test_a_photo_with_no_pose_is_left_out_by_name(tmp_path):
    photos = files.photos()
    photos[1].translation *= np.nan
    files.colmap(tmp_path, photos, binary=True)
    for path in (
        tmp_path / "images.bin",
        files.transforms(tmp_path / "a.json", photos),
        files.cameras_json(tmp_path / "b.json", photos),
    ):
        assert len((shoot := read(path)).shots) == 2 and "p 10" in shoot.warnings[0]
    with pytest.raises(OctantError, match="no rotation and position for p 10"):
        read(files.colmap(tmp_path, photos[1:2], binary=True))


def test_the_cameras_of_a_rig_keep_the_folders_that_tell_them_apart():
    assert labels_of(["images/left/1.jpg", "images\\right\\1.jpg"]) == ["left/1", "right/1"]
    assert labels_of(["left/1.jpg", "right/2.jpg"]) == ["1", "2"]
