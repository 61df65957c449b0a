import detailed
import pytest


@pytest.fixture
def studio(scene, tmp_path):
    return detailed.studio(scene, tmp_path)
