"""Repeated objects as instances: finding them, merging them, culling them, giving them back."""
