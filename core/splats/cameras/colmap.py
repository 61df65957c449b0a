"""COLMAP's sparse models, as text or binary."""

import struct
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np

from ...arrays import Floats
from ...errors import OctantError
from ...progress import Job
from ...reading import Damaged, damaged_on, fields, printable, reading
from ..covariance import rotation_matrices
from .model import FROM_OPENCV, Lens, Shoot, check_count

# In the order of their numbers: each model's count of focal lengths, and of all its parameters.
_MODELS = {
    "SIMPLE_PINHOLE": (1, 3),
    "PINHOLE": (2, 4),
    "SIMPLE_RADIAL": (1, 4),
    "RADIAL": (1, 5),
    "OPENCV": (2, 8),
    "OPENCV_FISHEYE": (2, 8),
    "FULL_OPENCV": (2, 12),
    "FOV": (2, 5),
    "SIMPLE_RADIAL_FISHEYE": (1, 4),
    "RADIAL_FISHEYE": (1, 5),
    "THIN_PRISM_FISHEYE": (2, 12),
    "RAD_TAN_THIN_PRISM_FISHEYE": (2, 16),
    "SIMPLE_DIVISION": (1, 4),
    "DIVISION": (2, 5),
    "SIMPLE_FISHEYE": (1, 3),
    "FISHEYE": (2, 4),
    "EUCM": (2, 6),
    "EQUIRECTANGULAR": (0, 2),
}
_POINT_BYTES, _LONGEST_NAME = 24, 4096

_Image = tuple[str, int, list[float]]  # its name, its camera, and its quaternion and translation


def read(folder: Path, extension: str) -> Job[Shoot]:
    cameras, images = (folder / f"{name}{extension}" for name in ("cameras", "images"))
    binary = extension == ".bin"
    with reading(cameras.name):
        lenses = dict((_binary_lenses if binary else _text_lenses)(cameras))
    shoot = Shoot(images, "NEGATIVE_Y")
    with reading(images.name):
        for done, (name, camera, pose) in (_binary_images if binary else _text_images)(images):
            if camera not in lenses:
                raise Damaged(f"it names camera {camera}, which {cameras.name} lacks")
            shoot.add(name, lenses[camera], _pose(pose))
            check_count(images, len(shoot.shots) + len(shoot.unposed))
            yield done
    check_count(images, len(shoot.shots) + len(shoot.unposed))
    return shoot


def _pose(values: list[float]) -> Floats:
    """COLMAP gives the way from the world to the camera."""
    quaternion, pose = np.array(values[:4]), np.eye(4)
    pose[:3, :3] = rotation_matrices((quaternion / np.linalg.norm(quaternion))[:, None])[..., 0].T
    pose[:3, 3] = -pose[:3, :3] @ values[4:]
    return pose @ FROM_OPENCV


def _lens(path: Path, model: str, width: int, height: int, values: list[float]) -> Lens:
    if model not in _MODELS:
        raise OctantError(
            f"{path.name} has the camera model {printable(model)}, which Octant does not know; "
            "run COLMAP's image_undistorter, and pick its result."
        )
    focals, count = _MODELS[model]
    if len(values) != count:
        raise Damaged(f"a {model} camera has {len(values)} parameters, not {count}")
    if not focals:
        return Lens(width, height, width, width, width / 2, height / 2, is_panorama=True)
    bends = values[4:5] if model == "EUCM" else values[focals + 2 :]  # its beta alone does nothing
    dropped = model if any(bends) or "FISHEYE" in model else ""
    cx, cy = values[focals : focals + 2]
    return Lens(width, height, values[0], values[focals - 1], cx, cy, dropped)


def _take(file: IO[bytes], layout: str) -> tuple[Any, ...]:
    return fields(layout, file.read(struct.calcsize(layout)))


def _binary_lenses(path: Path) -> Iterator[tuple[int, Lens]]:
    with path.open("rb") as file:
        check_count(path, count := _take(file, "<Q")[0])
        for _ in range(count):
            camera, number, width, height = _take(file, "<IIQQ")
            model = list(_MODELS)[number] if number < len(_MODELS) else f"number {number}"
            values = _take(file, f"<{_MODELS.get(model, (0, 0))[1]}d")
            yield camera, _lens(path, model, width, height, list(values))


def _binary_images(path: Path) -> Iterator[tuple[float, _Image]]:
    size = path.stat().st_size
    with path.open("rb") as file:
        check_count(path, count := _take(file, "<Q")[0])
        for done in range(count):
            _, *pose, camera = _take(file, "<I7dI")
            start, name = file.tell(), file.read(_LONGEST_NAME).partition(b"\0")[0]
            file.seek(start + len(name) + 1)
            points = _take(file, "<Q")[0]
            if (end := file.tell() + points * _POINT_BYTES) > size:
                raise EOFError
            file.seek(end)
            yield done / count, (name.decode(errors="replace"), camera, pose)


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        yield from (
            (k, line) for k, line in enumerate(file, 1) if not line.lstrip().startswith("#")
        )


def _text_lenses(path: Path) -> Iterator[tuple[int, Lens]]:
    for number, line in ((k, line) for k, line in _lines(path) if line.strip()):
        with damaged_on((ValueError, OverflowError), f"line {number} is no camera"):
            camera, model, *rest = line.split()
            width, height, *values = map(float, rest)
            key, size = int(camera), (int(width), int(height))
        yield key, _lens(path, model, *size, values)


def _text_images(path: Path) -> Iterator[tuple[float, _Image]]:
    """Each image's line is followed by one of points, which some writers leave out if empty."""
    size, done, points_due = path.stat().st_size, 0, False
    for number, line in _lines(path):
        done += len(line)
        words = line.strip().split(maxsplit=9)
        if not words or (points_due and _are_points(line)):
            points_due = False
            continue
        with damaged_on((ValueError,), f"line {number} is no image"):
            _, *numbers, camera, name = words
            pose = np.reshape(list(map(float, numbers)), 7).tolist()
            image = name, int(camera), pose
        points_due = True
        yield done / size, image


def _are_points(line: str) -> bool:
    """Whether it ends as a list of points does, where an image ends in a name."""
    words = line.split(maxsplit=12)
    return (len(words) > 12 or len(words) % 3 == 0) and line.rstrip()[-1].isdigit()
