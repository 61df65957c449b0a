"""Readers that turn splat files into the one splat model."""
