"""Giving meshes, scatters and textures only the detail that the picture can show."""
