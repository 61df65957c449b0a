"""The sidebar's Octant tab. Panels only draw."""

from . import culling, shots, splats

CLASSES = [*culling.CLASSES, *shots.CLASSES, *splats.CLASSES]
