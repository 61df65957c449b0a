"""Finding a capture's cameras from any file or folder that a user would pick for them."""

import re
from pathlib import Path

from ...errors import OctantError
from ...progress import Job, part
from ...reading import reading
from . import colmap, documents
from .model import Shoot
from .photos import Photos

_COLMAP_FOLDERS = "", "0", "sparse/0", "sparse", "colmap/sparse/0", "sparse/[0-9]*", "[0-9]"
_DOCUMENTS = "cameras.json", "transforms.json", "transforms_train.json"


def read_cameras(picked: Path, photos: Path | None = None, as_written: bool = False) -> Job[Shoot]:
    """Read cameras, in the order of their photos' names, and find those photos."""
    with reading(picked.name):
        picked.stat()
        path = _choose(picked)
    finder = Photos(path.parent, photos)
    if path.suffix.lower() == ".json":
        job = documents.read(path, finder.size_of, as_written)
    else:
        job = colmap.read(path.parent, path.suffix)
    shoot = yield from part(job, 0, 0.8)
    shoot.shots.sort(key=lambda shot: re.sub("[0-9]+", lambda run: run[0].zfill(24), shot.name))
    for done, shot in enumerate(shoot.shots):
        shot.photo = finder.find(shot.name)
        yield 0.8 + 0.2 * done / len(shoot.shots)
    return shoot


def _choose(picked: Path) -> Path:
    """A JSON file, or a COLMAP model's file of cameras."""
    if picked.is_file() and picked.suffix.lower() == ".json":
        return picked
    folder = picked if picked.is_dir() else picked.parent
    extensions = (".txt", ".bin") if picked.suffix == ".txt" else (".bin", ".txt")
    found = (
        cameras
        for inner in _COLMAP_FOLDERS
        for extension in extensions
        for cameras in sorted(folder.glob(str(Path(inner, f"cameras{extension}"))))
    )
    models = sorted(found, key=lambda each: not each.with_stem("images").exists())
    listed = [folder / name for name in _DOCUMENTS if (folder / name).is_file()]
    # A trainer's own list is in the coordinates of its splats.
    own = [each for each in listed if picked.is_dir() and each.name == _DOCUMENTS[0]]
    if not (choices := own + models + listed):
        raise OctantError(
            f"{folder.name} holds no cameras; pick COLMAP's sparse/0, a transforms.json or a "
            "cameras.json."
        )
    return choices[0]
