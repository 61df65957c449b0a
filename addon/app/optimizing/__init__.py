"""Optimize Shot: trying what Octant offers on a copy of a scene, and keeping what pays."""
