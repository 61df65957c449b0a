"""Hiding the objects that a view does not need."""
