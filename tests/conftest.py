import logging
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import reference_render
from checkout import ROOT
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("messages")

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def samples():
    folder = Path(os.environ.get("OCTANT_SAMPLES", ROOT.parent / "shared/data")).resolve()
    if not folder.is_dir():
        pytest.skip("the sample files are absent: set OCTANT_SAMPLES")
    return folder


@pytest.fixture(scope="session")
def reference():
    """The independent rasteriser."""
    return reference_render


@pytest.fixture(scope="session")
def generated(tmp_path_factory):
    """A capture that stands in for a trained one."""
    import captures

    path = tmp_path_factory.mktemp("generated") / "generated.ply"
    return captures.write_ply(path, captures.surface(8192))


@pytest.fixture(scope="session")
def garden(tmp_path_factory):
    import matched_shots

    return matched_shots.garden(tmp_path_factory.mktemp("garden") / "garden.ply")


@pytest.fixture(scope="session")
def yashica(samples):
    return samples / "splats/brush-yashica-t4.ply"


@pytest.fixture(scope="session")
def playbot(samples, tmp_path_factory):
    path = tmp_path_factory.mktemp("playbot") / "playbot.ply"
    subprocess.run([sys.executable, samples.parent / "tools/playbot_ply.py", path], check=True)
    return path


@pytest.fixture(scope="session")
def splat_transform():
    """PlayCanvas's converter, an independent reader and writer."""
    program = os.environ.get("SPLAT_TRANSFORM") or shutil.which("splat-transform")
    if not program:
        pytest.skip("no splat-transform: set SPLAT_TRANSFORM, or put it on PATH")

    def run(source, target, *options):
        subprocess.run([program, "-qw", "-g", "cpu", source, *options, target], check=True)
        return target

    return run


@pytest.fixture(scope="session")
def archive(tmp_path_factory):
    """The extension's zip. The first build in a checkout downloads its wheels."""
    folder = tmp_path_factory.mktemp("dist")
    subprocess.run([sys.executable, ROOT / "tools/build_extension.py", folder], check=True)
    return next(folder.glob("*.zip"))


@pytest.fixture(autouse=True)
def bugs():
    """The errors that Octant logs as its own. A test that causes one on purpose clears the list."""
    records, handler = [], logging.Handler(logging.ERROR)
    handler.emit = records.append
    logging.getLogger("octant").addHandler(handler)
    yield records
    logging.getLogger("octant").removeHandler(handler)
    assert not records, "\n".join(map(handler.format, records))


@pytest.fixture
def scene(capfd):
    """An empty file with Octant on. Blender swallows a handler's exception, so look for one."""
    import bpy

    import octant

    bpy.ops.wm.read_factory_settings(use_empty=True)
    octant.register()
    yield bpy.context.scene
    octant.unregister()
    output = "".join(capfd.readouterr())
    assert "Traceback" not in output, output


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """With OCTANT_ONE_CASE, run only the first case of each test, but for what versions decide."""
    if os.environ.get("OCTANT_ONE_CASE"):
        first = {item.nodeid.partition("[")[0]: item for item in reversed(items)}.values()
        whole = {"test_promises.py", "test_gpu_portability.py", "test_tile_streaming.py"}
        items[:] = [item for item in items if item in first or item.path.name in whole]


@pytest.hookimpl(wrapper=True)
def pytest_cmdline_main():
    """bpy 4.5 hangs at exit while anything still refers to it, as pytest's own records can."""
    status = yield
    if "bpy" in sys.modules and sys.modules["bpy"].app.version < (5, 0):
        sys.stdout.flush()
        os._exit(int(status))
    return status
