"""Splats stored in a mesh, and the modifier that draws them."""
