"""What splat files and tiles both need of glTF."""
