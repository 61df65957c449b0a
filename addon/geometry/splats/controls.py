"""The splat modifier's inputs."""

from functools import partial
from typing import NamedTuple

from ....core.splats.crops import MOST_SHAPES
from ....core.splats.detail.cut import Detail
from ....core.splats.model import MAX_SH_DEGREE
from ...base import stamps
from ...base.nodes.inputs import HIDDEN, Driven, Input
from .. import camera_nodes

_SHARE = {"subtype": "FACTOR", "min_value": 0.0, "max_value": 1.0}
_detail, _crop, _appearance = (partial(Input, panel=each) for each in ("Detail", "Crop", "Look"))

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

PIXEL_ERROR = _detail(
    "Pixel Error",
    "Float",
    "How much merged splats may change the picture. Higher is faster and coarser; 0 is full detail",
    {"default_value": Detail.pixel_error, "min_value": 0.0},
)
VIEWPORT_BUDGET = _detail(
    "Viewport Budget",
    "Int",
    "The most splats that the viewport draws. Lower is faster and coarser; 0 is no limit",
    {"default_value": 500_000, "min_value": 0},
)
RENDER_BUDGET = _detail(
    "Render Budget",
    "Int",
    "The most splats that a render draws. Lower saves memory and is coarser; 0 is no limit",
    {"default_value": 0, "min_value": 0},
)
MARGIN = _detail(
    "Margin",
    "Float",
    "Extra view at full detail on every side, as a share of the frame. More costs more splats",
    {**_SHARE, "default_value": Detail.margin},
)
OUTSIDE = _detail(
    "Off Screen",
    "Float",
    "The detail outside the frame, as a share of that inside. More sharpens what mirrors show",
    {**_SHARE, "default_value": Detail.outside},
)
SHOW_LEVELS = _detail(
    "Colour by Level",
    "Bool",
    "Show original splats in grey and each level of merged ones in a colour, in renders too",
)


class CropSlot(NamedTuple):
    """The inputs of one of the modifier's crops."""

    shape: Input
    sphere: Input
    inverted: Input
    by_mesh: Input


def _crop_slot(number: int) -> CropSlot:
    suffix, of = (f" {number}", partial(Input, panel="More Crops")) if number > 1 else ("", _crop)
    return CropSlot(
        of(f"Crop Object{suffix}", "Object", "Keep the splats inside a mesh or an empty of size 1"),
        of(f"Sphere{suffix}", "Bool", "Crop by the sphere inside the object's box"),
        of(f"Invert{suffix}", "Bool", "Leave out the splats inside the object instead"),
        of(f"Mesh Shape{suffix}", "Bool", "Crop by a closed mesh itself, and not by its box"),
    )


CROPS = [_crop_slot(number + 1) for number in range(MOST_SHAPES)]
CROP, CROP_SPHERE, CROP_INVERT = CROPS[0][:3]
MIN_OPACITY = _crop(
    "Min Opacity", "Float", "Leave out fainter splats. It clears haze, and thins surfaces", _SHARE
)
MAX_SIZE = _crop(
    "Max Size",
    "Float",
    "Leave out splats with a larger radius, in the capture's own units. It clears floaters, and "
    "may take the sky; 0 is no limit",
    {"subtype": "DISTANCE", "min_value": 0.0},
)

SH_DEGREE = _appearance(
    "SH Degree",
    "Int",
    "How much colour depends on the view. Lower is faster and flatter",
    {"default_value": MAX_SH_DEGREE, "min_value": 0, "max_value": MAX_SH_DEGREE},
)
SCALE = _appearance(
    "Splat Scale",
    "Float",
    "Grow or shrink every splat. Larger closes gaps and blurs",
    {"default_value": 1.0, "min_value": 0.0},
)
TINT = _appearance("Tint", "Color", "Multiply every colour", {"default_value": (1, 1, 1, 1)})
EXPOSURE = _appearance("Exposure", "Float", "Brighten or darken, in stops")

INSTANCED = Input("Instanced", "Bool", "Set by Octant: no one camera position suits it", HIDDEN)
_BY_OCTANT = Driven("drawn", {"drawn": "octant.drawn_sorted"}, own=True)
DRAWN_SORTED = Input("Drawn by Octant", "Float", "Driven by Octant", HIDDEN, driven=_BY_OCTANT)
_IN_SOLID = Driven("solid", {"solid": "octant.drawn_solid"}, own=True)
DRAWN_SOLID = Input("Drawn Solid", "Float", "Driven by Octant", HIDDEN, driven=_IN_SOLID)
_SECOND_ENGINE = Driven("engine == 1", {"engine": "render.engine"})
WORKBENCH = Input("Workbench", "Float", "Driven by the scene", HIDDEN, driven=_SECOND_ENGINE)

_light = partial(Input, panel="Light")
RECEIVE_SHADOWS = _light(
    "Receive Shadows", "Bool", "Let other objects shade the capture, in a matched render"
)
SHADOW_STRENGTH = _light(
    "Shadow Strength",
    "Float",
    "How much of the capture's light a shadow can take",
    {**_SHARE, "default_value": 0.8},
)
RELIGHT = _light(
    "Relight",
    "Float",
    "From the captured look at 0 to one lit by the scene at 1, in a matched render",
    _SHARE,
)
BOUNCE_BUDGET = _light(
    "Bounce Budget",
    "Int",
    "The most splats that mirrors, glass and bounced light see in a matched render; 0 is no limit",
    {"default_value": 150_000, "min_value": 0},
)

PICTURE_MODIFIER = "Octant Picture"
_SCENE = {"on": f'["{stamps.MATCHED}"]["on"]', "lens": "camera.data.type", "by": "render.engine"}
# Panoramas and Workbench, the second engine, get plain splats.
_IN_SCENE = Driven("on and lens < 2 and by != 1", _SCENE)
MATCHED = Input("Matched", "Float", "Driven by the scene", HIDDEN, driven=_IN_SCENE)
_FOLLOWS = Driven("on", {"on": f'modifiers["{PICTURE_MODIFIER}"].show_render'}, own=True)
HAS_PICTURE = Input("Has Picture", "Float", "Driven by the object", HIDDEN, driven=_FOLLOWS)

_FIRST = (
    *(value for value in list(vars().values()) if isinstance(value, Input)),
    *camera_nodes.INPUTS,
)

TEMPERATURE = _appearance(
    "Temperature",
    "Float",
    "Make the colours cooler or warmer",
    {**_SHARE, "min_value": -1.0},
)
BLACK_POINT = _appearance(
    "Black Point", "Float", "The level that becomes black", {**_SHARE, "min_value": -1.0}
)
_UP_TO_TWICE = {**_SHARE, "default_value": 1.0, "max_value": 2.0}
WHITE_POINT = _appearance("White Point", "Float", "The level that becomes white", _UP_TO_TWICE)
CONTRAST = _appearance("Contrast", "Float", "Spread the colours from middle grey", _UP_TO_TWICE)
SATURATION = _appearance("Saturation", "Float", "From grey at 0 to vivid at 2", _UP_TO_TWICE)
OPACITY = _appearance(
    "Opacity", "Float", "Multiply each splat's opacity, to fade it or make it denser", _UP_TO_TWICE
)
# In the order of `core.splats.grading.grade`.
GRADE = TINT, EXPOSURE, TEMPERATURE, BLACK_POINT, WHITE_POINT, CONTRAST, SATURATION

# An input's identifier comes from its place here, and scripts use that. So new ones go last.
ALL = tuple(dict.fromkeys((*_FIRST, *GRADE, OPACITY, *(each for slot in CROPS for each in slot))))
