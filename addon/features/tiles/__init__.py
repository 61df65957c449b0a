"""3D Tiles in Blender: a root object for each tileset, and the tiles that stream under it."""
