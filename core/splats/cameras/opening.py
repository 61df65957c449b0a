"""Finding a capture's cameras from any file or folder that a user would pick for them."""

import re
from contextlib import suppress
from pathlib import Path

from ...errors import OctantError
from ...progress import Job, part
from ...reading import reading
from . import colmap, documents, placing, points, projects
from .model import Shoot
from .photos import Photos
from .placing import Subject

_OWN_LIST, _TRANSFORMS = "cameras.json", ("transforms.json", "transforms_train.json")


def read_cameras(
    picked: Path,
    photos: Path | None = None,
    as_written: bool = False,
    subject: Subject | None = None,
    turn: str = "AUTO",
) -> Job[Shoot]:
    """Read cameras, in the order of their photos' names, place them, and find those photos."""

    def placed(path: Path) -> Job[Shoot]:
        if path.suffix.lower() == ".json":
            job = documents.read(path, Photos(path.parent, photos).size_of)
        else:
            job = colmap.read(path.parent, path.suffix)
        shoot = yield from part(job, 0, 0.6)
        shoot.check_some_are_sound()
        if subject and path.suffix.lower() != ".json":
            shoot.points = points.of_model(path.parent)
        if as_written:
            del shoot.spaces[:-1]
        else:
            yield from part(projects.add_spaces(shoot), 0.6, 1)
        placing.place(shoot, subject, turn)
        return shoot

    with reading(picked.name):
        picked.stat()
        first, *others = _choices(picked, as_written)
    shoot = yield from part(placed(first), 0, 0.8)
    for path in others if subject else ():
        with suppress(OctantError):  # it was not asked for
            if not shoot.is_lined_up:
                other = yield from part(placed(path), 0.8, 0.8)
                shoot = other if other.is_lined_up else shoot
    models = [each.parent for each in others if each.suffix != ".json"]
    if models and first.suffix != ".json" and not shoot.is_lined_up:
        shoot.notes.append(f"{models[0].parent.name}/{models[0].name} holds another model")
    shoot.shots.sort(key=lambda shot: re.sub("[0-9]+", lambda run: run[0].zfill(24), shot.name))
    finder = Photos(shoot.path.parent, photos)
    for done, shot in enumerate(shoot.shots):
        shot.photo = finder.find(shot.name)
        yield 0.8 + 0.2 * done / len(shoot.shots)
    return shoot


def _choices(picked: Path, as_written: bool) -> list[Path]:
    """JSON files and COLMAP models' files of cameras, the likeliest first."""
    if picked.is_file() and picked.suffix.lower() == ".json":
        return [picked]
    folder = picked if picked.is_dir() else picked.parent
    extensions = (".txt", ".bin") if picked.suffix == ".txt" else (".bin", ".txt")
    models = projects.models_in(folder, extensions)
    own, listed = (
        [folder / name for name in names if (folder / name).is_file()]
        for names in ([_OWN_LIST], _TRANSFORMS)
    )
    if picked.is_file() and picked.suffix in extensions:
        choices = models + own + listed
    elif as_written or (folder / projects.TRAINED).is_file():
        choices = own + listed + models
    else:  # a trainer's own list is in the coordinates of its splats
        choices = own + models + listed
    if not choices:
        raise OctantError(
            f"{folder.name} holds no cameras; pick COLMAP's sparse/0, a transforms.json or a "
            "cameras.json."
        )
    return choices
