"""Measuring what a picture needs, by following light through a cheap version of the scene."""
