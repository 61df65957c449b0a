"""Taking the culling modifiers out of the viewport for a while, cost and all."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from ...base.temporary import overridden
from ...geometry.hidden_cells import BAKED
from .cull_nodes import CULLER, LIGHTS


@contextmanager
def bypassed() -> Iterator[None]:
    """The viewport works as if the modifiers had never been added. Do not save in the block.

    Even a disabled modifier has its whole object evaluated again when a camera, light or bake
    that it reads changes, so those are disconnected too.
    """
    modifiers = [modifier for obj in CULLER.users() for modifier in CULLER.all_on(obj)]
    with ExitStack() as undo:
        for tree in {modifier.node_group for modifier in modifiers}:
            for node in tree.nodes:
                if node.bl_idname == "GeometryNodeInputActiveCamera":
                    undo.enter_context(overridden(node, mute=True))
        for modifier in modifiers:
            # Entered first and left last: this write makes Blender find the dependencies again.
            undo.enter_context(overridden(modifier, show_viewport=False))
            for source in (BAKED, *(light for light, _ in LIGHTS)):
                if source.get(modifier):
                    undo.enter_context(source.overridden(modifier, None))
        yield
