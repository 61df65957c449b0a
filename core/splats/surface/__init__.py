"""A closed mesh of what a capture shows, from how much light its splats stop in each cell."""
