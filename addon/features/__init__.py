"""One folder for each feature. They never import one another."""
