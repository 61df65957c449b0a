"""The `octant` command of the wheel, where Blender is a Python module."""

import os
import sys
from contextlib import suppress

from . import register, unregister


def main() -> int:
    register()
    import bpy

    from .addon.app.cli import parser

    status = parser.main(sys.argv[1:])
    if bpy.app.version < (5, 0):  # this module can hang at exit, and with it a farm's task
        unregister()
        with suppress(OSError):
            sys.stdout.flush()
        os._exit(status)
    return status


if __name__ == "__main__":
    sys.exit(main())
