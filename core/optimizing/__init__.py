"""Optimize Shot without Blender: what pays, which setup to try next, and the report."""
