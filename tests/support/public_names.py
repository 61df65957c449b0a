"""Every name that a script can rely on. Run as a script, it writes a release's list to a file."""

import argparse
import dataclasses
import inspect
import json
import os
import sys
import tempfile
from pathlib import Path

import checkout  # noqa: F401 (makes the checkout importable)

# isort: split
import bpy
import captures
import scenes

import octant


def collect(folder):
    return sorted({*_operators(), *_properties(), *_functions(), *_commands(), *_inputs(folder)})


def _described(path, rna):
    for each in rna.properties:
        if each.identifier != "rna_type":
            yield (name := f"{path}.{each.identifier}: {each.type}")
            yield from (f"{name} {item.identifier}" for item in getattr(each, "enum_items", ()))
            if each.type == "POINTER":
                yield from _described(f"{path}.{each.identifier}", each.fixed_type)


def _operators():
    for name in dir(bpy.ops.octant):
        rna = getattr(bpy.ops.octant, name).get_rna_type()
        yield f"bpy.ops.octant.{name}"
        yield from _described(f"bpy.ops.octant.{name}", rna)


def _properties():
    for owner in (bpy.types.Scene, bpy.types.Object, bpy.types.Collection):
        group = owner.bl_rna.properties["octant"].fixed_type
        yield from _described(f"{owner.__name__}.octant", group)


def _functions():
    found = {name: getattr(octant, name) for name in octant.__all__}
    methods = inspect.getmembers(octant.Octree, inspect.isfunction)
    found |= {f"Octree.{name}": each for name, each in methods if name[0] != "_"}
    for name, each in found.items():
        yield f"octant.{name}"
        if inspect.isfunction(each) or each is octant.Octree:
            places = enumerate(inspect.signature(each).parameters)
            yield from (f"octant.{name}({place}: {parameter})" for place, parameter in places)
    yield from (f"Stats.{field.name}" for field in dataclasses.fields(octant.Stats))
    yield from (f"Stats.reasons {reason.name}" for reason in octant.core.reasons.LABELS)


def _commands():
    parser = next(
        m for name, m in sys.modules.items() if "octant" in name and hasattr(m, "_parser")
    )._parser()
    (commands,) = (a for a in parser._actions if isinstance(a, argparse._SubParsersAction))
    for name, command in commands.choices.items():
        for action in command._actions:
            for flag in action.option_strings or [action.dest]:
                yield f"octant {name} {flag}"
                yield from (f"octant {name} {flag} {choice}" for choice in action.choices or ())


def _inputs(folder):
    """Scripts and keys reach a modifier's inputs by their identifiers."""
    scan = captures.write_ply(folder / "scan.ply", captures.columns(5))
    bpy.ops.octant.import_splats(filepath=str(scan))
    scenes.cube("Copy"), scenes.cube("Copy")
    bpy.ops.octant.instance_duplicates(whole_scene=True)
    for modifier in (each for obj in bpy.context.scene.objects for each in obj.modifiers):
        for item in modifier.node_group.interface.items_tree:
            if item.item_type == "SOCKET" and not item.hide_in_modifier:
                yield f"{modifier.name}: {item.name} is {item.identifier}"


if __name__ == "__main__":
    bpy.ops.wm.read_factory_settings(use_empty=True)
    octant.register()
    with tempfile.TemporaryDirectory() as scratch:
        Path(sys.argv[1]).write_text(json.dumps(collect(Path(scratch)), indent=0) + "\n")
    os._exit(0)
