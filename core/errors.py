"""The one error that reaches the user."""


class OctantError(Exception):
    """Its message is one sentence: what failed, the cause and the way out."""
