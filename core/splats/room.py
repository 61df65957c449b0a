"""Whether captures fit in this machine's memory, which is told before any of them is read."""

import ctypes
import os
import sys
from contextlib import suppress
from pathlib import Path

from .formats.refusals import TooLarge, in_words
from .loading import Quality
from .model import Capture, sh_count
from .packing import Encoding, Layout

_COPIES = 2  # of the stored splats at an import's peak: its own arrays, and the mesh
_WITH_LEVELS = 1.5


def check(captures: list[Capture], quality: Quality, lod: bool) -> None:
    needed, free = sum(bytes_needed(each, quality, lod) for each in captures), free_bytes()
    if needed > free:
        others = " with the other files" * (len(captures) > 1)
        cause = f"needs {in_words(needed)} of memory{others}, and {in_words(free)} is free"
        raise TooLarge(max(captures, key=lambda each: each.count).path, cause)


def bytes_needed(capture: Capture, quality: Quality, lod: bool) -> float:
    words = 6 + Layout(Encoding.PACKED, capture.sh_degree).sh_words
    if quality is Quality.LOSSLESS:
        words = 11 + 3 * sh_count(capture.sh_degree)
    return capture.count * 4 * words * _COPIES * (_WITH_LEVELS if lod else 1)


def free_bytes() -> float:
    """What a program could still get, swap included. Infinite where the system does not say."""
    with suppress(OSError, ValueError, LookupError):
        if sys.platform == "win32":
            status = (ctypes.c_uint64 * 8)(64)  # MEMORYSTATUSEX, which begins with its length
            if ctypes.windll.kernel32.GlobalMemoryStatusEx(status):
                return status[4]
        elif sys.platform == "linux":
            lines = dict(line.split(":") for line in Path("/proc/meminfo").read_text().splitlines())
            return sum(int(lines[name].split()[0]) for name in ("MemAvailable", "SwapFree")) * 1024
        else:  # macOS compresses and swaps whatever else is in memory
            return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return float("inf")
