"""Where a steadily moving view will be next, so that objects can be shown before they are due."""

import math
from collections import deque
from dataclasses import replace

import numpy as np

from .view import Projection, View

MOST_STEPS = 20
MOST_TURN = math.radians(25)
_SAMPLES = 4


class Lookahead:
    def __init__(self) -> None:
        self._recent: deque[View] = deque(maxlen=3)

    def record(self, view: View) -> None:
        if view.projection is Projection.PANORAMIC:
            self._recent.clear()
        else:
            self._recent.append(view)

    def views(self) -> list[View]:
        """The coming views, nearest first. There are none unless the last two steps were alike."""
        if len(self._recent) < 3:
            return []
        oldest, previous, latest = (view.to_world for view in self._recent)
        step = np.linalg.solve(previous, latest)
        change = np.linalg.norm(step - np.linalg.solve(oldest, previous))
        if change >= 0.75 * np.linalg.norm(step - np.eye(4)):
            return []
        turn = self._recent[1].step_to(self._recent[2])[1]
        steps = int(min(MOST_STEPS, MOST_TURN / max(turn, 1e-9)))
        ahead = {steps * k // _SAMPLES for k in range(1, _SAMPLES + 1)} - {0}
        poses = (latest @ np.linalg.matrix_power(step, k) for k in sorted(ahead))
        return [replace(self._recent[-1], to_world=pose) for pose in poses]
