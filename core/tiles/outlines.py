"""The overlay's lines: the volumes of the tiles that are shown, awaited or failed."""

import numpy as np

from ..arrays import Floats
from ..wireframe import DEPTH_COLOURS, STATE_COLOURS
from .planning import Plan
from .tile import Tile, TileState

_, _RED, _YELLOW, _GREEN = STATE_COLOURS
_ALARM = np.array([*_RED[:3], 1])


def of(plan: Plan, colour: str, threshold: float) -> tuple[Floats, Floats]:
    """The ends of the volumes' lines, and a colour for each end."""

    def colour_of(tile: Tile) -> Floats:
        if colour == "DEPTH":
            return DEPTH_COLOURS[tile.depth % len(DEPTH_COLOURS)]
        if colour == "STATE":
            return _ALARM if tile.fault else _GREEN if tile.is_resident else _YELLOW
        share = tile.error * plan.found[tile].scale / max(threshold, 1e-9)
        return _GREEN + (_YELLOW - _GREEN) * share if share <= 1 else _ALARM

    tiles = [tile for tile in plan.needed if tile.draws and tile.state is not TileState.READY]
    ends = [tile.volume.lines.reshape(-1, 3) for tile in tiles]
    colours = np.reshape([colour_of(tile) for tile in tiles], (-1, 4))
    counts = np.array([len(each) for each in ends], int)
    return np.concatenate([np.zeros((0, 3)), *ends]), np.repeat(colours, counts, axis=0)
