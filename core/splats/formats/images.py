"""Images of data, decoded by what Blender ships."""

import importlib.util
import tempfile
from pathlib import Path

import numpy as np

from ...arrays import Ints
from ...errors import OctantError
from ...reading import Damaged, damaged_on

_UNDECODABLE = "an image in it cannot be decoded"


def pixels(data: bytes, most: int, opened: Path) -> Ints:
    """(pixels, 4) bytes, row by row from the top, with no colour multiplied by its alpha."""
    if not data.startswith((b"RIFF", b"\x89PNG")):
        raise Damaged("an image in it is neither WebP nor PNG")
    # Linux distributions build Blender without OpenImageIO's module.
    values = (
        _by_openimageio(data, most)
        if importlib.util.find_spec("OpenImageIO")
        else _by_imbuf(data, opened)
    )
    if values is None or values.shape[-1] < 3:
        raise Damaged(_UNDECODABLE)
    values = values.reshape(-1, values.shape[-1])
    return values if values.shape[1] == 4 else np.pad(values, ((0, 0), (0, 1)), constant_values=255)


def _by_openimageio(data: bytes, most: int) -> Ints | None:
    import OpenImageIO

    options = OpenImageIO.ImageSpec()
    options["oiio:UnassociatedAlpha"] = 1
    with tempfile.TemporaryDirectory() as folder:  # its Python binding reads only files
        path = Path(folder) / ("image.webp" if data.startswith(b"RIFF") else "image.png")
        path.write_bytes(data)
        image = OpenImageIO.ImageInput.open(str(path), options)
        try:
            fits = image and image.spec().width * image.spec().height <= most
            return image.read_image("uint8") if fits else None
        finally:
            OpenImageIO.geterror()
            if image:
                image.geterror()
                image.close()


def _by_imbuf(data: bytes, opened: Path) -> Ints:
    import imbuf

    if not hasattr(imbuf.types.ImBuf, "with_buffer"):
        raise OctantError(
            f"{opened.name} has images that this build of Blender cannot decode; "
            "use one from blender.org, or convert it to a PLY."
        )
    with damaged_on((ValueError,), _UNDECODABLE):
        image = imbuf.load_from_buffer(data)
    with image.with_buffer() as rows:
        return np.array(rows)[::-1].astype(np.uint8)
