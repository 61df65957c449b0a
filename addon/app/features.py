"""The features, in the order in which their hooks run: those that make objects, then culling."""

from ..features.culling.feature import Culling
from ..features.instancing.feature import Instancing
from ..features.splats.feature import Splats
from ..features.tiles.feature import Tiles

FEATURES = [Tiles(), Splats(), Instancing(), Culling()]
