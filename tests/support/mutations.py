"""Damaged copies of a file. OCTANT_MUTATIONS is how many of each kind to make."""

import json
import os
import struct

import numpy as np

COUNT = int(os.environ.get("OCTANT_MUTATIONS", 15))
REMOVED = object()
VALUES = [REMOVED, None, "text", "", [], [[1], 2], {}, True, -1, 0, 1, 0.5, 99, 10**12, 10**400]
VALUES += [1e29, 1e308, 1e-320, float("nan"), "a\0\n%00", "\ud800", "//[", "data:;base64,A"]
# The size of the header, and where and how it states the length of the JSON that follows it.
_HEADERS = {
    b"glTF": (20, "<I", 12),
    b"subt": (24, "<Q", 8),
    **dict.fromkeys((b"b3dm", b"pnts"), (28, "<I", 12)),
    b"i3dm": (32, "<I", 12),
}


def of(data):
    yield from of_bytes(data)
    if data[:4] in _HEADERS or data.startswith(b"{"):
        yield from of_json(data)


def of_bytes(data):
    rng = np.random.default_rng(len(data))
    for _ in range(COUNT):
        copy, reach = bytearray(data), min(rng.choice([40, 400, 3000, len(data)]), len(data))
        for place in rng.integers(reach, size=rng.integers(1, 4)) * rng.choice([1, 1, -1]):
            copy[place] = rng.choice([0, 1, 127, 255, *b"019- ", rng.integers(256)])
        yield bytes(copy[: rng.integers(reach) if rng.random() < 0.15 else None])


def of_json(data):
    """One value at a time is replaced or removed, and the lengths in the header are put right."""
    start, kind, at = _HEADERS.get(data[:4], (0, "", 0))
    end = start + struct.unpack_from(kind, data, at)[0] if start else len(data)
    text = data[start:end].rstrip(b"\0 ") or b"{}"
    cases = [(path, value) for path in _paths(json.loads(text)) for value in VALUES]
    for index in np.random.default_rng(len(data)).permutation(len(cases))[:COUNT]:
        (*path, last), value = cases[index]
        owner = document = json.loads(text)
        for key in path:
            owner = owner[key]
        if value is REMOVED:
            del owner[last]
        else:
            owner[last] = value
        changed = json.dumps(document).encode()
        copy = bytearray(data[:start] + changed + data[end:])
        if start:
            struct.pack_into("<I", copy, 8, len(copy))
            struct.pack_into(kind, copy, at, len(changed))
        yield bytes(copy)


def _paths(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(min(len(value), 8)):
            yield (key,)
            yield from ((key, *rest) for rest in _paths(value[key]))
