"""The sidebar's Octant tab. Panels only draw."""

from . import culling, splats

CLASSES = [*culling.CLASSES, *splats.CLASSES]
