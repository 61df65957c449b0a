"""What the sorted viewport is doing, for the sidebar and the statistics."""

from dataclasses import dataclass, field

from .....core.arrays import Floats
from ....base.session import State


@dataclass
class Status(State):
    survives_undo = True
    numpy_because: str = ""  # why compute shaders do not choose and sort
    failure: str = ""
    can_patch: bool = False  # whether this GPU can overwrite some rows of a texture
    dragged: dict[int, Floats] = field(default_factory=dict)  # by object, its selection's matrix
    drawn: dict[int, int] = field(default_factory=dict)  # by object, in the last viewport drawn
    geometry_because: dict[int, str] = field(default_factory=dict)  # by object
    synced_for: object = None  # the state of the windows when the objects were last switched
