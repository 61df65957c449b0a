"""Drawing a viewport with no window."""

import bpy
import gpu
from mathutils import Matrix


class Solid:
    """Solid mode as it draws while the view moves: once, with no anti-aliasing."""

    def __init__(self, scene):
        gpu.init()
        self.scene, self.size = scene, None
        bpy.context.preferences.system.viewport_aa = "OFF"
        self.area = next(a for a in bpy.data.screens["Layout"].areas if a.type == "VIEW_3D")
        space = self.area.spaces.active
        space.overlay.show_overlays, space.shading.light = False, "FLAT"
        space.shading.background_type, space.shading.background_color = "VIEWPORT", (0, 0, 0)
        self.name = f"{gpu.platform.renderer_get()}, {gpu.platform.backend_type_get().title()}"

    def resize(self, size):
        self.size, self.target = size, gpu.types.GPUOffScreen(*size)
        self.scene.render.resolution_x, self.scene.render.resolution_y = size
        depsgraph = bpy.context.evaluated_depsgraph_get()
        self.window = self.scene.camera.calc_matrix_camera(depsgraph, x=size[0], y=size[1])

    def draw(self, camera, then=lambda: None):
        where = self.scene, bpy.context.view_layer, self.area.spaces.active, self.area.regions[-1]
        self.target.draw_view3d(
            *where, Matrix(camera).inverted(), self.window, do_color_management=True
        )
        with self.target.bind():
            then()
            gpu.state.active_framebuffer_get().read_color(0, 0, 1, 1, 4, 0, "UBYTE")  # waits
