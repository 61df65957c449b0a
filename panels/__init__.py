"""The sidebar's Octant tab. Panels only draw."""

from . import culling, instancing, shots, splats, tiles

CLASSES = [*culling.CLASSES, *shots.CLASSES, *instancing.CLASSES, *splats.CLASSES, *tiles.CLASSES]
HEADER_ENTRIES = shots.HEADER_ENTRIES
