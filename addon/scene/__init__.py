"""Reading a scene: its cameras, bounds, lights and materials."""
