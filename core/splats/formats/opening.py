"""Opening a splat file of any format: by its content where it has a signature."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from ...errors import OctantError
from ...gltf.buffers import Span, split_binary
from ...reading import FETCH_AGAIN, Damaged, reading
from ..model import Capture, Lazy, Splats
from . import compressed_ply, conventions, dot_splat, gltf, ksplat, ply, ply_header, sog, spz
from .folders import Folder
from .refusals import check_count, check_loadable

EXTENSIONS = (".ply", ".splat", ".ksplat", ".spz", ".sog", ".glb", ".gltf")


def open_capture(path: Path, whole: bool = True) -> Capture:
    """Open any splat file, checking its header. No splat is read until the blocks are.

    There is a lower limit for one that is to be held `whole` in memory.
    """
    with reading(path.name):
        capture = _open(path)
    check_count(path, capture.count)
    if whole:
        check_loadable(path, capture.count)

    def decoded(decode: Lazy[Splats]) -> Splats:
        with reading(path.name):
            splats = decode()
            if conventions.are_noise(splats.position):
                raise Damaged("its positions are random bytes")
            return splats.with_sh_degree(capture.sh_degree)

    def blocks() -> Iterator[Lazy[Splats]]:
        decoders = capture.blocks()
        while True:
            with reading(path.name):
                decode = next(decoders, None)
            if decode is None:
                return
            yield partial(decoded, decode)

    few = capture.glimpse
    glimpse = (lambda share: decoded(partial(few, share))) if few else None
    return replace(capture, blocks=blocks, glimpse=glimpse)


def _open(path: Path) -> Capture:
    if path.is_dir():
        if (path / "tileset.json").is_file() and not any(path.glob("*meta.json")):
            raise _is_a_tileset(path)
        return sog.open_folder(path, Folder.at(path, path))
    with path.open("rb") as file:
        start = file.read(256)
    text = start.removeprefix(BOM_UTF8).lstrip()
    if not start:
        raise OctantError(f"{path.name} is empty; {FETCH_AGAIN}.")
    if re.match(rb"ply\s", text):
        header = ply_header.read(path)
        return (compressed_ply if compressed_ply.fits(header) else ply).open_file(header)
    if start.startswith(spz.SIGNATURES):
        return spz.open_file(path, lambda: path.open("rb"))
    if start.startswith(b"PK\x03\x04"):
        return sog.open_folder(path, Folder.of_zip(path, path))
    if start.startswith(gltf.SIGNATURE):
        return gltf.open_document(path, *split_binary(Span.of_file(path)))
    if path.suffix.lower() in {".splat", ".ksplat"} and _is_text(start):
        raise OctantError(
            f"{path.name} holds text, such as a web page or a Git LFS pointer, and no splats; "
            "download the file itself."
        )
    if path.suffix.lower() == ".splat":
        return dot_splat.open_file(path)
    if path.suffix.lower() == ".ksplat":
        return ksplat.open_file(path)
    if text.startswith(b"{"):
        folder = Folder.at(path, path.parent)
        document = folder.json(path.name)
        if "means" in document or "lodLevels" in document:
            return sog.open_document(path, folder, path.name)
        if "root" in document:
            raise _is_a_tileset(path)
        return gltf.open_document(path, document)
    raise OctantError(
        f"{path.name} does not begin with what a splat file does; pick a PLY, .splat, .ksplat, "
        "SPZ, SOG or glTF, or copy it again."
    )


def _is_a_tileset(path: Path) -> OctantError:
    return OctantError(
        f"{path.name} is a 3D Tiles tileset, not a splat file; stream it with File > Import > "
        "3D Tiles or `octant tiles`, or use the capture that it was made from."
    )


def _is_text(start: bytes) -> bool:
    words = start.decode("utf-8-sig", "replace")[:-1]  # the last letter may be cut
    return len(words) > 8 and not re.search(r"[\0-\x08\x0e-\x1f\ufffd]", words)
