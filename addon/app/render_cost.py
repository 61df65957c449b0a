"""What a frame costs to prepare with culling off and on.

Each render is of a copy of the file, in a Blender of its own. So none finds another's caches or
freed memory, the user's file and last render are untouched, and Esc stops it at once.
"""

import json
import os
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import bpy

from ...core.errors import OctantError
from ...core.progress import Job
from ..base.preferences import MODULE
from . import verify

# The system's file and shader caches outlive a process, so each side counts its better run.
_CULLING = (True, False, False, True)
_WAIT_SECONDS = 0.05


def compare(scene: bpy.types.Scene) -> Job[tuple[tuple[float, float], tuple[int, int]]]:
    """The seconds and the peak bytes, each with culling off and then on."""
    runs: dict[bool, list[tuple[float, int]]] = {False: [], True: []}
    with tempfile.TemporaryDirectory(prefix="octant-") as name:
        copy = Path(name, "copy.blend")
        _save(copy)
        for number, culling in enumerate(_CULLING):
            runs[culling].append((yield from _run(scene, copy, culling, number / len(_CULLING))))
    off, on = (tuple(map(min, zip(*runs[each], strict=True))) for each in (False, True))
    return (off[0], on[0]), (int(off[1]), int(on[1]))


def _save(copy: Path) -> None:
    try:
        bpy.ops.wm.save_as_mainfile(filepath=str(copy), copy=True, compress=False)
    except RuntimeError:
        raise OctantError(
            f"A copy of the file could not be saved in {copy.parents[1]}; make room there."
        ) from None


def _run(scene: bpy.types.Scene, copy: Path, culling: bool, done: float) -> Job[tuple[float, int]]:
    answer = copy.with_name("answer.json")
    answer.unlink(missing_ok=True)
    trusted = bpy.context.preferences.filepaths.use_scripts_auto_execute
    order = {
        "copy": str(copy),
        "answer": str(answer),
        "scene_name": scene.name,
        "folder": str(Path(bpy.data.filepath).parent),
        "scripts": trusted and not bpy.app.autoexec_fail,
        "online": bpy.app.online_access,
        "culling": culling,
        "live": culling and verify.culls_live(scene),
    }
    with subprocess.Popen(
        _command(f"import_module('{__package__}.timed_render').main(**{order!a})"),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        # A Blender that is killed leaves its temporary files behind.
        env=os.environ | dict.fromkeys(("TMPDIR", "TEMP"), str(copy.parent)),
    ) as process:
        try:
            while process.returncode is None:
                yield done
                with suppress(subprocess.TimeoutExpired):
                    process.wait(_WAIT_SECONDS)
        finally:
            process.kill()
    found = json.loads(answer.read_text()) if answer.exists() else "Blender stopped: out of memory?"
    if isinstance(found, str):
        raise OctantError(
            f'Scene "{scene.name}" did not render with culling {"on" if culling else "off"} '
            f"({found}); mend that, or measure playback alone."
        )
    return found[0], found[1]


def _command(call: str) -> list[str]:
    code = f"from importlib import import_module; {call}"
    if bpy.app.binary_path:
        online = "--online-mode" if bpy.app.online_access else "--offline-mode"
        enable = f"import addon_utils; addon_utils.enable({MODULE!a}, default_set=True)"
        return [bpy.app.binary_path, "-b", online, "--python-expr", f"{enable}; {code}"]
    package = str(Path(__file__).parents[2] / "__init__.py")
    load = (
        "import bpy, sys, importlib.util as u; "
        f"spec = u.spec_from_file_location({MODULE!a}, {package!a}); "
        f"sys.modules[{MODULE!a}] = octant = u.module_from_spec(spec); "
        "spec.loader.exec_module(octant); octant.register()"
    )
    return [sys.executable, "-c", f"{load}; {code}"]
