"""Draco, meshopt and KTX2, against what other tools decode of the same files."""

import io
import struct
import sys

import cities
import compressed_tiles
import mutations
import numpy as np
import pytest
import tile_files
import zstandard
from compressed_tiles import edited, read, textured
from PIL import Image
from tile_views import decoded

from octant import OctantError
from octant.core.pictures import to_linear

FILES = {
    **{name: read(f"{name}.glb") for name in ("draco", "meshopt", "instanced", "ktx2")},
    "etc1s": textured(read("etc1s.ktx2")).bytes(),
    "points": compressed_tiles.points(),
}


def corners(parts):
    """Every triangle's corners, with all that they carry, in an order that no codec changes."""
    rows = []
    for part in parts:
        mesh, at = part.geometry, part.geometry.triangles.ravel()
        for place in part.places:
            positions = mesh.positions[at] @ place[:3, :3].T + place[:3, 3]
            normals = mesh.normals[at] @ place[:3, :3].T
            normals /= np.linalg.norm(normals, axis=1, keepdims=True)
            middles = positions.reshape(-1, 3, 3).mean(axis=1).repeat(3, axis=0)
            rows.append(np.hstack([positions, middles, normals, mesh.uvs, mesh.colours[at]]))
    return np.concatenate(rows)


def assert_alike(ours, theirs, tolerance):
    gaps = np.abs(ours[:, None] - theirs).max(axis=2)
    assert len(ours) == len(theirs)
    assert max(gaps.min(axis=0).max(), gaps.min(axis=1).max()) < tolerance


def picture_of(folder, data):
    (picture,) = decoded(folder, data)[0].pictures
    return np.array(Image.open(io.BytesIO(picture.data)))


@pytest.mark.parametrize("name", ["draco", "meshopt", "instanced"])
def test_a_mesh_is_what_gltf_transform_decodes(tmp_path, name):
    parts = decoded(tmp_path, FILES[name])
    assert [len(part.places) for part in parts] == [3 if name == "instanced" else 1]
    assert_alike(corners(parts), corners(decoded(tmp_path, read(f"{name}-decoded.glb"))), 1e-5)
    assert_alike(corners(parts), corners(decoded(tmp_path, read("plain.glb"))), 0.02)


def test_cesiums_draco_sample_is_its_plain_one(samples, tmp_path):
    def positions(path):
        (part,) = decoded(tmp_path, (samples / "tiles" / path).read_bytes())
        points = part.geometry.positions[part.geometry.triangles.ravel()]
        return points - points.mean(axis=0)

    plain = positions("tools/BatchedWithBatchTable/batchedWithBatchTable.b3dm")
    assert_alike(positions("native/batchedWithBatchTable-draco.b3dm"), plain, 0.2)


def test_draco_outranks_the_counts_and_mode_beside_it(tmp_path):
    def misstate(document):
        for accessor in document["accessors"]:
            accessor["count"] = 7
        primitive = document["meshes"][0]["primitives"][0]
        primitive["mode"] = 5
        del primitive["indices"]

    ours = corners(decoded(tmp_path, edited(FILES["draco"], misstate)))
    np.testing.assert_array_equal(ours, corners(decoded(tmp_path, FILES["draco"])))


def test_the_fallback_of_meshopt_is_not_fetched(tmp_path):
    data = edited(FILES["meshopt"], lambda document: document["buffers"][1].update(uri="gone.bin"))
    assert len(corners(decoded(tmp_path, data))) == 288


@pytest.mark.parametrize("kind", ["pnts", "glb"])
def test_draco_points_keep_their_places_and_colours(tmp_path, kind):
    data, places, colours = FILES["points"], tile_files.PLACES, compressed_tiles.COLOURS / 255
    if kind == "glb":
        glb, attributes = cities.Glb(), {"POSITION": 0, "COLOR_0": 1}
        about = {"bufferView": glb.view(read("points.drc")), "attributes": attributes}
        primitive = {"attributes": attributes, "mode": 0}
        primitive["extensions"] = {"KHR_draco_mesh_compression": about}
        arrays = [{"componentType": each, "count": 25, "type": "VEC3"} for each in (5126, 5121)]
        glb.document |= {"accessors": arrays, "meshes": [{"primitives": [primitive]}]}
        data, places = glb.bytes(), places[:, [0, 2, 1]] * (1, -1, 1)
    (part,) = decoded(tmp_path, data)
    ours = np.hstack(
        [part.geometry.positions + part.places[0, :3, 3], part.geometry.colours[:, :3]]
    )
    assert_alike(ours, np.hstack([places, colours if kind == "glb" else to_linear(colours)]), 1e-3)


@pytest.mark.parametrize("name", ["etc1s", "uastc"])
def test_a_texture_is_what_three_js_transcodes(tmp_path, name):
    pixels = picture_of(tmp_path, textured(read(f"{name}.ktx2")).bytes())
    assert pixels.shape == (8, 16, 4) and pixels.tobytes() == read(f"{name}.rgba")


@pytest.mark.parametrize(("kind", "channels", "scheme"), [(29, 3, 0), (43, 4, 2)])
def test_a_ktx2_of_plain_pixels(tmp_path, kind, channels, scheme):
    pixels = compressed_tiles.pixels()[..., :channels]
    stored = zstandard.compress(pixels.tobytes()) if scheme else pixels.tobytes()
    header = struct.pack(
        "<9I32x3Q", kind, 1, 16, 8, 0, 0, 1, 1, scheme, 104, len(stored), pixels.size
    )
    data = read("uastc.ktx2")[:12] + header + stored
    np.testing.assert_array_equal(picture_of(tmp_path, textured(data).bytes()), pixels)


def test_a_sparse_array_replaces_its_rows(tmp_path):
    glb = cities.Glb().quads(cities.square())
    rows = {"bufferView": glb.view(b"\2"), "componentType": 5121}
    values = {"bufferView": glb.view(np.array([1, 7, -1], "<f4").tobytes())}
    glb.document["accessors"][0]["sparse"] = {"count": 1, "indices": rows, "values": values}
    (part,) = decoded(tmp_path, glb.bytes())
    assert (part.geometry.positions + part.places[0, :3, 3])[:, 2].tolist() == [0, 0, 7, 0]


def test_a_small_file_cannot_claim_gigabytes(tmp_path):
    def inflate(document):
        view = next(view for view in document["bufferViews"] if "extensions" in view)
        view["extensions"]["EXT_meshopt_compression"]["count"] = 3 << 30

    with pytest.raises(OctantError, match="over 1 GB once decoded"):
        decoded(tmp_path, edited(FILES["meshopt"], inflate))


@pytest.mark.parametrize(
    ("name", "module"), [("draco", "DracoPy"), ("meshopt", "meshopt"), ("ktx2", "opengl_basisu")]
)
def test_a_build_without_the_decoder_says_so(tmp_path, monkeypatch, name, module):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(OctantError, match=f"^tile.glb uses .* no decoder .*; .* install {module} "):
        decoded(tmp_path, FILES[name])


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("name", FILES)
def test_a_mutated_file_decodes_or_gets_a_sentence(tmp_path, name):
    for data in mutations.of(FILES[name]):
        try:
            decoded(tmp_path, data)
        except OctantError as error:
            assert ";" in str(error) and "bug" not in str(error)
