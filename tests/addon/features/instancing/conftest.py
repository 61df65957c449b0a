import pytest


@pytest.fixture(autouse=True)
def _built_once(request):
    """Nearly every test here adds a culling modifier."""
    if not request.node.get_closest_marker("no_nodes"):
        request.getfixturevalue("culling_nodes")
