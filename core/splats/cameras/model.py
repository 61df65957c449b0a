"""The one camera model that every file of cameras is read into."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ...arrays import Floats
from ...errors import OctantError
from ...reading import Damaged, printable

MOST_CAMERAS = 100_000
MOST_PIXELS = 65_536  # on a side, as in Blender
FROM_OPENCV = np.diag([1.0, -1, -1, 1])  # whose cameras look along +Z, with +Y down


@dataclass(frozen=True)
class Lens:
    """A pinhole, in pixels from the photo's top left corner."""

    width: float
    height: float
    fx: float
    fy: float
    cx: float
    cy: float
    dropped: str = ""  # the model whose distortion a pinhole lacks
    is_panorama: bool = False

    def __post_init__(self) -> None:
        if not (1 <= self.width <= MOST_PIXELS and 1 <= self.height <= MOST_PIXELS):
            raise Damaged(f"a photo's side is not of 1 to {MOST_PIXELS:,} pixels")
        finite = all(abs(each) < 1e9 for each in (self.fx, self.fy, self.cx, self.cy))
        if not (finite and self.fx > 0 and self.fy > 0):
            raise Damaged("a focal length or a principal point is out of range")


@dataclass
class Shot:
    name: str  # of the photo, as the file has it
    lens: Lens
    pose: Floats  # 4x4, to the file's coordinates from a camera that looks along -Z with +Y up
    photo: Path | None = None

    def __post_init__(self) -> None:
        finite = (np.abs(self.pose) < 1e30).all()
        if not finite or np.linalg.det(self.pose[:3, :3]) <= 0:
            raise Damaged(f"the pose of {printable(self.name)} is no rotation and position")
        left, _, right = np.linalg.svd(self.pose[:3, :3])
        self.pose[:3, :3] = left @ right  # without any scale


@dataclass
class Shoot:
    path: Path
    shots: list[Shot]
    up_axis: str  # that such files usually have
    notes: list[str] = field(default_factory=list)


def check_count(path: Path, count: int) -> None:
    if not count:
        raise OctantError(f"{path.name} holds no cameras; pick a finished reconstruction.")
    if count > MOST_CAMERAS:
        raise OctantError(
            f"{path.name} promises {count:,} cameras, over the limit of {MOST_CAMERAS:,}; "
            "split it, or copy it again."
        )
