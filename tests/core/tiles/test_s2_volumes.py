"""S2 cells as bounding volumes."""

import json

import cities
import numpy as np
import pytest
import tile_files
from tile_views import Opened, viewer

from octant.core.reading import Damaged
from octant.core.tiles import volumes

# West, south, east and north in degrees, as the s2sphere package gives them.
BOUNDS = {
    "1": (-45.0, -45.0, 45.0, 45.0),
    "5": (-180.0, 35.26439, 180.0, 90.0),
    "7": (135.0, -45.0, -135.0, 45.0),
    "2c": (90.0, -45.0, 135.0, 0.0),
    "89c25": (-74.217933, 40.45771, -73.841906, 40.827707),
    "6b12b": (150.954007, -34.08269, 151.326854, -33.660344),
    "a4f": (-135.0, -78.285473, -106.606981, -70.652387),
    "47e66f": (2.277172, 48.855768, 2.373631, 48.938052),
}


def about(token):
    cell = {"token": token, "minimumHeight": 0, "maximumHeight": 90}
    return {"extensions": {"3DTILES_bounding_volume_S2": cell}}


def limits(volume):
    return np.degrees([*volume.low[:2], *volume.high[:2]])


def cell(token):
    return volumes.parse(about(token), np.eye(4))


@pytest.mark.parametrize("token", BOUNDS)
def test_a_cell_is_where_s2sphere_puts_it(token):
    assert np.abs((limits(cell(token)) - BOUNDS[token] + 180) % 360 - 180).max() < 1e-5


def test_a_quarter_of_a_face_is_its_child():
    quarter = cell("3").part(np.array([0.5, 0.5, 0]), np.ones(3))
    np.testing.assert_allclose(limits(quarter), limits(cell("34")))


@pytest.mark.parametrize("token", ["", "X", "0", "d", "2", "18", "1" * 17])
def test_a_token_of_no_cell_is_refused(token):
    with pytest.raises(Damaged, match="names no cell"):
        cell(token)


def test_an_implicit_tileset_divides_a_cell(tmp_path):
    source = tile_files.implicit(tmp_path)
    document = json.loads(source.read_text())
    document["root"] |= {"boundingVolume": about("89c25"), "geometricError": 1e5}
    source.write_text(json.dumps(document | {"extensionsRequired": ["3DTILES_bounding_volume_S2"]}))
    above, ground = (cities.placed_at(40.7, -74, height)[:3, 3] for height in (1e5, 0))
    with Opened(source) as opened:
        assert len(opened.settle(viewer(above, ground))) == 4 and not opened.faults
