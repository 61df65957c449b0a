"""The settings that no node gives, driven into a modifier's inputs.

Simple expressions run with scripts disabled and without Octant. They are on the modifier because
Blender 5.3 evaluates a node group that holds a driver anew on every frame.
"""

from collections.abc import Iterable

import bpy

from .inputs import Input


def attach(modifier: bpy.types.NodesModifier, inputs: Iterable[Input]) -> None:
    """Also after a load: Blender 4.5 cannot follow the paths that Blender 5 writes for inputs."""
    obj = modifier.id_data
    for control in inputs:
        control.mend_paths(modifier)
        driven, data = control.driven, obj.animation_data
        if not driven or (data and data.drivers.find(control.path(modifier))):
            continue
        driver = obj.driver_add(control.path(modifier)).driver
        for name, path in driven.paths.items():
            variable = driver.variables.new()
            variable.name, variable.type = name, "SINGLE_PROP" if driven.own else "CONTEXT_PROP"
            target = variable.targets[0]
            target.data_path, target.use_fallback_value = path, True
            if driven.own:
                target.id = obj
        driver.expression = driven.expression


def detach(modifier: bpy.types.NodesModifier, inputs: Iterable[Input]) -> None:
    for control in inputs:
        modifier.id_data.driver_remove(control.path(modifier))
