"""Shots that only following light gets right. Each adds a Witness to `shots.street`."""

import math

import bpy
import numpy as np
import scenes
from scenes import add, animate, cube, material
from shots import light

RED = (0.8, 0, 0, 1)
TRAPS = {}


def trap(*reasons):
    def note(function):
        TRAPS[function] = reasons
        return function

    return note


def named(name):
    return bpy.data.objects[name]


def sky(scene, strength=1.0):
    """In place of the sun. Returns the world's nodes."""
    bpy.data.objects.remove(named("Sun"))
    scene.world = bpy.data.worlds.new("Sky")
    if scene.world.node_tree is None:
        scene.world.use_nodes = True
    scene.world.node_tree.nodes["Background"].inputs[0].default_value = (*[strength] * 3, 1)
    return scene.world.node_tree


def shader(obj, kind, socket="Surface", **inputs):
    tree = material(obj).node_tree
    tree.links.clear()
    node = tree.nodes.new(kind)
    for name, value in inputs.items():
        node.inputs[name].default_value = value
    tree.links.new(node.outputs[0], tree.nodes["Material Output"].inputs[socket])


def walled(**properties):
    """A wall that fills the frame, with the witness behind it."""
    material(cube("Witness", (0, 16, 3), scale=(3, 1, 3)), Base_Color=RED)
    return cube("Wall", (0, 6, 2), scale=(5, 0.1, 5), **properties)


def tower():
    return cube("Witness", (0, -20, 0), scale=(3, 3, 45))


def to_background(scene, *objects):
    scene.background_set = bpy.data.scenes.new("Set")
    for obj in objects:
        scene.collection.objects.unlink(obj)
        scene.background_set.collection.objects.link(obj)


@trap("SKY", "BOUNCE")
def roof(scene):
    sky(scene)
    cube("Witness", (0, 0, 30), scale=(60, 40, 0.1))


@trap("SHADOW")
def sun_in_an_image(scene):
    tree = sky(scene)
    pixels = np.zeros((32, 64, 4), np.float32)
    pixels[23, 47:49] = 200  # up, towards -Y
    image = bpy.data.images.new("Sky", 64, 32, float_buffer=True)
    image.pixels.foreach_set(pixels.ravel())
    (texture := tree.nodes.new("ShaderNodeTexEnvironment")).image = image
    tree.links.new(texture.outputs[0], tree.nodes["Background"].inputs[0])
    cube("Witness", (0, -88, 100), scale=(6, 6, 6))


@trap("SHADOW")
def sun_in_an_instance(scene):
    rig = scenes.collection("Rig", linked=False)
    scene.collection.objects.unlink(sun := named("Sun"))
    rig.objects.link(sun)
    turn, sun.rotation_euler = sun.rotation_euler.copy(), (0, 0, 0)
    add("Rig", instance_type="COLLECTION", instance_collection=rig, rotation_euler=turn)
    tower()


@trap("SHADOW")
def lit_background_set(scene):
    to_background(scene, named("Sun"), named("Floor"))
    tower()


@trap("SHADOW")
def under_a_glowing_panel(_scene):
    bpy.data.objects.remove(named("Sun"))
    material(cube("Panel", (0, -40, 30)), Emission_Color=(1, 1, 1, 1), Emission_Strength=4000)
    cube("Witness", (1, -20, 20), scale=(1, 1, 4))


@trap("SHADOW")
def glowing_panel_that_ignores_a_roof(scene):
    under_a_glowing_panel(scene)
    ignored = scenes.collection("Ignored", linked=False)
    ignored.objects.link(cube("Roof", (0, -8, 12), scale=(40, 25, 0.1)))
    named("Panel").light_linking.blocker_collection = ignored
    ignored.collection_objects[0].light_linking.link_state = "EXCLUDE"


@trap("SHADOW")
def shadow_linking(_scene):
    blockers = scenes.collection("Blockers", linked=False)
    blockers.objects.link(tower())
    named("Sun").light_linking.blocker_collection = blockers
    cube("Roof", (0, -8, 12), scale=(40, 25, 0.1))  # which would shade it all


@trap("SHADOW")
def through_a_roof_that_casts_no_shadow(_scene):
    cube("Roof", (0, -8, 12), scale=(40, 25, 0.1), visible_shadow=False)
    tower()


@trap("SHADOW")
def shadow_catcher(_scene):
    named("Floor").is_shadow_catcher = True
    sky(bpy.context.scene, 0.3)
    light("SUN", energy=5).rotation_euler = (math.radians(50), 0, 0)
    tower()


@trap("SHADOW")
def shaft_in_fog(_scene):
    named("Sun").rotation_euler = (0, math.radians(90), 0)
    shader(
        cube("Fog", (0, 12, 8), scale=(6, 6, 6)), "ShaderNodeVolumeScatter", "Volume", Density=0.2
    )
    cube("Witness", (60, 9, 5), scale=(1, 4, 2))


def _reflecting_floor(scene, **inputs):
    sky(scene, 3)
    named("Floor").data.materials.clear()
    material(named("Floor"), Base_Color=(0, 0, 0, 1), **inputs)
    scene.camera.rotation_euler.x = math.radians(65)
    material(cube("Witness", (0, 80, 18), scale=(20, 1, 10)), Base_Color=(0, 0, 0, 1))


@trap("REFLECTED")
def water(scene):
    _reflecting_floor(scene, Roughness=0)


@trap("REFLECTED")
def coat(scene):
    _reflecting_floor(scene, Roughness=1, Coat_Weight=1, Coat_Roughness=0)


