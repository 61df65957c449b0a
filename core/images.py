"""WebP and PNG on any thread: by OpenImageIO, or by imbuf in builds that lack it."""

import importlib.util
import io
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from .arrays import Ints
from .errors import OctantError
from .reading import Damaged, damaged_on

_UNDECODABLE = "an image in it cannot be decoded"


def size(data: bytes) -> tuple[int, int]:
    """An image's width and height. OpenImageIO decodes no pixel for them."""
    if not has_openimageio():
        return _imbuf(data).size
    with _image_input(data) as image:
        return image.spec().width, image.spec().height


def pixels(data: bytes, most: int, opened: Path) -> Ints:
    """Decode an image to (pixels, 4) bytes, row by row from the top, with straight alpha."""
    if not data.startswith((b"RIFF", b"\x89PNG")):
        raise Damaged("an image in it is neither WebP nor PNG")
    values = _by_openimageio(data, most) if has_openimageio() else _by_imbuf(data, opened)
    if values is None or values.shape[-1] < 3:
        raise Damaged(_UNDECODABLE)
    values = values.reshape(-1, values.shape[-1])
    return values if values.shape[1] == 4 else np.pad(values, ((0, 0), (0, 1)), constant_values=255)


def require_writer(path: Path) -> None:
    if not (has_openimageio() or hasattr(importlib.import_module("imbuf"), "write_to_buffer")):
        raise OctantError(
            f"{path.name} needs images that this build of Blender cannot encode; "
            "use one from blender.org, or another format."
        )


def lossless_webp(values: Ints) -> bytes:
    """Encode (height, width, 3 or 4) bytes. Only the colour under an alpha of 0 is not kept."""
    return (_webp_by_openimageio if has_openimageio() else _webp_by_imbuf)(values)


def _webp_by_imbuf(values: Ints) -> bytes:
    import imbuf

    height, width, channels = values.shape
    image, file = imbuf.new((width, height), planes=8 * channels), io.BytesIO()
    with image.with_buffer(write=True) as rows:
        np.asarray(rows)[::-1, :, :channels] = values
    image.file_type, image.quality = "WEBP", 100  # which is lossless
    imbuf.write_to_buffer(image, file)
    return file.getvalue()


def _webp_by_openimageio(values: Ints) -> bytes:
    import OpenImageIO

    spec = OpenImageIO.ImageSpec(values.shape[1], values.shape[0], values.shape[2], "uint8")
    spec["compression"], spec["oiio:UnassociatedAlpha"] = "lossless:70", 1
    with tempfile.TemporaryDirectory() as folder:
        path, output = Path(folder) / "image.webp", OpenImageIO.ImageOutput.create("webp")
        if not (output.open(str(path), spec) and output.write_image(values) and output.close()):
            raise OSError(0, output.geterror())
        return path.read_bytes()


def has_openimageio() -> bool:
    """Whether OpenImageIO can be imported: Linux distributions build Blender without it."""
    return bool(importlib.util.find_spec("OpenImageIO"))


def _by_openimageio(data: bytes, most: int) -> Ints | None:
    with _image_input(data) as image:
        fits = image.spec().width * image.spec().height <= most
        return image.read_image("uint8") if fits else None


@contextmanager
def _image_input(data: bytes) -> Iterator[Any]:
    import OpenImageIO

    options = OpenImageIO.ImageSpec()
    options["oiio:UnassociatedAlpha"] = 1
    with tempfile.TemporaryDirectory() as folder:  # its Python binding reads only files
        path = Path(folder) / ("image.webp" if data.startswith(b"RIFF") else "image.png")
        path.write_bytes(data)
        if not (image := OpenImageIO.ImageInput.open(str(path), options)):
            OpenImageIO.geterror()  # or it is printed at exit
            raise Damaged(_UNDECODABLE)
        try:
            yield image
        finally:
            image.geterror()
            image.close()


def _by_imbuf(data: bytes, opened: Path) -> Ints:
    if not hasattr(image := _imbuf(data), "with_buffer"):
        raise OctantError(
            f"{opened.name} has images that this build of Blender cannot decode; "
            "use one from blender.org, or convert it to a PLY."
        )
    with image.with_buffer() as rows:
        return np.array(rows)[::-1].astype(np.uint8)


def _imbuf(data: bytes) -> Any:
    import imbuf

    with damaged_on((ValueError,), _UNDECODABLE):
        return imbuf.load_from_buffer(data)
