"""All that reads or writes Blender data."""
