"""Thin operators: each reads its arguments, calls `addon` and reports."""

from . import culling, splats

CLASSES = [*culling.CLASSES, *splats.CLASSES]
MENU_ENTRIES = splats.MENU_ENTRIES
