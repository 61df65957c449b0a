"""Captures whose true surface is known."""

import captures
import numpy as np


def discs(centres, normals, width, opacity=0.9, thickness=0.05):
    """The columns of a PLY. `thickness` is a share of the width."""
    count = len(centres)
    x, y, z = np.broadcast_to(normals, (count, 3)).T
    values = captures.columns(count, degree=1)
    values |= dict(zip("xyz", np.transpose(centres), strict=True))
    values |= {"rot_0": 1 + z + 1e-6, "rot_1": -y, "rot_2": x, "rot_3": 0}  # turns Z to the normal
    values |= {f"scale_{k}": np.log(width * share) for k, share in enumerate((1, 1, thickness))}
    values["opacity"] = np.log(opacity / (1 - opacity))
    return {name: np.broadcast_to(column, count).astype("f4") for name, column in values.items()}


def ball(count=3000, radius=1.0, centre=(0, 0, 0), **options):
    z, turn = (np.arange(count) + 0.5) / count * 2 - 1, np.arange(count) * 2.39996
    normals = np.column_stack(
        [np.sqrt(1 - z * z) * np.cos(turn), np.sqrt(1 - z * z) * np.sin(turn), z]
    )
    return discs(normals * radius + centre, normals, radius * np.sqrt(12 / count), **options)


def ground(across=50, half=1.0, height=0.0, **options):
    x, y = np.reshape(np.meshgrid(*[np.linspace(-half, half, across)] * 2), (2, -1))
    return discs(np.column_stack([x, y, 0 * x + height]), (0, 0, 1), 2 * half / across, **options)


def strays(count, spread, width, **options):
    centres = np.random.default_rng(1).uniform(-spread, spread, (count, 3))
    return discs(
        centres[np.abs(centres).max(axis=1) > 1.5], (0, 0, 1), width, thickness=1, **options
    )


def together(*parts):
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def without(values, unwanted):
    return {name: column[~unwanted] for name, column in values.items()}
