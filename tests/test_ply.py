import captures
import numpy as np
import pytest
from captures import columns, read, write_ply
from hypothesis import given, settings
from hypothesis import strategies as st
from plyfile import PlyElement

from octant import OctantError
from octant.core.splats.formats import ply


def assert_holds(splats, values, stored_degree):
    def stack(prefix, count):
        return np.array([values[f"{prefix}_{i}"] for i in range(count)], "f4").reshape(
            count, len(splats)
        )

    np.testing.assert_array_equal(splats.position, [values[axis] for axis in "xyz"])
    np.testing.assert_array_equal(splats.log_scale, stack("scale", 3))
    np.testing.assert_array_equal(splats.rotation, stack("rot", 4))
    np.testing.assert_array_equal(splats.logit_opacity, values["opacity"])
    np.testing.assert_array_equal(splats.sh[0], stack("f_dc", 3))
    each = (stored_degree + 1) ** 2 - 1
    higher = stack("f_rest", 3 * each).reshape(3, each, len(splats)).swapaxes(0, 1)
    np.testing.assert_array_equal(splats.sh[1:], higher[:15])


@settings(max_examples=60)
@given(
    st.integers(0, 4),
    st.sampled_from([{"text": True}, {"byte_order": "<"}, {"byte_order": ">"}]),
    st.sampled_from(["f4", "f8"]),
    st.booleans(),
    st.randoms(use_true_random=False),
)
def test_any_layout_reads_the_same(tmp_path_factory, degree, options, kind, extras, random):
    values = columns(20, degree)
    items = [(name, column.astype(kind)) for name, column in values.items()]
    if extras:
        items += [(name, np.zeros(20, "f4")) for name in ("nx", "ny", "nz")]
        items += [("label", np.ones(20, "u1"))]
    random.shuffle(items)
    other = [PlyElement.describe(np.zeros(3, [("a", "f4")]), "camera")] * extras
    path = write_ply(tmp_path_factory.mktemp("ply") / "a.ply", dict(items), before=other, **options)
    assert_holds(read(path), values, degree)
    assert captures.stored(path).notes == ["SH degree 4 was cut to 3"] * (degree == 4)


@pytest.mark.parametrize("text", [False, True])
def test_blocks_join_up(tmp_path, monkeypatch, text):
    monkeypatch.setattr(ply, "BLOCK_ROWS", 7)
    values = columns()
    assert_holds(read(write_ply(tmp_path / "a.ply", values, text=text)), values, 3)


def test_text_as_windows_saves_it(tmp_path):
    values = columns(5, 0)
    path = write_ply(tmp_path / "a.ply", values, text=True, comments=["NAME"])
    text = path.read_text().replace("NAME", "Zoë's 庭") + "\n\n"
    path.write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert_holds(read(path), values, 0)


@pytest.mark.parametrize(
    ("comment", "axis"),
    [("", "NEGATIVE_Y"), ("Vertical axis: y", "NEGATIVE_Y"), ("Vertical Axis: z", "Z")],
)
def test_up_axis(tmp_path, comment, axis):
    assert (
        ply.open_ply(write_ply(tmp_path / "a.ply", columns(), comments=[comment])).up_axis == axis
    )


def test_nan_is_dropped_and_counted_and_infinite_opacity_is_kept(tmp_path):
    values = columns()
    values["x"][0] = values["f_rest_9"][1] = values["opacity"][2] = np.nan
    values["opacity"][3] = np.inf
    result = captures.stored(write_ply(tmp_path / "a.ply", values), "BALANCED")
    assert (result.count, result.notes) == (47, ["3 splats with NaN were dropped"])
    assert captures.unpacked(result.attributes, result.layout).opacity[0] == 1


def plain(path, faces=False):
    face = PlyElement.describe(np.array([([0, 1, 2],)], [("vertex_indices", "i4", 3)]), "face")
    write_ply(
        path, {name: np.zeros(3, "f4") for name in ("x", "y", "z", "red")}, after=[face] * faces
    )


def edited(change, **options):
    return lambda path: path.write_bytes(change(write_ply(path, columns(), **options).read_bytes()))


BAD_FILES = {
    "plain point cloud": plain,
    "is a mesh": lambda path: plain(path, faces=True),
    "is empty": lambda path: path.touch(),
    "cannot be read": lambda path: None,
    "does not begin with": lambda path: path.write_text("solid cube"),
    "damaged header": edited(lambda data: data[:200]),
    "cut short of the 50 ": edited(lambda data: data[:-1]),
    "cut short of the 51 ": edited(
        lambda data: data.replace(b"vertex 50", b"vertex 51"), text=True
    ),
    "cut short of the 150,000,000": edited(lambda d: d.replace(b"vertex 50", b"vertex 150000000")),
    "over the limit": edited(lambda data: data.replace(b"vertex 50", b"vertex 99999999999")),
    "holds no splats": edited(lambda data: data.replace(b"vertex 50", b"vertex 0")),
    "lacks rot_3": edited(lambda data: data.replace(b"rot_3", b"other")),
    "no whole SH degree": edited(lambda data: data.replace(b"f_rest_44", b"other")),
    "damaged row": edited(lambda data: data[:-30] + b" what " + data[-30:], text=True),
}


@pytest.mark.parametrize("cause", BAD_FILES)
def test_a_bad_file_gets_one_sentence(tmp_path, cause):
    BAD_FILES[cause](tmp_path / "bad.ply")
    with pytest.raises(OctantError, match=rf"^bad\.ply .*{cause}.*; .*\.$"):
        read(tmp_path / "bad.ply")


@settings(max_examples=300)
@given(
    st.booleans(),
    st.lists(st.tuples(st.integers(0, 1100), st.binary(max_size=3)), max_size=3),
    st.integers(0, 4000),
)
def test_a_mutated_file_imports_or_gets_our_error(tmp_path_factory, text, edits, length):
    path = write_ply(tmp_path_factory.mktemp("ply") / "a.ply", columns(8, 1), text=text)
    data = bytearray(path.read_bytes())
    for place, new in edits:
        data[place : place + 1] = new
    path.write_bytes(data[:length])
    try:
        assert np.isfinite(read(path, "BALANCED").position).all()
    except OctantError as error:
        assert str(error).startswith("a.ply ")
