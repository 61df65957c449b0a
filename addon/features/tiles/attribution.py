"""The credits that a service asks for, in the viewport and on rendered frames."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import blf
import bpy

from ....core.tiles import services
from ...base import bulk, stamps
from ...base.handlers import DrawHandler
from ...scene import cameras
from . import registry, roots

_BORROWED = "octant_borrowed_stamp_v7"
_POINTS, _MARGIN = 12, 10
_LINES_IN_A_FRAME = 60  # sets the size of burnt-in text
# Blender's own grey is lost against a bright sky.
_COLOURS = {"stamp_foreground": (1, 1, 1, 1), "stamp_background": (0, 0, 0, 0.7)}


def watch() -> None:
    _DRAWING.attach(any(_service_roots()))


def is_frozen_in_file() -> bool:
    return any(stamps.FROZEN_TILESET in root for root in _service_roots())


def of(root: bpy.types.Object) -> list[str]:
    """The credits for the tiles that a root shows."""
    if stamps.FROZEN_TILESET in root:
        return root[stamps.FROZEN_TILESET]["credits"].splitlines()
    stream = (tileset := registry.of(root)) and tileset.stream
    return stream.credits if stream and stream.scheduler.shown else []


def rendered(scene: bpy.types.Scene) -> list[str]:
    """The credits that the frame owes to services, once its tiles are loaded."""
    showing = (root for root in _roots_in(scene) if roots.is_rendered(root, scene))
    return [name for root in showing for name in of(root)]


@contextmanager
def stamped(
    scene: bpy.types.Scene, render: bpy.types.RenderSettings
) -> Iterator[Callable[[list[str]], None]]:
    """Borrow the Note of a render's metadata. Gives the function that writes credits there."""
    if not _roots_in(scene):
        yield lambda _credits: None
        return
    burns = scene.octant.tile_attribution == "PICTURE" and not render.use_stamp
    before = render.stamp_note_text
    own = [before] if before and render.use_stamp_note and not burns else []

    def write(credits: list[str]) -> None:
        render.stamp_note_text = "; ".join([*own, *dict.fromkeys(credits)])

    values: dict[str, Any] = {}
    if burns:  # Blender would burn in the date and the other fields too
        size = max(cameras.render_size(scene)[1] // _LINES_IN_A_FRAME, _POINTS)
        values = {name: False for name in dir(render) if name.startswith("use_stamp_")}
        values |= {"use_stamp": True, "stamp_font_size": size, **_COLOURS}
    values |= {"use_stamp_note": True, "stamp_note_text": before}
    render.id_data[_BORROWED] = {name: getattr(render, name) for name in values}
    try:
        for name, value in values.items():
            setattr(render, name, value)
        yield write
    finally:
        give_back(render.id_data)


def give_back(scene: bpy.types.Scene) -> None:
    """Restore the metadata settings, also in a file that was saved while it rendered."""
    for name, value in dict(scene.get(_BORROWED, {})).items():
        if name.startswith(("stamp_", "use_stamp")) and hasattr(scene.render, name):
            setattr(scene.render, name, value)
    scene.pop(_BORROWED, None)


def _service_roots() -> Iterator[bpy.types.Object]:
    return (root for root in registry.all_roots() if services.of(roots.source_of(root)))


def _roots_in(scene: bpy.types.Scene) -> list[bpy.types.Object]:
    return [root for root in _service_roots() if bulk.contains(scene.objects, root)]


def _draw() -> None:
    """Write the credits at the bottom right. They are owed with the overlays off too."""
    context = bpy.context
    showing = (root for root in _service_roots() if root.visible_get(viewport=context.space_data))
    if not (text := "; ".join(dict.fromkeys(name for root in showing for name in of(root)))):
        return
    scale, region = context.preferences.system.ui_scale, context.region
    left, right, bottom = 0, region.width, 0
    for other in context.area.regions if context.preferences.system.use_region_overlap else ():
        if other.type != "WINDOW" and other.width > 1 and other.height > 1:
            if other.alignment == "LEFT":
                left = max(left, other.x + other.width - region.x)
            elif other.alignment == "RIGHT":
                right = min(right, other.x - region.x)
            elif other.alignment == "BOTTOM":
                bottom = max(bottom, other.y + other.height - region.y)
    if context.space_data.region_quadviews:
        left, right, bottom = 0, region.width, 0
    blf.size(0, _POINTS * scale)
    blf.color(0, 1, 1, 1, 1)
    blf.enable(0, blf.SHADOW)
    blf.shadow(0, 6, 0, 0, 0, 1)
    margin = _MARGIN * scale
    for number, line in enumerate(reversed(_lines(text, right - left - 2 * margin))):
        x = right - margin - blf.dimensions(0, line)[0]
        blf.position(0, x, bottom + margin + 1.4 * _POINTS * scale * number, 0)
        blf.draw(0, line)
    blf.disable(0, blf.SHADOW)


def _lines(text: str, width: float) -> list[str]:
    lines: list[str] = []
    for word in text.split():
        if lines and blf.dimensions(0, f"{lines[-1]} {word}")[0] <= width:
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    return lines


_DRAWING = DrawHandler(_draw, "POST_PIXEL")
