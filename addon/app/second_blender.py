"""Running one of Octant's functions in a Blender of its own.

There it finds no other render's caches or freed memory, so its time and peak memory are its own.
It cannot touch the user's file or last render, and Esc stops it at once.
"""

import os
import pickle
import subprocess
import sys
import tempfile
import threading
import traceback
from collections.abc import Callable, Generator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import bpy

from ...core.errors import OctantError
from ...core.progress import Job, finish
from ..base import preferences

_WAIT_SECONDS = 0.05


class StoppedError(OctantError):
    """The other Blender ended with no answer, as it does when it runs out of memory."""


def call(function: Callable[..., Any], *arguments: object) -> Job[Any]:
    """Give what the function returns there, or raise what it raises. It may itself be a job."""
    with tempfile.TemporaryDirectory(prefix="octant-", ignore_cleanup_errors=True) as name:
        folder = Path(name)
        settings = _settings_of(preferences.current())
        order = partial(function, *arguments), bpy.app.online_access, settings
        (progress := folder / "progress").touch()
        with subprocess.Popen(
            _command(f"import_module({__name__!a}).serve({name!a})"),
            stdin=subprocess.PIPE,  # for the order, whose keys must not reach the disk
            # A Blender that is killed leaves its temporary files behind.
            env=os.environ | dict.fromkeys(("TMPDIR", "TEMP"), name),
        ) as process:
            try:
                assert process.stdin
                pickle.dump(order, process.stdin)
                process.stdin.flush()
                while process.returncode is None:
                    yield progress.stat().st_size / 100
                    with suppress(subprocess.TimeoutExpired):
                        process.wait(_WAIT_SECONDS)
            finally:
                process.kill()
        if process.returncode or not (folder / "answer").exists():
            raise StoppedError(
                "A second Blender stopped before it was done, probably out of memory; "
                "close other programs, and retry."
            )
        answer, error = pickle.loads((folder / "answer").read_bytes())
    if error:
        raise error
    return answer


def serve(name: str) -> None:
    """Carry out the order, and answer in the folder. This runs in the second Blender."""
    folder = Path(name)
    fault: Exception | None = None
    with suppress(OSError):  # when memory runs out, Linux is to kill this one and not the user's
        Path("/proc/self/oom_score_adj").write_text("1000")
    try:
        function, online, settings = pickle.load(sys.stdin.buffer)
        threading.Thread(target=_end_with_caller, daemon=True).start()
        if not bpy.app.online_access_override:
            bpy.context.preferences.system.use_online_access = online
        _set(preferences.current(), settings)
        if isinstance(answer := function(), Generator):
            answer = finish(answer, lambda done: os.truncate(folder / "progress", int(100 * done)))
    except (OctantError, MemoryError) as error:
        answer, fault = None, error
    except Exception:
        answer, fault = None, RuntimeError(f"In a second Blender: {traceback.format_exc()}")
    (folder / "answer").write_bytes(pickle.dumps((answer, fault)))
    sys.stdout.flush()
    os._exit(0)  # freeing a large scene takes long


def _end_with_caller() -> None:
    os.read(0, 1)  # the pipe closes when the first Blender ends, even by a crash
    os._exit(1)


def _settings_of(owner: bpy.types.bpy_struct) -> dict[str, Any]:
    """Octant's preferences as they are now, since Blender saves them only when it quits."""
    found = {}
    for each in owner.bl_rna.properties:
        if each.is_runtime and owner.is_property_set(name := each.identifier):
            value = getattr(owner, name)
            found[name] = list(map(_settings_of, value)) if each.type == "COLLECTION" else value
    return found


def _set(owner: bpy.types.bpy_struct, settings: dict[str, Any]) -> None:
    for name, value in settings.items():
        if isinstance(value, list):
            getattr(owner, name).clear()
            for item in value:
                _set(getattr(owner, name).add(), item)
        else:
            setattr(owner, name, value)


def _command(statement: str) -> list[str]:
    code, module = f"from importlib import import_module; {statement}", preferences.MODULE
    if bpy.app.binary_path:
        online = "--online-mode" if bpy.app.online_access else "--offline-mode"
        enable = f"import addon_utils; addon_utils.enable({module!a}, default_set=True)"
        return [bpy.app.binary_path, "-b", online, "--python-expr", f"{enable}; {code}"]
    package = str(Path(__file__).parents[2] / "__init__.py")
    load = (
        "import bpy, sys, importlib.util as u; "
        f"spec = u.spec_from_file_location({module!a}, {package!a}); "
        f"sys.modules[{module!a}] = octant = u.module_from_spec(spec); "
        "spec.loader.exec_module(octant); octant.register()"
    )
    return [sys.executable, "-c", f"{load}; {code}"]
