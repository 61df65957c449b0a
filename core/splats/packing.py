"""Splats as the vertex attributes that a .blend stores. docs/format.md gives the bit layout."""

import math
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats, Ints
from .model import SH_C0, Splats, logit, sh_count

FORMAT_VERSION = 3

POSITION = "position"
COLOUR = "octant_colour"
SCALE = "octant_scale"
ROTATION = "octant_rotation"
SH = "octant_sh_{}"
PALETTE = "octant_palette"
PALETTE_ENTRY = "octant_palette_entry"
ROTATION_W = "octant_rotation_w"  # the FLOAT encoding only
OPACITY = "octant_opacity"  # likewise

LOG_SCALE_MIN, LOG_SCALE_MAX = -13.0, 11.0
LOG_SCALE_STEP = (LOG_SCALE_MAX - LOG_SCALE_MIN) / 1023
COLOUR_RANGE_GROWTH = 3  # colours span 0..1, or 3, 9 or 27 times that around 0.5
ROTATION_STEP = math.sqrt(0.5) / 511
SH_LEVELS = 15  # on each side of zero
GAIN_STEPS_PER_OCTAVE = 1024
GAIN_ONE = 24 * GAIN_STEPS_PER_OCTAVE
SLOT_BITS = 15

Attributes = dict[str, NDArray[Any]]


class Encoding(StrEnum):
    PACKED = "PACKED"
    PALETTE = "PALETTE"  # PACKED, with higher SH looked up in a shared palette
    FLOAT = "FLOAT"


@dataclass(frozen=True)
class Layout:
    encoding: Encoding
    sh_degree: int

    @property
    def sh_words(self) -> int:
        """The words that a splat's higher SH takes, at two slots each: a gain, then the rest."""
        return (sh_count(self.sh_degree) + 1) // 2 if self.sh_degree else 0

    @property
    def data_types(self) -> dict[str, str]:
        """Blender's type for each attribute of a splat but its centre."""
        if self.encoding is Encoding.FLOAT:
            vectors = COLOUR, SCALE, ROTATION, *map(SH.format, range(sh_count(self.sh_degree) - 1))
            return dict.fromkeys(vectors, "FLOAT_VECTOR") | {ROTATION_W: "FLOAT", OPACITY: "FLOAT"}
        in_palette = self.encoding is Encoding.PALETTE
        higher = (PALETTE, PALETTE_ENTRY) if in_palette else map(SH.format, range(self.sh_words))
        return dict.fromkeys((COLOUR, SCALE, ROTATION, *higher), "INT")

    def without_harmonics(self) -> "Layout":
        """The layout by which the same attributes give only the base colour."""
        return Layout(Encoding.FLOAT if self.encoding is Encoding.FLOAT else Encoding.PACKED, 0)

    def stored_name(self, name: str, version: int = FORMAT_VERSION) -> str:
        """An attribute's name in a .blend. Vectors differ, or Join would make floats of words."""
        is_vector = self.data_types.get(name) == "FLOAT_VECTOR"
        return f"{name}_float" if is_vector and version > 1 else name


def pack(splats: Splats, layout: Layout) -> Attributes:
    """Encode splats as attributes, a row each. A palette is made later, from PACKED ones."""
    if layout.encoding is Encoding.FLOAT:
        return {
            POSITION: splats.position.T,
            SCALE: splats.log_scale.T,
            ROTATION_W: splats.rotation[0],
            ROTATION: splats.rotation[1:].T,
            OPACITY: splats.logit_opacity,
            COLOUR: splats.sh[0].T,
            **{SH.format(k): values.T for k, values in enumerate(splats.sh[1:])},
        }
    offset = splats.sh[0] * np.float32(SH_C0)
    reach = 2 * np.abs(offset).max(axis=0)
    span = sum((reach > COLOUR_RANGE_GROWTH**k).astype(np.int32) for k in range(3))
    colour = _rounded((offset / _colour_range(span) + 0.5) * 255, 255)
    three, largest = smallest_three(splats.unit_rotation)
    attributes = {
        POSITION: splats.position.T,
        COLOUR: _joined(colour, 8) | _rounded(splats.opacity * 255, 255) << 24,
        SCALE: _joined(pack_log_scale(splats.log_scale), 10) | span << 30,
        ROTATION: _joined(_rounded(three / ROTATION_STEP + 511, 1022), 10) | largest << 30,
    }
    if layout.sh_degree:
        attributes |= {SH.format(k): word for k, word in enumerate(pack_sh(splats.sh[1:]))}
    return attributes


