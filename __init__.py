"""Octant."""
