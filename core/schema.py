"""Checking that a JSON value has the form that its reader takes for granted.

A schema names only what is read, and is one of:

    {"key": schema}   an object; "key!" is required, "*" is every key, and null counts as absent
    [schema]          a list
    (schema, ...)     any one of these
    "accessors"       an index into the document's list of that name
    a function        which says whether the value will do
"""

import re
import sys
from collections.abc import Callable
from typing import Any

from .reading import Damaged, printable

LARGEST = 1e30  # float32 holds it, and float64 holds a product of several
_NUMERAL = re.compile(r"[+-]?[0-9]+(\.[0-9]*)?([eE][+-]?[0-9]+)?")


def check(value: Any, schema: Any, document: Any = None, name: str = "JSON") -> None:
    """Raise Damaged unless `value` fits, and drop its nulls. `document` has the indexed lists."""
    document = value if document is None else document
    if callable(schema):
        fits = schema(value)
    elif isinstance(schema, dict):
        if fits := isinstance(value, dict):
            _check_members(value, schema, document)
    elif isinstance(schema, list):
        if fits := isinstance(value, list):
            for each in value:
                check(each, schema[0], document, name)
    elif isinstance(schema, str):
        listed = document.get(schema)
        fits = whole(value) and isinstance(listed, list) and value < len(listed)
    else:
        chosen = [s for s in schema if (s(value) if callable(s) else type(s) is type(value))]
        if fits := bool(chosen):
            check(value, chosen[0], document, name)
    if not fits:
        raise Damaged(f"a value of '{printable(name)}' is of the wrong kind or out of range")


def _check_members(value: dict[str, Any], schema: dict[str, Any], document: Any) -> None:
    for marked, inner in schema.items():
        for key in list(value) if marked == "*" else (marked.rstrip("!"),):
            if value.get(key) is not None:
                check(value[key], inner, document, key)
            elif marked[-1] == "!":
                raise Damaged(f"it lacks '{key}'")
            else:
                value.pop(key, None)


def text(value: Any) -> bool:
    """A string with no lone surrogate, which JSON can spell and no name or label can hold."""
    return isinstance(value, str) and (
        value.isascii() or not any("\ud800" <= c <= "\udfff" for c in value)
    )


def whole(value: Any) -> bool:
    """A count, a length or an offset."""
    return type(value) is int and 0 <= value < 2**53


def finite(value: Any) -> bool:
    return isinstance(value, (int, float)) and abs(value) <= sys.float_info.max


def number(value: Any) -> bool:
    return isinstance(value, (int, float)) and abs(value) <= LARGEST


def numeral(value: Any) -> bool:
    """A finite number, which some writers put in quotes."""
    return finite(float(value) if isinstance(value, str) and _NUMERAL.fullmatch(value) else value)


def numbers(count: int, fits: Callable[[Any], bool] = number) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, list) and len(value) == count and all(map(fits, value))


def one_of(*allowed: object) -> Callable[[Any], bool]:
    return lambda value: value in allowed
