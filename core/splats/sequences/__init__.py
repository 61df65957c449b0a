"""Numbered splat files as the frames of one moving capture."""
