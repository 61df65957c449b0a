"""The splat model, its packed form and its file formats."""
