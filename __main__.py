"""The `octant` command of the wheel, where Blender is a Python module."""

import sys

from . import register


def main() -> int:
    register()
    from .addon.app.cli import parser

    return parser.main(sys.argv[1:])


if __name__ == "__main__":
    sys.exit(main())
