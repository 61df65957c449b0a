"""Selecting some of a capture's splats, and changing them."""
