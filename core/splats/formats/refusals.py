"""The errors that every format shares."""

from pathlib import Path

from ...errors import OctantError
from ...reading import FETCH_AGAIN
from ..model import MAX_SPLATS, MAX_TILED_SPLATS, NothingToDraw

TRAINED_FILE = "pick the trainer's result, such as point_cloud/iteration_30000/point_cloud.ply"


class TooLarge(OctantError):
    """A sound capture that cannot be loaded whole, but can be streamed."""

    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(
            f"{path.name} {cause}; turn it into tiles with File > Import > Gaussian Splats as "
            "Tiles, bpy.ops.octant.stream_splats or `octant convert FILE FOLDER/tileset.json`."
        )
        self.path, self.cause = path, cause


def cut_short(path: Path, count: int) -> OctantError:
    return OctantError(
        f"{path.name} is cut short of the {count:,} splats in its header; {FETCH_AGAIN}."
    )


def check_count(path: Path, count: int) -> None:
    if count <= 0:
        kind = OctantError if count else NothingToDraw
        raise kind(f"{path.name} holds no splats; {TRAINED_FILE}.")
    if count > MAX_TILED_SPLATS:
        raise OctantError(
            f"{path.name} promises {count:,} splats, over the limit of {MAX_TILED_SPLATS:,}; "
            "split or decimate it."
        )


def check_loadable(path: Path, count: int) -> None:
    if count > MAX_SPLATS:
        raise TooLarge(path, f"has {count:,} splats, over the limit of {MAX_SPLATS:,} in memory")


def in_words(size: float) -> str:
    """A number of bytes."""
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:,.0f} MB"
