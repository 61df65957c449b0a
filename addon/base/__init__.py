"""Blender plumbing that knows no feature."""
