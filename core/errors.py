"""The one error that reaches the user, and the log that takes everything else."""

import logging
import re
import traceback
from collections.abc import Iterator
from contextlib import contextmanager

log = logging.getLogger("octant")
secrets: set[str] = set()  # the values of queries and headers, which the log leaves out

_SHORTEST_SECRET = 5  # or a version such as "2" would take the line numbers with it
_LOGIN_OR_QUERY = re.compile(r"(?<=://)[^/\s]+(?=@)|(?<=\S\?)[^\s'\"]+")


class OctantError(Exception):
    """An error for the user, in one sentence: what failed, the cause and the way out."""


class Bugs:
    """Logs each bug once, for repeated work where one bug would flood the log."""

    def __init__(self) -> None:
        self._logged: set[object] = set()

    def as_user_error(self, error: BaseException, subject: str) -> OctantError:
        if isinstance(error, OctantError):
            return error
        if isinstance(error, MemoryError):
            return OctantError(f"{subject} ran out of memory; close other programs, and retry.")
        places = [(frame.f_code, line) for frame, line in traceback.walk_tb(error.__traceback__)]
        if (bug := (type(error), *places)) not in self._logged:
            self._logged.add(bug)
            log.error("%s met a bug in Octant", subject, exc_info=error)
        return OctantError(
            f"{subject} met a bug in Octant; please report it, with the console's log."
        )

    @contextmanager
    def logged(self, subject: str) -> Iterator[None]:
        """Log an error and go on, where no operator is there to report it."""
        try:
            yield
        except (OctantError, MemoryError) as error:
            if (sentence := str(self.as_user_error(error, subject))) not in self._logged:
                self._logged.add(sentence)
                log.warning("Octant: %s", sentence)
        except Exception as error:
            self.as_user_error(error, subject)


def as_user_error(error: BaseException, subject: str) -> OctantError:
    """The sentence for any error. All but an OctantError is a bug: logged, and never quoted."""
    return Bugs().as_user_error(error, subject)


def _hide_secrets(record: logging.LogRecord) -> bool:
    """Mask keys and passwords in a logged traceback, since users post the log with reports."""
    if record.exc_info:
        text = "".join(traceback.format_exception(*record.exc_info)).rstrip()
        for secret in sorted(secrets.copy(), key=len, reverse=True):
            text = text.replace(secret, "***") if len(secret) >= _SHORTEST_SECRET else text
        record.exc_text = _LOGIN_OR_QUERY.sub("***", text)
    return True


log.addFilter(_hide_secrets)


def summary_of(faults: list[str]) -> str:
    """The first of some sentences about failures, and how many others there are."""
    return faults[0] + (f" {len(faults) - 1:,} more failed." if len(faults) > 1 else "")
