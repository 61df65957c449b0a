"""Making a proxy: time, triangles, and its distance from the surface that the capture shows."""

from pathlib import Path

import numpy as np
from common import (
    SAMPLES,
    isolated,
    megabytes,
    octant,
    peak_megabytes,
    playbot,
    run_parts,
    seconds,
    table,
)


def made(path):
    """The proxy's mesh, the best time of three, and the MiB that it added at most."""
    import bpy

    bpy.ops.wm.read_factory_settings(use_empty=True)
    octant.register()
    bpy.ops.octant.import_splats(filepath=path, lod=False)
    bpy.context.view_layer.update()
    Path("/proc/self/clear_refs").write_text("5")  # forgets the import's peak
    before = megabytes()
    time = min(seconds(bpy.ops.octant.make_proxy) for _ in range(3))
    return bpy.context.object.data, time, peak_megabytes() - before


def cost(path):
    mesh, time, memory = made(path)
    return time, f"{memory:,.0f}", f"{len(mesh.polygons):,}"


def accuracy(path):
    mesh, time, _ = made(path)
    import captures
    import reference_render
    import surface_distances

    splats = captures.for_reference(reference_render, captures.read(Path(path)))
    found = surface_distances.measure(splats, mesh)
    shares = [
        ", ".join(f"{share:.2%}" for share in np.percentile(each, [50, 90]))
        for each in (found.to_mesh, found.to_capture)
    ]
    return [f"{time:.1f}", f"{len(mesh.polygons):,}", *shares, f"{found.facing:.1%}"]


def distances():
    files = {
        "PLAYBOT": playbot(),
        "plant": str(SAMPLES / "splats/plant.splat"),
        "yashica": str(SAMPLES / "splats/brush-yashica-t4.ply"),
    }
    ways = [f"{way}: median, 90th percentile" for way in ("Capture to proxy", "Proxy to capture")]
    table(
        ["Capture", "Seconds", "Triangles", *ways, "Facing the eye"],
        [[name, *isolated(accuracy, path)] for name, path in files.items()],
    )


def scale():
    files = {"500,000": playbot(), "6,100,000": playbot(6_100_000)}
    costs = {count: isolated(cost, path) for count, path in files.items()}
    first = costs["500,000"][0]
    table(
        ["Splats", "Time, against the first row", "Peak memory added, MiB", "Triangles"],
        [[count, f"{time / first:.1f}x", *rest] for count, (time, *rest) in costs.items()],
    )


if __name__ == "__main__":
    run_parts(distances, scale)
