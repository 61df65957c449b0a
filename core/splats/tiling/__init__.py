"""Writing a capture as 3D Tiles with merged levels, with only a small part of it in memory."""
