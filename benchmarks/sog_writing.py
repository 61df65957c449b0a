"""The size and picture of Octant's SOG beside splat-transform's, which also reads Octant's back.

The picture is the mean PSNR of three views against the original, by the reference rasteriser.
splat-transform is found through SPLAT_TRANSFORM or PATH, and runs on the processor, where its full
palette for PLAYBOT is too slow to wait for: that capture gets a small one, on both sides.
"""

import subprocess
from pathlib import Path

import numpy as np
from common import SAMPLES, SCRATCH, playbot, splat_transform, table

from octant.core.progress import finish
from octant.core.splats.formats import codebooks

TURNS, PIXELS = (0.6, 2.7, 4.8), 320


def theirs(source, name, *options):
    if not (path := SCRATCH / name).exists() or name.endswith(".ply"):
        subprocess.run([splat_transform(), "-qw", "-g", "cpu", source, *options, path], check=True)
    return path


def ours(source, entries):
    import bpy  # noqa: F401

    from octant.addon.features.splats.exporting import convert

    every = codebooks.PALETTE_SIZES
    codebooks.PALETTE_SIZES = (entries,) if entries else every
    finish(convert(source, path := SCRATCH / "octant.sog"))
    codebooks.PALETTE_SIZES = every
    return path


def rows_of(name, source, palettes):
    import reference_render as reference

    original = reference.read_ply(source)
    cameras = [reference.orbit_camera(original, turn=turn) for turn in TURNS]

    def pictures(splats):
        return [reference.render(splats, each, PIXELS, (PIXELS, PIXELS)) for each in cameras]

    def row(writer, entries, path):
        got = pictures(reference.read_ply(theirs(path, "read-back.ply")))
        decibels = np.mean(list(map(reference.psnr, got, expected)))
        cells = f"{path.stat().st_size / 1000:,.0f} kB", f"{decibels:.1f} dB"
        palette = f"{entries:,}" if entries else "default"
        return [name, writer, palette, *cells]

    expected = pictures(original)
    for entries in palettes:
        options = ["--sh-palette-size", str(entries), "-i", "3"] if entries else []
        for version in "3" if entries else "23":
            path = theirs(
                source, f"{name}-{entries}-{version}.sog", "--sog-version", version, *options
            )
            yield row(f"splat-transform, version {version}", entries, path)
    for entries in dict.fromkeys([*palettes, 0]):
        yield row("Octant", entries, ours(source, entries))


if __name__ == "__main__":
    rows = [*rows_of("yashica", SAMPLES / "splats/brush-yashica-t4.ply", [1024, 0])]
    rows += rows_of("PLAYBOT", Path(playbot()), [1024])
    table(["Capture", "Writer", "SH palette", "Size", "PSNR"], rows)
