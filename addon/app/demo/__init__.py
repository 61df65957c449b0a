"""`octant demo`: generated shots that show what Octant gains."""
