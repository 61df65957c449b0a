"""The one statistics record."""

from dataclasses import dataclass, field

from .arrays import Ints
from .reasons import Reason, is_culled, is_kept, tally


@dataclass
class Stats:
    objects_shown: int = 0
    objects_culled: int = 0
    kept_selected: int = 0  # out of view, but selected or being edited
    triangles_saved: int = 0
    nodes_visited: int = 0
    tree_depth: int = 0
    query_ms: float = 0.0
    apply_ms: float = 0.0
    reasons: dict[str, int] = field(default_factory=dict)
    render: "Stats | None" = None  # of the last frame rendered with culling
    verified: bool | None = None  # whether the last Verify passed
    verified_db: float | None = None  # its lowest PSNR, noise included
    verified_block: float | None = None  # the worst block of its worst frame, as a share of white
    verified_brightness: float | None = None  # the share by which culling brightens that frame
    blamed: list[str] = field(default_factory=list)  # what that frame lacks
    playback_ms: tuple[float, float] | None = None  # the last Measure: culling off, then on
    render_seconds: tuple[float, float] | None = None  # likewise, of a frame at one sample
    render_bytes: tuple[int, int] | None = None  # likewise, the peak memory of that render
    reduced: dict[str, int] = field(default_factory=dict)  # in the last frame rendered, by kind
    triangles_drawn: int = 0  # by a viewport that has a budget
    instances_shown: int = 0  # by culling modifiers, in the viewport
    instances_culled: int = 0
    splats_stored: int = 0
    splats_in_view: int = 0  # of those stored, by the active camera
    splats_drawn: int = 0  # in the viewport, merged ones included
    splat_bytes: int = 0
    tiles: dict[str, int] = field(default_factory=dict)  # by state
    tiles_visited: int = 0
    tile_bytes: int = 0
    tile_faults: list[str] = field(default_factory=list)
    tile_credits: list[str] = field(default_factory=list)

    def take_objects_from(self, other: "Stats") -> None:
        """Copy the figures that one pass over the objects has filled in."""
        vars(self).update({name: value for name, value in vars(other).items() if value})

    @classmethod
    def of_objects(cls, reasons: Ints, triangles: Ints) -> "Stats":
        culled = is_culled(reasons)
        counts = tally(reasons)
        return cls(
            objects_shown=int(is_kept(reasons).sum()),
            objects_culled=int(culled.sum()),
            kept_selected=counts.get(Reason.SELECTED.name, 0),
            triangles_saved=int(triangles[culled].sum()),
            reasons=counts,
        )
