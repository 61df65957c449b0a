import subprocess
import sys

import captures
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scenes import IMPORT_OCTANT

from octant.core.splats.model import SH_C0, Splats
from octant.core.splats.packing import Encoding, Layout, pack, unpack


@given(st.integers(0, 2**32 - 1), st.integers(0, 3), st.sampled_from([0.2, 1, 8]))
def test_packing_errs_by_half_a_step_at_most(seed, degree, spread):
    rng = np.random.default_rng(seed)
    rotation = rng.normal(size=(4, 200))
    rotation[:, :60] = rng.integers(-1, 2, (4, 60))  # ties, and the zero quaternion
    sh = rng.normal(0, spread, ((degree + 1) ** 2, 3, 200))
    parts = (
        rng.normal(size=(3, 200)),
        rng.uniform(-13, 11, (3, 200)),
        rotation,
        rng.normal(0, 5, 200),
    )
    splats = Splats(*(part.astype("f4") for part in (*parts, sh)))
    layout = Layout(Encoding.PACKED, degree)
    back = unpack(pack(splats, layout), layout)

    assert np.array_equal(back.position, splats.position)
    assert np.abs(back.log_scale - splats.log_scale).max() < 0.012
    assert np.abs(back.opacity - splats.opacity).max() < 0.501 / 255
    assert np.abs((back.unit_rotation * splats.unit_rotation).sum(axis=0)).min() > 0.99999
    reach = np.maximum(6 * SH_C0 * np.abs(sh[0]).max(axis=0), 1)
    assert (SH_C0 * np.abs(back.sh[0] - sh[0]) <= reach * 0.501 / 255).all()
    assert (np.abs(back.sh[1:] - sh[1:]) <= np.abs(sh[1:]).max(axis=(0, 1), initial=0) / 29).all()


@pytest.mark.parametrize("capture", ["generated", "yashica", "playbot"])
def test_size_and_packing_psnr(request, reference, capture):
    path = request.getfixturevalue(capture)
    original = reference.read_ply(path)
    camera = reference.orbit_camera(original)
    expected = reference.render(original, camera, 320, (320, 320))
    for quality, most_bytes, least_db in (("BALANCED", 56, 50), ("COMPACT", 32, 35)):
        result = captures.stored(path, quality)
        assert (
            sum(values.nbytes for values in result.attributes.values()) <= most_bytes * result.count
        )
        splats = captures.for_reference(
            reference, captures.unpacked(result.attributes, result.layout)
        )
        assert (
            reference.psnr(expected, reference.render(splats, camera, 320, (320, 320))) >= least_db
        )


def test_core_needs_no_blender():
    code = """
import pkgutil
for module in pkgutil.walk_packages(octant.core.__path__, "octant.core."):
    importlib.import_module(module.name)
assert "octant.core.splats.formats.ply" in sys.modules
assert not [m for m in sys.modules if m in ("bpy", "mathutils") or m.startswith("octant.addon")]
"""
    assert subprocess.run([sys.executable, "-c", IMPORT_OCTANT + code]).returncode == 0