@trap("SKY", "BOUNCE", "REFLECTED")
def brushed_metal(scene):
    _reflecting_floor(scene, Roughness=0.35)


@trap("REFLECTED")
def periscope(_scene):
    for place in ((0, 5, 2), (-40, 5, 2)):
        pane = cube("Mirror", place, scale=(0.01, 1 - place[0] / 3, 1 - place[0] / 3))
        pane.rotation_euler.z = math.radians(45)
        material(pane, Metallic=1, Roughness=0)
    cube("Witness", (-40, 60, 2), scale=(9, 1, 9))


@trap("REFLECTED")
def prism(_scene):
    wedge = cube("Prism", (0, 4, 2), scale=(1, 0.6, 1))
    for vertex in wedge.data.vertices:
        vertex.co.y = -1 if vertex.co.y < 0 else 0.2 + vertex.co.x
    material(wedge, Transmission_Weight=1, Roughness=0, IOR=1.6)
    cube("Witness", (55, 60, 2), scale=(25, 1, 20))


@trap("IN_VIEW")
def glass_wall(_scene):
    material(walled(visible_shadow=False), Transmission_Weight=1, Roughness=0)


@trap("IN_VIEW")
def alpha_in_a_group(_scene):
    tree = material(walled()).node_tree
    group = bpy.data.node_groups.new("Holes", "ShaderNodeTree")
    group.interface.new_socket("Alpha", in_out="OUTPUT", socket_type="NodeSocketFloat")
    checks, end = group.nodes.new("ShaderNodeTexChecker"), group.nodes.new("NodeGroupOutput")
    group.links.new(checks.outputs[1], end.inputs[0])
    (node := tree.nodes.new("ShaderNodeGroup")).node_tree = group
    tree.links.new(node.outputs[0], tree.nodes["Principled BSDF"].inputs["Alpha"])


@trap("IN_VIEW")
def wall_of_smoke(_scene):
    shader(walled(), "ShaderNodeVolumeAbsorption", "Volume")


@trap("IN_VIEW")
def wall_that_the_camera_ignores(_scene):
    walled(visible_camera=False)


@trap("IN_VIEW")
def indirect_only_wall(scene):
    walled(collection=scenes.collection("Bounce"))
    scene.view_layers[0].layer_collection.children["Bounce"].indirect_only = True


@trap("IN_VIEW")
def wall_in_a_collection_that_is_not_rendered(_scene):
    (off := scenes.collection("Off")).hide_render = True
    walled(collection=off)


@trap("IN_VIEW")
def glass_override(scene):
    walled()
    scene.view_layers[0].material_override = material(cube("Sample", (300, 0, 0)), Alpha=0.5)


@trap("IN_VIEW")
def clipped_wall(scene):
    walled()
    scene.camera.data.clip_start = 7


@trap("IN_VIEW")
def wall_that_subdivision_rounds(_scene):
    wall = walled()
    wall.modifiers.new("Round", "SUBSURF").show_viewport = False
    wall.scale, wall.location.x = (2.5, 0.1, 2.5), 1.2
    wall.location.z = 1


@trap("IN_VIEW")
def wall_that_is_built_later(_scene):
    walled().modifiers.new("Build", "BUILD").frame_start = 5


@trap("IN_VIEW")
def wall_moved_by_its_material(_scene):
    made = material(walled())
    made.displacement_method, nodes = "DISPLACEMENT", made.node_tree.nodes
    node = nodes.new("ShaderNodeVectorDisplacement")
    node.space, node.inputs[0].default_value = "WORLD", (5, 0, 0, 1)
    node.inputs["Scale"].default_value = 1
    made.node_tree.links.new(node.outputs[0], nodes["Material Output"].inputs["Displacement"])


@trap("IN_VIEW")
def wall_that_passes_by(scene):
    scene.render.use_motion_blur, scene.render.motion_blur_shutter = True, 1
    animate(walled(), "location", {0: (-20, 6, 2), 2: (20, 6, 2)})


@trap("IN_VIEW")
def camera_that_passes_a_wall(scene):
    scene.render.use_motion_blur, scene.render.motion_blur_shutter = True, 1
    walled().scale.x = 1.5
    animate(scene.camera, "location", {0: (-10, 0, 2), 2: (10, 0, 2)})


@trap("IN_VIEW")
def lens_that_sees_round_a_post(scene):
    wall = walled()
    wall.location.y, wall.scale = 0.5, (0.13, 0.01, 0.3)
    dof = scene.camera.data.dof
    dof.use_dof, dof.aperture_fstop, dof.focus_distance = True, 0.1, 15


@trap("IN_VIEW")
def panorama(scene):
    scene.camera.data.type, scene.camera.data.panorama_type = "PANO", "EQUIRECTANGULAR"
    cube("Witness", (0, -8, 2), scale=(5, 1, 3), rotation_euler=(-0.9, 0, 0))
    cube("Screen", (30, -20, 0), scale=(1, 9, 9))  # before Distant


@trap("IN_VIEW")
def parallel_rays_beside_a_wall(scene):
    scene.camera.data.type, scene.camera.data.ortho_scale = "ORTHO", 12
    walled().scale.x = 1.5


@trap("IN_VIEW")
def back_of_a_wall_in_eevee(scene):
    scene.render.engine, scene.eevee.use_shadows = scenes.EEVEE, False
    wall = walled()
    wall.data.clear_geometry()
    wall.data.from_pydata([(-1, 0, -1), (-1, 0, 1), (1, 0, 1), (1, 0, -1)], [], [(0, 1, 2, 3)])
    material(wall).use_backface_culling = True
