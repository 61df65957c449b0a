import captures
import numpy as np
import pytest
from captures import columns, read, write_ply
from hypothesis import given, settings
from hypothesis import strategies as st
from plyfile import PlyElement

from octant import OctantError
from octant.core.splats import model
from octant.core.splats.formats import ply_rows
from octant.core.splats.formats.opening import open_capture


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
    monkeypatch.setattr(ply_rows if text else model, "BLOCK", 7)
    values = columns()
    assert_holds(read(write_ply(tmp_path / "a.ply", values, text=text)), values, 3)


def test_text_as_windows_saves_it(tmp_path):
    values = columns(5, 0)
    path = write_ply(tmp_path / "a.ply", values, text=True, comments=["NAME"])
    text = path.read_text().replace("NAME", "Zoë's 庭") + "\n\n"
    text = text.replace("\n", " \n").replace("end_header", "\rend_header")
    path.write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert_holds(read(path), values, 0)


@pytest.mark.parametrize(
    ("comment", "axis"),
    [("", "NEGATIVE_Y"), ("Vertical axis: y", "NEGATIVE_Y"), ("Vertical Axis: z", "Z")],
)
def test_up_axis(tmp_path, comment, axis):
    assert (
        open_capture(write_ply(tmp_path / "a.ply", columns(), comments=[comment])).up_axis == axis
    )


def test_nan_is_dropped_and_counted_and_infinite_opacity_is_kept(tmp_path):
    values = columns()
    values["x"][0] = values["f_rest_9"][1] = values["opacity"][2] = np.nan
    values["opacity"][3] = np.inf
    result = captures.stored(write_ply(tmp_path / "a.ply", values), "BALANCED")
    assert (result.count, result.notes) == (47, ["3 splats with NaN were dropped"])
    assert captures.unpacked(result.attributes, result.layout).opacity[0] == 1


def test_binary_with_windows_lines_padded_counts_and_more_after_it(tmp_path):
    values = columns(5)
    faces = PlyElement.describe(np.array([([0, 1, 2],)] * 2, [("corners", "i4", 3)]), "face")
    path = write_ply(tmp_path / "a.ply", values, before=[faces], comments=["a comment"])
    header, end, rows = path.read_bytes().partition(b"end_header\n")
    header = (header + end).replace(b"vertex 5", b"vertex 0000005   ").replace(b"\n", b"\r\n")
    path.write_bytes(header + rows + b"trailing")
    assert_holds(read(path), values, 3)


@pytest.mark.parametrize("byte_order", "<>")
def test_lists_of_any_length_before_the_splats_are_passed_over(tmp_path, byte_order):
    rows = np.array([(np.arange(n), 1) for n in (3, 0, 300)], [("corners", "O"), ("flag", "u1")])
    faces, values = PlyElement.describe(rows, "face", {"corners": "i2"}), columns(5)
    path = write_ply(tmp_path / "a.ply", values, before=[faces], byte_order=byte_order)
    assert_holds(read(path), values, 3)
    path.write_bytes(path.read_bytes().replace(b"face 3", b"face 900"))
    with pytest.raises(OctantError, match="cut short of the 5 splats"):
        read(path)


def test_plain_colours_in_place_of_the_constant_term(tmp_path):
    values = {name: column for name, column in columns(3, 0).items() if "f_dc" not in name}
    values |= {name: np.array([0, 51, 255], "u1") for name in ("red", "green", "blue")}
    colour = read(write_ply(tmp_path / "a.ply", values)).sh[0] * 0.28209479 + 0.5
    np.testing.assert_allclose(colour, [[0, 0.2, 1]] * 3, atol=1e-6)


def test_two_scales_make_flat_discs(tmp_path):
    values = columns()
    del values["scale_2"]
    scale = np.exp(read(write_ply(tmp_path / "a.ply", values)).log_scale)
    np.testing.assert_allclose(scale[1], np.exp(values["scale_1"]))
    assert (scale[2] < scale[:2].min(axis=0) / 1000).all()


def test_the_3d_filter_is_folded_in(tmp_path):
    values = columns()
    before = read(write_ply(tmp_path / "a.ply", values))
    values["filter_3D"] = np.linspace(0, 0.2, 50, dtype="f4")
    after, variance = read(write_ply(tmp_path / "a.ply", values)), np.exp(2 * before.log_scale)
    widened = variance + values["filter_3D"] ** 2
    np.testing.assert_allclose(np.exp(2 * after.log_scale), widened, rtol=1e-5)
    faded = before.opacity * np.sqrt((variance / widened).prod(axis=0))
    np.testing.assert_allclose(after.opacity, faded, atol=1e-6)


def test_linear_opacity_above_one_grows_the_splat(tmp_path):
    values = columns(3)
    del values["opacity"]
    values["opacity_linear"] = np.array([0.25, 1, 2.5], "f4")
    splats = read(write_ply(tmp_path / "a.ply", values))
    np.testing.assert_allclose(splats.opacity, [0.25, 1, 1], rtol=1e-6)
    growth = np.exp(splats.log_scale[0] - values["scale_0"])
    assert (growth[:2] == 1).all() and 1.1 < growth[2] < 1.3


def test_long_and_zero_quaternions(tmp_path):
    values = columns(2)
    for i, pair in enumerate([(0, 0), (0, 30), (0, 0), (0, 40)]):
        values[f"rot_{i}"][:] = pair
    rotation = read(write_ply(tmp_path / "a.ply", values), "BALANCED").rotation
    np.testing.assert_allclose(rotation.T, [[1, 0, 0, 0], [0, 0.6, 0, 0.8]], atol=2e-3)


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
