"""Geometry and file formats on numpy alone. Nothing here imports bpy."""
