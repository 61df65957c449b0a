"""Finding the photos that a file of cameras names."""

import os
import re
from contextlib import suppress
from itertools import takewhile
from pathlib import Path, PurePosixPath

_EXTENSIONS = {".jpg", ".jpeg", ".png", ".tif", ".tiff", ".exr", ".webp", ".bmp"}
_FOLDERS = "images", "", "images_2", "images_4", "images_8", "input"  # as trainers lay them out
_LEVELS = 3  # from sparse/0 up to the project


class Photos:
    def __init__(self, beside: Path, chosen: Path | None = None) -> None:
        """Look in the `chosen` folder, or else in the usual ones around that of the cameras."""
        projects = [beside, *beside.parents][:_LEVELS] + _trained_from(beside)
        usual = [project / name for project in projects for name in _FOLDERS]
        self._folders = [chosen] if chosen else [each for each in usual if os.path.isdir(each)]  # noqa: PTH112
        self._listed: dict[Path, dict[str, str]] = {}

    def find(self, name: str) -> Path | None:
        """A name may lack its extension or have another, and its folders may have been dropped."""
        written = PurePosixPath(name.replace("\\", "/"))
        parts = [part for part in written.parent.parts if part != "/"]
        for start in range(len(parts) + 1):
            for folder in (each.joinpath(*parts[start:]) for each in self._folders):
                files = self._files_in(folder)
                if found := files.get(written.name.lower()) or files.get(_stem(written).lower()):
                    return Path(os.path.normpath(folder / found))
        return None

    def size_of(self, name: str) -> tuple[int, int] | None:
        import imbuf  # it exists only once bpy has been imported

        with suppress(ValueError, OSError):  # a photo that cannot be read is as good as absent
            return imbuf.load(str(path)).size if (path := self.find(name)) else None
        return None

    def _files_in(self, folder: Path) -> dict[str, str]:
        """The photos there, by name and by stem, in lower case."""
        if folder not in self._listed:
            files = self._listed[folder] = {}
            with suppress(OSError, ValueError):
                found = sorted(
                    each for each in folder.iterdir() if each.suffix.lower() in _EXTENSIONS
                )
                files |= {each.stem.lower(): each.name for each in found}
                files |= {each.name.lower(): each.name for each in found}
        return self._listed[folder]


def labels_of(names: list[str]) -> list[str]:
    """Photos' names without their extensions, and with only the folders that tell them apart."""
    paths = [PurePosixPath(name.replace("\\", "/")) for name in names]
    stems = [_stem(path) for path in paths]
    if len(set(stems)) == len(stems):
        return stems
    levels = zip(*(path.parent.parts for path in paths), strict=False)
    shared = len(list(takewhile(lambda folders: len(set(folders)) == 1, levels)))
    return ["/".join((*path.parent.parts[shared:], _stem(path))) for path in paths]


def _stem(path: PurePosixPath) -> str:
    return path.stem if path.suffix.lower() in _EXTENSIONS else path.name


def _trained_from(folder: Path) -> list[Path]:
    """The project that 3DGS names beside its cameras.json."""
    with suppress(OSError):
        settings = (folder / "cfg_args").read_text(errors="replace")
        return [Path(path) for path in re.findall(r"source_path='([^']+)'", settings)]
    return []
