"""Match Viewport: setting a scene up so that its renders show splats as a viewer does."""
