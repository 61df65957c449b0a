"""A ray caster on the Embree 4 that Blender ships for Cycles."""

import ctypes
import sys
import weakref
from collections import deque
from ctypes import c_int, c_size_t, c_uint, c_void_p
from functools import cache
from itertools import repeat

import numpy as np

from ...core import parallel
from ...core.arrays import Floats, Ints

# Blender has loaded it already, so the bare name finds it.
_NAME = {"win32": "embree4.dll", "darwin": "@rpath/libembree4.4.dylib"}.get(
    sys.platform, "libembree4.so.4"
)
_SIGNATURES = {
    "rtcNewDevice": (c_void_p, [c_void_p]),
    "rtcNewScene": (c_void_p, [c_void_p]),
    "rtcSetSceneFlags": (None, [c_void_p, c_int]),
    "rtcSetSceneBuildQuality": (None, [c_void_p, c_int]),
    "rtcNewGeometry": (c_void_p, [c_void_p, c_int]),
    "rtcSetSharedGeometryBuffer": (
        None,
        [c_void_p, c_int, c_uint, c_int, c_void_p, c_size_t, c_size_t, c_size_t],
    ),
    "rtcSetGeometryMask": (None, [c_void_p, c_uint]),
    "rtcCommitGeometry": (None, [c_void_p]),
    "rtcAttachGeometry": (c_uint, [c_void_p, c_void_p]),
    "rtcReleaseGeometry": (None, [c_void_p]),
    "rtcCommitScene": (None, [c_void_p]),
    "rtcReleaseScene": (None, [c_void_p]),
    "rtcIntersect16": (None, [c_void_p] * 4),
}
_TRIANGLES, _INDEX_BUFFER, _VERTEX_BUFFER, _UINT3, _FLOAT3 = 0, 0, 1, 0x5003, 0x9003
_ROBUST = 4  # no ray slips between two triangles
# RTCRayHit16 is a row of 16 for each field. Spare rows hold the instance ids that builds differ in.
_LANES, _ROWS = 16, 36
_ORIGIN, _DIRECTION, _FAR, _MASK, _TRIANGLE, _GEOMETRY = slice(0, 3), slice(4, 7), 8, 9, 17, 18
_BLOCK = 1 << 14  # rays


@cache
def _embree() -> tuple[ctypes.CDLL, int]:
    library = ctypes.CDLL(_NAME)
    for name, (result, arguments) in _SIGNATURES.items():
        function = getattr(library, name)
        function.restype, function.argtypes = result, arguments
    if not (device := library.rtcNewDevice(None)):
        raise OSError("Embree does not support this processor")
    return library, device


@cache
def fault() -> str:
    """Why there is no ray caster in this Blender, or nothing if there is one."""
    try:
        flat = np.array([[0, 0, 0], [4, 0, 0], [0, 4, 0]])
        caster = EmbreeCaster(flat + np.array([[[0, 0, 1]], [[0, 0, 2]]]), np.array([1, 3]))
        rays = np.tile([1.0, 1, 0], (3, 1)), np.tile([0.0, 0, 1], (3, 1)), np.full(3, 9.0)
        distances, triangles = caster.first_hits(*rays, np.array([1, 2, 4]))
    except (OSError, AttributeError):
        return "Blender's Embree library could not be loaded"
    right = np.allclose(distances, [1, 2, 9]) and triangles.tolist() == [0, 1, -1]
    return "" if right else "Blender's Embree library failed a test"


class EmbreeCaster:
    def __init__(self, triangles: Floats, kinds: Ints) -> None:
        rtc, device = _embree()
        self._scene = scene = rtc.rtcNewScene(device)
        weakref.finalize(self, rtc.rtcReleaseScene, scene).atexit = False
        rtc.rtcSetSceneFlags(scene, _ROBUST)
        self._corners = np.zeros(triangles.size + 4, np.float32)  # Embree reads past the end
        self._corners[:-4] = triangles.ravel()
        self._order = np.argsort(kinds, kind="stable")
        self._indices = (self._order[:, None] * 3 + np.arange(3)).astype(np.uint32)
        masks, self._firsts, counts = np.unique(
            kinds[self._order], return_index=True, return_counts=True
        )
        for mask, first, count in zip(masks.tolist(), self._firsts, counts.tolist(), strict=True):
            geometry = rtc.rtcNewGeometry(device, _TRIANGLES)
            for kind, layout, data, length in (
                (_VERTEX_BUFFER, _FLOAT3, self._corners, 3 * len(triangles)),
                (_INDEX_BUFFER, _UINT3, self._indices[first:], count),
            ):
                address = data.ctypes.data
                rtc.rtcSetSharedGeometryBuffer(geometry, kind, 0, layout, address, 0, 12, length)
            rtc.rtcSetGeometryMask(geometry, mask)
            rtc.rtcCommitGeometry(geometry)
            rtc.rtcAttachGeometry(scene, geometry)
            rtc.rtcReleaseGeometry(geometry)
        rtc.rtcCommitScene(scene)

    def first_hits(
        self, origins: Floats, directions: Floats, reach: Floats, kinds: Ints
    ) -> tuple[Floats, Ints]:
        distances, triangles = np.array(reach, np.float32), np.full(len(origins), -1)

        def cast(start: int) -> None:
            part = slice(start, start + _BLOCK)
            found = self._cast(origins[part], directions[part], reach[part], kinds[part])
            distances[part], geometry, triangle = found
            hit = np.flatnonzero(geometry >= 0)
            triangles[part][hit] = self._order[self._firsts[geometry[hit]] + triangle[hit]]

        deque(parallel.mapped(cast, range(0, len(origins), _BLOCK)), 0)
        return distances, triangles

    def _cast(
        self, origins: Floats, directions: Floats, reach: Floats, kinds: Ints
    ) -> tuple[Floats, Ints, Ints]:
        count = len(origins)
        packets = -(-count // _LANES)
        fields = np.zeros((10, packets * _LANES), np.float32)
        fields[_ORIGIN, :count], fields[_DIRECTION, :count] = origins.T, directions.T
        fields[_FAR, :count] = reach
        sound = np.zeros(packets * _LANES, bool)  # Embree's behaviour is undefined for the rest
        sound[:count] = (np.abs(fields[:_FAR, :count]) < 1e17).all(axis=0) & (reach > 0)
        fields[_MASK, :count].view(np.int32)[:] = kinds

        memory = np.zeros((packets * _ROWS + 1) * _LANES, np.int32)
        skip = -memory.ctypes.data % 64 // 4
        whole = memory[skip : skip + packets * _ROWS * _LANES].reshape(packets, _ROWS, _LANES)
        whole[:, :10] = fields.view(np.int32).reshape(10, packets, _LANES).swapaxes(0, 1)
        whole[:, _GEOMETRY] = -1
        whole[:, -1] = -sound.astype(np.int32).reshape(packets, _LANES)  # which lanes to trace
        first, step = whole.ctypes.data, whole.strides[0]
        rays = range(first, first + packets * step, step)
        lanes = range(first + step - 64, first + packets * step, step)
        deque(map(_embree()[0].rtcIntersect16, lanes, repeat(self._scene), rays, repeat(None)), 0)
        far, geometry, triangle = (
            whole[:, row].ravel()[:count] for row in (_FAR, _GEOMETRY, _TRIANGLE)
        )
        return far.view(np.float32), geometry, triangle
