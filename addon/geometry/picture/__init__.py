"""The nodes that draw a capture for a final render, pixel by pixel, as a splat viewer does."""