def unpack(attributes: Attributes, layout: Layout) -> Splats:
    """The inverse of `pack`."""
    position = attributes[POSITION].T
    if layout.encoding is Encoding.FLOAT:
        names = [COLOUR, *map(SH.format, range(sh_count(layout.sh_degree) - 1))]
        rotation = np.vstack([attributes[ROTATION_W], attributes[ROTATION].T])
        sh = np.stack([attributes[name].T for name in names])
        return Splats(position, attributes[SCALE].T, rotation, attributes[OPACITY], sh)
    colour = _fields(attributes[COLOUR], 8, 4) / 255
    sh = ((colour[:3] - 0.5) * _colour_range(attributes[SCALE] >> 30 & 3) / SH_C0)[None]
    if layout.sh_degree:
        words = np.stack([attributes[SH.format(k)] for k in range(layout.sh_words)])
        sh = np.concatenate([sh, unpack_sh(words, layout.sh_degree)])
    log_scale = _fields(attributes[SCALE], 10, 3) * LOG_SCALE_STEP + LOG_SCALE_MIN
    three = (_fields(attributes[ROTATION], 10, 3) - 511) * ROTATION_STEP
    rotation = from_smallest_three(three, attributes[ROTATION] >> 30 & 3)
    return Splats(position, log_scale, rotation, logit(colour[3]), sh)


def pack_sh(higher: Floats) -> Ints:
    """(coefficients, 3, n) as (words, n): five bits a value, times one gain for each splat."""
    largest = np.maximum(higher.max(axis=(0, 1)), -higher.min(axis=(0, 1)))
    largest = np.maximum(largest, 2.0**-24)
    slots = np.zeros((len(higher) // 2 * 2 + 2, len(largest)), np.int16)
    slots[0], step = pack_gain(largest), SH_LEVELS / largest
    for start in range(0, len(higher), 3):  # a few at a time fit the cache
        levels = higher[start : start + 3] * step
        levels += SH_LEVELS + 0.5
        red, green, blue = levels.astype(np.int16).swapaxes(0, 1)
        slots[start + 1 : start + 1 + len(red)] = red + green * 32 + blue * 1024
    words = slots[1::2].astype(np.int32)
    words <<= SLOT_BITS
    words |= slots[0::2]
    return words


def unpack_sh(words: Ints, degree: int) -> Floats:
    slots = np.stack([words, words >> SLOT_BITS], axis=1).reshape(2 * len(words), -1)
    fields = _fields(slots[1 : sh_count(degree)], 5, 3).swapaxes(0, 1)
    return (fields - SH_LEVELS) * (unpack_gain(slots[0] & 2**SLOT_BITS - 1) / SH_LEVELS)


def pack_log_scale(log_scale: Floats) -> Ints:
    return _rounded((log_scale - LOG_SCALE_MIN) / LOG_SCALE_STEP, 1023)


def largest_log_scale(stored: NDArray[Any]) -> Floats:
    """From the SCALE attribute in any encoding, without unpacking the rest."""
    if stored.ndim == 2:
        return np.maximum(np.maximum(stored[:, 0], stored[:, 1]), stored[:, 2])
    steps = np.maximum(np.maximum(stored & 1023, stored >> 10 & 1023), stored >> 20 & 1023)
    return steps.astype(np.float32) * np.float32(LOG_SCALE_STEP) + np.float32(LOG_SCALE_MIN)


def pack_gain(gain: Floats) -> Ints:
    octaves = np.log2(np.maximum(gain, 2.0**-24))
    return _rounded(octaves * GAIN_STEPS_PER_OCTAVE + GAIN_ONE, 2**SLOT_BITS - 1)


def unpack_gain(code: Ints) -> Floats:
    return np.exp2((code.astype(np.float32) - GAIN_ONE) / GAIN_STEPS_PER_OCTAVE)


def _colour_range(span: Any) -> Floats:
    return (COLOUR_RANGE_GROWTH ** np.arange(4)).astype(np.float32).take(span)


def _rounded(values: Floats, most: int) -> Ints:
    return (np.clip(values, 0, most) + 0.5).astype(np.int32)


def _joined(fields: Ints, bits: int) -> Ints:
    return fields[0] | fields[1] << bits | fields[2] << 2 * bits


def _fields(word: Ints, bits: int, count: int) -> Floats:
    return np.stack([word >> bits * k & 2**bits - 1 for k in range(count)]).astype(np.float32)


def smallest_three(unit: Floats) -> tuple[Floats, Ints]:
    """The other components in order, signed so that the largest is positive, and which that is."""
    size = np.abs(unit)
    after = size[:3] < size.max(axis=0)  # whether the first of the largest comes after each
    after[1] &= after[0]
    after[2] &= after[1]
    # Masks as factors are several times faster than `np.where`.
    factor = after.astype(unit.dtype)
    three = unit[:3] * factor + unit[1:] * (1 - factor)
    three *= np.sign(unit.sum(axis=0) - three.sum(axis=0))
    return three, after.sum(axis=0, dtype=np.int8).astype(np.int32)


def from_smallest_three(three: Floats, largest: Ints) -> Floats:
    a, b, c = three
    place, places = largest.astype(np.int8), np.arange(4, dtype=np.int8)[:, None]
    unit = np.sqrt((1 - a * a - b * b - c * c).clip(0, 1)) * (place == places)
    unit[:3] += three * (place > places[:3])
    unit[1:] += three * (place < places[1:])
    return unit
