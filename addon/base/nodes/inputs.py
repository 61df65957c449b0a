"""The inputs of a generated group, and their values on a modifier."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import bpy

HIDDEN = {"hide_in_modifier": True}


@dataclass(frozen=True)
class Driven:
    expression: str
    paths: dict[str, str]  # of its variables
    own: bool = False  # whether they start at the modifier's object, or else at the scene


@dataclass(frozen=True, eq=False)
class Input:
    name: str
    socket_type: str
    description: str
    options: dict[str, Any] = field(default_factory=dict)  # default_value, min_value, subtype...
    panel: str = ""
    driven: Driven | None = None

    def declare(self, tree: bpy.types.NodeTree) -> None:
        """Add the socket unless it is there: modifiers keep their values under its identifier."""
        items = tree.interface.items_tree
        if self.name in items:
            return
        if self.panel and self.panel not in items:
            tree.interface.new_panel(self.panel, default_closed=True)
        tree.interface.new_socket(
            self.name,
            description=self.description,
            socket_type=f"NodeSocket{self.socket_type}",
            parent=items.get(self.panel),
        )
        for option, value in {"force_non_field": True, **self.options}.items():
            setattr(items[self.name], option, value)  # a subtype replaces the item

    def slot(self, modifier: bpy.types.NodesModifier) -> tuple[Any, str]:
        """The owner and the property name, for a layout or a driver."""
        identifier = modifier.node_group.interface.items_tree[self.name].identifier
        if hasattr(modifier, "properties"):
            return getattr(modifier.properties.inputs, identifier), "value"
        return modifier, f'["{identifier}"]'

    def path(self, modifier: bpy.types.NodesModifier) -> str:
        """From the object, for a driver or a keyframe."""
        return self._paths(modifier)[hasattr(modifier, "properties")]

    def mend_paths(self, modifier: bpy.types.NodesModifier) -> None:
        """Point drivers and keys that another version of Blender wrote at this input."""
        if data := modifier.id_data.animation_data:
            strips = (
                [strip for layer in data.action.layers for strip in layer.strips]
                if data.action_slot
                else []
            )
            bags = filter(None, (strip.channelbag(data.action_slot) for strip in strips))
            foreign = self._paths(modifier)[not hasattr(modifier, "properties")]
            for curve in (*data.drivers, *(curve for bag in bags for curve in bag.fcurves)):
                if curve.data_path == foreign:
                    curve.data_path, curve.is_valid = self.path(modifier), True
                    if curve.driver:
                        curve.driver.is_valid = True

    def _paths(self, modifier: bpy.types.NodesModifier) -> tuple[str, str]:
        identifier = modifier.node_group.interface.items_tree[self.name].identifier
        start = modifier.path_from_id()
        return f'{start}["{identifier}"]', f"{start}.properties.inputs.{identifier}.value"

    def get(self, modifier: bpy.types.NodesModifier) -> Any:
        owner, name = self.slot(modifier)
        return owner.path_resolve(name)

    def set(self, modifier: bpy.types.NodesModifier, value: Any) -> None:
        owner, name = self.slot(modifier)
        if name == "value":
            owner.value = value
        else:
            owner[name[2:-2]] = value
        modifier.id_data.update_tag()

    @contextmanager
    def overridden(self, modifier: bpy.types.NodesModifier, value: Any) -> Iterator[None]:
        before = self.get(modifier)
        self.set(modifier, value)
        try:
            yield
        finally:
            self.set(modifier, before)
