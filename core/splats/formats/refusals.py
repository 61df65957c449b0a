"""The errors that every format shares."""

import struct
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import zstandard

from ...errors import OctantError
from ..model import MAX_SPLATS

FETCH_AGAIN = "export or copy it again"
TRAINED_FILE = "pick the trainer's result, such as point_cloud/iteration_30000/point_cloud.ply"

# What a library raises, or a lookup in JSON does, when a file is not as its format says.
_MALFORMED = (
    *(ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RuntimeError),
    *(struct.error, zlib.error, zipfile.BadZipFile, zstandard.ZstdError),
)


def cut_short(path: Path, count: int) -> OctantError:
    return OctantError(
        f"{path.name} is cut short of the {count:,} splats in its header; {FETCH_AGAIN}."
    )


def check_count(path: Path, count: int) -> None:
    if count <= 0:
        raise OctantError(f"{path.name} holds no splats; {TRAINED_FILE}.")
    if count > MAX_SPLATS:
        raise OctantError(
            f"{path.name} promises {count:,} splats, over the limit of {MAX_SPLATS:,}; "
            "split or decimate it."
        )


@contextmanager
def reading(path: Path) -> Iterator[None]:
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
