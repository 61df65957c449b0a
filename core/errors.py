"""The one error that reaches the user, and the log that takes everything else."""

import logging

log = logging.getLogger("octant")


class OctantError(Exception):
    """Its message is one sentence: what failed, the cause and the way out."""


def as_user_error(error: BaseException, subject: str) -> OctantError:
    """Any error but an OctantError is a bug of ours: log it, and quote none of it to the user."""
    if isinstance(error, OctantError):
        return error
    log.error("%s met a bug in Octant", subject, exc_info=error)
    return OctantError(f"{subject} met a bug in Octant; please report it, with the console's log.")
