"""A model's textures. One that cannot be had is left out and noted, and the model still loads."""

from collections.abc import Iterator
from contextlib import contextmanager

from ...errors import OctantError
from ...gltf.buffers import Buffers
from ...reading import Damaged, reading
from ...schema import text, whole
from .pictures import Picture

EXTENSIONS = "EXT_texture_webp", "KHR_texture_basisu"  # the cheapest to decode comes first
_SOURCE = {"source": "images"}
SCHEMA = {
    "images": [{"uri": text, "bufferView": "bufferViews"}],
    "samplers": [{"wrapS": whole}],
    "textures": [
        _SOURCE | {"sampler": "samplers", "extensions": dict.fromkeys(EXTENSIONS, _SOURCE)}
    ],
}


class Textures:
    """Making it fetches one image for each texture. Each is decoded when it is first asked for."""

    def __init__(self, buffers: Buffers) -> None:
        self._buffers, self._faults = buffers, dict[int, str]()
        self._files: dict[int, bytes] = {}
        self._pictures: dict[int, Picture] = {}
        self.flaws: dict[str, None] = {}  # a sentence for each texture that was left out
        for texture in range(len(buffers.document.get("textures", ()))):
            any(map(self._fetch, self._images(texture)))

    def picture(self, texture: int) -> Picture | None:
        """None for one that is missing or damaged. One that is past a limit fails the tile."""
        images = self._images(texture)
        for image in images:
            if image in self._files:
                with self._noting(image, Damaged, EOFError):
                    self._pictures[image] = Picture.of(self._files.pop(image), self._buffers.name)
            if image in self._pictures:
                return self._pictures[image]
        name = self._buffers.name
        unknown = f"{name} names no image that Octant reads; tile it with JPEG, PNG, WebP or KTX2."
        cause = self._faults[images[0]] if images else unknown
        self.flaws[f"A texture is left out: {cause}"] = None
        return None

    def _images(self, index: int) -> list[int]:
        texture = self._buffers.document["textures"][index]
        extended = (texture.get("extensions", {}).get(name, {}) for name in EXTENSIONS)
        return [each["source"] for each in (texture, *extended) if "source" in each]

    def _fetch(self, index: int) -> bool:
        image, buffers = self._buffers.document["images"][index], self._buffers
        if index not in self._files and index not in self._faults:
            with self._noting(index, Damaged, EOFError, OctantError):
                if "bufferView" in image:
                    self._files[index] = buffers.view(image["bufferView"]).read()
                elif image.get("uri"):
                    self._files[index] = buffers.named(image["uri"]).read()
                else:
                    raise Damaged("an image has no data")
        return index in self._files

    @contextmanager
    def _noting(self, image: int, *borne: type[Exception]) -> Iterator[None]:
        try:
            yield
        except borne as cause:
            try:
                with reading(self._buffers.name):
                    raise cause
            except OctantError as sentence:
                self._faults[image] = str(sentence)
