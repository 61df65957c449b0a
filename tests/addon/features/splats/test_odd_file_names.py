"""Whatever a splat file is called, its object has a name and each report is one clear line."""

import sys

import bpy
import captures
import pytest
from splat_scenes import import_splats

pytestmark = [
    pytest.mark.usefixtures("scene"),
    pytest.mark.skipif(sys.platform != "linux", reason="other systems forbid these names"),
]


@pytest.mark.parametrize(
    ("file", "name"),
    [(".ply", "Splats"), ("A.COMPRESSED.PLY", "A"), ("a\nb.1.ply", "a b.1"), ("l\udce9.ply", "l")],
)
def test_an_odd_name_goes_in_and_out(tmp_path, file, name):
    path = captures.write_ply(tmp_path / file, captures.columns(20, 0))
    assert import_splats(path, lod=False).name == name
    path.unlink()
    assert bpy.ops.octant.export_splats(filepath=str(path)) == {"FINISHED"}
    assert captures.stored(path).count == 20


def test_a_path_that_names_no_file_is_refused_in_one_line(tmp_path):
    for operator, path, words in (
        (bpy.ops.octant.import_splats, "", "No splat file was given"),
        (bpy.ops.octant.import_splats, tmp_path / ("w" * 300), "name too long"),
        (bpy.ops.octant.import_splats, tmp_path / "a\nb\udce9c.ply", "a b c.ply cannot be read"),
        (bpy.ops.octant.export_splats, "", "No file name was given"),
        (bpy.ops.octant.export_splats, f"{tmp_path}/", "No file name was given"),
    ):
        with pytest.raises(RuntimeError, match=words):
            operator(filepath=str(path))
