"""Which panels the sidebar opens on, and whether they fit its height."""

import bpy
from bl_ext.user_default.octant.panels import CLASSES
from driver import open_panels, redrawn, region, viewport, window

_drawn = []


def _note(panel, _context):
    _drawn.append(type(panel).__name__.removeprefix("OCTANT_PT_"))


def first_screen(last):
    """The open top-level panels, as a new user finds them. All up to `last` must fit unscrolled."""
    top = [each for each in CLASSES if not getattr(each, "bl_parent_id", "")]
    below = top[[each.__name__ for each in top].index(f"OCTANT_PT_{last}") + 1 :]
    for panel in top:
        panel.append(_note)
    for panel in below:
        panel.bl_category = "Item"
    open_panels(scale=1)
    _drawn.clear()
    yield from redrawn()
    sidebar = region("UI")
    with bpy.context.temp_override(window=window(), area=viewport(), region=sidebar):
        bpy.ops.view2d.scroll_down(page=True)
    beyond = -sidebar.view2d.region_to_view(0, sidebar.height)[1]
    opened = list(dict.fromkeys(_drawn))
    assert beyond < 2, f"{beyond:.0f} pixels of {opened} are below the window"
    for panel in top:
        panel.remove(_note)
        panel.bl_category = "Octant"
    return opened
