"""What a measured frame found, to show to the user."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from . import boxes as box
from .arrays import Floats, Ints
from .reasons import LABELS, Reason, is_culled
from .tracing.contribution import Contribution
from .tracing.needs import BY_ROUTE
from .tracing.rays import Route
from .wireframe import Lines

_MOST_BOXES = 20_000
_FAINTEST, _BRIGHTEST = 1e-5, 1e-2  # the shares between which a box's lines fade
_WITH_VIA = {
    Reason.REFLECTED: "Mirrored in {}",
    Reason.SHADOW: "Casts a shadow on {}",
    Reason.SKY: "Keeps the sky's light off {}",
    Reason.BOUNCE: "Bounces light onto {}",
    Reason.EMISSIVE: "Lights {}",
}
_COLOURS = {
    Reason.IN_VIEW: (0.2, 1.0, 0.35),
    Reason.REFLECTED: (0.25, 0.7, 1.0),
    Reason.SHADOW: (0.6, 0.35, 1.0),
    Reason.SKY: (1.0, 0.45, 0.8),
    Reason.BOUNCE: (1.0, 0.55, 0.1),
    Reason.EMISSIVE: (1.0, 0.95, 0.2),
}
_OTHERWISE_KEPT, _CULLED = (0.9, 0.9, 0.9), (1.0, 0.2, 0.2)


@dataclass(eq=False)
class Findings:
    """A row for each unit."""

    frame: int
    owners: Ints  # the session uid of its object in the view layer, or -1
    uids: Ints  # and of the object that draws it, which differs inside a collection instance
    boxes: Floats
    reasons: Ints
    found: Contribution

    def explain(self, uid: int, name_of: Callable[[int], str]) -> tuple[str, dict[str, str]]:
        """Why an object is kept or culled, and figures of what it gives."""
        rows, found = np.flatnonzero((self.owners == uid) | (self.uids == uid)), self.found
        if not len(rows):
            return "", {}
        reason = Reason(int(self.reasons[rows].min()))
        text, shares = LABELS[reason], found.shares[rows].sum(axis=0)
        if reason in _WITH_VIA:
            route, own = BY_ROUTE.tolist().index(reason), rows[self.reasons[rows] == reason]
            row = own[np.argmax(found.shares[own, route])]
            through = reason is Reason.REFLECTED and found.refracted[row] > shares[route] / 2
            if (via := found.via[row, route]) >= 0 and (name := name_of(self.uids[via])):
                text = ("Seen through {}" if through else _WITH_VIA[reason]).format(name)
        elif reason is Reason.IN_VIEW and not shares[Route.SEEN]:
            text = "In view, and not surely covered"
        elif is_culled(np.array(reason)):
            text = f"Culled: {text.lower()}"
        figures = {
            LABELS[Reason(r)]: _percent(s) for r, s in zip(BY_ROUTE, shares, strict=True) if s
        }
        if pixels := found.pixels[rows].max():
            figures["Width"] = f"{pixels:,.0f} px" if pixels >= 1 else "< 1 px"
        return text, figures

    def totals(self) -> dict[int, tuple[float, float]]:
        """By session uid: its share of the light by the route that keeps it, and its width."""
        members = np.flatnonzero(self.uids != self.owners)
        rows = np.concatenate([np.arange(len(self.owners)), members])
        uids, which = np.unique(np.append(self.owners, self.uids[members]), return_inverse=True)
        reasons, pixels = np.full(len(uids), len(Reason)), np.zeros(len(uids))
        np.minimum.at(reasons, which, self.reasons[rows])
        np.maximum.at(pixels, which, self.found.pixels[rows])
        routes = np.argmax(reasons[:, None] == BY_ROUTE, axis=1)  # or else the first, as seen
        shares = np.bincount(which, self.found.shares[rows, routes[which]]).clip(max=1)
        figures = zip(shares.tolist(), pixels.tolist(), strict=True)
        return dict(zip(uids.tolist(), figures, strict=True))

    def lines(self, with_culled: bool) -> Lines:
        """A box for each unit, in the colour of its route, and as strong as its share."""
        shares, culled = self.found.shares.sum(axis=1), is_culled(self.reasons)
        rows = np.flatnonzero(np.isfinite(self.boxes[:, 0]) & (with_culled | ~culled))
        rows = rows[np.lexsort((shares[rows], ~culled[rows]))[-_MOST_BOXES:]]
        palette = np.array([_COLOURS.get(reason, _OTHERWISE_KEPT) for reason in Reason])
        colours = np.where(culled[rows, None], _CULLED, palette[self.reasons[rows]])
        strength = np.interp(
            np.log(shares[rows] + 1e-12), np.log([_FAINTEST, _BRIGHTEST]), [0.25, 1]
        )
        return Lines.of_boxes(box.corners(self.boxes[rows]), np.column_stack([colours, strength]))


def _percent(share: float) -> str:
    return f"{share:.2%}" if share >= 1e-4 else "< 0.01%"
