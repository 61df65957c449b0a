"""Checking a GPU with known answers before it draws, since a driver can be silently wrong."""

import gpu
import numpy as np

from .....core.errors import log
from .....core.progress import finish
from . import textures
from .device import Device
from .programs import ShaderError
from .sorters import ComputeSorter
from .status import Status

# Two kinds of denormal float and two of NaN.
_AWKWARD_WORDS = np.array([0x00010001, 0x80000001, 0x7F800001, 0xFFFFFFFF], np.uint32)
_SORTED = 20_000  # enough for each level of the prefix sums


def checked_device() -> Device:
    """A device that does only what this GPU gets right. `Status` says what it does not."""
    device, status = Device(), Status.get()
    source = textures.of_floats(_AWKWARD_WORDS.view(np.float32), (1, 1), "RGBA32F")
    if not _holds_awkward_words(device, source):
        raise ShaderError("the GPU alters packed data")
    status.numpy_because = _fault_in_computing(device)
    if status.numpy_because:
        log.warning(f"Splats are sorted on the processor, as {status.numpy_because}.")
        device = Device(computes=False)
    status.can_patch = device.computes and _patches_exactly(device)
    return device


def _fault_in_computing(device: Device) -> str:
    rng = np.random.default_rng(0)
    depths = (rng.normal(size=_SORTED) * 10.0 ** rng.integers(-9, 9, _SORTED)).astype(np.float32)
    depths[::5] = 1.5  # equal ones must keep their order
    try:
        device.compile_all()
        sorter = ComputeSorter(device, _SORTED, _SORTED)
        pairs = finish(sorter.sort(textures.of_columns([depths] * 4), _SORTED))
        order = device.read_words(pairs)[:_SORTED, 1]
    except ShaderError as error:
        return str(error)
    right = np.array_equal(order, np.argsort(depths, kind="stable"))
    return "" if right else "the GPU got a test sort wrong"


def _holds_awkward_words(device: Device, source: gpu.types.GPUTexture) -> bool:
    """Whether the GPU has left odd floats alone. Tidying them would garble packed splats."""
    words = [device.read_words(source, last_two)[0] for last_two in (False, True)]
    return np.array_equal(np.ravel(words), _AWKWARD_WORDS)


def _patches_exactly(device: Device) -> bool:
    texture = textures.of_floats(np.zeros(4, np.float32), (1, 1), "RGBA32F")
    try:
        device.patch(texture, 0, np.zeros(1, np.int32), list(_AWKWARD_WORDS[:, None]))
    except ShaderError:
        return False
    return _holds_awkward_words(device, texture)
