"""Shots that only following light gets right. Each adds a Witness to `shots.street`."""

import math

import bpy
import numpy as np
import scenes
import shots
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
    scene.world.cycles.sampling_method, scene.world.cycles.sample_map_resolution = "MANUAL", 128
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
    scene.background_set.view_layers[0].update()


@trap("SKY", "BOUNCE")
def roof(scene):
    sky(scene)
    cube("Witness", (0, 0, 30), scale=(60, 40, 0.1))


@trap("SHADOW")
def sun_in_an_image(scene):
    tree = sky(scene)
    pixels = np.zeros((64, 128, 4), np.float32)
    pixels[47, 95:97], pixels[..., 3] = 800, 1  # up, towards -Y
    image = bpy.data.images.new("Sky", 128, 64, float_buffer=True)
    image.pixels.foreach_set(pixels.ravel())
    (texture := tree.nodes.new("ShaderNodeTexEnvironment")).image = image
    tree.links.new(texture.outputs[0], tree.nodes["Background"].inputs[0])
    cube("Witness", (0, -40, 52), scale=(2, 2, 2))
    return tree, texture


def _turned_sky(scene, kind):
    """The node is to turn the sun by a quarter, to -X."""
    tree, texture = sun_in_an_image(scene)
    node, place = tree.nodes.new(kind), tree.nodes.new("ShaderNodeTexCoord")
    tree.links.new(place.outputs["Generated"], node.inputs[0])
    tree.links.new(node.outputs[0], texture.inputs[0])
    named("Witness").location = (-54, 14, 52)
    return tree, node


@trap("SHADOW")
def sky_turned_by_arithmetic(scene):
    tree, mapping = _turned_sky(scene, "ShaderNodeMapping")
    degrees, vector = tree.nodes.new("ShaderNodeMath"), tree.nodes.new("ShaderNodeCombineXYZ")
    degrees.operation, degrees.inputs[0].default_value = "RADIANS", 90
    tree.links.new(degrees.outputs[0], vector.inputs[2])
    tree.links.new(vector.outputs[0], mapping.inputs["Rotation"])


@trap("SHADOW")
def sky_turned_about_an_axis(scene):
    _turned_sky(scene, "ShaderNodeVectorRotate")[1].inputs["Angle"].default_value = math.pi / 2


def sky_turned_by_unknown_means(scene):
    product = _turned_sky(scene, "ShaderNodeVectorMath")[1]
    product.operation, product.inputs[1].default_value = "REFLECT", (1, -1, 0)


@trap("SHADOW")
def sky_texture(scene):
    tree = sky(scene)
    node = tree.nodes.new("ShaderNodeTexSky")
    node.sun_elevation, node.sun_rotation = math.pi / 4, math.pi / 2
    tree.links.new(node.outputs[0], tree.nodes["Background"].inputs[0])
    tree.nodes["Background"].inputs[1].default_value = 0.03
    cube("Witness", (200, 12, 200), scale=(2, 2, 2))


def _speck_before(light_source):
    named("Sun").rotation_euler, named("Sun").data.energy = (0, 0, 0), 1
    light_source.location, light_source.rotation_euler.x = (0, -60, 40), 1.05
    cube("Witness", (0.1, -56, 37.9), scale=(0.1,) * 3)


@trap("SHADOW")
def keyed_glow(_scene):
    glow = cube("Bulb", scale=(0.02,) * 3)
    nodes = material(glow, Emission_Color=(1, 1, 1, 1)).node_tree.nodes
    animate(nodes["Principled BSDF"].inputs["Emission Strength"], "default_value", {1: 2e7, 9: 0})
    _speck_before(glow)


@trap("SHADOW")
def lamp_that_is_not_normalized(_scene):
    _speck_before(lamp := light("AREA", energy=1e9))
    lamp.data.size, lamp.data.normalize = 0.01, False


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


def _chrome_facing_the_camera():
    material(cube("Witness", (-60, 6, 2), scale=(1, 12, 12)), Base_Color=RED)
    named("Sun").rotation_euler.y = 1
    return cube("Chrome", (0, 6, 2), scale=(1.5,) * 3)


@trap("REFLECTED", "BOUNCE")
def chamfer(_scene):
    material(chrome := _chrome_facing_the_camera(), Metallic=1, Roughness=0)
    chrome.modifiers.new("Bevel", "BEVEL").width = 0.8
    named("Witness").location.y = 20


@trap("REFLECTED")
def normal_map(_scene):
    tree = material(_chrome_facing_the_camera(), Metallic=1, Roughness=0).node_tree
    tilted = tree.nodes.new("ShaderNodeCombineXYZ")
    tilted.inputs[0].default_value, tilted.inputs[1].default_value = -0.55, -0.83
    tree.links.new(tilted.outputs[0], tree.nodes["Principled BSDF"].inputs["Normal"])
    named("Witness").location.y = -20


@trap("REFLECTED")
def mirror_behind_many_veils(scene):
    scene.cycles.transparent_max_bounces = 64
    shots.mirror(scene)
    for index in range(6):
        material(cube("Veil", (0, 4 + index, 3), scale=(4, 0.1, 4)), Alpha=0)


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
def smoke_with_a_muted_surface(_scene):
    shader(wall := walled(), "ShaderNodeVolumeAbsorption", "Volume")
    tree = wall.data.materials[0].node_tree
    surface = tree.nodes["Principled BSDF"].outputs[0], tree.nodes["Material Output"].inputs[0]
    tree.links.new(*surface).is_muted = True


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
