"""Thin operators: each reads its arguments, calls `addon` and reports."""

from importlib import import_module
from pkgutil import iter_modules

_MODULES = [import_module(f".{each.name}", __name__) for each in iter_modules(__path__)]
CLASSES = [cls for module in _MODULES for cls in getattr(module, "CLASSES", ())]
MENU_ENTRIES = [entry for module in _MODULES for entry in getattr(module, "MENU_ENTRIES", ())]
TOOLS = [tool for module in _MODULES for tool in getattr(module, "TOOLS", ())]
KEYMAP_ITEMS = [item for module in _MODULES for item in getattr(module, "KEYMAP_ITEMS", ())]
