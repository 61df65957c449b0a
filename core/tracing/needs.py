"""Why each unit of a stage is kept or hidden."""

from dataclasses import dataclass

import numpy as np

from .. import boxes as box
from ..arrays import Floats, Ints, Mask
from ..reasons import Reason, is_culled
from ..view import View
from .caster import MakeCaster, Ray
from .contribution import Contribution
from .coverage import Cover
from .measurement import measure
from .models import Trait
from .rays import Route
from .stage import Stage

_HEAVY_EMITTER = 1000  # triangles
_WORTH_NEW_NOISE = 0.5  # of the triangles in view
_UNSEEN = 1 / 16  # of its size in plain view, for a unit that no ray has met
_UNTRACEABLE = Trait.OPTED_OUT | Trait.DEFORMS
BY_ROUTE = np.array(
    [Reason.IN_VIEW, Reason.REFLECTED, Reason.SHADOW, Reason.SKY, Reason.BOUNCE, Reason.EMISSIVE]
)
_BY_TRAIT = {
    Trait.KEYED: Reason.OWN_VISIBILITY,
    Trait.OPTED_OUT: Reason.OPTED_OUT,
    Trait.FUSED: Reason.NEEDED,
    Trait.DEFORMS: Reason.MOTION_BLUR,
}


@dataclass
class Shot:
    """What looks at a stage, and the user's wishes."""

    frames: list[View]  # that together hold all that is seen, margin included
    eyes: list[tuple[View, float]]  # for proofs of cover, each with how far it may stray
    keep_shadows: bool
    keep_distance: float


def unproven(stage: Stage, shot: Shot, framed: Mask, staying: Mask) -> Mask:
    """Those of the `framed` units that no `staying` one is shown to cover."""
    rows, seen = np.flatnonzero(framed), np.zeros(len(framed), bool)
    for view, offset in shot.eyes:
        occluders = stage.occluders(view, staying)
        seen[rows] |= Cover(view, offset, occluders).may_show(stage.boxes[rows])
    return seen if shot.eyes else framed


def decide(
    stage: Stage, shot: Shot, framed: Mask, given: Ints, make_caster: MakeCaster
) -> tuple[Ints, Contribution]:
    """Each unit's reason. A reason in `given` stands unless the picture gives a better one."""
    units, copies = stage.model.units, stage.model.copies
    known, limited = np.isfinite(stage.boxes[:, 0]), is_culled(given)
    for_camera = np.bincount(copies.units, copies.rays & Ray.CAMERA, len(units)) > 0
    seen = unproven(stage, shot, framed & for_camera & ~limited, ~limited)

    reasons = np.where(
        given != Reason.NONE, given, np.where(framed, Reason.COVERED, Reason.OUTSIDE)
    )
    reasons[seen] = Reason.IN_VIEW
    reasons[units.have(Trait.BOUNDLESS)] = Reason.UNKNOWN_BOUNDS
    doubtful = _heavy_emitters(stage, seen) & ~limited
    reasons[units.have(Trait.EMITS) & is_culled(reasons) & ~doubtful] = Reason.EMISSIVE
    for trait, reason in _BY_TRAIT.items():
        reasons[units.have(trait) & is_culled(reasons)] = reason
    reasons[~known & is_culled(reasons)] = Reason.OUTSIDE  # it draws nothing

    near = np.zeros(len(units), bool)
    for frame in shot.frames if shot.keep_distance > 0 else ():
        near |= frame.frustum().grown(shot.keep_distance).touches(stage.boxes)
    counted = np.ones((len(units), len(Route)), bool)
    counted[:, Route.SHADOW] = counted[:, Route.SKY] = shot.keep_shadows
    counted[:, Route.MIRRORED] = counted[:, Route.BOUNCE] = shot.keep_distance > 0
    counted[:, Route.BOUNCE] &= near | shot.keep_shadows
    counted[framed], counted[limited] = True, False
    found = measure(stage, ~is_culled(reasons), counted, make_caster)

    open_ = is_culled(reasons) & ~limited
    gives = found.shares.any(axis=1)
    reasons[open_ & near & ~framed & found.in_sight] = Reason.NEARBY
    routes = BY_ROUTE[found.routes()]
    reasons = np.where(open_ & found.needed, routes, reasons)
    reasons[open_ & doubtful & ~found.glows] = Reason.EMISSIVE
    if stage.sky.has_lost_sun and shot.keep_shadows:
        reasons[is_culled(reasons) & known & ~limited] = Reason.SHADOW
    if (units.have(Trait.PORTAL) & (gives | seen)).any():
        reasons[is_culled(reasons) & ~limited] = Reason.REFLECTED
    return reasons.astype(np.int8), found


def resolutions(
    stage: Stage, views: list[View], reasons: Ints, untraced: Mask, found: Contribution
) -> Floats:
    """For each unit, the pixels that a unit of its object's own space can cover in the picture."""
    units = stage.model.units
    distances = [np.maximum(box.distances(stage.boxes, view.eye), view.near) for view in views]
    direct = np.max([v.pixels_per_unit(d) for v, d in zip(views, distances, strict=True)], axis=0)
    missed = found.sharp.any(axis=1) & (found.pixels == 0) & found.needed
    plain = untraced | missed | (reasons == Reason.IN_VIEW) | units.have(_UNTRACEABLE)
    scale = np.maximum(found.resolution, np.where(plain, direct, direct * _UNSEEN)) * units.scales
    unknown = units.have(Trait.BOUNDLESS) | (units.have(Trait.FUSED) & (units.owners >= 0))
    unknown |= (units.have(Trait.PORTAL) & (reasons == Reason.IN_VIEW)).any()
    return np.where(unknown, np.inf, np.nan_to_num(scale, posinf=np.inf))


def _heavy_emitters(stage: Stage, seen: Mask) -> Mask:
    """The emitters that may go if their light does not arrive.

    Losing any one changes the noise of the whole picture, so they stay unless that saves much.
    """
    units = stage.model.units
    heavy = units.have(Trait.EMITS) & (units.triangles >= _HEAVY_EMITTER) & ~seen
    heavy[stage.model.lamps["unit"]] = False
    return heavy & (units.triangles[heavy].sum() > _WORTH_NEW_NOISE * units.triangles[seen].sum())


def limited(boxes: Floats, views: list[View], max_distance: float, min_pixels: float) -> Ints:
    """The reason for each box that is too far or too small, and none for the others."""
    reasons = np.zeros(len(boxes), np.int8)
    if views and (max_distance > 0 or min_pixels > 0):
        distances = [box.distances(boxes, view.eye) for view in views]
        scales = [view.pixels_per_unit(d) for view, d in zip(views, distances, strict=True)]
        reasons[2 * box.radii(boxes) * np.max(scales, axis=0) < min_pixels] = Reason.TOO_SMALL
        if max_distance > 0:
            reasons[np.min(distances, axis=0) > max_distance] = Reason.TOO_FAR
    return reasons
