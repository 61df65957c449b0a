"""Thin operators: each reads its arguments, calls `addon` and reports."""

from . import culling, instancing, shots, splat_files, splats, tiles

CLASSES = [
    *culling.CLASSES,
    *shots.CLASSES,
    *instancing.CLASSES,
    *splat_files.CLASSES,
    *splats.CLASSES,
    *tiles.CLASSES,
]
MENU_ENTRIES = [*splat_files.MENU_ENTRIES, *tiles.MENU_ENTRIES]
