"""The map by which Cycles finds the bright parts of the world.

For a world with no image and no sun's disc, Cycles makes it 4,096 pixels wide, which takes 350 MiB
and seconds of each frame. A Sky Texture alone is so smooth that a smaller map finds the same light.
"""

import bpy

from ...scene import surfaces

_WIDTH, _MANUAL = 1024, 2
_SMOOTH = {
    *("OUTPUT_WORLD", "BACKGROUND", "EMISSION", "MIX_SHADER", "ADD_SHADER", "LIGHT_PATH"),
    *("TEX_SKY", "TEX_COORD", "MAPPING", "MIX", "MIX_RGB", "HUE_SAT", "GAMMA", "BRIGHTCONTRAST"),
    *("RGB", "VALUE", "REROUTE", "GROUP", "GROUP_INPUT", "GROUP_OUTPUT"),
    *("VOLUME_SCATTER", "VOLUME_ABSORPTION", "PRINCIPLED_VOLUME"),
}


def values(scene: bpy.types.Scene) -> dict[tuple[bpy.types.ID, str], int]:
    """The settings that give the scene's world a smaller map, if that is all it needs."""
    world = scene.world
    if scene.render.engine != "CYCLES" or not (world and surfaces.has_nodes(world)):
        return {}
    nodes = list(surfaces.connected_nodes(world.node_tree))
    skies = [node for node in nodes if node.type == "TEX_SKY"]
    smooth = all(node.type in _SMOOTH for node in nodes) and not any(s.sun_disc for s in skies)
    if not (skies and smooth and world.cycles.sampling_method == "AUTOMATIC"):
        return {}
    found = {(world, "cycles.sampling_method"): _MANUAL}
    if world.cycles.sample_map_resolution != _WIDTH:
        found[world, "cycles.sample_map_resolution"] = _WIDTH
    return found
