"""Changing some of a capture's stored splats, and keeping its tree and palette right."""
