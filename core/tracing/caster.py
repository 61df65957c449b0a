"""What the tracing asks of a ray caster."""

from collections.abc import Callable
from enum import IntFlag
from typing import Protocol

from ..arrays import Floats, Ints


class Ray(IntFlag):
    """Kinds of ray. A triangle has the bits of those that can hit it."""

    CAMERA = 1
    DIFFUSE = 2
    GLOSSY = 4
    TRANSMISSION = 8
    SHADOW = 16
    ANY = 31


class Caster(Protocol):
    def first_hits(
        self, origins: Floats, directions: Floats, reach: Floats, kinds: Ints
    ) -> tuple[Floats, Ints]:
        """For each ray, the distance to the first triangle and its index, or `reach` and -1."""


# From (n, 3, 3) triangles, and the kinds of ray that each stops.
MakeCaster = Callable[[Floats, Ints], Caster]
