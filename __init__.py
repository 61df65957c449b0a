"""Octant gives Blender only what the camera can see, at the detail it can see.

Importing this, or `octant.core`, does not need bpy.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from .core.errors import OctantError
from .core.octree import Octree, query_box, query_ray, query_sphere
from .core.stats import Stats

if TYPE_CHECKING:
    import bpy

__all__ = [
    "OctantError",
    "Octree",
    "Stats",
    "query_box",
    "query_ray",
    "query_sphere",
    "register",
    "scene_tree",
    "shot_report",
    "stats",
    "unculled",
    "unregister",
]


def register() -> None:
    from . import registration

    registration.register()


def unregister() -> None:
    """Disable Octant, and show everything that live culling hid."""
    from . import registration

    registration.unregister()


@contextmanager
def unculled() -> Iterator[None]:
    """Show everything that Octant hides, inside a `with` block: around an export, say."""
    from .addon.app import exports

    with exports.unculled():
        yield


def stats(scene: "bpy.types.Scene") -> Stats:
    """What Octant is doing in a scene, as the sidebar shows it."""
    from .addon.app.statistics import scene_stats

    return scene_stats(scene)


def shot_report(scene: "bpy.types.Scene") -> dict[str, Any] | None:
    """What Optimize Shot last found in a scene, as its JSON report has it."""
    from .addon.app.optimizing import shots

    return report.as_data() if (report := shots.last_report(scene)) else None


def scene_tree(scene: "bpy.types.Scene") -> tuple[Octree, "list[bpy.types.Object]"]:
    """An octree of the scene's objects as they are now, and the objects that its ids index."""
    from .addon.app.statistics import object_tree

    return object_tree(scene)
