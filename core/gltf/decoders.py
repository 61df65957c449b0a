"""Draco, meshopt and Basis Universal: bytes in, arrays out, on any thread.

Each is a compiled wheel that lets go of the interpreter while it works. Blender's own libraries do
not serve: the bpy 5 wheels lack the bridge to Draco, and 4.5 has neither meshopt nor KTX2.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..reading import Damaged, compiled_library, damaged_on


@dataclass(frozen=True)
class DracoGeometry:
    attributes: dict[int, NDArray[Any]]  # by their ids, each (points, width)
    triangles: NDArray[np.uint32] | None

    def attribute(self, key: int) -> NDArray[Any]:
        if key not in self.attributes:
            raise Damaged("its Draco data lacks an attribute")
        return self.attributes[key]


def draco(data: bytes, owner: str) -> DracoGeometry:
    library, cause = compiled_library("DracoPy", "Draco", owner), "its Draco data cannot be decoded"
    if not data.startswith(b"DRACO"):
        raise Damaged(cause)
    with damaged_on((library.FileTypeException, ValueError, TypeError, RuntimeError), cause):
        decoded = library.decode(data)
        attributes = {each["unique_id"]: each["data"] for each in decoded.attributes}
        faces = getattr(decoded, "faces", None)
    return DracoGeometry(
        {key: values for key, values in attributes.items() if values is not None},
        None if faces is None else np.asarray(faces, np.uint32),
    )


def meshopt(data: bytes, count: int, stride: int, mode: str, filter_: str, owner: str) -> bytes:
    if not count:
        return b""
    library = compiled_library("meshopt", "meshopt", owner)
    with damaged_on((ValueError, RuntimeError), "its meshopt data cannot be decoded"):
        return library.decode_gltf_buffer(data, count, stride, mode, filter_).tobytes()


def basis(data: bytes, owner: str) -> NDArray[np.uint8]:
    """The largest level of an ETC1S or UASTC texture in KTX2, as (height, width, 3 or 4)."""
    library = compiled_library("opengl_basisu", "KTX2", owner)
    with damaged_on((ValueError, IndexError), "a KTX2 image in it cannot be decoded"):
        texture = library.open(data)
        return texture.transcode(library.Target.RGBA8).data[..., : 3 + texture.has_alpha]
