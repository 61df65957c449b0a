"""Unpacking gzip with the libdeflate in Blender's OpenEXR, which takes 60% of zlib's time.

Only Linux builds are known to export it, so whoever calls this must be able to do without.
"""

import ctypes
import os
import sys
import zlib
from ctypes import byref, c_size_t, c_void_p
from typing import IO

import numpy as np

from .reading import fields

_LIBRARIES = [f"libOpenEXRCore.so.{version}" for version in (32, 33, 34)]
_MOST = 128 << 20  # bytes: it cannot work in pieces, so nothing is shown until it has unpacked all
_ARGUMENTS = c_void_p, c_void_p, c_size_t, c_void_p, c_size_t, c_void_p, c_void_p
_HEADER, _TRAILER, _HAS_NAME = 10, 8, 8


def gunzipped(file: IO[bytes]) -> memoryview | None:
    """The contents of a gzip file. None if it is large, unusual or damaged, or there is no way."""
    size = file.seek(0, os.SEEK_END)
    if not _HEADER + _TRAILER < size <= _MOST or not (library := _library()):
        return None
    file.seek(size - _TRAILER)
    checksum, length = fields("<II", file.read(_TRAILER))
    if length > _MOST:
        return None
    file.seek(0)
    data = file.read(size - _TRAILER)
    if data[3] & ~_HAS_NAME:
        return None
    start = data.find(0, _HEADER) + 1 if data[3] else _HEADER
    packed, plain, used = np.frombuffer(data, "u1")[start:], np.empty(length, "u1"), c_size_t()
    if not (state := library.libdeflate_alloc_decompressor()):
        return None
    fault = library.libdeflate_deflate_decompress_ex(
        state, packed.ctypes.data, len(packed), plain.ctypes.data, length, byref(used), None
    )
    library.libdeflate_free_decompressor(state)
    is_whole = not fault and used.value == len(packed) and zlib.crc32(plain.data) == checksum
    return plain.data if is_whole else None


def _library() -> ctypes.CDLL | None:
    if sys.platform != "linux":
        return None
    for name in _LIBRARIES:
        try:
            library = ctypes.CDLL(name, os.RTLD_NOLOAD)
            library.libdeflate_alloc_decompressor.restype = c_void_p
            library.libdeflate_free_decompressor.argtypes = [c_void_p]
            library.libdeflate_deflate_decompress_ex.argtypes = _ARGUMENTS
        except (OSError, AttributeError):
            continue
        return library
    return None
