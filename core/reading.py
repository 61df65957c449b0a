"""What every reader of files shares. A file is blamed only by a check that it has failed."""

import base64
import gzip
import json
import struct
import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any
from urllib.parse import unquote_to_bytes

import numpy as np
import zstandard

from .errors import OctantError

FETCH_AGAIN = "export or copy it again"
_LONGEST_QUOTE = 200


class Damaged(Exception):
    """What is wrong with the file that is being read, as a clause in our own words."""


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Puts the file's name to what its reader finds wrong. NaN is dealt with later."""
    try:
        with np.errstate(all="ignore"):
            yield
    except EOFError:
        raise OctantError(f"{name} is cut short; {FETCH_AGAIN}.") from None
    except Damaged as cause:
        raise OctantError(f"{name} is damaged ({cause}); {FETCH_AGAIN}.") from None
    except OSError as error:
        if not error.strerror:
            raise
        raise OctantError(f"{name} cannot be read ({error.strerror}); check its path.") from None


@contextmanager
def damaged_on(errors: tuple[type[Exception], ...], cause: str) -> Iterator[None]:
    """For a call into a library, which raises these for bad data. Our own code stays outside."""
    try:
        yield
    except errors:
        raise Damaged(cause) from None


def decompressing() -> AbstractContextManager[None]:
    errors = zlib.error, gzip.BadGzipFile, zstandard.ZstdError
    return damaged_on(errors, "it cannot be decompressed")


def fields(layout: str, data: bytes, at: int = 0) -> tuple[Any, ...]:
    """Like `struct.unpack_from`."""
    if at + struct.calcsize(layout) > len(data):
        raise EOFError
    return struct.unpack_from(layout, data, at)


def parse_json(data: bytes) -> dict[str, Any]:
    """In JSON, 6.0 is as good a count or index as 6."""

    def number(text: str) -> float:
        value = float(text)
        return int(value) if value.is_integer() and abs(value) < 2**53 else value

    try:
        document = json.loads(data, parse_float=number)
    except json.JSONDecodeError as error:
        raise Damaged(f"its JSON breaks at line {error.lineno}, column {error.colno}") from None
    except ValueError:
        raise Damaged("its JSON is not Unicode, or holds an endless number") from None
    except RecursionError:
        raise Damaged("its JSON is nested too deeply") from None
    if not isinstance(document, dict):
        raise Damaged("its JSON is not an object")
    return document


def embedded_bytes(uri: str) -> bytes:
    """What a data: address holds."""
    kind, _, text = uri.partition(",")
    with damaged_on((ValueError,), "the data in one of its addresses cannot be decoded"):
        return base64.b64decode(text) if kind.endswith(";base64") else unquote_to_bytes(text)


def printable(text: str) -> str:
    """Words from a file, fit for a one-line message or a name in Blender."""
    return "".join(c if c.isprintable() else " " for c in text[:_LONGEST_QUOTE])
