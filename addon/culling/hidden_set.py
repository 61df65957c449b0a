"""Which of a view layer's objects Octant has hidden in the viewport, and in which way.

Closing the eye saves drawing and keeps the object evaluated, so it can be followed. Parking sets
`hide_viewport`, which takes it out of the depsgraph: that saves evaluation too, but needs bounds
that can be predicted, and affects every view layer and every instance of the object.
"""

import bpy
import numpy as np

from ...core.arrays import Ints, Mask
from .. import bulk
from . import animation, hiding, links
from .inventory import Inventory

# Closing one eye costs time in proportion to the whole layer: 0.2 ms among 10,000 objects and
# 2 ms among 30,000. In a larger layer than this, still objects are parked and few eyes are closed.
LARGE_LAYER = 4000
_PARKED = hiding.FLAG_RECORDS["hide_viewport"]


class HiddenSet:
    def __init__(self, inventory: Inventory, view_layer: bpy.types.ViewLayer) -> None:
        """Takes over whatever the file's records say that Octant hid."""
        self._inventory, self._view_layer = inventory, view_layer
        self.closed = np.zeros(0, bool)
        self.parked = np.zeros(0, bool)
        self.by_user = np.zeros(0, bool)
        self._shared: Mask | None = None
        self.reconcile()

    @property
    def hidden(self) -> Mask:
        return self.closed | self.parked

    def forget_links(self) -> None:
        self._shared = None

    def reconcile(self) -> Ints:
        """Catch up with the user's own hiding, revealing, adding and removing.

        Gives the rows that the user has revealed.
        """
        inventory, layer = self._inventory, self._view_layer
        present = inventory.table["present"]
        known = len(self.parked)
        arrivals = [obj.hide_viewport and _PARKED in obj for obj in inventory.objects[known:]]
        self.parked = np.concatenate([self.parked, np.array(arrivals, bool)])
        # Reloading a library replaces its objects, in the record too.
        recorded = [obj.session_uid for obj in hiding.eye_record(layer)] if arrivals else []
        self.closed = np.concatenate([self.closed, inventory.mask_of(recorded)[known:]])
        was_by_user = np.pad(self.by_user, (0, len(inventory) - len(self.by_user)))

        disabled = inventory.mask_of(
            bulk.uids(layer.objects)[bulk.flags(layer.objects, "hide_viewport")]
        )
        if (self.parked & ~disabled).any():
            # Enabled by the user, or gone from the layer and perhaps from the file.
            self.parked &= disabled
            ours = set(inventory.table["uid"][self.parked].tolist())
            hiding.restore_flag(
                "hide_viewport", (o for o in bpy.data.objects if o.session_uid not in ours)
            )

        was_closed = self.closed.copy()
        self.closed &= present
        self.closed[self.closed] = [
            o.hide_get(view_layer=layer) for o in inventory.pick(self.closed)
        ]
        if (was_closed != self.closed).any():
            hiding.write_eye_record(layer, inventory.pick(self.closed))

        others = (inventory.table["draws"] | inventory.table["is_light"]) & ~self.hidden
        self.by_user = np.zeros(len(inventory), bool)
        self.by_user[others] = [
            not obj.visible_get(view_layer=layer) for obj in inventory.pick(others)
        ]
        return np.flatnonzero(was_by_user & ~self.by_user & present)

    def release_keyed(self, flags_written: bool) -> None:
        """Give back the parked objects whose `hide_viewport` the user has just keyed.

        Unless the user also wrote a flag, such a key holds Octant's value, and is mended.
        """
        inventory = self._inventory
        present = inventory.mask_of(bulk.uids(bpy.data.objects))
        for row in np.flatnonzero(self.parked & present).tolist():
            obj = inventory.objects[row]
            if curve := animation.own_curve(obj, "hide_viewport"):
                if not flags_written:
                    animation.unhide_keys(curve)
                    hiding.set_flag("hide_viewport", [], [obj])
                obj.pop(_PARKED, None)
                self.parked[row], inventory.table["keyed_visibility"][row] = False, True

    def parkable(self, allowed: bool) -> Mask:
        inventory = self._inventory
        table = inventory.table
        pays = table["predictable"] if self._is_large() else table["heavy"]
        parkable = pays & table["editable"] & allowed
        if not parkable.any():
            return parkable
        if self._shared is None:
            elsewhere = links.in_other_scenes(self._view_layer.id_data)
            self._shared = inventory.mask_of(np.concatenate([links.used_by_others(), elsewhere]))
        return parkable & ~self._shared

    def affordable(self, hide: Mask, parkable: Mask) -> Mask:
        """`hide`, less the objects whose eyes would take too long to close and open again."""
        if not self._is_large():
            return hide
        rows = np.flatnonzero(hide & ~parkable)
        best_first = np.lexsort((-self._inventory.table["triangles"][rows], ~self.closed[rows]))
        result = hide.copy()
        result[rows[best_first[LARGE_LAYER**2 // len(self._inventory) :]]] = False
        return result

    def apply(self, hide: Mask, parkable: Mask) -> None:
        inventory, layer = self._inventory, self._view_layer
        # A script may have hidden these since the last look; that is then not ours to undo.
        new = hide & ~self.hidden
        self.by_user[new] = [not obj.visible_get(view_layer=layer) for obj in inventory.pick(new)]
        hide = hide & ~self.by_user
        park, close = hide & parkable, hide & ~parkable

        hiding.write_eye_record(layer, inventory.pick(close | self.closed))
        hiding.set_eyes(layer, inventory.pick(self.closed & ~close), False)
        hiding.set_eyes(layer, inventory.pick(close & ~self.closed), True)
        hiding.write_eye_record(layer, inventory.pick(close))
        hiding.set_recorded(
            "hide_viewport",
            inventory.pick(park & ~self.parked),
            inventory.pick(self.parked & ~park),
        )
        self.closed, self.parked = close, park

    def _is_large(self) -> bool:
        return len(self._inventory) > LARGE_LAYER
