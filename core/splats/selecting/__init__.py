"""Choosing splats by what they are and where: floaters, islands, the visible, the enclosed."""
