"""The place of a tileset on disk, where it appears whole or not at all."""

import errno
import json
import os
import re
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from ...errors import OctantError
from ..formats.refusals import in_words
from .describing import GENERATOR

_OURS = re.compile(r"(\d+|top)/\d+\.glb|\d+\.json")
_MOST_BYTES = 64 << 20  # of a tileset that Octant could have written


class Destination:
    """A tileset's JSON, and beside it a folder of tiles whose name is new each time.

    So an earlier result stays whole until the JSON is replaced, and no cache mixes the two.
    """

    def __init__(self, path: Path) -> None:
        self.path, token = path, secrets.token_hex(4)
        self._stem = re.sub(r"[^A-Za-z0-9_-]", "_", path.stem)[:64]
        self.tiles = path.with_name(f"{self._stem}-{token}")
        self.work = path.with_name(f".octant-{token}")

    def check(self, needed: int) -> None:
        """Refuse what would fail later, or would cost the user a file."""
        with self._explained():
            self.earlier_tiles()
            near = next(each for each in self.path.absolute().parents if each.exists())
            if (free := shutil.disk_usage(near).free) < needed:
                raise OctantError(
                    f"{self.path.name} needs {in_words(needed)} free, and its disk has "
                    f"{in_words(free)}; make room, or choose another disk."
                )

    @contextmanager
    def opened(self) -> Iterator[None]:
        """Make the folder to work in. At the end it goes, and so do others that are left empty."""
        with self._explained():
            made = [each for each in self.path.absolute().parents if not each.exists()]
            try:
                (self.work / self.tiles.name).mkdir(parents=True)
                yield
            finally:
                shutil.rmtree(self.work, ignore_errors=True)
                for folder in made:
                    with suppress(OSError):
                        folder.rmdir()

    def publish(self, text: str) -> None:
        """Move the tiles out of the folder of work, and put the JSON in place."""
        earlier = self.earlier_tiles()
        (draft := self.work / "draft").write_text(text)
        (self.work / self.tiles.name).rename(self.tiles)
        try:
            draft.replace(self.path)
        except BaseException:
            shutil.rmtree(self.tiles, ignore_errors=True)
            raise
        if earlier and earlier.is_dir() and not earlier.is_symlink():
            for each in [*earlier.glob("*/*"), *earlier.glob("*"), earlier]:
                with suppress(OSError):  # a folder with a user's file in it stays
                    is_ours = _OURS.fullmatch(each.relative_to(earlier).as_posix())
                    each.unlink() if is_ours else each.rmdir()

    def earlier(self) -> dict[str, Any]:
        """What Octant noted in the tileset that is there now. Empty if there is none of its own."""
        with suppress(OSError, ValueError, LookupError, TypeError, RecursionError):
            if self.path.is_file() and self.path.stat().st_size < _MOST_BYTES:
                extras = json.loads(self.path.read_bytes())["asset"]["extras"][GENERATOR]
                return extras if isinstance(extras["tiles"], str) else {}
        return {}

    def earlier_tiles(self) -> Path | None:
        """The tiles of an earlier result. Those of a renamed copy still belong to its original."""
        name = self.earlier().get("tiles", "")
        if not name and os.path.lexists(self.path):
            raise OctantError(
                f"{self.path} exists, and is no tileset that Octant wrote; choose another folder."
            )
        is_own = re.fullmatch(f"{self._stem}-[0-9a-f]{{8}}", name)
        return self.path.with_name(name) if is_own else None

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            way_out = "make room" if error.errno == errno.ENOSPC else "choose another place"
            raise OctantError(
                f"{self.path.name} was not written ({error.strerror}); {way_out}."
            ) from None
