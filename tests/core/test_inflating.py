import gzip
import io
import sys

import bpy  # noqa: F401 (it loads the library)
import numpy as np
import pytest

from octant.core.inflating import gunzipped

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux builds export it")
PLAIN = np.random.default_rng(0).integers(0, 9, 50_000, np.uint8).tobytes()
PACKED = gzip.compress(PLAIN)


@pytest.mark.parametrize("name", ["", "scan.spz"])
def test_it_unpacks_what_zlib_packed(name):
    with gzip.GzipFile(name, "wb", fileobj=(file := io.BytesIO())) as stream:
        stream.write(PLAIN)
    assert gunzipped(file) == PLAIN


ODD = {
    "cut short": PACKED[:-99],
    "a changed byte": PACKED[:999] + bytes([PACKED[999] ^ 1]) + PACKED[1000:],
    "another sum": PACKED[:-8] + bytes(4) + PACKED[-4:],
    "too short a length": PACKED[:-4] + (99).to_bytes(4, "little"),
    "too long a length": PACKED[:-4] + (99_999).to_bytes(4, "little"),
    "two members": PACKED * 2,
    "only a header": PACKED[:10],
}


@pytest.mark.parametrize("kind", ODD)
def test_a_damaged_or_unusual_file_is_left_to_zlib(kind):
    assert gunzipped(io.BytesIO(ODD[kind])) is None
