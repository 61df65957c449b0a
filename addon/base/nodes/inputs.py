"""The inputs of a generated group, and their values on a modifier."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import bpy
import numpy as np

HIDDEN = {"hide_in_modifier": True}


@dataclass(frozen=True)
class Driven:
    """A driver for a setting that no node gives. It runs with scripts off, and without Octant.

    It is on the modifier, as Blender 5.3 evaluates a group that holds a driver on every frame.
    """

    expression: str
    paths: dict[str, str]  # of its variables
    own: bool = False  # whether they start at an object, or else at the scene
    of_layer: bool = False  # whether they start at the view layer that is being evaluated

    def add_to(self, block: bpy.types.ID, path: str, source: Any = None) -> None:
        """Drive a property, unless it has a driver. `own` paths start at `source`, or the block."""
        if (data := block.animation_data) and data.drivers.find(path):
            return
        driver = block.driver_add(path).driver
        for name, read in self.paths.items():
            variable = driver.variables.new()
            variable.name, variable.type = name, "SINGLE_PROP" if self.own else "CONTEXT_PROP"
            target = variable.targets[0]
            target.data_path, target.use_fallback_value = read, True
            if self.own:
                target.id = source or block
            elif self.of_layer:
                target.context_property = "ACTIVE_VIEW_LAYER"
        driver.expression = self.expression


@dataclass(frozen=True, eq=False)
class Input:
    name: str
    socket_type: str
    description: str
    options: dict[str, Any] = field(default_factory=dict)  # default_value, min_value, subtype...
    panel: str = ""
    driven: Driven | None = None

    def declare(self, tree: bpy.types.NodeTree) -> None:
        """Add the socket. It then stays, as modifiers keep their values under its identifier."""
        items = tree.interface.items_tree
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
        """Where a modifier keeps the value, as the owner and property name for a layout."""
        identifier = modifier.node_group.interface.items_tree[self.name].identifier
        if hasattr(modifier, "properties"):
            return getattr(modifier.properties.inputs, identifier), "value"
        return modifier, f'["{identifier}"]'

    def path(self, modifier: bpy.types.NodesModifier) -> str:
        """The value's data path from the object, for a driver or a keyframe."""
        return self._paths(modifier)[hasattr(modifier, "properties")]

    def drive(self, modifier: bpy.types.NodesModifier) -> None:
        """Add the input's driver, if it should have one and has none."""
        if self.driven:
            self.driven.add_to(modifier.id_data, self.path(modifier))

    def repair_paths(self, modifier: bpy.types.NodesModifier) -> None:
        """Point drivers and keys at this input again: Blender 4.5 and 5 write different paths."""
        if not (data := modifier.id_data.animation_data):
            return
        layers = data.action.layers if data.action_slot else ()
        bags = (strip.channelbag(data.action_slot) for layer in layers for strip in layer.strips)
        foreign = self._paths(modifier)[not hasattr(modifier, "properties")]
        for curve in (*data.drivers, *(curve for bag in bags if bag for curve in bag.fcurves)):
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

    def update(self, modifier: bpy.types.NodesModifier, value: Any) -> None:
        """Set the value only if it differs, since Blender then evaluates the object again."""
        if self.get(modifier) != (np.float32(value) if isinstance(value, float) else value):
            self.set(modifier, value)

    @contextmanager
    def overridden(self, modifier: bpy.types.NodesModifier, value: Any) -> Iterator[None]:
        before = self.get(modifier)
        self.set(modifier, value)
        try:
            yield
        finally:
            self.set(modifier, before)
