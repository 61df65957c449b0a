"""The most memory that this process has held."""

import ctypes
import re
import sys
from pathlib import Path


class _WindowsCounters(ctypes.Structure):
    """PROCESS_MEMORY_COUNTERS."""

    _fields_ = (
        ("size", ctypes.c_uint32),
        ("page_faults", ctypes.c_uint32),
        ("peak_working_set", ctypes.c_size_t),
        ("others", ctypes.c_size_t * 7),
    )


def peak_bytes() -> int:
    if sys.platform == "win32":
        counters, own_process = _WindowsCounters(), ctypes.c_void_p(-1)
        read = ctypes.windll.psapi.GetProcessMemoryInfo
        if not read(own_process, ctypes.byref(counters), ctypes.sizeof(counters)):
            raise ctypes.WinError()
        return counters.peak_working_set
    elif sys.platform == "darwin":
        import resource

        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    else:  # on Linux, `ru_maxrss` starts at the parent's peak
        return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])
