"""The inputs of a generated group, and their values on a modifier."""

from dataclasses import dataclass, field
from typing import Any

import bpy


@dataclass(frozen=True)
class Input:
    name: str
    socket_type: str
    description: str
    options: dict[str, Any] = field(default_factory=dict)  # default_value, min_value, subtype...
    panel: str = ""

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
