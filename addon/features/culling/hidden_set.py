"""Which of a view layer's objects Octant has hidden in the viewport, and in which way.

Closing the eye saves drawing and keeps the object evaluated, so it can be followed. Disabling sets
`hide_viewport`, which takes it out of the depsgraph: that saves evaluation too, but needs bounds
that can be predicted, and affects every view layer and every instance of the object. A child
is never disabled: Apply Transform on its parent would move it, from a matrix that has gone stale.
"""

import bpy
import numpy as np

from ....core.arrays import Ints, Mask
from ...base import animation, bulk, visibility
from ...scene import links
from ...scene.inventory import Inventory

# Closing one eye costs time in proportion to the whole layer: 0.2 ms among 10,000 objects and
# 2 ms among 30,000. In a larger layer, still objects are disabled and few eyes are closed.
LARGE_LAYER = 4000
_DISABLED_RECORD = visibility.FLAG_RECORDS["hide_viewport"]


class HiddenSet:
    def __init__(self, inventory: Inventory, view_layer: bpy.types.ViewLayer) -> None:
        """Take over whatever the file's records say that Octant hid."""
        self._inventory, self._view_layer = inventory, view_layer
        self.eye_hidden = np.zeros(0, bool)
        self.disabled = np.zeros(0, bool)
        self.by_user = np.zeros(0, bool)
        self._shared: Mask | None = None
        self.reconcile()

    @property
    def hidden(self) -> Mask:
        return self.eye_hidden | self.disabled

    def forget_links(self) -> None:
        self._shared = None

    def reconcile(self) -> Ints:
        """Catch up with the user's own hiding, revealing, adding and removing.

        Returns the rows that the user has revealed.
        """
        inventory, layer = self._inventory, self._view_layer
        present = inventory.table["present"]
        known = len(self.disabled)
        arrivals = [
            obj.hide_viewport and _DISABLED_RECORD in obj for obj in inventory.objects[known:]
        ]
        self.disabled = np.concatenate([self.disabled, np.array(arrivals, bool)])
        # Reloading a library replaces its objects, in the record too.
        recorded = [obj.session_uid for obj in visibility.eye_record(layer)] if arrivals else []
        self.eye_hidden = np.concatenate([self.eye_hidden, inventory.mask_of(recorded)[known:]])
        was_by_user = np.pad(self.by_user, (0, len(inventory) - len(self.by_user)))

        flagged = inventory.mask_of(
            bulk.uids(layer.objects)[bulk.flags(layer.objects, "hide_viewport")]
        )
        if (self.disabled & ~flagged).any():
            # Enabled by the user, or gone from the layer and perhaps from the file.
            self.disabled &= flagged
            ours = set(inventory.table["uid"][self.disabled].tolist())
            visibility.restore_flag(
                "hide_viewport", (o for o in bpy.data.objects if o.session_uid not in ours)
            )

        was_eye_hidden = self.eye_hidden.copy()
        self.eye_hidden &= present
        self.eye_hidden[self.eye_hidden] = [
            o.hide_get(view_layer=layer) for o in inventory.pick(self.eye_hidden)
        ]
        if (was_eye_hidden != self.eye_hidden).any():
            visibility.write_eye_record(layer, inventory.pick(self.eye_hidden))

        others = (inventory.table["draws"] | inventory.table["is_light"]) & ~self.hidden
        self.by_user = np.zeros(len(inventory), bool)
        self.by_user[others] = [
            not obj.visible_get(view_layer=layer) for obj in inventory.pick(others)
        ]
        return np.flatnonzero(was_by_user & ~self.by_user & present)

    def release_keyed(self, flags_written: bool) -> None:
        """Give back the disabled objects whose `hide_viewport` the user has just keyed.

        Unless the user also wrote a flag, such a key holds Octant's value, and is mended.
        """
        inventory = self._inventory
        present = inventory.mask_of(bulk.uids(bpy.data.objects))
        for row in np.flatnonzero(self.disabled & present).tolist():
            obj = inventory.objects[row]
            if curve := animation.own_curve(obj, "hide_viewport"):
                if not flags_written:
                    animation.unhide_keys(curve)
                    visibility.set_flag("hide_viewport", [], [obj])
                obj.pop(_DISABLED_RECORD, None)
                self.disabled[row], inventory.table["keyed_visibility"][row] = False, True

    def can_disable(self, allowed: bool) -> Mask:
        inventory = self._inventory
        table = inventory.table
        pays = table["predictable"] if self._is_large() else table["heavy"]
        can_disable = pays & table["editable"] & (table["parent_uid"] < 0) & allowed
        if not can_disable.any():
            return can_disable
        if self._shared is None:
            elsewhere = links.in_other_scenes(self._view_layer.id_data)
            self._shared = inventory.mask_of(np.concatenate([links.used_by_others(), elsewhere]))
        return can_disable & ~self._shared

    def affordable(self, hide: Mask, can_disable: Mask) -> Mask:
        """`hide`, less the objects whose eyes would take too long to close and open again."""
        if not self._is_large():
            return hide
        rows = np.flatnonzero(hide & ~can_disable)
        best_first = np.lexsort((-self._inventory.table["triangles"][rows], ~self.eye_hidden[rows]))
        result = hide.copy()
        result[rows[best_first[LARGE_LAYER**2 // len(self._inventory) :]]] = False
        return result

    def apply(self, hide: Mask, can_disable: Mask) -> None:
        inventory, layer = self._inventory, self._view_layer
        # A script may have hidden these since the last pass; that is then not ours to undo.
        new = hide & ~self.hidden
        self.by_user[new] = [not obj.visible_get(view_layer=layer) for obj in inventory.pick(new)]
        hide = hide & ~self.by_user
        disable, by_eye = hide & can_disable, hide & ~can_disable

        visibility.write_eye_record(layer, inventory.pick(by_eye | self.eye_hidden))
        visibility.set_eyes(layer, inventory.pick(self.eye_hidden & ~by_eye), False)
        visibility.set_eyes(layer, inventory.pick(by_eye & ~self.eye_hidden), True)
        visibility.write_eye_record(layer, inventory.pick(by_eye))
        visibility.set_recorded(
            "hide_viewport",
            inventory.pick(disable & ~self.disabled),
            inventory.pick(self.disabled & ~disable),
        )
        self.eye_hidden, self.disabled = by_eye, disable

    def _is_large(self) -> bool:
        return len(self._inventory) > LARGE_LAYER
