"""The splat modifier's inputs."""

from ....core.splats.detail.cut import Detail
from ....core.splats.model import MAX_SH_DEGREE
from ...base.nodes.inputs import HIDDEN, Driven, Input
from .. import camera_nodes

_SHARE = {"subtype": "FACTOR", "min_value": 0.0, "max_value": 1.0}

NATIVE = Input(
    "Native Splats",
    "Bool",
    "Output Blender's own splats (5.3 and later) instead of one quad for each splat",
)
POINTS = Input(
    "Preview as Points", "Bool", "Show plain coloured points in the viewport. Renders are unchanged"
)
SORTED = Input(
    "Sorted Viewport",
    "Bool",
    "Let Octant, where it is installed, draw the viewport's splats itself",
)

PIXEL_ERROR = Input(
    "Pixel Error",
    "Float",
    "How much merged splats may change the picture. Higher is faster and coarser; 0 is full detail",
    {"default_value": Detail.pixel_error, "min_value": 0.0},
    "Detail",
)
VIEWPORT_BUDGET = Input(
    "Viewport Budget",
    "Int",
    "The most splats that the viewport draws. Lower is faster and coarser; 0 is no limit",
    {"default_value": 500_000, "min_value": 0},
    "Detail",
)
RENDER_BUDGET = Input(
    "Render Budget",
    "Int",
    "The most splats that a render draws. Lower saves memory and is coarser; 0 is no limit",
    {"default_value": 0, "min_value": 0},
    "Detail",
)
MARGIN = Input(
    "Margin",
    "Float",
    "Extra view at full detail on every side, as a share of the frame. More costs more splats",
    {**_SHARE, "default_value": Detail.margin},
    "Detail",
)
OUTSIDE = Input(
    "Off Screen",
    "Float",
    "The detail outside the frame, as a share of that inside. More sharpens what mirrors show",
    {**_SHARE, "default_value": Detail.outside},
    "Detail",
)
SHOW_LEVELS = Input(
    "Colour by Level",
    "Bool",
    "Show original splats in grey and each level of merged ones in a colour, in renders too",
    panel="Detail",
)

CROP = Input(
    "Crop Object",
    "Object",
    "Keep only the splats inside this object: a mesh's bounds, or an empty of size 1",
    panel="Crop",
)
CROP_SPHERE = Input("Sphere", "Bool", "Crop by the sphere inside the object's box", panel="Crop")
CROP_INVERT = Input("Invert", "Bool", "Keep only the splats outside the object", panel="Crop")
MIN_OPACITY = Input(
    "Min Opacity",
    "Float",
    "Leave out fainter splats. It clears haze, and thins surfaces",
    _SHARE,
    "Crop",
)
MAX_SIZE = Input(
    "Max Size",
    "Float",
    "Leave out splats with a larger radius, in the capture's own units. It clears floaters, and "
    "may take the sky; 0 is no limit",
    {"subtype": "DISTANCE", "min_value": 0.0},
    "Crop",
)

SH_DEGREE = Input(
    "SH Degree",
    "Int",
    "How much colour depends on the view. Lower is faster and flatter",
    {"default_value": MAX_SH_DEGREE, "min_value": 0, "max_value": MAX_SH_DEGREE},
    "Look",
)
SCALE = Input(
    "Splat Scale",
    "Float",
    "Grow or shrink every splat. Larger closes gaps and blurs",
    {"default_value": 1.0, "min_value": 0.0},
    "Look",
)
TINT = Input("Tint", "Color", "Multiply every colour", {"default_value": (1, 1, 1, 1)}, "Look")
EXPOSURE = Input("Exposure", "Float", "Brighten or darken, in stops", panel="Look")

INSTANCED = Input("Instanced", "Bool", "Set by Octant: no one camera position suits it", HIDDEN)
_BY_OCTANT = Driven("drawn", {"drawn": "octant.drawn_sorted"}, own=True)
DRAWN_SORTED = Input("Drawn by Octant", "Float", "Driven by Octant", HIDDEN, driven=_BY_OCTANT)

ALL = (
    *(value for value in list(vars().values()) if isinstance(value, Input)),
    *camera_nodes.INPUTS,
)
