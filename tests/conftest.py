import importlib.util
import os
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

ROOT = Path(__file__).resolve().parent.parent

# The checkout is the package, whatever its folder is called and whatever is installed.
_spec = importlib.util.spec_from_file_location("octant", ROOT / "__init__.py")
sys.modules["octant"] = importlib.util.module_from_spec(_spec)
_spec.loader.exec_module(sys.modules["octant"])

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def samples():
    folder = Path(os.environ.get("OCTANT_SAMPLES", ROOT.parent / "shared/data")).resolve()
    if not folder.is_dir():
        pytest.skip("the sample files are absent: set OCTANT_SAMPLES")
    return folder
