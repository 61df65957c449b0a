"""Run the benchmarks that docs/benchmarks.md names, and rewrite its tables.

python benchmarks/run.py                      all of them
python benchmarks/run.py octree tiles:flight  these scripts, or parts of them
"""

import importlib.metadata
import os
import platform
import re
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
PAGE = HERE.parent / "docs/benchmarks.md"
SECTION = re.compile(r"<!-- ([\w:]+) -->\n.*?<!-- end -->", re.DOTALL)


def machine():
    listing = Path("/proc/cpuinfo")
    named = listing.exists() and re.search(r"model name\s*: (.*)", listing.read_text())
    processor = named[1] if named else platform.processor()
    return f"{processor}, {os.cpu_count()} cores, Blender {importlib.metadata.version('bpy')}"


def tables_of(name):
    script, *part = name.split(":")
    command = [sys.executable, HERE / f"{script}.py", *part]
    printed = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    return "\n".join(re.findall(r"(?:^\|.*\n)+", printed, re.MULTILINE))


def rewrite(name):
    section = f"<!-- {name} -->\n{tables_of(name)}\n`{name}` on {machine()}\n<!-- end -->"
    print(section, flush=True)
    PAGE.write_text(
        SECTION.sub(lambda old: section if old[1] == name else old[0], PAGE.read_text())
    )


if __name__ == "__main__":
    names = SECTION.findall(PAGE.read_text())
    for wanted in sys.argv[1:] or names:
        chosen = [name for name in names if wanted in (name, name.partition(":")[0])]
        if not chosen:
            sys.exit(f"There is no benchmark {wanted}; choose from {', '.join(names)}.")
        for name in chosen:
            rewrite(name)
