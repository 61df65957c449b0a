"""Set up a virtual environment in the checkout, then run `octant ...` or, with `test`, the tests.

It needs only Python and pip:  python tools/run.py demo  |  python tools/run.py test
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# Blender publishes its Python module for these alone.
SUPPORTED = ((3, 11), (3, 13))


def environment() -> Path:
    folder = Path(os.environ.get("OCTANT_VENV", ROOT / ".venv")).resolve()
    python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    stamp, wanted = folder / "installed-from", (ROOT / "pyproject.toml").read_text() + str(ROOT)
    if not stamp.exists() or stamp.read_text() != wanted:
        if not python.exists():
            if sys.version_info[:2] not in SUPPORTED:
                sys.exit("Run this with Python 3.13 (for Blender 5) or 3.11 (for Blender 4.5).")
            venv.create(folder, with_pip=True)
        print("Installing Blender's Python module and Octant; this happens once.", flush=True)
        if subprocess.call([python, "-m", "pip", "install", "-q", "-e", f"{ROOT}[test]"]):
            sys.exit("pip could not install Octant; its message is above.")
        stamp.write_text(wanted)
    return python


if __name__ == "__main__":
    command, *rest = sys.argv[1:] or ["--help"]
    modules = {"test": ["-m", "pytest"], "build": [ROOT / "tools/build_extension.py"]}
    arguments = [*modules.get(command, ["-m", "octant", command]), *rest]
    os.environ["OCTANT_PROGRAM"] = f"python {sys.argv[0]}"  # for commands that the demo suggests
    sys.exit(subprocess.call([environment(), *arguments], cwd=ROOT if command == "test" else None))
