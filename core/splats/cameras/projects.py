"""What the files around a file of cameras say of the coordinates that its splats may be in."""

from contextlib import suppress
from pathlib import Path

import numpy as np

from ...arrays import Floats
from ...errors import OctantError
from ...progress import Job
from . import colmap, documents, points
from .model import Shoot, Shot, Space
from .photos import labels_of

TRAINED = "dataparser_transforms.json"

_COLMAP_FOLDERS = "", "0", "sparse/0", "sparse", "colmap/sparse/0", "colmap_sparse/0", "colmap_text"
_FURTHER_MODELS = "sparse/[0-9]*", "colmap/sparse/[0-9]*", "[0-9]"
_OWN_FOLDERS = {"colmap", "sparse"}
# What nerfstudio takes as applied where a project has colmap/sparse/0 and its file does not say.
_UNSTATED = np.array([[0.0, 1, 0, 0], [1, 0, 0, 0], [0, 0, -1, 0], [0, 0, 0, 1]])
_UNRECORDED = (
    "it does not say how it was moved from COLMAP's coordinates; "
    "if the splats were trained from a COLMAP model, pick that"
)


def models_in(folder: Path, extensions: tuple[str, str] = (".bin", ".txt")) -> list[Path]:
    """The file of cameras of each COLMAP model in a project, the one that trainers take first."""
    found: dict[Path, Path] = {}
    for inner in (*_COLMAP_FOLDERS, *_FURTHER_MODELS):
        paths = (sorted(folder.glob(str(Path(inner, f"cameras{end}")))) for end in extensions)
        for path in sorted((each for some in paths for each in some), key=_lacks_images):
            found.setdefault(path.parent, path)
    return sorted(found.values(), key=_lacks_images)


def add_spaces(shoot: Shoot) -> Job[None]:
    """Offer the spaces that the project's other files suggest, and take its points."""
    folder, own = shoot.path.parent, shoot.spaces[-1]
    if shoot.path.suffix != ".json" and shoot.path.stem == "images":
        while not (folder / TRAINED).is_file() and (
            folder.name in _OWN_FOLDERS or folder.name.isdigit()
        ):
            folder = folder.parent
        from_colmap, folded = [own], True
    elif own.up_axis == "Z":
        from_colmap = shoot.spaces[:-1]
        folded = bool(from_colmap) or (folder / "colmap/sparse/0").is_dir()
        if not from_colmap or not len(shoot.points):
            matched = yield from _matched_to_model(shoot)
            from_colmap = from_colmap or matched
        if folded and not from_colmap:
            from_colmap = [Space(np.linalg.inv(_UNSTATED), "NEGATIVE_Y")]
        is_synthetic = shoot.path.stem.startswith("transforms_")
        written = Space(own.matrix, "Z", own.notes, "" if is_synthetic else _UNRECORDED)
        shoot.spaces = [*from_colmap, written]
    else:  # a trainer's own list
        return
    if (folder / TRAINED).is_file():
        # Its transform starts from COLMAP's coordinates wherever nerfstudio knew the way to them.
        matrix, notes = documents.to_trained(folder / TRAINED), (f"it was placed by {TRAINED}",)
        starts = [*from_colmap, own] if folded else [own, *from_colmap]
        shoot.spaces[:0] = [Space(matrix @ each.matrix, "Z", notes) for each in starts]


def _lacks_images(cameras: Path) -> bool:
    return not cameras.with_stem("images").exists()


def _matched_to_model(shoot: Shoot) -> Job[list[Space]]:
    """The space of a COLMAP model of the same photos, whose points serve a shoot with none."""
    for path in models_in(shoot.path.parent):
        with suppress(OctantError):  # it was not asked for
            model = yield from colmap.read(path.parent, path.suffix)
            if (matrix := _similarity(shoot.shots, model.shots)) is not None:
                if not len(shoot.points):
                    back = np.linalg.inv(matrix[:3, :3])
                    shoot.points = (points.of_model(path.parent) - matrix[:3, 3]) @ back.T
                return [Space(matrix, "NEGATIVE_Y", ("it was matched to the COLMAP model",))]
    return []


def _similarity(shots: list[Shot], targets: list[Shot]) -> Floats | None:
    """The turn, scale and shift that take cameras to those of the same photos, if there is one."""
    ours, theirs = (
        dict(zip(labels_of([shot.name for shot in each]), each, strict=True))
        for each in (shots, targets)
    )
    if len(shared := sorted(ours.keys() & theirs.keys())) < 2:
        return None
    a, b = (np.array([each[name].pose for name in shared]) for each in (ours, theirs))
    turns = b[:, :3, :3] @ a[:, :3, :3].transpose(0, 2, 1)
    start, end = (each[:, :3, 3] - each[:, :3, 3].mean(axis=0) for each in (a, b))
    if not (start.any() and end.any()):
        return None
    matrix = np.eye(4)
    matrix[:3, :3] = turns.mean(axis=0) * np.linalg.norm(end) / np.linalg.norm(start)
    matrix[:3, 3] = (b[:, :3, 3] - a[:, :3, 3] @ matrix[:3, :3].T).mean(axis=0)
    missed = np.linalg.norm(start @ matrix[:3, :3].T - end) / np.linalg.norm(end)
    return matrix if max(missed, np.ptp(turns, axis=0).max()) < 1e-2 else None
