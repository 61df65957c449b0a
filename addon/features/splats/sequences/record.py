"""What a .blend stores of a sequence: on its object the files, on its mesh the one it holds."""

from dataclasses import asdict, dataclass

import bpy

from .....core.splats.loading import Quality
from .....core.splats.sequences.frames import Recipe
from .....core.splats.sequences.numbering import Pattern, Span
from .....core.splats.sequences.timing import Timing
from ....base import bulk
from ....base.stamps import SEQUENCE
from ....geometry.splats import controls, storage
from ....scene import links
from .. import registry

HELD = "octant_frame_v6"  # on a mesh


@dataclass(frozen=True)
class Sequence:
    pattern: Pattern
    span: Span
    recipe: Recipe
    frame_bytes: int  # about the most that a frame takes

    @classmethod
    def of(cls, obj: bpy.types.Object) -> "Sequence":
        stamp = obj[SEQUENCE].to_dict()
        recipe = stamp["recipe"]
        recipe |= {"quality": Quality(recipe["quality"]), "origin": tuple(recipe["origin"])}
        span = Span(*map(int, stamp["span"].split()))
        return cls(Pattern(**stamp["pattern"]), span, Recipe(**recipe), int(stamp["frame_bytes"]))

    def store(self, obj: bpy.types.Object) -> None:
        """Stamp the object. A custom property's integers have only 32 bits, so none is one."""
        obj[SEQUENCE] = (obj[SEQUENCE].to_dict() if SEQUENCE in obj else {}) | {
            "pattern": asdict(self.pattern),
            "span": f"{self.span.first} {self.span.last} {self.span.step}",
            "recipe": asdict(self.recipe) | {"quality": self.recipe.quality.value},
            "frame_bytes": float(self.frame_bytes),
        }


def is_sequence(obj: bpy.types.Object | None) -> bool:
    return bool(obj and SEQUENCE in obj and storage.info(obj))


def objects() -> list[bpy.types.Object]:
    return [obj for obj in registry.objects() if SEQUENCE in obj]


def objects_in(scene: bpy.types.Scene) -> list[bpy.types.Object]:
    """The sequences that a scene may show. An instanced one can be anywhere."""
    scenes = scene, *links.backgrounds(scene)
    return [
        obj
        for obj in objects()
        if any(bulk.contains(each.objects, obj) for each in scenes)
        or ((modifier := storage.modifier_of(obj)) and controls.INSTANCED.get(modifier))
    ]


def timing_of(obj: bpy.types.Object) -> Timing:
    settings = obj.octant.sequence
    return Timing(settings.offset, settings.speed, settings.loop)


def note_held(mesh: bpy.types.Mesh, number: int, version: str) -> None:
    mesh[HELD] = {"number": str(number), "version": version, "vertices": len(mesh.vertices)}


def held_by(mesh: bpy.types.Mesh) -> tuple[int, str]:
    """The number of the file that a mesh holds, and the version of that file."""
    return int(mesh[HELD]["number"]), mesh[HELD]["version"]


def is_edited(obj: bpy.types.Object) -> bool:
    """Whether its mesh holds something of the user's, as after a Join, that a frame would wipe."""
    mesh = obj.data
    return HELD not in mesh or mesh[HELD]["vertices"] != len(mesh.vertices) or bool(mesh.shape_keys)
