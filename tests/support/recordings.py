"""What independent tools made of generated inputs, kept so that those tests need no tools.

Run as a script, with splat-transform on PATH and NODE_MODULES set, it records them anew.
"""

import json
import subprocess
import tempfile
from pathlib import Path

import checkout

# isort: split
import captures
import numpy as np
import other_renderer
from plyfile import PlyData, PlyElement

FOLDER = checkout.ROOT / "tests/data/recorded"
ORIGINAL = FOLDER / "original.ply"
CITY_SELECTION = FOLDER / "city-selection.json"
# The options with which splat-transform wrote each file from the original.
CONVERSIONS = {
    "sh3.compressed.ply": [],
    "v3.spz": ["--spz-version", "3"],
    "v4.spz": ["--spz-version", "4"],
    "v2.sog": ["--sog-version", "2"],
    "v3.sog": ["--sog-version", "3"],
    "decimated.ply": ["--decimate", "50%"],
    "splats.glb": [],
}


def write_twelve_properties(path):
    """A compressed PLY as early writers made it, with no colour ranges and no harmonics."""
    full = PlyData.read(FOLDER / "sh3.compressed.ply")
    names = list(full["chunk"].data.dtype.names[:12])
    chunk = np.rec.fromarrays([full["chunk"][name] for name in names], names=names)
    PlyData([PlyElement.describe(chunk, "chunk"), full["vertex"]]).write(path)
    return path


def record(scratch):
    def convert(source, name, *options):
        command = ["splat-transform", "-qw", "-g", "cpu", source, *options, FOLDER / name]
        subprocess.run(command, check=True)

    FOLDER.mkdir(exist_ok=True)
    captures.write_ply(ORIGINAL, captures.surface(300))  # a compressed PLY's chunk holds 256
    for name, options in CONVERSIONS.items():
        convert(ORIGINAL, name, *options)
    convert(write_twelve_properties(scratch / "old.ply"), "twelve-properties-decoded.ply")
    shown = other_renderer.shown(*other_renderer.city(scratch / "city"), scratch)
    CITY_SELECTION.write_text(json.dumps([sorted(names) for names in shown]) + "\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        record(Path(folder))
