"""Thin operators: each reads its arguments, calls `addon` and reports."""

from . import culling, shots, splats

CLASSES = [*culling.CLASSES, *shots.CLASSES, *splats.CLASSES]
MENU_ENTRIES = splats.MENU_ENTRIES
