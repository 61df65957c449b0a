import pytest


@pytest.fixture(autouse=True)
def _built_once(culling_nodes):
    """Nearly every test here adds a culling modifier."""
