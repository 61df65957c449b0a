"""Keeping simulations' disk caches with a .blend, which finds them only by its own name."""

import shutil
from pathlib import Path

from ...core.errors import OctantError


def beside(blend: str | Path) -> Path:
    return Path(blend).with_name(f"blendcache_{Path(blend).stem}")


def copy(source: str, target: Path) -> None:
    """Give the .blend `target` the caches of `source`. A link would let a render rewrite them."""
    if source and beside(source).is_dir() and beside(source).resolve() != beside(target).resolve():
        try:
            shutil.copytree(beside(source), beside(target), dirs_exist_ok=True)
        except OSError:
            raise OctantError(
                f"The simulation caches in {beside(source).name} could not be copied to "
                f"{target.parent}; make room there."
            ) from None
