"""Levels of detail: a tree of merged splats, and the cut through it that a view needs."""
