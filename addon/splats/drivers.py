"""The settings that no node gives, driven into the splat modifier.

Simple expressions run with scripts disabled and without Octant. They are on the modifier because
Blender 5.3 evaluates a node group that holds a driver anew on every frame.
"""

import bpy

from . import controls, storage

_SHARE = {"share": "render.resolution_percentage"}
_DRIVERS = [
    (controls.WIDTH, "pixels * share / 100", {"pixels": "render.resolution_x", **_SHARE}),
    (controls.HEIGHT, "pixels * share / 100", {"pixels": "render.resolution_y", **_SHARE}),
    (controls.CAMERA_TYPE, "kind", {"kind": "camera.data.type"}),
    (controls.DRAWN_SORTED, "drawn", {"drawn": "octant.drawn_sorted"}),
]


def attach(modifier: bpy.types.NodesModifier) -> None:
    obj = modifier.id_data
    for control, expression, paths in _DRIVERS:
        if obj.animation_data and obj.animation_data.drivers.find(control.path(modifier)):
            continue
        driver = obj.driver_add(control.path(modifier)).driver
        for name, path in paths.items():
            variable = driver.variables.new()
            own = control is controls.DRAWN_SORTED
            variable.name, variable.type = name, "SINGLE_PROP" if own else "CONTEXT_PROP"
            target = variable.targets[0]
            target.data_path, target.use_fallback_value = path, True
            if own:
                target.id = obj
        driver.expression = expression


def detach(modifier: bpy.types.NodesModifier) -> None:
    for control, _, _ in _DRIVERS:
        modifier.id_data.driver_remove(control.path(modifier))


def mend() -> None:
    """Blender 4.5 cannot follow the paths that Blender 5 writes for a modifier's inputs."""
    for obj in storage.splat_objects():
        if obj.is_editable and (modifier := storage.modifier_of(obj)):
            for control in controls.ALL:
                control.mend_paths(modifier)
            attach(modifier)
