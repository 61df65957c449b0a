"""What the benchmarks share: the checkout as `octant`, timing, and one process for each side."""

import importlib.util
import json
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SAMPLES = Path(os.environ.get("OCTANT_SAMPLES", ROOT.parent / "shared/data")).resolve()
TOOLS = SAMPLES.parent / "tools"
SCRATCH = Path(tempfile.gettempdir()) / "octant-benchmarks"

_spec = importlib.util.spec_from_file_location("octant", ROOT / "__init__.py")
sys.modules["octant"] = octant = importlib.util.module_from_spec(_spec)
_spec.loader.exec_module(octant)
sys.path.append(str(ROOT / "tests/support"))
SCRATCH.mkdir(exist_ok=True)


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def best_of(repeats, work):
    return min(seconds(work) for _ in range(repeats))


def peak_megabytes():
    status = Path("/proc/self/status")
    if status.exists():  # Linux hands a parent's ru_maxrss on to its children
        return int(status.read_text().partition("VmHWM:")[2].split()[0]) / 2**10
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def megabytes():
    return int(Path("/proc/self/status").read_text().partition("VmRSS:")[2].split()[0]) / 2**10


def worker_megabytes():
    """The peak of the tile worker, which is this process's one child."""
    children = Path(f"/proc/self/task/{os.getpid()}/children").read_text().split()
    states = (Path(f"/proc/{child}/status").read_text() for child in children)
    peaks = (each.partition("VmHWM:")[2].split()[0] for each in states if "VmHWM" in each)
    return sum(map(int, peaks)) / 2**10


def isolated(function, *arguments):
    """Call one of the running script's functions in a fresh process, so peaks do not mix."""
    script = Path(sys.argv[0]).resolve()
    code = (
        f"import json, sys; sys.path.insert(0, {str(script.parent)!r}); import {script.stem} as m;"
        f"print('\\nRESULT', json.dumps(m.{function.__name__}(*{arguments!r})), flush=True);"
        "import os; os._exit(0)"
    )
    output = subprocess.run([sys.executable, "-c", code], check=True, stdout=subprocess.PIPE)
    return json.loads(output.stdout.decode().rpartition("\nRESULT ")[2].splitlines()[0])


def playbot(splats=None):
    """The PLAYBOT capture as a PLY, tiled to a number of splats if one is given."""
    path = SCRATCH / f"playbot-{splats or 'original'}.ply"
    if not path.exists():
        count = ["--splats", str(splats)] if splats else []
        subprocess.run([sys.executable, TOOLS / "playbot_ply.py", path, *count], check=True)
    return str(path)


def tiled_playbot(splats):
    """The tileset.json of `playbot(splats)`. A PLY that was made only for it is deleted."""
    from octant.core.progress import finish
    from octant.core.splats.formats.opening import open_capture
    from octant.core.splats.tiling.converting import convert

    path = SCRATCH / f"playbot-{splats}-tiles/tileset.json"
    if not path.exists():
        was_there, source = (SCRATCH / f"playbot-{splats}.ply").exists(), Path(playbot(splats))
        finish(convert(open_capture(source, whole=False), path))
        if not was_there:
            source.unlink()
    return str(path)


def splat_transform():
    return os.environ.get("SPLAT_TRANSFORM") or shutil.which("splat-transform")


def table(header, rows):
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
    print()


def run_parts(*parts):
    """Those named on the command line, or all."""
    for part in parts:
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
