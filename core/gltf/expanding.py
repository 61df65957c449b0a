"""Making a document's compressed and sparse arrays plain, so that no reader need know of them."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import OctantError
from ..reading import Damaged
from ..schema import check, text, whole
from . import decoders
from .buffers import TYPES, WIDTHS, Buffers, layout

DRACO = "KHR_draco_mesh_compression"
MESHOPT = "EXT_meshopt_compression", "KHR_meshopt_compression"
EXTENSIONS = {DRACO, *MESHOPT}
MOST_BYTES = 1 << 30  # that one file may grow by

_DRACO = {"bufferView!": "bufferViews", "attributes!": {"*": whole}}
_MESHOPT = {
    "buffer!": "buffers",
    "byteOffset": whole,
    "byteLength!": whole,
    "byteStride!": whole,
    "count!": whole,
    "mode!": text,
    "filter": text,
}
_STORED = {"bufferView!": "bufferViews", "byteOffset": whole}
_SPARSE = {"count!": whole, "indices!": _STORED | {"componentType!": whole}, "values!": _STORED}
_COMPONENTS = {np.dtype(kind): number for number, kind in TYPES.items()}
_SHAPES = {width: name for name, width in WIDTHS.items()}
_TRIANGLES = 4


def expand(buffers: Buffers) -> None:
    """Rewrite a document that has passed `GEOMETRY`, so that its meshes read plain views."""
    document, expander = buffers.document, _Expander(buffers)
    for view in list(document.get("bufferViews", ())):
        expander.view(view)
    for primitive in _primitives(document):
        expander.primitive(primitive)
    for index in sorted(set(_read_accessors(document))):
        expander.accessor(document["accessors"][index])


def is_stand_in(buffer: Any) -> bool:
    """Whether a buffer is only for readers without meshopt."""
    extensions = buffer.get("extensions", {})
    return any(extensions.get(name, {}).get("fallback") for name in MESHOPT)


def _primitives(document: Any) -> Iterator[Any]:
    return (each for mesh in document.get("meshes", ()) for each in mesh["primitives"])


def _read_accessors(document: Any) -> Iterator[int]:
    for primitive in _primitives(document):
        yield from primitive["attributes"].values()
        if "indices" in primitive:
            yield primitive["indices"]
    for node in document.get("nodes", ()):
        if repeats := node.get("extensions", {}).get("EXT_mesh_gpu_instancing"):
            yield from repeats["attributes"].values()


class _Expander:
    def __init__(self, buffers: Buffers) -> None:
        self._buffers, self._document, self._bytes = buffers, buffers.document, 0
        self._draco: dict[int, decoders.DracoGeometry] = {}  # primitives may share a view

    def view(self, view: Any) -> None:
        extensions, buffers = view.pop("extensions", {}), self._buffers
        if not (about := next((extensions[name] for name in MESHOPT if name in extensions), None)):
            return
        check(about, _MESHOPT, self._document, "meshopt")
        self._spend(about["count"] * about["byteStride"])
        span = buffers.buffer(about["buffer"])
        data = decoders.meshopt(
            span.within(about.get("byteOffset", 0), about["byteLength"]).read(),
            about["count"],
            about["byteStride"],
            about["mode"],
            about.get("filter", "NONE"),
            buffers.name,
        )
        view.update(buffers.add(data))

    def primitive(self, primitive: Any) -> None:
        if (about := primitive.get("extensions", {}).pop(DRACO, None)) is None:
            return
        check(about, _DRACO, self._document, DRACO)
        if (view := about["bufferView"]) not in self._draco:
            self._draco[view] = decoders.draco(self._buffers.view(view).read(), self._buffers.name)
        geometry, attributes = self._draco[view], primitive["attributes"]
        # Writers state wrong counts and types, so the decoded ones are taken.
        for name in [name for name in attributes if name in about["attributes"]]:
            stated = self._document["accessors"][attributes.pop(name)]
            if name == "POSITION" or about["attributes"][name] in geometry.attributes:
                values = geometry.attribute(about["attributes"][name])
                scaled = bool(stated.get("normalized")) or name.startswith("COLOR_")
                attributes[name] = self._new_accessor(values, scaled)
        if geometry.triangles is None:
            primitive.pop("indices", None)
        elif primitive.get("mode", _TRIANGLES) >= _TRIANGLES:  # a strip is decoded as triangles too
            primitive["indices"] = self._new_accessor(geometry.triangles.reshape(-1, 1), False)
            primitive["mode"] = _TRIANGLES

    def accessor(self, about: Any) -> None:
        if (sparse := about.pop("sparse", None)) is None:
            return
        check(sparse, _SPARSE, self._document, "sparse")
        (kind, width), count, read = layout(about), about["count"], self._buffers.described
        self._spend(count * width * kind.itemsize)
        values = np.zeros((count, width), kind)
        if count and "bufferView" in about:
            values[:] = read(about).read(0, count).T
        if changed := sparse["count"]:
            listed = read(sparse["indices"] | {"count": changed, "type": "SCALAR"})
            rows = listed.indices(count, "a sparse array names an element that is not there")
            shape = {
                "count": changed,
                "componentType": about["componentType"],
                "type": about["type"],
            }
            values[rows] = read(sparse["values"] | shape).read(0, changed).T
        about.update(bufferView=self._new_view(values), byteOffset=0)

    def _new_accessor(self, values: NDArray[Any], normalized: bool) -> int:
        if values.ndim != 2 or values.shape[1] not in _SHAPES:
            raise Damaged("its Draco data has an array of an unknown type")
        if values.dtype not in _COMPONENTS:
            values = values.astype(np.float32)
        self._spend(values.nbytes)
        about = {
            "bufferView": self._new_view(values),
            "componentType": _COMPONENTS[values.dtype],
            "type": _SHAPES[values.shape[1]],
            "count": len(values),
            "normalized": normalized and values.dtype.kind != "f",
        }
        self._document.setdefault("accessors", []).append(about)
        return len(self._document["accessors"]) - 1

    def _new_view(self, values: NDArray[Any]) -> int:
        self._document.setdefault("bufferViews", []).append(self._buffers.add(values.tobytes()))
        return len(self._document["bufferViews"]) - 1

    def _spend(self, size: int) -> None:
        self._bytes += size
        if self._bytes > MOST_BYTES:
            raise OctantError(
                f"{self._buffers.name} is over {MOST_BYTES >> 30} GB once decoded; "
                "tile it more finely."
            )
