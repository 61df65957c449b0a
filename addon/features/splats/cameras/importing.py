"""From a file of cameras to objects that line up with a capture, and follow it."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import bpy
import numpy as np
from mathutils import Matrix

from .....core.arrays import Floats
from .....core.errors import OctantError
from .....core.progress import Job, part
from .....core.reading import printable
from .....core.splats import origins
from .....core.splats.axes import upright
from .....core.splats.cameras.model import Shoot, Shot
from .....core.splats.cameras.opening import read_cameras
from .....core.splats.cameras.photos import labels_of
from .....core.splats.cameras.placing import Subject
from .....core.splats.detail import tree
from .....core.splats.packing import POSITION
from ....base import feature, stamps
from ....geometry.splats import storage
from .. import orientation
from . import animating, clipping, lenses, roots

_DRAWN_SHARE = 0.08  # of the cameras' spread: how large each is drawn
_SAMPLED = 300_000  # splats, against which the cameras are checked


@dataclass(frozen=True)
class Options:
    animated: bool = False
    backgrounds: bool = True
    photos: Path | None = None
    set_resolution: bool = True
    as_written: bool = False
    turn: str = "AUTO"


def import_cameras(
    picked: Path, capture: bpy.types.Object | None, options: Options
) -> Job[tuple[str, list[str]]]:
    """Import cameras into a new collection. Returns a summary, and warnings."""
    scene = bpy.context.scene
    if not scene.is_editable or scene.override_library:
        raise OctantError(f'Scene "{scene.name}" is linked; import into a scene of this file.')
    if options.photos and not options.photos.is_dir():
        raise OctantError(f"{options.photos.name} is no folder; choose the one with the photos.")
    subject = _subject_of(capture) if capture else None
    job = read_cameras(picked.absolute(), options.photos, options.as_written, subject, options.turn)
    shoot = yield from part(job, 0, 0.4)
    shots, render = shoot.shots, scene.render
    bpy.context.view_layer.update()
    with _undone_on_failure(scene):
        if options.set_resolution:
            lenses.set_resolution(render, lenses.usual_of(shots))
            shoot.notes.append(
                f"the resolution is now {render.resolution_x} x {render.resolution_y}"
            )
        collection = bpy.data.collections.new(f"{capture.name} Cameras" if capture else "Cameras")
        root, poses, spread = _add_root(collection, shoot, capture)
        places = np.array([shot.pose[:3, 3] for shot in shots])
        near, far = clipping.distances(places, subject.centres if subject else None)
        cameras, names = [], labels_of([shot.name for shot in shots])
        names = [root.name.removesuffix("s")] if options.animated else names
        for name, shot, pose in zip(names, shots, poses, strict=False):
            cameras.append(_add_camera(printable(name), shot, pose, root, spread))
            clipping.follow(cameras[-1].data, root, near, far)
            collection.objects.link(cameras[-1])
            if options.backgrounds and not options.animated and (image := _image_of(shot)):
                lenses.show_photo(cameras[-1].data, image, shot.lens, render)
            yield 0.4 + 0.6 * len(cameras) / len(shots)
        if options.animated:
            _animate(cameras[0], shoot, poses, options.backgrounds)
        scene.collection.children.link(collection)
    if options.animated or not scene.camera:
        scene.camera = cameras[0]
    bpy.context.view_layer.update()
    feature.announce()
    if options.backgrounds and (lacking := sum(not shot.photo for shot in shots)):
        shoot.notes.append(f"{lacking:,} photos were not found")
    source = shoot.path.name
    if shoot.path.parent.name.isdigit():  # one of a project's models
        source = "/".join(shoot.path.parts[-3:])
    done = f"Imported {len(shots):,} cameras from {source}, {_standing(shoot, capture)}"
    warnings = shoot.warnings + lenses.misfits(shots, render) + _distortions(root)
    return "; ".join([done, *shoot.notes]), warnings


def capture_for(view_layer: bpy.types.ViewLayer) -> bpy.types.Object | None:
    """The active capture, or that of an active crop, proxy or camera, or else the only one."""
    obj = view_layer.objects.active
    while obj and not storage.info(obj):
        obj = obj.parent
    captures = [each for each in storage.splat_objects() if view_layer.objects.get(each.name)]
    return obj or (captures[0] if len(captures) == 1 else None)


def _subject_of(capture: bpy.types.Object) -> Subject:
    attributes = storage.read_attributes(capture, [POSITION, tree.NODE], own_frame=False)
    rows, back = tree.originals(attributes), np.linalg.inv(storage.from_file(capture))
    centres = attributes[POSITION][rows[:: len(rows) // _SAMPLED + 1]]
    return Subject(centres @ back[:3, :3].T + back[:3, 3], orientation.up_axis(capture))


def _standing(shoot: Shoot, capture: bpy.types.Object | None) -> str:
    if not capture:
        return "with no splats to line up with"
    if shoot.is_lined_up:
        return f'lined up with "{capture.name}", as the file\'s points confirm'
    return f'placed on "{capture.name}" but not confirmed, so look through one'


def _add_root(
    collection: bpy.types.Collection, shoot: Shoot, capture: bpy.types.Object | None
) -> tuple[bpy.types.Object, list[Floats], float]:
    """An empty for the cameras to hang from. Returns their poses in its space, and their spread.

    It lies among them, so far-off ones keep their precision, and takes Apply Transform's
    corrections, which would upset a keyed camera.
    """
    places = np.array([shot.pose[:3, 3] for shot in shoot.shots])
    middle, spread = origins.bulk(places)
    origin = middle if capture else origins.choose(places)
    root = bpy.data.objects.new(collection.name, None)
    root.parent, root.empty_display_size = capture, spread * _DRAWN_SHARE
    root[roots.STAMP] = True
    if capture:
        root.matrix_basis = Matrix(storage.from_file(capture) @ origins.translation(origin))
    elif origins.is_drawable(origin, spread):
        root.matrix_basis = Matrix(upright(shoot.up_axis) @ origins.translation(origin))
        if any(origin):  # a small capture so far off is brought to the world's origin
            shoot.notes.append("they are far off, so import them again if a capture misses them")
    else:
        root.matrix_basis = Matrix(upright(shoot.up_axis))
        if any(origin):
            shoot.warnings.append(
                f"The cameras are far off, so their point {origins.spelled(origin)} was put at "
                "the world's origin; to line them up with a capture, import that first."
            )
    collection.objects.link(root)
    back = origins.translation(np.negative(origin))
    return root, [back @ shot.pose for shot in shoot.shots], spread


def _add_camera(
    name: str, shot: Shot, pose: Floats, root: bpy.types.Object, spread: float
) -> bpy.types.Object:
    obj = bpy.data.objects.new(name, lenses.new_camera(name, shot.lens, bpy.context.scene.render))
    obj.parent, obj.matrix_basis = root, Matrix(pose)
    obj.data.display_size = spread * _DRAWN_SHARE
    return obj


def _image_of(shot: Shot, shared: bool = True) -> bpy.types.Image | None:
    if not shot.photo:
        return None
    with suppress(RuntimeError):  # it cannot be opened
        image = bpy.data.images.load(str(shot.photo), check_existing=shared)
        if image.users:  # it is the user's, or an earlier import's
            return image
        image[stamps.PHOTO] = True
        if bpy.data.filepath and bpy.context.preferences.filepaths.use_relative_paths:
            with suppress(ValueError):  # it is on another drive
                image.filepath_raw = bpy.path.relpath(image.filepath)
        return image
    shot.photo = None
    return None


def _animate(obj: bpy.types.Object, shoot: Shoot, poses: list[Floats], backgrounds: bool) -> None:
    scene, shots = bpy.context.scene, shoot.shots
    animating.key(obj, shots, poses, scene)
    shoot.notes.append(
        f"they are frames {scene.frame_start} to {scene.frame_start + len(shots) - 1}"
    )
    if not (backgrounds and any(shot.photo for shot in shots)):
        return
    first = animating.first_photo_number(shots)
    if first is None or not (image := _image_of(shots[0], shared=False)):
        shoot.notes.append("the photos are not numbered one by one, so they cannot play behind it")
        return
    image.source = "SEQUENCE"
    user = lenses.show_photo(obj.data, image, shots[0].lens, scene.render).image_user
    user.frame_start, user.frame_duration = scene.frame_start, len(shots)
    user.frame_offset, user.use_auto_refresh = first - 1, True


def _distortions(root: bpy.types.Object) -> list[str]:
    if not (capture := root.parent):
        return []
    matrix = (np.array(capture.matrix_world) @ storage.from_file(capture))[:3, :3]
    stretches = np.linalg.svd(matrix, compute_uv=False)
    if np.linalg.det(matrix) > 0 and stretches[2] > 0.999 * stretches[0]:
        return []
    return [
        f'"{capture.name}" is stretched or mirrored, which no camera can follow; '
        "give it one positive scale, and import the cameras again."
    ]


@contextmanager
def _undone_on_failure(scene: bpy.types.Scene) -> Iterator[None]:
    def blocks() -> set[bpy.types.ID]:
        data = bpy.data
        return {*data.objects, *data.cameras, *data.images, *data.actions, *data.collections}

    names = "resolution_x", "resolution_y", "pixel_aspect_x", "pixel_aspect_y"
    before, frame = blocks(), {name: getattr(scene.render, name) for name in names}
    try:
        yield
    except BaseException:
        bpy.data.batch_remove(blocks() - before)
        for name, value in frame.items():
            setattr(scene.render, name, value)
        raise
