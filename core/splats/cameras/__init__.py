"""The cameras from which a capture was trained."""
