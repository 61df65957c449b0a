"""Splat objects: their storage, their modifier and their look."""
