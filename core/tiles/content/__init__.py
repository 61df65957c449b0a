"""From the files of a tile to arrays."""
