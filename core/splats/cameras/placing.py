"""Choosing which coordinates the splats are in, of those that trainers and converters use."""

from dataclasses import dataclass, replace

import numpy as np

from ...arrays import Floats
from ..axes import upright
from . import evidence
from .model import Shoot, Space

_HALF_TURNS = {"HALF_X": np.diag([1.0, -1, -1, 1]), "HALF_Z": np.diag([-1.0, -1, 1, 1])}
_TURNED = {"NONE": "", "HALF_X": "Half about X", "HALF_Z": "Half about Z", "UPRIGHT": "Upright"}
_FEWEST = 16  # splats or points that can tell anything
_UPRIGHT = 0.25  # of the photos' mean upward direction lies along the Up Axis
_RIVAL = 0.8  # of the best fit
_BLIND = 0.25  # of the cameras see the splats
_OTHER_TURN = "import them again with another Turn"


@dataclass(frozen=True)
class Subject:
    """The capture that the cameras are for."""

    centres: Floats  # (n, 3): a sample, in the coordinates of its file
    up_axis: str


def place(shoot: Shoot, subject: Subject | None, turn: str = "AUTO") -> None:
    """Move the cameras to the likeliest of the shoot's spaces, and note how sure that is."""
    space = shoot.spaces[0]
    if subject:
        spaces = [each for base in shoot.spaces for each in _turns(shoot, base, subject, turn)]
        space = _choose(shoot, _distinct(spaces), subject.centres)
    shoot.shots = [replace(shot, pose=space.matrix @ shot.pose) for shot in shoot.shots]
    shoot.up_axis = space.up_axis
    shoot.notes += space.notes


def _turns(shoot: Shoot, space: Space, subject: Subject, turn: str) -> list[Space]:
    """A space as it is and as converters turn it, the likeliest first."""
    back, up = upright(subject.up_axis).T, upright(space.up_axis)
    matrices = {"NONE": np.eye(4), **_HALF_TURNS, "UPRIGHT": back @ up}
    names, doubt = list(matrices), space.doubt
    if turn != "AUTO":
        names = [turn]
    elif subject.up_axis == "Y":  # as in the formats to which converters turn a capture
        top = space.matrix[:3, :3] @ np.mean([shot.pose[:3, 1] for shot in shoot.shots], axis=0)
        top /= np.linalg.norm(space.matrix[:3, 0])
        # Most photos are taken upright, which tells a turned file from one that is Y up as trained.
        names.sort(key=lambda name: matrices[name][1, :3] @ top < _UPRIGHT)
        doubt = f"converters turn a capture in several ways; if they are off, {_OTHER_TURN}"
    notes = {name: (f"their Turn is {said}",) * bool(said) for name, said in _TURNED.items()}
    return [
        Space(matrices[name] @ space.matrix, subject.up_axis, space.notes + notes[name], doubt)
        for name in names
    ]


def _distinct(spaces: list[Space]) -> list[Space]:
    def same(a: Space, b: Space) -> bool:
        return np.allclose(a.matrix, b.matrix, atol=1e-4 * np.abs(a.matrix[:3, :3]).max())

    return [a for k, a in enumerate(spaces) if not any(same(a, b) for b in spaces[:k])]


def _choose(shoot: Shoot, spaces: list[Space], centres: Floats) -> Space:
    if len(centres) < _FEWEST:
        return spaces[0]
    name, has_points = shoot.path.name, len(shoot.points) >= _FEWEST
    way_out = (
        "pick the cameras that it was trained from, with nerfstudio's dataparser_transforms.json "
        "beside them if it has one, and use the splat file as its trainer wrote it"
    )
    if has_points:
        fits = evidence.fits(centres, shoot.points, [each.matrix for each in spaces])
        if fits.any():
            chosen, *rivals = (spaces[k] for k in np.flatnonzero(fits >= _RIVAL * fits.max()))
            shoot.is_lined_up = not rivals
            if rivals:
                shoot.warnings.append(
                    f"The points of {name} fit the splats in several ways; "
                    f"if the cameras are off, {_OTHER_TURN}."
                )
            return chosen
    seeing = (s for s in spaces if evidence.share_seeing(centres, shoot.shots, s.matrix) > _BLIND)
    if not (chosen_by_view := next(seeing, None)):
        shoot.warnings.append(f"Most cameras of {name} do not see the capture; {way_out}.")
        return spaces[0]
    if has_points and not shoot.points_may_be_random:
        shoot.warnings.append(
            f"The points of {name} were not found on the capture; "
            f"if the cameras are off, {way_out}."
        )
    elif chosen_by_view is not spaces[0]:
        shoot.warnings.append(
            f"The cameras of {name} saw no splats, so their place is a guess; "
            f"if they are off, {way_out}."
        )
    elif chosen_by_view.doubt:
        shoot.warnings.append(f"The cameras of {name} may not line up, as {chosen_by_view.doubt}.")
    return chosen_by_view
