"""The sidebar's Octant tab. Panels only draw.

Each module's `ORDER` places its panels: below 4 are those of the active object, which come first.
"""

from importlib import import_module
from pkgutil import iter_modules

_MODULES = [import_module(f".{each.name}", __name__) for each in iter_modules(__path__)]
_MODULES.sort(key=lambda module: getattr(module, "ORDER", 0))
CLASSES = [cls for module in _MODULES for cls in getattr(module, "CLASSES", ())]
HEADER_ENTRIES = [entry for module in _MODULES for entry in getattr(module, "HEADER_ENTRIES", ())]
