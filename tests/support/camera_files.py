"""Writing files of cameras, and projecting through them without Octant's help."""

import json
import struct
from dataclasses import dataclass

import numpy as np

SIZE = 64, 48


@dataclass
class Photo:
    """As COLMAP has it: a point of the file is at `rotation @ point + translation`."""

    name: str
    quaternion: np.ndarray
    translation: np.ndarray
    pinhole: tuple  # fx, fy, cx, cy

    @property
    def rotation(self):
        w, v = self.quaternion[0], self.quaternion[1:]
        return (w * w - v @ v) * np.eye(3) + 2 * np.outer(v, v) + 2 * w * np.cross(np.eye(3), v)

    def project(self, points):
        x, y, z = (points @ self.rotation.T + self.translation).T
        fx, fy, cx, cy = self.pinhole
        return np.column_stack([fx * x / z + cx, fy * y / z + cy])

    def to_file(self):
        matrix = np.eye(4)
        matrix[:3, :3], matrix[:3, 3] = self.rotation.T, -self.rotation.T @ self.translation
        return matrix


def photos(count=3, centred=False, tallness=1.0, around=(0, 0, 0)):
    """Cameras that look at a point from all sides, each with its own lens."""
    rng, made = np.random.default_rng(0), []
    for k in range(count):
        quaternion, focal = rng.normal(size=4), 50.0 + 9 * k * (not centred)
        centre = np.divide(SIZE, 2) + rng.uniform(-5, 5, 2) * (not centred)
        quaternion /= np.linalg.norm(quaternion)
        photo = Photo(
            f"p {k + 9}.png", quaternion, None, (focal, focal / tallness, *centre.tolist())
        )
        photo.translation = rng.normal(size=3) + np.array([0, 0, 9]) - photo.rotation @ around
        made.append(photo)
    return made


def colmap(folder, shots, binary, model=("PINHOLE", 1), parameters=lambda pinhole: pinhole):
    folder.mkdir(parents=True, exist_ok=True)
    count = struct.pack("<Q", len(shots))
    cameras, images = ([count], [count]) if binary else (["# Cameras\n"], ["# Images\n"])
    for k, shot in reversed(list(enumerate(shots))):
        values, pose = parameters(shot.pinhole), [*shot.quaternion, *shot.translation]
        if binary:
            cameras.append(struct.pack(f"<iiQQ{len(values)}d", k + 5, model[1], *SIZE, *values))
            images += struct.pack("<i7di", k, *pose, k + 5), shot.name.encode() + b"\0"
            images.append(struct.pack("<Q", 2 * k) + struct.pack("<ddq", 1.5, 2.5, -1) * 2 * k)
        else:
            cameras.append(" ".join(map(str, (k + 5, model[0], *SIZE, *values))) + "\n")
            images.append(" ".join(map(str, (k, *pose, k + 5, shot.name))) + "\n")
            images.append(" ".join(["1.5 2.5 -1"] * 2 * k) + "\n")
    for name, parts in (("cameras", cameras), ("images", images)):
        data = b"".join(parts) if binary else "".join(parts).encode()
        (folder / f"{name}.{'bin' if binary else 'txt'}").write_bytes(data)
    return folder


def points(folder, places, binary):
    rows = [(k, *place, 9, 9, 9, 0.5) for k, place in enumerate(places.tolist())]
    if binary:
        records = (struct.pack("<Q3d3BdQ2i", *row, 1, 7, 7) for row in rows)
        (folder / "points3D.bin").write_bytes(struct.pack("<Q", len(rows)) + b"".join(records))
    else:
        lines = (" ".join(map(str, row)) + " 7 7" * (row[0] % 3) for row in rows)
        (folder / "points3D.txt").write_text("\n".join(["# Points", *lines]))


def transforms(path, shots, applied=None, own_lenses=True, **shared):
    frames = []
    for shot in shots:
        matrix = (np.eye(4) if applied is None else applied) @ shot.to_file()
        matrix[:, 1:3] *= -1
        frames.append({"file_path": f"./images/{shot.name}", "transform_matrix": matrix.tolist()})
        if own_lenses:
            keys = "fl_x", "fl_y", "cx", "cy", "w", "h"
            frames[-1] |= dict(zip(keys, (*shot.pinhole, *SIZE), strict=True))
    shared |= {} if applied is None else {"applied_transform": applied[:3].tolist()}
    path.write_text(json.dumps({"frames": frames} | shared))
    return path


def cameras_json(path, shots):
    listed = [
        {"id": k, "img_name": shot.name.removesuffix(".png"), "width": SIZE[0], "height": SIZE[1]}
        | {"position": shot.to_file()[:3, 3].tolist(), "rotation": shot.rotation.T.tolist()}
        | {"fx": shot.pinhole[0], "fy": shot.pinhole[1]}
        for k, shot in enumerate(shots)
    ]
    path.write_text(json.dumps(listed))
    return path
