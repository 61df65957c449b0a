"""Cameras in JSON: the transforms.json of NeRF tools, and the cameras.json of 3DGS."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from ...arrays import Floats
from ...errors import OctantError
from ...progress import Job
from ...reading import Damaged, parse_json, reading
from ...schema import check, number, numbers, numeral, text
from . import points
from .model import FROM_OPENCV, Lens, Shoot, Space, check_count

SizeOf = Callable[[str], tuple[int, int] | None]  # of the photo with that name, if there is one

_MOST_BYTES = 256 << 20
_USUAL_WIDTH = 800  # of the NeRF synthetic scenes, which state none
_BENDS = "k1", "k2", "k3", "k4", "k5", "k6", "p1", "p2"
_PINHOLES = {"SIMPLE_PINHOLE", "PINHOLE", "SIMPLE_RADIAL", "RADIAL", "OPENCV", "FULL_OPENCV"}


def _matrix(value: Any) -> bool:
    return isinstance(value, list) and len(value) in {3, 4} and all(map(numbers(4), value))


def _poselike(*shape: int) -> Callable[[Any], bool]:
    """Numbers in that shape, of which a photo that was not placed may have NaN or null."""

    def fits(value: Any) -> bool:
        if not shape:
            return value is None or isinstance(value, float) or number(value)
        sized = isinstance(value, list) and len(value) == shape[0]
        return sized and all(map(_poselike(*shape[1:]), value))

    return fits


_FOCALS = "fl_x", "fl_y", "camera_angle_x", "camera_angle_y"
_MEASURES = "w", "h", "cx", "cy", *_FOCALS, *_BENDS
_LENS = dict.fromkeys(_MEASURES, numeral) | {"camera_model": text, "distortion_params": [number]}
_TRANSFORMS = _LENS | {
    "frames!": [
        _LENS | {"file_path": text, "transform_matrix!": (_poselike(3, 4), _poselike(4, 4))}
    ],
    "ply_file_path": text,
    "applied_transform": _matrix,
    "applied_scale": number,
}
_CAMERA = dict.fromkeys(("width!", "height!", "fx!", "fy!", "cx", "cy"), number) | {
    "img_name": (text, number),
    "position!": _poselike(3),
    "rotation!": _poselike(3, 3),
}


def read(path: Path, size_of: SizeOf) -> Job[Shoot]:
    with reading(path.name):
        if (size := path.stat().st_size) > _MOST_BYTES:
            raise OctantError(
                f"{path.name} has {size:,} bytes, over the limit of {_MOST_BYTES:,}; split it."
            )
        document = parse_json(path.read_bytes(), list_as="cameras")
        if "frames" in document:
            return (yield from _transforms(path, document, size_of))
        if "cameras" in document:
            return _cameras(path, document)
    raise OctantError(f"{path.name} lists no cameras; pick a transforms.json or a cameras.json.")


def _cameras(path: Path, document: dict[str, Any]) -> Shoot:
    check(document, {"cameras!": [_CAMERA]})
    check_count(path, len(document["cameras"]))
    shoot = Shoot(path, "NEGATIVE_Y", points_may_be_random=True)  # as a synthetic scene's are
    shoot.points = points.sample(path.with_name("input.ply"))
    for place, each in enumerate(document["cameras"]):
        width, height, pose = each["width"], each["height"], np.eye(4)
        pose[:3, :3], pose[:3, 3] = (np.array(each[key], float) for key in ("rotation", "position"))
        centre = each.get("cx", width / 2), each.get("cy", height / 2)
        lens = Lens(width, height, each["fx"], each["fy"], *centre)
        shoot.add(str(each.get("img_name", place)), lens, pose @ FROM_OPENCV)
    return shoot


def _transforms(path: Path, document: dict[str, Any], size_of: SizeOf) -> Job[Shoot]:
    check(document, _TRANSFORMS)
    check_count(path, len(frames := document["frames"]))
    shoot, unsized = Shoot(path, "Z"), False
    shoot.points = points.sample(path.parent / document.get("ply_file_path", "sparse_pc.ply"))
    if document.keys() & {"applied_transform", "applied_scale"}:
        applied = _similarity(document.get("applied_transform"), document.get("applied_scale", 1))
        note = "its applied_transform was undone, to suit splats trained from COLMAP"
        shoot.spaces.insert(0, Space(np.linalg.inv(applied), "NEGATIVE_Y", (note,)))
    for place, frame in enumerate(frames):
        yield place / len(frames)
        name, given = frame.get("file_path", str(place)), _given(document, frame)
        if not ("w" in given and "h" in given):
            size = size_of(name)
            unsized |= not size
            given = dict(zip("wh", size or _guessed_size(given), strict=True)) | given
        shoot.add(name, _lens(given), _widened(frame["transform_matrix"]))
    if unsized:
        shoot.notes.append("it gives no size for photos that are absent, so that is a guess")
    return shoot


def _given(document: dict[str, Any], frame: dict[str, Any]) -> dict[str, Any]:
    """A frame's lens settings over the file's. Its own focal length replaces all of the file's."""
    replaced = _FOCALS if frame.keys() & {"fl_x", "camera_angle_x"} else ()
    given = {key: value for key, value in document.items() if key not in replaced} | frame
    return given | {key: float(given[key]) for key in _MEASURES if key in given}


