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


def _load_or_build_nodes(library, build):
    """Building a large node group takes seconds, so the first test that does keeps it."""
    import bpy

    if library.exists():
        with bpy.data.libraries.load(str(library)) as (stored, wanted):
            wanted.node_groups = [name for name in stored.node_groups if name[0] != "."]
        bpy.data.libraries.remove(bpy.data.libraries[library.name])
    else:
        before = set(bpy.data.node_groups)
        build()
        bpy.data.libraries.write(str(library), set(bpy.data.node_groups) - before)


@pytest.fixture
def splat_nodes(scene, tmp_path_factory):
    """The usual splat node groups are in the file already."""
    import bpy
    import captures

    library = tmp_path_factory.getbasetemp() / "splat-nodes.blend"

    def build():
        scan = captures.write_ply(library.with_suffix(".ply"), captures.columns(5))
        for quality in ("BALANCED", "COMPACT", "LOSSLESS"):
            bpy.ops.octant.import_splats(filepath=str(scan), quality=quality)
        bpy.data.batch_remove([*bpy.data.objects, *bpy.data.meshes])

    _load_or_build_nodes(library, build)


@pytest.fixture
def matching_nodes(splat_nodes, tmp_path_factory):
    """The node groups of a matched capture are in the file already."""
    from octant.addon.geometry.picture.bounce_nodes import BOUNCE
    from octant.addon.geometry.picture.node_group import PICTURE

    library = tmp_path_factory.getbasetemp() / "matching-nodes.blend"
    _load_or_build_nodes(library, lambda: [each.tree("", {}) for each in (PICTURE, BOUNCE)])


@pytest.fixture
def culling_nodes(scene, tmp_path_factory):
    """The culling modifier's node group is in the file already."""
    from octant.addon.features.instancing.cull_nodes import CULLER

    library = tmp_path_factory.getbasetemp() / "culling-nodes.blend"
    _load_or_build_nodes(library, lambda: CULLER.tree("", {}))


@pytest.hookimpl(wrapper=True)
def pytest_cmdline_main():
    """bpy 4.5 hangs at exit while anything still refers to it, as pytest's own records can."""
    status = yield
    if "bpy" in sys.modules and sys.modules["bpy"].app.version < (5, 0):
        sys.stdout.flush()
        os._exit(int(status))
    return status
