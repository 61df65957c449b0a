"""3D Tiles: the tree, what views need of it, and loading that."""
