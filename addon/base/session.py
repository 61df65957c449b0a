"""The one owner of runtime state. What must survive undo or a crash is in the file instead."""

from collections.abc import Callable
from typing import ClassVar, Self, cast

from ...core.errors import Bugs


class State:
    """Some runtime state, as a dataclass with defaults. `get` gives the session's one instance."""

    survives_undo: ClassVar[bool] = False  # it then holds session uids, and no data-blocks
    lists_objects: ClassVar[bool] = False  # it is out of date once objects have come or gone

    @classmethod
    def get(cls) -> Self:
        if cls not in _states:
            _states[cls] = cls()
        return cast("Self", _states[cls])

    def close(self) -> None:
        """Let go of whatever it holds outside Python, such as threads."""


class Hold:
    """A condition that is true inside its `with` blocks, which may be nested."""

    def __init__(self) -> None:
        self._depth = 0

    def __bool__(self) -> bool:
        return self._depth > 0

    def __enter__(self) -> None:
        self._depth += 1

    def __exit__(self, *_: object) -> None:
        self._depth -= 1


OWN_UPDATE = Hold()  # the depsgraph is evaluating Octant's changes, and none of the user's
JOB_RUNNING = Hold()  # an operator is at work that a change to the file would upset

_states: dict[type[State], State] = {}


def reset() -> None:
    """Drop all state, before another file is loaded and when Octant is disabled."""
    _drop(lambda _state: True)


def reset_for_undo() -> None:
    """Drop the state that refers to data-blocks, which an undo makes invalid."""
    _drop(lambda state: not state.survives_undo)


def forget_objects() -> None:
    _drop(lambda state: state.lists_objects)


def _drop(going: Callable[[State], bool]) -> None:
    for state in list(filter(going, _states.values())):
        with Bugs().logged("Tidying up"):
            state.close()
    # Closing one may have made another.
    for state in list(filter(going, _states.values())):
        del _states[type(state)]
