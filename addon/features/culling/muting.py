"""Sparing a render the modifiers of a linked set's hidden objects.

Blender evaluates every object in an instanced collection, hidden or not. No change to a linked
object is ever saved, so this needs no record in the file.
"""

from collections.abc import Iterable

import bpy

from ...base import animation
from ...scene.proxies import Proxies


class Muted:
    def __init__(self, members: Iterable[bpy.types.Object], proxies: Proxies) -> None:
        """`members` must need no evaluation to be measured."""
        linked = {obj for obj in members if obj.library}
        # A child can follow a vertex of its parent's evaluated mesh.
        linked -= {o.parent for o in bpy.data.objects if linked and o.parent_type != "OBJECT"}
        self._modifiers = {
            obj: [modifier for modifier in obj.modifiers if modifier.show_render]
            for obj in linked
            if not any(path.startswith("modifiers[") for path in animation.paths(obj))
        }
        self._muted: set[bpy.types.Object] = set()
        for obj in self._modifiers:
            proxies.cage(obj)  # while its modifiers still say what they do

    def follow(self, hidden: set[bpy.types.Object]) -> None:
        muted = hidden.intersection(self._modifiers)
        for obj in muted ^ self._muted:
            for modifier in self._modifiers[obj]:
                modifier.show_render = obj not in muted
            obj.update_tag(refresh={"DATA"})  # which a linked modifier does not do
        self._muted = muted
