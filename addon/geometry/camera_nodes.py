"""The active camera as a modifier sees it: `core.splats.detail.cut.Sight`, in nodes."""

from dataclasses import dataclass
from typing import Any

from ..base.nodes.graph import Graph, Value
from ..base.nodes.groups import grouped
from ..base.nodes.inputs import HIDDEN, Driven, Input

_PANORAMIC = 2  # camera types from this value on have no frustum


def _pixels(name: str, axis: str, default: int) -> Input:
    paths = {"pixels": f"render.resolution_{axis}", "share": "render.resolution_percentage"}
    options = {**HIDDEN, "default_value": default}
    return Input(
        name, "Float", "Driven by the scene", options, driven=Driven("pixels * share / 100", paths)
    )


WIDTH, HEIGHT = _pixels("Render Width", "x", 1920), _pixels("Render Height", "y", 1080)
_KIND = Driven("kind", {"kind": "camera.data.type"})
_CAMERA_TYPE = Input("Camera Type", "Float", "Driven by the scene's camera", HIDDEN, driven=_KIND)
INPUTS = (WIDTH, HEIGHT, _CAMERA_TYPE)  # that `sight` needs on its group


@dataclass
class CameraFields:
    exists: Value
    orthographic: Value
    eye: Value  # in the object's own space
    forward: Value


@dataclass
class SightFields:
    """The camera as fields. Each matrix takes the object's coordinates to three world lengths."""

    low_planes: Value  # how far outside the left, bottom and near planes
    high_planes: Value
    to_camera: Value
    flat: Value  # whether distance leaves sizes alone
    stretch: Value
    nearest: Value
    focal: Value


def active_camera(g: Graph) -> CameraFields:
    with g.frame("Camera"):
        camera = g.node("GeometryNodeInputActiveCamera")
        info = camera.then("GeometryNodeCameraInfo")
        to_local = camera.then("GeometryNodeObjectInfo", transform_space="RELATIVE")
        forward = g.node("FunctionNodeTransformDirection", (0, 0, -1), to_local)
        exists = info["Clip End"] > 0.0
        return CameraFields(exists, info["Is Orthographic"], to_local["Location"], forward)


def view_ray(g: Graph, camera: CameraFields) -> Value:
    """The unit direction in which each point is seen."""
    from_eye = g.node("GeometryNodeInputPosition") - camera.eye
    return g.math("NORMALIZE", g.choose(camera.orthographic, camera.forward, from_eye))


def sight(g: Graph, camera: CameraFields, margin: Value) -> SightFields:
    with g.frame("What the camera sees"):
        active = g.node("GeometryNodeInputActiveCamera")
        info = active.then("GeometryNodeCameraInfo")
        to_world = g.node("GeometryNodeSelfObject").then("GeometryNodeObjectInfo")
        to_camera = to_camera_space(g, active.then("GeometryNodeObjectInfo"), to_world)
        width, height = g.input(WIDTH.name), g.input(HEIGHT.name)
        panoramic = g.input(_CAMERA_TYPE.name) >= _PANORAMIC
        flat = ~camera.exists | (camera.orthographic & ~panoramic)

        window, nothing = info["Projection Matrix"], g.matrix(*[(0, 0, 0, 0)] * 3)
        zoom_x, _, _, _, _, zoom_y, *_ = window.then("FunctionNodeSeparateMatrix").outputs()
        focal = g.math("MAXIMUM", width * zoom_x, height * zoom_y) / 2
        focal = g.choose(panoramic, g.math("MAXIMUM", width, height), focal)
        nearest = g.choose(flat, 2 / zoom_x, info["Clip Start"])
        low, high = (
            g.choose(camera.exists & ~panoramic, _planes(g, window, margin, clip, side), nothing)
            for clip, side in ((info["Clip Start"], -1), (info["Clip End"], 1))
        )
        return SightFields(
            low @ to_camera,
            high @ to_camera,
            to_camera,
            flat,
            stretch_of(g, to_world),
            g.choose(camera.exists, nearest, 1.0),
            g.choose(camera.exists, g.choose(flat, focal * nearest, focal), 1.0),
        )


@grouped("Greatest Stretch")
def stretch_of(g: Graph, matrix: Value) -> Value:
    axes = _axes(g, matrix)
    x, y, z = (sum(g.math("ABSOLUTE", g.math("DOT_PRODUCT", a, b)) for b in axes) for a in axes)
    return g.math("SQRT", g.math("MAXIMUM", g.math("MAXIMUM", x, y), z))


def _axes(g: Graph, matrix: Value) -> list[Value]:
    units = (1, 0, 0), (0, 1, 0), (0, 0, 1)
    return [g.node("FunctionNodeTransformDirection", unit, matrix) for unit in units]


@grouped("To Camera Space")
def to_camera_space(g: Graph, camera: Value, to_world: Value) -> Value:
    """The matrix into the camera's space, without its scale, which Blender ignores."""
    eye = g.node("FunctionNodeTransformPoint", (0, 0, 0), camera)
    columns = [*(g.math("NORMALIZE", axis) for axis in _axes(g, camera)), eye]
    pose = g.matrix(*zip(*(column.xyz() for column in columns), strict=True))
    return pose.then("FunctionNodeInvertMatrix") @ to_world


@grouped("Three Frustum Planes")
def _planes(g: Graph, window: Value, margin: Value, clip: Value, side: int) -> Value:
    cells = window.then("FunctionNodeSeparateMatrix").outputs()
    reach = 1 + 2 * margin
    rows: list[Any] = []
    for axis in (0, 1):
        plane = [cells[4 * k + axis] * side - cells[4 * k + 3] * reach for k in range(4)]
        length = g.math("LENGTH", g.vector(*plane[:3]))
        rows.append([part / length for part in plane])
    return g.matrix(*rows, (0, 0, -side, clip * -side))
