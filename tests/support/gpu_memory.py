"""How much memory the sorted viewport's textures take."""

from octant.addon.features.splats.sorted.sorters import ComputeSorter
from octant.addon.features.splats.sorted.textures import _CHANNEL_BYTES


def bytes_in(*textures):
    return sum(t.width * t.height * _CHANNEL_BYTES[t.format] for t in set(textures))


def of_ellipses(ellipses):
    """The bytes of one view's working textures, with those of its sorter."""
    total = bytes_in(*ellipses.textures.values())
    if isinstance(sorter := ellipses.sorter, ComputeSorter):
        total += bytes_in(*sorter._images.values(), *sorter._pairs)
    return total
