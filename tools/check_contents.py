"""Fail unless a wheel or an extension zip holds every source file, and no other code."""

import argparse
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
FOLDERS = ("addon", "core", "operators", "panels")
SUFFIXES = (".py", ".glsl")


def faults(archive: Path) -> list[str]:
    paths = [*ROOT.glob("*"), *(path for name in FOLDERS for path in (ROOT / name).rglob("*"))]
    source = {path.relative_to(ROOT).as_posix() for path in paths if path.suffix in SUFFIXES}
    with zipfile.ZipFile(archive) as opened:
        held = {n.removeprefix("octant/") for n in opened.namelist() if n.endswith(SUFFIXES)}
    return [
        *(f"{archive.name} lacks {name}." for name in sorted(source - held)),
        *(f"{archive.name} should not hold {name}." for name in sorted(held - source)),
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("archive", type=Path)
    sys.exit("\n".join(faults(parser.parse_args().archive)) or 0)
