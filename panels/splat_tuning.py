"""The sidebar's panels for a capture's look, light, detail and geometry."""

import bpy

from ..addon.features.splats import panel_counts
from ..addon.features.splats.matching import record
from ..addon.geometry.splats import controls, storage
from ..addon.geometry.splats.output_nodes import has_native_splats
from .base import notice, stat_rows, wrapped
from .splats import SplatSubpanel, capture_of


class OCTANT_PT_splat_look(SplatSubpanel):
    bl_label = "Look"

    def draw(self, _context: bpy.types.Context) -> None:
        self.inputs({controls.EXPOSURE: "Exposure", controls.TINT: "Tint"})
        self.inputs({controls.TEMPERATURE: "Temperature", controls.SATURATION: "Saturation"})
        self.inputs({controls.CONTRAST: "Contrast"})
        self.inputs({controls.BLACK_POINT: "Black Point", controls.WHITE_POINT: "White Point"})
        self.inputs({controls.OPACITY: "Opacity"})
        self.inputs({controls.SCALE: "Splat Scale", controls.SH_DEGREE: "SH Degree"})
        self.layout.label(text="Leave Out Haze")
        self.limits({controls.MIN_OPACITY: "Min Opacity", controls.MAX_SIZE: "Max Size"})


class OCTANT_PT_splat_light(SplatSubpanel):
    bl_label = "Light"

    def draw(self, context: bpy.types.Context) -> None:
        layout, settings = self.split_layout(), capture_of(context).octant
        layout.prop(settings, "receive_shadows")
        if settings.receive_shadows:
            self.inputs({controls.SHADOW_STRENGTH: "Strength"})
        if record.is_matched(context.scene):
            self.inputs({controls.RELIGHT: "Relight"})
        else:
            layout.prop(settings, "relight")  # which matches the scene
        notice(layout, "Shown in final renders", boxed=False)


class OCTANT_PT_splat_detail(SplatSubpanel):
    bl_label = "Detail"

    def draw(self, context: bpy.types.Context) -> None:
        layout, obj = self.split_layout(), capture_of(context)
        self._budgets(obj.octant, context.scene)
        layout.separator()
        if (info := storage.required_info(obj)).merged:
            self.inputs({controls.PIXEL_ERROR: "Pixel Error"})
            self.inputs({controls.MARGIN: "Frame Margin", controls.OUTSIDE: "Outside Frame"})
            self.inputs({controls.SHOW_LEVELS: "Colour by Level"})
        else:
            notice(layout, *wrapped("With no levels of detail, a limit leaves holes"))
            layout.operator("octant.build_splat_levels")
        rows = dict(panel_counts.latest(obj))
        rows |= {"Memory": f"{info.bytes / 1e6:,.1f} MB", "SH degree": info.layout.sh_degree}
        stat_rows(layout, rows, share=0.45)

    def _budgets(self, settings: bpy.types.PropertyGroup, scene: bpy.types.Scene) -> None:
        self.layout.label(text="Max Splats")
        budgets = {controls.VIEWPORT_BUDGET: "Viewport", controls.RENDER_BUDGET: "Render"}
        if settings.drawn_sorted:
            column = self.layout.column(heading="Viewport")
            column.prop(settings, "automatic_budget", text="Automatic")
            # An override can change only the modifier's inputs.
            if settings.automatic_budget and not settings.id_data.override_library:
                del budgets[controls.VIEWPORT_BUDGET]
        if record.is_matched(scene):
            budgets[controls.BOUNCE_BUDGET] = "Reflections"
        self.limits(budgets)


class OCTANT_PT_splat_geometry(SplatSubpanel):
    bl_label = "Proxy and Geometry"

    def draw(self, context: bpy.types.Context) -> None:
        layout, settings = self.split_layout(), capture_of(context).octant
        layout.operator("octant.make_proxy", icon="MESH_ICOSPHERE")
        layout.prop(settings, "output")
        if has_native_splats():
            layout.operator("octant.splats_to_native")
        elif settings.output == "NATIVE":
            notice(layout, *wrapped("Before Blender 5.3, flat cards are used instead"))


ORDER = 1.5
CLASSES = [
    OCTANT_PT_splat_look,
    OCTANT_PT_splat_light,
    OCTANT_PT_splat_detail,
    OCTANT_PT_splat_geometry,
]
