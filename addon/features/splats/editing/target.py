"""The capture that an operator edits: its shown and selected splats, and saving changes."""

import bpy
import numpy as np

from .....core import parallel
from .....core.arrays import Floats, Ints, Mask
from .....core.errors import OctantError
from .....core.progress import Job
from .....core.splats import anchors, states
from .....core.splats.assembling import Piece
from .....core.splats.crops import stretch_of
from .....core.splats.detail import tree
from .....core.splats.editing.table import Table
from .....core.splats.loading import StoredSplats
from .....core.splats.model import BLOCK, REACH_SIGMAS, Splats
from .....core.splats.packing import POSITION, SCALE, largest_log_scale
from ....base import feature, stamps
from ....geometry.splats import storage, tables
from ....scene import cameras
from .. import edit_tracking, modifier_values, mosaics, picking, registry
from ..sorted import flags, upload


def why_not(obj: bpy.types.Object | None) -> str:
    """Why an object's splats cannot be edited, as a sentence. Empty if they can."""
    if not (obj and (info := storage.info(obj))):
        return "The active object holds no splats; select a splat object."
    if obj.data.library or obj.data.override_library or obj.library:
        return f'"{obj.name}" is linked from another file; make it local first.'
    if stamps.SEQUENCE in obj:
        return (
            f'"{obj.name}" is a sequence, whose splats come from its files; press Make Still first.'
        )
    return mosaics.why_not_whole(obj) or info.fault


class Target:
    """Reads what it needs when it is asked, so make a new one for each edit."""

    def __init__(self, obj: bpy.types.Object, with_sources: bool = False) -> None:
        if obj.mode != "OBJECT":  # the vertices selected there are the selected splats
            bpy.ops.object.mode_set(mode="OBJECT")
        bpy.context.view_layer.update()
        if reason := why_not(obj):
            raise OctantError(reason)
        self.obj = obj
        self.table = registry.table_of(obj, True) if with_sources else registry.lent_table(obj)
        self.edits = modifier_values.edits_of(obj)
        self.to_world: Floats = np.array(obj.matrix_world)  # of the table's positions
        self.own_to_world = self.to_world @ anchors.widened(self.table.applied)
        if not np.linalg.det(self.to_world):
            raise OctantError(f'"{obj.name}" has a scale of zero; give it a size.')

    @property
    def centres(self) -> Floats:
        return self.table.attributes[POSITION]

    def places(self, chosen: Mask) -> Floats:
        """The (n, 3) centres of some rows, in the world."""
        turned = self.centres[chosen] @ self.to_world[:3, :3].T.astype(np.float32)
        return turned + self.to_world[:3, 3]

    def shown(self, among: Mask | None = None) -> Mask:
        """The originals that are not hidden, deleted, cropped or past a limit."""
        table = self.table
        shown = (
            states.present(table.states) if among is None else states.present(table.states) & among
        )
        if tree.NODE in table.attributes:
            shown &= table.attributes[tree.NODE] >= 0
        if self.edits.crop or self.edits.has_limits:
            layout = table.layout.without_harmonics()
            table.need(layout.data_types if self.edits.has_limits else ())
            stored = StoredSplats(table.attributes, table.layout, len(table), [], False)
            edits = self.edits.within(anchors.widened(np.linalg.inv(table.applied)))
            rows = np.flatnonzero(shown)
            shown[rows] = np.concatenate(list(Piece(stored, edits=edits).keeping(rows)))
        return shown

    def reach(self) -> Floats:
        """How far each splat reaches from its centre, in the table's space."""
        stretch = REACH_SIGMAS * self.edits.scale * stretch_of(self.table.applied)
        return registry.derived(self.obj, _largest_sizes) * np.float32(stretch)

    def selected(self) -> Mask:
        return self.shown(tables.selection(self.obj))

    def required_selection(self) -> Mask:
        if not (chosen := self.selected()).any():
            raise OctantError(f'No splats of "{self.obj.name}" are selected; select some first.')
        return chosen

    def splats(self, rows: Ints) -> Job[Splats]:
        """Some rows with their base colours, in the capture's own frame and as it shows them."""
        read = self.table.reader(self.table.layout.without_harmonics())
        whole = Splats(
            *(np.empty((*shape, len(rows)), "f4") for shape in ([3], [3], [4], [], [1, 3]))
        )

        def fill(block: slice) -> None:
            for name, values in vars(self.edits.restyled(read(rows[block]))).items():
                getattr(whole, name)[..., block] = values

        yield from parallel.each_block(len(rows), fill, BLOCK)
        return whole

    def select(self, chosen: Mask) -> None:
        known = registry.all_known(self.obj) | {registry.table_of: self.table.lent(self.table.read)}
        tables.select(self.obj, chosen)
        with edit_tracking.unmoved(self.obj.data):
            registry.renew(self.obj, known | {flags.selected_plane: None})
        cameras.redraw_viewports()

    def store(self, selected: Mask | None = None, moved: bool = False) -> None:
        """Save the table's changes in the mesh, and keep what is still true of it."""
        obj, table = self.obj, self.table
        uploaded, index = registry.known(obj, upload.upload), registry.known(obj, picking.index_of)
        tables.store(obj, table)
        if selected is not None:
            tables.select(obj, selected)
        uploaded = uploaded and upload.patched(obj, uploaded, table)
        kept = {upload.upload: uploaded, storage.applied: table.applied, picking.index_of: index}
        if table.changed <= {states.STATE} and tables.SOURCE not in table.attributes:
            with edit_tracking.unmoved(obj.data):
                registry.renew(obj, kept | {registry.table_of: table.lent(table.read)})
        else:
            registry.renew(obj, kept | ({picking.index_of: None} if moved else {}))
        cameras.redraw_viewports()

    def refill(self, table: Table, selected: Mask | None = None) -> None:
        tables.refill(self.obj, table, selected)
        registry.renew(self.obj, {})
        feature.announce()


def _largest_sizes(obj: bpy.types.Object) -> Floats:
    stored = storage.read_attributes(obj, [SCALE])[SCALE]
    sizes = np.empty(len(stored), np.float32)
    for start in range(0, len(stored), 4 * BLOCK):  # in pieces that fit the cache
        block = slice(start, start + 4 * BLOCK)
        np.exp(largest_log_scale(stored[block]), out=sizes[block])
    return sizes
