"""Small shots in which an object out of view, named Witness, changes the picture."""

import math

import bpy
import scenes
from scenes import add, animate, cube, material


def street(scene, engine="CYCLES"):
    """A floor under a sun, one cube in view, and one far away that nothing needs."""
    scenes.set_up_render(scene, engine, (48, 48))
    scene.frame_end = 1
    cam = scenes.camera(location=(0, 0, 2))
    material(cube("Floor", (0, 20, -1), scale=(12, 18, 1)), Base_Color=(0.5, 0.5, 0.5, 1))
    cube("Prop", (-2, 14, 1))
    cube("Distant", (300, -200, 0)).modifiers.new("Subdivide", "SUBSURF")
    light("SUN", energy=3).rotation_euler = (math.radians(50), 0, 0)
    return cam


def light(kind, location=(0, 0, 0), energy=1):
    obj = add(kind.title(), bpy.data.lights.new(kind, kind), location)
    obj.data.energy = energy
    return obj


def tower(_scene):
    cube("Witness", (0, -20, 0), scale=(3, 3, 45))


def _lamp_behind_a_wall(kind):
    bpy.data.objects.remove(bpy.data.objects["Sun"])
    light(kind, (0, -40, 30), 200_000).rotation_euler = (math.radians(62), 0, 0)
    cube("Witness", (1, -20, 20), scale=(1, 1, 4))


def point_lamp(_scene):
    _lamp_behind_a_wall("POINT")


def spot_lamp(_scene):
    _lamp_behind_a_wall("SPOT")


def area_lamp(_scene):
    _lamp_behind_a_wall("AREA")


def mirror(_scene):
    glass = cube("Mirror", (0, 12, 3), scale=(3, 0.05, 3))
    material(glass, Metallic=1, Roughness=0)
    cube("Witness", (0, -30, -6), scale=(9, 1, 9), rotation_euler=(-0.8, 0, 0))


def chrome_ball(_scene):
    ball = cube("Ball", (0, 9, 2), scale=(3, 3, 3))
    ball.modifiers.new("Round", "SUBSURF").render_levels = 4
    material(ball, Metallic=1, Roughness=0)
    cube("Witness", (0, -70, -40), scale=(70, 40, 1))


def emitter(_scene):
    glow = cube("Witness", (40, 10, 20), scale=(5, 5, 5))
    material(glow, Emission_Color=(1, 0, 0, 1), Emission_Strength=80)


def bounce(_scene):
    material(cube("Witness", (8, 8, 3), scale=(0.2, 5, 9), rotation_euler=(0, 0, 0.5)))
    bpy.data.objects["Sun"].rotation_euler = (0, math.radians(-60), 0)
    bpy.data.objects["Sun"].data.energy = 12


def _blur(scene):
    scene.render.use_motion_blur, scene.render.motion_blur_shutter = True, 1


def fast_object(scene):
    _blur(scene)
    flyer = cube("Witness", scale=(6, 1, 3))
    animate(flyer, "location", {0: (-30, 20, 6), 2: (90, 20, 6)})


def whip_pan(scene):
    _blur(scene)
    target = add("Target")
    animate(target, "location", {0: (-60, 20, 2), 2: (60, 20, 2)})
    scene.camera.constraints.new("TRACK_TO").target = target
    cube("Witness", (50, 30, 10), scale=(12, 1, 12))


def depth_of_field(scene):
    dof = scene.camera.data.dof
    dof.use_dof, dof.aperture_fstop, dof.focus_distance = True, 0.1, 0.6
    cube("Witness", (60, 60, 20), scale=(20, 1, 30))


def displacement(_scene):
    made = material(cube("Witness", (40, 30, 8), scale=(1, 1, 1)))
    made.displacement_method, nodes = "DISPLACEMENT", made.node_tree.nodes
    node = nodes.new("ShaderNodeDisplacement")
    node.inputs["Height"].default_value, node.inputs["Scale"].default_value = 1, 130
    made.node_tree.links.new(node.outputs[0], nodes["Material Output"].inputs["Displacement"])
    bpy.data.objects["Witness"].location.x = 42
    bpy.data.objects["Witness"].location.y = 80


def render_only_modifier(_scene):
    array = cube("Witness", (-60, 20, 4), scale=(2, 2, 2)).modifiers.new("Array", "ARRAY")
    array.count, array.show_viewport = 20, False


def instanced_source(_scene):
    sources = scenes.collection("Sources")
    cube("Witness", (200, -100, 0), collection=sources, scale=(2, 2, 2))
    add("Instance", None, (-198, 115, 3), instance_type="COLLECTION", instance_collection=sources)


# Each with the reason for which its witness is kept.
TRAPS = {
    tower: "SHADOW",
    point_lamp: "SHADOW",
    spot_lamp: "SHADOW",
    area_lamp: "SHADOW",
    mirror: "REFLECTED",
    chrome_ball: "REFLECTED",
    emitter: "EMISSIVE",
    bounce: "NEARBY",
    fast_object: "MOTION_BLUR",
    whip_pan: "IN_VIEW",
    depth_of_field: "IN_VIEW",
    displacement: "IN_VIEW",
    render_only_modifier: "IN_VIEW",
    instanced_source: "NEEDED",
}
MEASURED = TRAPS | {bounce: "BOUNCE", fast_object: "IN_VIEW", instanced_source: "IN_VIEW"}


def reason_of(name):
    """Why the last render kept or culled an object."""
    from octant.addon.features.culling import results
    from octant.core.reasons import Reason

    rendered = results.of(bpy.context.scene).render
    return Reason(rendered.reasons[rendered.uids == bpy.data.objects[name].session_uid][0]).name
