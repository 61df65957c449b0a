"""Which of a sequence's files a frame of the timeline shows."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from .numbering import Span

SLACK = 1e-3  # of a file, so that ten frames at a speed of 0.7 make seven


@dataclass(frozen=True)
class Timing:
    offset: int = 0  # the first file shows at frame 1 plus this
    speed: float = 1.0  # below zero, it starts from the last file
    loop: bool = False

    def numbers(self, frames: ArrayLike, span: Span) -> list[int]:
        """The number for each frame. It is float32, to agree with the nodes of a prepared file."""
        elapsed = np.floor(np.asarray(frames, np.float32) + 0.5) - np.float32(1 + self.offset)
        places = np.floor(elapsed * np.float32(abs(self.speed)) + np.float32(SLACK)).astype(int)
        places = places % len(span) if self.loop else places.clip(0, len(span) - 1)
        places = len(span) - 1 - places if self.speed < 0 else places
        return [span.first + place for place in (places // span.step * span.step).tolist()]
