"""What every reader of files shares."""

import json
import struct
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePath
from typing import Any

import numpy as np
import zstandard

from .errors import OctantError

FETCH_AGAIN = "export or copy it again"

# What a library raises, or a lookup in JSON does, when a file is not as its format says.
_MALFORMED = (
    *(ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RuntimeError),
    *(struct.error, zlib.error, zipfile.BadZipFile, zstandard.ZstdError),
)


@contextmanager
def reading(path: PurePath) -> Iterator[None]:
    """Turns whatever a damaged file causes into one sentence. NaN is dealt with later."""
    try:
        with np.errstate(all="ignore"):
            yield
    except EOFError:
        raise OctantError(f"{path.name} is cut short; {FETCH_AGAIN}.") from None
    except (OSError, *_MALFORMED) as error:
        if isinstance(error, OSError) and error.strerror:
            cause = f"cannot be read ({error.strerror}); check its path"
        else:
            lacking = f"it lacks {error}" if isinstance(error, KeyError) else error
            cause = f"is damaged ({str(lacking).partition(chr(10))[0][:120]}); {FETCH_AGAIN}"
        raise OctantError(f"{path.name} {cause}.") from error


def parse_json(data: bytes) -> Any:
    """In JSON, 6.0 is as good a count or index as 6."""

    def number(text: str) -> float:
        value = float(text)
        return int(value) if value.is_integer() and abs(value) < 2**53 else value

    return json.loads(data, parse_float=number)
