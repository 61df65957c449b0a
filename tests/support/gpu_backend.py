"""Choosing the GPU back end of the bpy module, which takes no `--gpu-backend`. For Linux."""

import ctypes
import subprocess
from pathlib import Path

_NUMBERS = {"OPENGL": 1, "VULKAN": 8}


def use(name):
    """Call Blender's own setters, which it does not export, before it has started the GPU."""
    maps = [line.split() for line in Path("/proc/self/maps").read_text().splitlines()]
    span, *_, module = next(each for each in maps if each[-1].endswith("bpy/__init__.so"))
    symbols = subprocess.run(["nm", module], capture_output=True, text=True, check=True).stdout
    for line in symbols.splitlines():
        if "GPU_backend_type_selection_set" in line and not line.endswith(".cold"):
            address = int(span.partition("-")[0], 16) + int(line.split()[0], 16)
            ctypes.CFUNCTYPE(None, ctypes.c_int)(address)(_NUMBERS[name])
