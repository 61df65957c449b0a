"""What a feature offers the add-on, and how features tell each other of changes."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
from dataclasses import dataclass, field
from enum import Enum, auto

import bpy

from ...core.detail.sizes import Sizes
from ...core.errors import Bugs
from ...core.progress import Job
from ...core.stats import Stats
from ...core.wireframe import Lines
from . import session

Context = AbstractContextManager[object]
Follower = Callable[[Sizes | None, "bpy.types.Depsgraph"], Job[None]]


class Change(Enum):
    LOAD = auto()  # of a file, or of Octant
    UNDO = auto()  # or a redo
    APPEND = auto()  # or a link
    CONTENT = auto()  # Octant has made or removed objects, or switched something on or off
    SCENE = auto()  # likewise, and all that was read of the scene's objects is out of date

    @property
    def replaces_data(self) -> bool:
        """Whether Blender has brought in data that Octant has not seen."""
        return self in {Change.LOAD, Change.UNDO, Change.APPEND}


@dataclass
class OverlayLayer:
    key: object  # equal for as long as the lines are
    lines: Callable[[], Lines]


@dataclass
class FarmPlan:
    """What Prepare for Farm will do. Features add to it, and change nothing until `commits`."""

    scene: bpy.types.Scene
    frames: range
    older_blender: bool
    cleanup: ExitStack = field(default_factory=ExitStack)  # closed at the end, or on cancelling
    commits: list[Callable[[], object]] = field(default_factory=list)  # run in reverse
    # Each is told the sizes in every view layer of every frame, as culling finds them.
    followers: list[Follower] = field(default_factory=list)
    done: list[str] = field(default_factory=list)  # such as "froze 12 tiles"
    faults: list[str] = field(default_factory=list)  # what the picture will lack
    notes: list[str] = field(default_factory=list)


class Feature:
    """A feature's hooks into the add-on. Each is optional, and runs on the main thread."""

    # Mix-ins for `Scene.octant` and the like, by "Scene", "Object", "Collection" or "Preferences".
    settings: Mapping[str, type] = {}
    classes: Sequence[type] = ()  # property groups that those point at

    def sync(self, change: Change) -> None:
        """Catch up with the file, and attach the handlers that it now needs."""

    def before_undo(self) -> None:
        """Let go of data-blocks, at the last moment at which they are valid."""

    def stop(self) -> None:
        """Octant is being disabled: give the file back as the user made it."""

    def rule_changed(self, block: bpy.types.ID, reread: bool) -> None:
        """Follow a change to a culling setting. `reread` is false while a slider is dragged."""

    def saving(self) -> Context:
        return nullcontext()

    def suspended(self) -> Context:
        """Stand aside while another feature reads or replaces the user's objects."""
        return nullcontext()

    def unculled(self) -> Context:
        """Show everything, as for an export."""
        return self.suspended()

    def acts_in_renders(self) -> bool:
        """Whether it needs the render hooks, which are attached only while a feature does."""
        return False

    def rendering(self, scene: bpy.types.Scene) -> Context:
        """Set up for a whole render, still or animation, and restore after it."""
        return nullcontext()

    def before_frame(self, scene: bpy.types.Scene) -> Job[None]:
        """Get ready for a rendered frame, before its depsgraph exists."""
        yield from ()

    def after_evaluation(self, depsgraph: bpy.types.Depsgraph) -> Job[None]:
        """Act on a rendered frame's poses. A change still takes effect in this frame."""
        yield from ()

    def before_reading(self, objects: Collection[bpy.types.Object] | None) -> None:
        """Give these objects, or all, their own shapes back: a rendered frame will measure them."""

    def follow_sizes(self, sizes: Sizes | None, depsgraph: bpy.types.Depsgraph) -> Job[None]:
        """Act on how large a rendered frame shows things. None says that nothing is known."""
        yield from ()

    def prepare(self, plan: FarmPlan) -> Job[object] | None:
        """Plan for a farm that has no Octant. Returns a job if that takes reading every frame."""

    def add_stats(self, stats: Stats, view_layer: bpy.types.ViewLayer) -> None:
        pass

    def overlay(self, context: bpy.types.Context) -> Iterable[OverlayLayer]:
        return ()


active: list[Feature] = []  # in the order in which their hooks run; the lifecycle fills it


def each(hook: Callable[[Feature], object], reverse: bool = False) -> None:
    """Run a hook of every feature. One that fails is logged, and does not stop the others."""
    for feature in active[:: -1 if reverse else 1]:
        with _logged(feature):
            hook(feature)


def each_in_turn(hook: Callable[[Feature], Job[None]]) -> Job[None]:
    """`each`, for hooks that take long."""
    for feature in active:
        with _logged(feature):
            yield from hook(feature)


def entered(hook: Callable[[Feature], Context]) -> ExitStack:
    """Enter a context of every feature. They are left in reverse, whichever of them fail."""
    stack = ExitStack()

    def enter(feature: Feature) -> None:
        context = hook(feature)
        context.__enter__()
        stack.callback(leave, feature, context)

    def leave(feature: Feature, context: Context) -> None:
        with _logged(feature):
            context.__exit__(None, None, None)

    each(enter)
    return stack


def announce(change: Change = Change.CONTENT) -> None:
    session.forget_objects()
    each(lambda feature: feature.sync(change))


def suspended() -> ExitStack:
    return entered(lambda feature: feature.suspended())


@dataclass
class _Failures(session.State):
    survives_undo = True
    bugs: Bugs = field(default_factory=Bugs)


def _logged(feature: Feature) -> Context:
    return _Failures.get().bugs.logged(type(feature).__name__)
