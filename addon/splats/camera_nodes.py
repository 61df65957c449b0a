"""The active camera as the splat modifier sees it, in the splats' own space."""

from dataclasses import dataclass

from ..nodes.graph import Graph, Value


@dataclass
class CameraFields:
    info: Value  # a Camera Info node
    exists: Value
    to_local: Value
    eye: Value
    forward: Value


def active_camera(g: Graph) -> CameraFields:
    with g.frame("Camera"):
        camera = g.node("GeometryNodeInputActiveCamera")
        info = camera.then("GeometryNodeCameraInfo")
        to_local = camera.then("GeometryNodeObjectInfo", transform_space="RELATIVE")
        forward = g.node("FunctionNodeTransformDirection", (0, 0, -1), to_local)
        return CameraFields(info, info["Clip End"] > 0.0, to_local, to_local["Location"], forward)


def view_ray(g: Graph, camera: CameraFields) -> Value:
    """The unit direction in which each splat is seen."""
    from_eye = g.node("GeometryNodeInputPosition") - camera.eye
    return g.math("NORMALIZE", g.choose(camera.info["Is Orthographic"], camera.forward, from_eye))
