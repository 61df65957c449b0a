"""The splat modifier's inputs."""

from ..nodes.inputs import Input

NATIVE = Input(
    "Native Splats",
    "Bool",
    "Output Blender's own splats (5.3 and later) instead of one quad for each splat",
)
POINTS = Input(
    "Preview as Points", "Bool", "Show plain coloured points in the viewport. Renders are unchanged"
)
VIEWPORT_BUDGET = Input(
    "Viewport Budget",
    "Int",
    "The most splats that the viewport draws. Lower is faster and coarser; 0 is no limit",
    {"default_value": 500_000, "min_value": 0},
)
RENDER_BUDGET = Input(
    "Render Budget",
    "Int",
    "The most splats that a render draws. Lower saves memory and is coarser; 0 is no limit",
    {"default_value": 0, "min_value": 0},
)

ALL = (NATIVE, POINTS, VIEWPORT_BUDGET, RENDER_BUDGET)
