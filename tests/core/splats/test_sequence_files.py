"""Finding a sequence's files, timing them, and reading them ahead."""

import captures
import pytest
from messages import assert_sentence

from octant.core import threads
from octant.core.errors import OctantError
from octant.core.splats.loading import Quality
from octant.core.splats.sequences import numbering
from octant.core.splats.sequences.frames import Recipe, Source
from octant.core.splats.sequences.numbering import Span
from octant.core.splats.sequences.reader import Reader
from octant.core.splats.sequences.timing import Timing


def touched(folder, names):
    for name in names.split():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).touch()
    return folder


@pytest.mark.parametrize(
    ("frames", "strays", "picked"),
    [
        ("8.ply 9.ply 10.ply 100.ply", "notes1.txt ._8.ply 9.ply.part preview.ply", ""),
        ("t2_009_v3.spz t2_010_v3.spz t2_011_v3.spz", "t2_011_v4.spz t3_009_v3.spz", ""),
        ("a1.ply a2.compressed.ply a3.PLY a4.spz", "a1.spz", ""),
        ("c2_1.ply c2_2.ply", "c1_1.ply c1_2.ply", "c2_2.ply"),
        ("b1.splat b2.splat", "a1.ply a2.ply a3.ply b1.ply", "b1.splat"),
        ("f(1)+.sog f(2)+.sog", "f3.ply/x", ""),
    ],
)
def test_frames_are_found_in_order_among_other_files(tmp_path, frames, strays, picked):
    folder, pattern = numbering.find(touched(tmp_path, f"{frames} {strays}") / picked)
    assert folder == tmp_path and list(pattern.files_in(folder).values()) == frames.split()


def test_unpacked_sogs_are_frames_and_one_alone_is_no_sequence(tmp_path):
    touched(tmp_path, "f1/meta.json f1/means_l.webp f2/meta.json f2/means_l.webp")
    folder, pattern = numbering.find(tmp_path / "f2/meta.json")
    assert pattern.files_in(folder) == {1: "f1", 2: "f2"}
    assert numbering.is_folder_of_frames(tmp_path)
    assert not numbering.is_folder_of_frames(tmp_path / "f1")


def test_each_frame_may_have_a_folder_but_checkpoints_are_no_frames(tmp_path):
    touched(tmp_path, "f1/a.ply f2/a.ply f2/log.txt f3/a.ply f3/b.ply")
    for picked in ("", "f2", "f2/a.ply"):
        folder, pattern = numbering.find(tmp_path / picked)
        assert folder == tmp_path and list(pattern.files_in(folder)) == [1, 2, 3]
    assert numbering.file_of(tmp_path / "f2") == tmp_path / "f2/a.ply"
    with pytest.raises(OctantError, match="f3 holds 2 splat files"):
        numbering.file_of(tmp_path / "f3")
    (trained := tmp_path / "point_cloud").mkdir()
    touched(trained, "iteration_7000/a.ply iteration_30000/a.ply")
    assert not numbering.is_folder_of_frames(trained)


@pytest.mark.parametrize(
    ("names", "picked", "said"),
    [
        ("scan.ply 1.txt 2.txt", "", "holds no splat files that differ"),
        ("scan.ply take1.ply", "", "only one numbered splat file, take1.ply"),
        ("a1.ply b1.ply b2.ply", "a1.ply", "a1.ply is not one of several"),
        ("a1.ply a2.ply b1.ply b2.ply", "", "both a#.ply and b#.ply"),
        ("1.ply 01.ply 2.ply", "", "01.ply and 1.ply are both frame 1"),
        ("1.ply 1700000000000.ply", "", "over the limit"),
        ("", "absent", "absent cannot be read"),
    ],
)
def test_an_unclear_folder_is_refused(tmp_path, names, picked, said):
    with pytest.raises(OctantError, match=said) as caught:
        folder, pattern = numbering.find(touched(tmp_path, names) / picked)
        Span.of(list(pattern.files_in(folder)), pattern)
    assert_sentence(str(caught.value))


def test_gaps_are_named_and_an_even_step_is_none():
    assert Span(1, 12).gaps([1, 2, 4, 8, 9, 10, 11]) == "3, 5 to 7, 12"
    assert Span(0, 20).gaps(range(0, 21, 2)) == "1, 3, 5, 7 and 6 more"
    stepped = Span.of([0, 10, 20, 40], None)
    assert stepped.gaps([0, 10, 20, 40]) == "30"
    assert Timing(speed=10, loop=True).numbers(range(1, 7), stepped) == [0, 10, 20, 30, 40, 0]


@pytest.mark.parametrize(
    ("timing", "shown"),
    [
        (Timing(), "5 5 5 6 7 7 7 7"),
        (Timing(offset=2, loop=True), "7 5 6 7 5 6 7 5"),
        (Timing(speed=0.5), "5 5 5 5 6 6 7 7"),
        (Timing(speed=-1), "7 7 7 6 5 5 5 5"),
        (Timing(speed=0, loop=True), "5 5 5 5 5 5 5 5"),
        (Timing(offset=-7, speed=0.7, loop=True), "5 6 6 7 5 6 6 7"),
    ],
)
def test_timing(timing, shown):
    assert timing.numbers(range(-1, 7), Span(5, 7)) == list(map(int, shown.split()))


def test_reading_ahead_keeps_to_its_budget_and_spares_the_disk(tmp_path):
    recipe, size = Recipe(Quality.BALANCED, False, 0, "NEGATIVE_Y", (0, 0, 0)), 100 * 24
    paths = [
        captures.write_ply(tmp_path / f"{k}.ply", captures.columns(100, 0, k)) for k in range(6)
    ]
    sources, reader = [Source.at(path, recipe) for path in paths], Reader(size)
    for start in (0, 2):
        reader.expect(sources[start:], int(3.5 * size))
        threads.wait_for_all()
        assert reader.bytes == 3 * size
    for path in paths:
        path.unlink()
    for k in (2, 3, 4):
        assert list(reader.get(sources[k]).attributes["position"][:, 0]) == list(
            captures.columns(100, 0, k)["x"]
        )
    for k in (0, 5):
        with pytest.raises(OctantError, match=f"{k}.ply cannot be read"):
            reader.get(sources[k])
    reader.close()
    assert reader.bytes == 0
