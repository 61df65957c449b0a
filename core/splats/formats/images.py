"""Images of data, decoded by the OpenImageIO that Blender ships."""

import tempfile
from pathlib import Path

import numpy as np

from ...arrays import Ints


def pixels(data: bytes, most: int) -> Ints:
    """(pixels, 4) bytes, row by row from the top, with no colour multiplied by its alpha."""
    import OpenImageIO  # only SOG needs it, and it takes a while to load

    if not data.startswith((b"RIFF", b"\x89PNG")):
        raise ValueError("an image in it is neither WebP nor PNG")
    options = OpenImageIO.ImageSpec()
    options["oiio:UnassociatedAlpha"] = 1
    with tempfile.TemporaryDirectory() as folder:  # its Python binding reads only files
        path = Path(folder) / ("image.webp" if data.startswith(b"RIFF") else "image.png")
        path.write_bytes(data)
        image = OpenImageIO.ImageInput.open(str(path), options)
        try:
            fits = image and image.spec().width * image.spec().height <= most
            values = image.read_image("uint8") if fits else None
        finally:
            OpenImageIO.geterror()
            if image:
                image.geterror()
                image.close()
    if values is None or values.shape[-1] < 3:
        raise ValueError("an image in it cannot be decoded")
    values = values.reshape(-1, values.shape[-1])
    return values if values.shape[1] == 4 else np.pad(values, ((0, 0), (0, 1)), constant_values=255)
