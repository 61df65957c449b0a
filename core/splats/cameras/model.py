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
        left, _, right = np.linalg.svd(self.pose[:3, :3])
        self.pose[:3, :3] = left @ right  # without any scale


@dataclass(frozen=True, eq=False)
class Space:
    """Coordinates that the splats may be in."""

    matrix: Floats  # 4x4, from those of the file of cameras
    up_axis: str  # that splats in them usually have
    notes: tuple[str, ...] = ()
    doubt: str = ""  # why it may be wrong, and the way out


@dataclass
class Shoot:
    path: Path
    up_axis: str  # that such files usually have
    shots: list[Shot] = field(default_factory=list)
    unposed: list[str] = field(default_factory=list)  # the photos that were left out
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    points: Floats = field(default_factory=lambda: np.zeros((0, 3)))  # in the file's coordinates
    points_may_be_random: bool = False
    is_lined_up: bool = False  # its points were found on the splats

    def __post_init__(self) -> None:
        self.spaces = [Space(np.eye(4), self.up_axis)]  # the likeliest first, the file's own last

    def add(self, name: str, lens: Lens, pose: Floats) -> None:
        if (np.abs(pose) < 1e30).all() and np.linalg.det(pose[:3, :3]) > 0:
            self.shots.append(Shot(name, lens, pose))
        else:  # as a solver leaves a photo that it could not place
            self.unposed.append(name)

    def check_some_are_sound(self) -> None:
        """Refuse a file without one pose, and name the photos that have none."""
        if not self.unposed:
            return
        more = f" and {len(self.unposed) - 1:,} more" if self.unposed[1:] else ""
        fault = f"{self.path.name} has no rotation and position for {printable(self.unposed[0])}"
        if not self.shots:
            raise OctantError(f"{fault}{more}; pick a finished reconstruction.")
        self.warnings.append(f"{fault}{more}; only the other cameras were imported.")


def check_count(path: Path, count: int) -> None:
    if not count:
        raise OctantError(f"{path.name} holds no cameras; pick a finished reconstruction.")
    if count > MOST_CAMERAS:
        raise OctantError(
            f"{path.name} promises {count:,} cameras, over the limit of {MOST_CAMERAS:,}; "
            "split it, or copy it again."
        )
