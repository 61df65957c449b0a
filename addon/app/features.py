"""The features, in the order of their hooks: what makes objects, what hides, what reduces."""

from ..features.culling.feature import Culling
from ..features.detail.feature import Detail
from ..features.instancing.feature import Instancing
from ..features.splats.feature import Splats
from ..features.splats.sequences.feature import Sequences
from ..features.tiles.feature import Tiles

FEATURES = [Tiles(), Sequences(), Splats(), Instancing(), Culling(), Detail()]
