"""What more than one feature builds: instancers, points and splat meshes, with their nodes."""
