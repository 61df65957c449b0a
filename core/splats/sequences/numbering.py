"""Finding which of a folder's files are the frames of a sequence, by the numbers in their names."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from math import gcd
from pathlib import Path

from ...errors import OctantError
from ...reading import reading
from ..formats.opening import EXTENSIONS

MOST_FRAMES = 1_000_000  # about the length of Blender's timeline
_DIGITS = re.compile("[0-9]+")
_CHECKPOINT = re.compile("iteration_[0-9]+")  # of one capture's training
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
        for name, stem, extension in _splat_files(folder, any_folder=not self.extension):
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

    def refined(self, numbers: Iterable[int]) -> "Span":
        """With a step that also reaches these."""
        return Span(self.first, self.last, gcd(self.step, *(n - self.first for n in numbers)))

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
    holder = picked if picked.is_dir() else picked.parent
    if _DIGITS.search(holder.name) and len(_files_in(holder)) == 1:
        with suppress(OctantError):  # it is no frame among others
            return _find(holder, is_frame=True)
    return _find(picked, is_frame=not picked.is_dir() or _is_unpacked_sog(picked))


def file_of(frame: Path) -> Path:
    """What to open for a frame, which may be a folder around one splat file."""
    if not frame.is_dir() or _is_unpacked_sog(frame):
        return frame
    if len(names := _files_in(frame)) != 1:
        raise OctantError(f"{frame.name} holds {len(names)} splat files; give it exactly one.")
    return frame / names[0]


def _find(picked: Path, is_frame: bool) -> tuple[Path, Pattern]:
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
        names = sorted({name for members in groups.values() for name, *_ in members})
        if is_frame:
            what = "is not one of several splat files that differ in one number"
        elif len(names) == 1:
            what = f"holds only one numbered splat file, {names[0]}"
        else:
            what = "holds no splat files that differ in one number alone"
        raise OctantError(
            f"{picked.name} {what}; name a sequence's files like frame_001.ply and frame_002.ply."
        )
    if len(ranked) > 1 and ranked[0][0] == ranked[1][0]:
        raise OctantError(
            f"{folder.name} holds both {ranked[0][1]} and {ranked[1][1]}; pick a file of one, or "
            "if they are one take, count its files with one whole number."
        )
    return folder, ranked[0][1]


def is_folder_of_frames(path: Path) -> bool:
    """Whether it is a folder with numbered splat files, and no single capture in parts."""
    if not path.is_dir() or _is_unpacked_sog(path) or (path / "lod-meta.json").exists():
        return False
    stems = (stem for _, stem, _ in _splat_files(path))
    return any(_DIGITS.search(stem) and not _CHECKPOINT.fullmatch(stem) for stem in stems)


def others_in(folder: Path, names: Iterable[str]) -> list[str]:
    """The folder's splat files that are not among these."""
    return sorted({name for name, *_ in _splat_files(folder)}.difference(names))


def _listed(folder: Path) -> list[tuple[str, bool]]:
    """Each name, and if it is a folder. A dot marks the side files of macOS and of copying."""
    with reading(folder.name), os.scandir(folder) as entries:
        return sorted((each.name, each.is_dir()) for each in entries if each.name[0] != ".")


def _files_in(folder: Path) -> list[str]:
    with suppress(OctantError):  # a folder that cannot be entered holds nothing for us
        names = (name for name, is_folder in _listed(folder) if not is_folder)
        return [name for name in names if Path(name).suffix.lower() in EXTENSIONS]
    return []


def _splat_files(folder: Path, any_folder: bool = False) -> Iterator[tuple[str, str, str]]:
    """The name, stem and extension of each. With `any_folder`, also of those yet to be filled."""
    for name, is_folder in _listed(folder):
        if is_folder:
            inner = folder / name
            if (
                any_folder
                or _is_unpacked_sog(inner)
                or (_DIGITS.search(name) and len(_files_in(inner)) == 1)
            ):
                yield name, name, ""
        elif (path := Path(name)).suffix.lower() in EXTENSIONS:
            stem = path.stem.removesuffix(".compressed")
            yield name, stem, name[len(stem) :].lower()


def _is_unpacked_sog(folder: Path) -> bool:
    return os.access(folder / "meta.json", os.F_OK) and any(folder.glob("means_l.*"))