def _lens(given: dict[str, Any]) -> Lens:
    width, height, model = given["w"], given["h"], given.get("camera_model", "OPENCV")
    if model == "EQUIRECTANGULAR" or given.get("equirectangular") or given.get("latlong"):
        return Lens(width, height, width, width, width / 2, height / 2, is_panorama=True)
    fx, fy = _focal(given, "x", width), _focal(given, "y", height)
    if not (fx or fy):
        raise Damaged("a frame has neither 'fl_x' nor 'camera_angle_x'")
    model = "OPENCV_FISHEYE" if given.get("is_fisheye") else model
    bent = any(map(given.get, _BENDS)) or any(given.get("distortion_params", ()))
    centre = given.get("cx", width / 2), given.get("cy", height / 2)
    return Lens(
        width, height, fx or fy, fy or fx, *centre, model * (bent or model not in _PINHOLES)
    )


def _focal(given: dict[str, Any], axis: str, side: float) -> float:
    if f"fl_{axis}" in given or (angle := given.get(f"camera_angle_{axis}")) is None:
        return given.get(f"fl_{axis}", 0.0)
    if not 1e-6 < angle < math.pi:
        raise Damaged(f"its camera_angle_{axis} is no angle in radians")
    return side / 2 / math.tan(angle / 2)


def _guessed_size(given: dict[str, Any]) -> tuple[float, float]:
    width = given.get("w") or 2 * given.get("cx", _USUAL_WIDTH / 2)
    angles = {key: value for key, value in given.items() if key.startswith("camera_angle")}
    across, down = _focal(angles, "x", 1), _focal(angles, "y", 1)
    height = width * across / down if across and down else width
    return width, 2 * given.get("cy", height / 2)


def to_trained(path: Path) -> Floats:
    """From COLMAP's coordinates to those that nerfstudio trains and exports in."""
    with reading(path.name):
        check(document := parse_json(path.read_bytes()), {"transform!": _matrix, "scale!": number})
        return _similarity(document["transform"], document["scale"])


def _similarity(rows: list[list[float]] | None, scale: float) -> Floats:
    matrix = np.diag([scale, scale, scale, 1]) @ (_widened(rows) if rows else np.eye(4))
    if not np.linalg.det(matrix) > 1e-30:
        raise Damaged("the transform of all its cameras flattens or mirrors them")
    return matrix


def _widened(rows: list[list[float]]) -> Floats:
    return np.array([*rows[:3], (0, 0, 0, 1)], float)
