import cities
import pytest
from tile_server import Server


@pytest.fixture
def server(tmp_path):
    """A small city served on loopback, with the address of its tileset as `source`."""
    with Server(cities.city(tmp_path / "city", 2).parent) as running:
        running.source = f"{running.address}/tileset.json"
        yield running
