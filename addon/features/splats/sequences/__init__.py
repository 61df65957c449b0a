"""Splat objects that show another file at each frame."""
