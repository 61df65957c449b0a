"""A capture's own cameras, as Blender's."""
