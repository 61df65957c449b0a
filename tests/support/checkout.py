"""Importing this makes the checkout the package `octant`, whatever else is installed."""

import importlib.util
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

if "octant" not in sys.modules:
    _spec = importlib.util.spec_from_file_location("octant", ROOT / "__init__.py")
    sys.modules["octant"] = importlib.util.module_from_spec(_spec)
    _spec.loader.exec_module(sys.modules["octant"])
