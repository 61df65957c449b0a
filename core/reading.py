"""What every reader of files shares: turning a failed check into one sentence for the user."""

import base64
import gzip
import importlib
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
    """Turn what a reader finds wrong into a sentence that names the file."""
    try:
        with np.errstate(all="ignore"):  # readers deal with NaN themselves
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
    """Blame the file when a library call raises these errors. Keep our own code outside it."""
    try:
        yield
    except errors:
        raise Damaged(cause) from None


def decompressing() -> AbstractContextManager[None]:
    errors = zlib.error, gzip.BadGzipFile, zstandard.ZstdError
    return damaged_on(errors, "it cannot be decompressed")


def compiled_library(module: str, what: str, owner: str) -> Any:
    """Import a decoder when it is needed: some platforms have no wheel of it."""
    try:
        return importlib.import_module(module)
    except ImportError:
        package = module.partition(".")[0]
        raise OctantError(
            f"{owner} uses {what}, for which Octant has no decoder in this build of Blender; use "
            f"blender.org's for x64 or Apple silicon, or install {package} into its Python."
        ) from None


def fields(layout: str, data: bytes, at: int = 0) -> tuple[Any, ...]:
    """`struct.unpack_from`, with EOFError for data that is cut short."""
    if at + struct.calcsize(layout) > len(data):
        raise EOFError
    return struct.unpack_from(layout, data, at)


def parse_json(data: bytes, list_as: str = "") -> dict[str, Any]:
    """Parse a JSON object. Whole floats become ints, since 6.0 is as good an index as 6.

    With `list_as`, a list will do, and becomes an object's member of that name.
    """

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
    if list_as and isinstance(document, list):
        return {list_as: document}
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
