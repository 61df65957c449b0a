"""Making splat files, and turning Octant's splats into the reference rasteriser's."""

import numpy as np
from plyfile import PlyData, PlyElement

from octant.addon.features.splats.importing import open_file
from octant.core.progress import finish
from octant.core.splats import packing, palette
from octant.core.splats.loading import Quality, load


def columns(count=50, degree=3, seed=0):
    rng = np.random.default_rng(seed)
    values = {axis: rng.normal(0, 1, count) for axis in "xyz"}
    values |= {f"f_dc_{i}": rng.normal(0, 1, count) for i in range(3)}
    values |= {f"f_rest_{i}": rng.normal(0, 0.1, count) for i in range(3 * (degree + 1) ** 2 - 3)}
    values["opacity"] = rng.uniform(-2, 4, count)
    values |= {f"scale_{i}": rng.uniform(-4, -1.5, count) for i in range(3)}
    values |= {f"rot_{i}": rng.normal(0, 1, count) for i in range(4)}
    return {name: column.astype("f4") for name, column in values.items()}


def surface(count, seed=0):
    """Like a trained capture: flat, long splats that overlap on a lumpy, patterned shell.

    Each is turned its own way, and has its own opacity and all three bands of harmonics.
    """
    rng, values = np.random.default_rng(seed + 1), columns(count, 3, seed)
    normal = rng.normal(size=(3, count))
    x, y, z = normal / np.linalg.norm(normal, axis=0)
    radius = 1 + 0.15 * np.sin(4 * x + 1) * np.cos(3 * y) + rng.normal(0, 0.01, count)
    values |= {"x": 1.3 * radius * x, "y": 0.8 * radius * y, "z": radius * z}
    width = np.log(np.sqrt(12 / count))
    for axis, offset in enumerate((0.1, -0.6, -2)):
        values[f"scale_{axis}"] = width + offset + rng.normal(0, 0.3, count)
    # This quaternion spins about Z, and then turns Z to the normal.
    half_spin = rng.uniform(0, np.pi, count)
    c, s = np.cos(half_spin), np.sin(half_spin)
    for k, part in enumerate(((1 + z) * c, x * s - y * c, x * c + y * s, (1 + z) * s)):
        values[f"rot_{k}"] = part
    for k in range(3):
        pattern = np.sin(5 * x + 2 * k) * np.cos(4 * y - k) + 0.4 * np.sign(np.sin(9 * z))
        values[f"f_dc_{k}"] = pattern + 0.15 * values[f"f_dc_{k}"]
    for k, direction in enumerate(rng.normal(0, 2, (45, 3))):
        values[f"f_rest_{k}"] = 0.1 * np.sin(direction @ (x, y, z)) + 0.3 * values[f"f_rest_{k}"]
    return {name: column.astype("f4") for name, column in values.items()}


def write_ply(path, values, before=(), after=(), **options):
    rows = np.rec.fromarrays(list(values.values()), names=list(values))
    PlyData([*before, PlyElement.describe(rows, "vertex"), *after], **options).write(path)
    return path


def stored(path, quality="LOSSLESS", **options):
    return finish(load(open_file(path), Quality(quality), **options))


def unpacked(attributes, layout):
    if layout.encoding == "PALETTE":
        attributes = palette.expand(attributes, layout)
    return packing.unpack(attributes, layout)


def read(path, quality="LOSSLESS"):
    result = stored(path, quality)
    return unpacked(result.attributes, result.layout)


def for_reference(reference, splats):
    parts = splats.position.T, np.exp(splats.log_scale.T), splats.unit_rotation.T, splats.opacity
    return reference.Splats(*(p.astype(float) for p in parts), splats.sh.transpose(2, 0, 1))


def picture(reference, splats, camera=None, size=128):
    splats = splats if isinstance(splats, reference.Splats) else for_reference(reference, splats)
    camera = reference.orbit_camera(splats) if camera is None else camera
    return reference.render(splats, camera, size, (size, size))


def assert_same(ours, theirs, tolerance=1e-4):
    """A quaternion and its negative are one rotation."""
    for name in ("position", "log_scale", "opacity", "sh"):
        pair = getattr(ours, name), getattr(theirs, name)
        np.testing.assert_allclose(*pair, atol=tolerance, rtol=1e-5, err_msg=name)
    agreement = np.abs((ours.unit_rotation * theirs.unit_rotation).sum(axis=0))
    np.testing.assert_allclose(agreement, 1, atol=tolerance)
