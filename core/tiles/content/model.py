"""What a tile draws, ready for Blender."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...arrays import Floats, Ints
from ...errors import OctantError
from ...progress import finish
from ...reading import Damaged
from ...splats.loading import StoredSplats, load_as_placed
from ...splats.model import Capture
from .pictures import Picture

MOST_ELEMENTS = 20_000_000  # vertices, triangle corners or instances in one file
_PART_BYTES = 32 << 10  # what an object, a mesh and a material cost when empty
_TRIANGLE_BYTES = 52  # corners, edges and Blender's own triangulation
_SORTING_BYTES = 53  # for each splat, in the sorted viewport


@dataclass(frozen=True)
class MaterialSpec:
    colour: tuple[float, ...] = (0.8, 0.8, 0.8, 1.0)
    picture: Picture | None = None
    wrap: str = "REPEAT"
    smooth: bool = True  # between the picture's pixels
    vertex_colours: bool = False
    unlit: bool = False
    metallic: float = 0.0
    roughness: float = 1.0
    emission: tuple[float, ...] = (0.0, 0.0, 0.0)
    alpha_mode: str = "OPAQUE"
    alpha_cutoff: float = 0.5
    double_sided: bool = True


@dataclass
class Mesh:
    positions: Floats
    triangles: Ints
    normals: Floats | None
    colours: Floats | None  # linear RGBA
    uvs: Floats | None  # for each corner
    specs: list[MaterialSpec]
    material_indices: Ints  # for each triangle


@dataclass
class Points:
    positions: Floats
    colours: Floats
    radius: float


@dataclass(eq=False)
class Bundle:
    """A glTF for Blender's importer, with meshes and no nodes."""

    name: str
    document: Any = field(repr=False)
    files: dict[str, bytes] = field(repr=False)
    importer_features: list[str]  # what it uses that Octant leaves to the importer


@dataclass
class Foreign:
    bundle: Bundle
    mesh: int
    bytes: int


Geometry = Mesh | Points | StoredSplats | Foreign


@dataclass
class Part:
    geometry: Geometry
    places: Floats  # (n, 4, 4) in the local frame; several make instances

    def __post_init__(self) -> None:
        if not np.isfinite(self.places.astype(np.float32)).all():
            raise Damaged("a position or a transform is not finite")

    @classmethod
    def of_splats(cls, capture: Capture) -> "Part":
        """Splats that are already in the local frame, so that all tiles can be drawn as one."""
        check_count(capture.count, capture.path.name)
        return cls(finish(load_as_placed(capture)), np.eye(4)[None])

    @property
    def pictures(self) -> list[Picture]:
        specs = self.geometry.specs if isinstance(self.geometry, Mesh) else ()
        return [spec.picture for spec in specs if spec.picture]

    @property
    def bytes(self) -> int:
        """Its cost in memory, without its pictures, which tiles may share."""
        geometry, size = self.geometry, _PART_BYTES + 160 * len(self.places)
        if isinstance(geometry, Foreign):
            return size + geometry.bytes
        if isinstance(geometry, StoredSplats):  # they are held again, by the GPU or by a render
            stored = sum(each.nbytes for each in geometry.attributes.values())
            return size + 2 * stored + _SORTING_BYTES * geometry.count
        arrays = (each for each in vars(geometry).values() if isinstance(each, np.ndarray))
        size += 2 * sum(each.nbytes for each in arrays)  # they are kept beside Blender's copy
        return size + _TRIANGLE_BYTES * len(getattr(geometry, "triangles", ()))


def centred(positions: Floats) -> tuple[Floats, Floats]:
    """Float32 positions about a centre that float32 holds exactly, so that neighbours meet."""
    centre = np.round((positions.min(axis=0) + positions.max(axis=0)) / 2).astype(np.float32)
    offsets = (positions - centre).astype(np.float32, order="C")
    if not np.isfinite(offsets).all():
        raise Damaged("a position is not finite")
    return offsets, centre.astype(float)


def check_count(count: int, name: str) -> None:
    if count > MOST_ELEMENTS:
        raise OctantError(
            f"{name} holds over {MOST_ELEMENTS:,} vertices or instances; tile it more finely."
        )
