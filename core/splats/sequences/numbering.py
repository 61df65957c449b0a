"""Finding which of a folder's files are the frames of a sequence, by the numbers in their names."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from math import gcd
from pathlib import Path

from ...errors import OctantError
from ...reading import reading
from ..formats.opening import EXTENSIONS

MOST_FRAMES = 1_000_000  # about the length of Blender's timeline
_DIGITS = re.compile("[0-9]+")
_SPELLED_RUNS = 4


@dataclass(frozen=True)
class Pattern:
    """What stands around the number. Any format will do, but `extension` wins where two are."""

    prefix: str
    suffix: str
    extension: str

    def __str__(self) -> str:
        return f"{self.prefix}#{self.suffix}{self.extension}"

    def files_in(self, folder: Path) -> dict[int, str]:
        """The file of each number, in the numbers' order."""
        form = re.compile(f"{re.escape(self.prefix)}([0-9]+){re.escape(self.suffix)}")
        found: dict[int, tuple[str, str]] = {}
        for name, stem, extension in _splat_files(folder):
            if not (match := form.fullmatch(stem)):
                continue
            other, its_extension = found.get(number := int(match[1]), ("", None))
            if its_extension == extension:
                raise OctantError(
                    f"{other} and {name} are both frame {number}; move one out of {folder.name}."
                )
            if not other or extension == self.extension:
                found[number] = name, extension
        return {number: found[number][0] for number in sorted(found)}


@dataclass(frozen=True)
class Span:
    """The numbers that a sequence should have."""

    first: int
    last: int
    step: int = 1

    @classmethod
    def of(cls, numbers: list[int], pattern: Pattern) -> "Span":
        if numbers[-1] - numbers[0] >= MOST_FRAMES:
            raise OctantError(
                f"{pattern} runs from {numbers[0]} to {numbers[-1]}, over the limit of "
                f"{MOST_FRAMES:,} frames; number the files one by one."
            )
        # Two files alone do not show whether their gap is meant.
        step = gcd(*(b - a for a, b in pairwise(numbers))) if len(numbers) > 2 else 1
        return cls(numbers[0], numbers[-1], step)

    def __len__(self) -> int:
        return self.last - self.first + self.step

    def gaps(self, present: Iterable[int]) -> str:
        """The numbers that are lacking, in words: "3, 7 to 9". Empty if none is."""
        inside = sorted(n for n in present if self.first <= n <= self.last)
        ends = pairwise([self.first - self.step, *inside, self.last + self.step])
        runs = [(a + self.step, b - self.step) for a, b in ends if b - a >= 2 * self.step]
        words = [str(a) if a == b else f"{a} to {b}" for a, b in runs[:_SPELLED_RUNS]]
        more = sum((b - a) // self.step + 1 for a, b in runs[_SPELLED_RUNS:])
        return ", ".join(words) + (f" and {more:,} more" if more else "")


def find(picked: Path) -> tuple[Path, Pattern]:
    """The folder and the pattern of a picked frame, or of the longest sequence in a folder."""
    picked = picked.parent if picked.name == "meta.json" else picked
    with reading(picked.name):
        picked.stat()
    is_frame = not picked.is_dir() or _is_unpacked_sog(picked)
    folder, groups = picked.parent if is_frame else picked, defaultdict(list)
    for name, stem, extension in _splat_files(folder):
        for digits in _DIGITS.finditer(stem):
            groups[stem[: digits.start()], stem[digits.end() :]].append(
                (name, extension, digits[0])
            )
    ranked = []
    for (prefix, suffix), members in groups.items():
        own = [end for name, end, _ in members if not is_frame or name == picked.name]
        if own and (count := len({int(digits) for *_, digits in members})) > 1:
            pattern = Pattern(prefix, suffix, Counter(own).most_common(1)[0][0])
            ranked.append(((count, -len(_DIGITS.findall(suffix))), pattern))  # later digits win
    ranked.sort(key=lambda each: each[0], reverse=True)
    if not ranked:
        what = "is not one of several" if is_frame else "holds no"
        raise OctantError(
            f"{picked.name} {what} numbered splat files; name a sequence's files like "
            "frame_001.ply and frame_002.ply."
        )
    if len(ranked) > 1 and ranked[0][0] == ranked[1][0]:
        raise OctantError(
            f"{folder.name} holds both {ranked[0][1]} and {ranked[1][1]}; pick a file of one."
        )
    return folder, ranked[0][1]


def is_folder_of_frames(path: Path) -> bool:
    """Whether it is a folder with numbered splat files, and no single capture in parts."""
    if not path.is_dir() or _is_unpacked_sog(path) or (path / "lod-meta.json").exists():
        return False
    return any(_DIGITS.search(stem) for _, stem, _ in _splat_files(path))


def others_in(folder: Path, names: Iterable[str]) -> list[str]:
    """The folder's splat files that are not among these."""
    return sorted({name for name, *_ in _splat_files(folder)}.difference(names))


def _splat_files(folder: Path) -> Iterator[tuple[str, str, str]]:
    """The name, stem and extension of each. A dot marks the side files of macOS and of copying."""
    with reading(folder.name), os.scandir(folder) as entries:
        listed = sorted((each.name, each.is_dir()) for each in entries if each.name[0] != ".")
    for name, is_folder in listed:
        if is_folder:
            if _is_unpacked_sog(folder / name):
                yield name, name, ""
        elif (path := Path(name)).suffix.lower() in EXTENSIONS:
            stem = path.stem.removesuffix(".compressed")
            yield name, stem, name[len(stem) :].lower()


def _is_unpacked_sog(folder: Path) -> bool:
    return os.access(folder / "meta.json", os.F_OK) and any(folder.glob("means_l.*"))
