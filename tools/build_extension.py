"""Build dist/octant-<version>.zip with its wheels, and validate it, with Blender's own builder."""

import argparse
import importlib.util
import subprocess
import sys
import tomllib
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def run(*arguments: object) -> None:
    subprocess.run([sys.executable, *map(str, arguments)], check=True, cwd=ROOT)


def download(wheels: Iterable[Path]) -> None:
    """Fetch wheels for any Python and platform, with one call of pip for each pair of those."""
    wanted = defaultdict(list)
    for wheel in wheels:
        name, version, python, _, platforms = wheel.stem.split("-")
        wanted[python[2:], platforms.split(".")[-1]].append(f"{name}=={version}")
    for (python, platform), names in wanted.items():
        target = [] if platform == "any" else ["--python-version", python, "--platform", platform]
        run("-m", "pip", "download", "-q", "--no-deps", "-d", "wheels", *target, *names)


def build(folder: Path) -> Path:
    manifest = tomllib.loads((ROOT / "blender_manifest.toml").read_text())
    download(Path(wheel) for wheel in manifest["wheels"] if not (ROOT / wheel).exists())
    bpy = importlib.util.find_spec("bpy")
    builder = next(Path(bpy.origin).parent.glob("*/scripts/addons_core/bl_pkg/cli/blender_ext.py"))
    folder.mkdir(parents=True, exist_ok=True)
    archive = folder.resolve() / f"octant-{manifest['version']}.zip"
    run(builder, "build", "--output-filepath", archive)
    run(builder, "validate", archive)
    return archive


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", default=ROOT / "dist")
    print(build(parser.parse_args().folder))
