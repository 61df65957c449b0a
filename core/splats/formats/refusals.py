"""The errors that every format shares."""

from pathlib import Path

from ...errors import OctantError
from ...reading import FETCH_AGAIN
from ..model import MAX_SPLATS, NothingToDraw

TRAINED_FILE = "pick the trainer's result, such as point_cloud/iteration_30000/point_cloud.ply"


def cut_short(path: Path, count: int) -> OctantError:
    return OctantError(
        f"{path.name} is cut short of the {count:,} splats in its header; {FETCH_AGAIN}."
    )


def check_count(path: Path, count: int) -> None:
    if count <= 0:
        kind = OctantError if count else NothingToDraw
        raise kind(f"{path.name} holds no splats; {TRAINED_FILE}.")
    if count > MAX_SPLATS:
        raise OctantError(
            f"{path.name} promises {count:,} splats, over the limit of {MAX_SPLATS:,}; "
            "split or decimate it."
        )
