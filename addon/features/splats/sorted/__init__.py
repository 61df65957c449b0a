"""The sorted viewport: splats culled, sorted and blended on the GPU, as a viewer draws them."""
