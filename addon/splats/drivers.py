"""The scene settings that no node gives, driven into the splat modifier.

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
]


def attach(modifier: bpy.types.NodesModifier) -> None:
    obj = modifier.id_data
    for control, expression, paths in _DRIVERS:
        if obj.animation_data and obj.animation_data.drivers.find(control.path(modifier)):
            continue
        driver = obj.driver_add(control.path(modifier)).driver
        for name, path in paths.items():
            variable = driver.variables.new()
            variable.name, variable.type = name, "CONTEXT_PROP"
            target = variable.targets[0]
            target.context_property, target.data_path = "ACTIVE_SCENE", path
            target.use_fallback_value = True
        driver.expression = expression


def mend() -> None:
    """Blender 4.5 cannot follow the paths that Blender 5 writes for a modifier's inputs."""
    for obj in storage.splat_objects():
        if obj.is_editable and (modifier := storage.modifier_of(obj)):
            for control in controls.ALL:
                control.mend_paths(modifier)
            attach(modifier)
