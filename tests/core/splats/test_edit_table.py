"""Edits of stored splats, against plain arrays of splats that get the same edits."""

import captures
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from octant.core.progress import finish
from octant.core.splats import anchors, grading, palette, states
from octant.core.splats.covariance import covariance_of, rotation_matrices
from octant.core.splats.detail import cut, tree
from octant.core.splats.editing import changes, rearranging
from octant.core.splats.editing.table import Table
from octant.core.splats.packing import PALETTE, POSITION
from octant.core.splats.selecting import strokes
from octant.core.splats.transforming import Transform
from octant.core.view import Projection, View

ACTIONS = ["delete", "hide", "reveal", "move", "turn", "stretch", "recolour"]
ACTIONS += ["duplicate", "part", "rebuild"]


def looking_down(eye):
    pose = np.eye(4)
    pose[:3, 3] = eye
    return View(
        pose, Projection.PERSPECTIVE, np.full(2, -0.5), np.full(2, 0.5), 0.01, 1e7, (200, 200)
    )


def table_of(folder, values, quality, lod=True):
    stored = captures.stored(captures.write_ply(folder / "a.ply", values), quality, lod=lod)
    if PALETTE in stored.attributes:
        stored.attributes[PALETTE] = palette.words_in(stored.attributes, stored.layout)
    return Table(stored.layout, stored.attributes)


def shown_rows(table):
    rows = tree.originals(table.attributes)
    return rows[states.present(table.states[rows])]


def splats_of(table, rows):
    return table.reader(table.layout)(rows)


def assert_sound(table, rng):
    """Every cut stands for each shown original once, and for no other."""
    if not (nodes := tree.DetailTree.of(table.attributes)):
        return
    shown = states.present(table.states)
    for error, budget in ((0, 0), (30, 0), (1, int(rng.integers(1, len(table))))):
        rows = cut.cut(
            nodes, looking_down(rng.normal(0, 4, 3)), np.eye(4), cut.Detail(error, budget)
        )
        assert len(rows) <= (budget or len(table)) and shown[rows].all()
        drawn, above = np.isin(np.arange(len(table)), rows), shown_rows(table)
        times, alive = np.zeros(len(above), int), np.ones(len(above), bool)
        while alive.any():
            times += alive & drawn[above]
            alive &= above > 0
            above = nodes.parent[above].clip(0)
        assert (times == 1).all()
    below = np.flatnonzero(shown)[1:]
    step = table.attributes[POSITION][below] - nodes.centre.T[nodes.parent[below]]
    assert (np.linalg.norm(step, axis=1) <= nodes.radius[nodes.parent[below]]).all()


def assert_alike(ours, theirs, tolerance):
    np.testing.assert_allclose(ours.position, theirs.position, atol=1e-4, rtol=1e-5)
    a, b = (covariance_of(np.exp(s.log_scale), s.unit_rotation) for s in (ours, theirs))
    assert (np.abs(a - b) <= tolerance * np.abs(b).max(axis=0)).all()
    assert (
        np.abs(ours.sh - theirs.sh) <= tolerance * np.abs(theirs.sh).max(axis=(0, 1)) + 1e-3
    ).all()
    np.testing.assert_allclose(ours.opacity, theirs.opacity, atol=1e-4)


@settings(max_examples=25)
@given(
    st.sampled_from([2, 7, 60, 500]),
    st.sampled_from(["BALANCED", "COMPACT", "LOSSLESS"]),
    st.lists(st.sampled_from(ACTIONS), min_size=1, max_size=6),
    st.integers(0, 999),
)
@pytest.mark.filterwarnings("error")
def test_any_edits_keep_the_tree_and_the_other_splats(tmp_path_factory, count, quality, todo, seed):
    rng, folder = np.random.default_rng(seed), tmp_path_factory.getbasetemp()
    table = table_of(folder, captures.columns(count, 3, seed), quality, lod=seed % 5 > 0)
    for action in todo:
        rows = shown_rows(table)
        before, hidden = splats_of(table, rows), int((table.states == states.HIDDEN).sum())
        picked = (before.position[0] if seed % 2 else rng.normal(size=len(rows))) > rng.normal()
        chosen, expected, change = np.isin(np.arange(len(table)), rows[picked]), before, None
        if not picked.any():
            continue
        if action in {"delete", "hide"}:
            finish(
                changes.remove(table, chosen, states.HIDDEN if action == "hide" else states.DELETED)
            )
            expected = before[~picked]
        elif action == "reveal":
            assert finish(changes.reveal(table)).sum() == hidden
            expected = None
        elif action == "recolour":
            grade = grading.grade((1, 0.5, 0.8), saturation=0.5, contrast=0.8)
            finish(changes.recolour(table, chosen, grade))
            change = grading.graded(before[picked], grade)
        elif action == "duplicate":
            twin = Table(table.layout, {k: v.copy() for k, v in table.attributes.items()})
            copies = finish(rearranging.part_of(twin, chosen))
            whole = finish(rearranging.part_of(table, np.ones_like(chosen)))
            table = finish(rearranging.together(whole, copies))
            expected = before[np.r_[np.arange(len(rows)), np.flatnonzero(picked)]]
        elif action == "part":
            table, expected = finish(rearranging.part_of(table, chosen)), before[picked]
        elif action == "rebuild":
            table = rearranging.without_tree(
                finish(rearranging.part_of(table, np.ones_like(chosen)))
            )
            table = finish(rearranging.with_tree(table))
        else:
            turn = rotation_matrices((q := rng.normal(size=(4, 1))) / np.linalg.norm(q))[..., 0]
            matrix = anchors.widened({"move": np.eye(3), "turn": turn}.get(action, -1.5 * turn))
            matrix[:3, 3] = rng.normal(0, 5, 3)
            finish(changes.transform(table, chosen, matrix))
            change = Transform(matrix)(before[picked])
        after = splats_of(table, rows if expected is None else shown_rows(table))
        if change is not None:
            assert_alike(after[picked], change, 1e-4 if quality == "LOSSLESS" else 0.06)
            after, expected = after[~picked], before[~picked]
        for ours, theirs in zip(
            vars(after).values(), vars(expected or before[: len(after)]).values(), strict=True
        ):
            np.testing.assert_array_equal(ours, theirs)
        assert_sound(table, rng)


@pytest.mark.parametrize("action", ["delete", "move", "hide in two steps and reveal"])
def test_from_afar_an_edited_capture_looks_as_a_new_import_of_it(tmp_path, reference, action):
    values = captures.surface(6000)
    values["f_dc_0"][(picked := (values["x"] > 0.2) | (np.arange(6000) % 3 == 0))] = 2
    table = table_of(tmp_path, values, "LOSSLESS")
    chosen = np.pad(picked, (len(table.tree), 0))
    if action == "move":
        finish(changes.transform(table, chosen, np.eye(4) + np.eye(4, k=3) * 0.8))
        values["x"][picked] += 0.8
    elif action == "delete":
        finish(changes.remove(table, chosen, states.DELETED))
        values = {name: column[~picked] for name, column in values.items()}
    else:
        for half in (chosen, np.pad(~picked, (len(table.tree), 0))):
            finish(changes.remove(table, half, states.HIDDEN))
        finish(changes.reveal(table))
    fresh = table_of(tmp_path, values, "LOSSLESS")
    whole = captures.for_reference(reference, splats_of(fresh, shown_rows(fresh)))
    camera = reference.orbit_camera(whole)
    view, wanted = looking_down((0, 0, 30)), captures.picture(reference, whole, camera, 32)

    def psnr(each):
        rows = cut.cut(tree.DetailTree.of(each.attributes), view, np.eye(4), cut.Detail(0, 1500))
        return reference.psnr(
            captures.picture(reference, splats_of(each, rows), camera, 32), wanted
        )

    # Moving a scattered third leaves each merged splat above it torn in two.
    assert psnr(table) > psnr(fresh) - (9 if action == "move" else 2)


def test_a_small_delete_changes_only_the_states_and_leaves_no_ghost(tmp_path):
    table = table_of(tmp_path, captures.surface(20_000), "BALANCED")
    chosen = np.arange(len(table)) == len(table) - 1
    finish(changes.remove(table, chosen, states.DELETED))
    assert table.changed == {states.STATE}
    rows = cut.cut(table.tree, looking_down((0, 0, 40)), np.eye(4), cut.Detail(1))
    assert (rows < len(table.tree)).sum() > 100 and not (table.states[rows] & states.STALE).any()


def test_turning_part_of_a_compact_capture_keeps_it_compact(tmp_path):
    table = table_of(tmp_path, captures.columns(14_000, 2), "COMPACT")
    turn = anchors.widened(np.array([[0, -1, 0], [1, 0, 0], [0, 0, 1.0]]))
    chosen = np.arange(len(table)) >= len(table) - 200
    expected = Transform(turn)(splats_of(table, np.flatnonzero(chosen)))
    finish(changes.transform(table, chosen, turn))
    assert table.layout.encoding == "PALETTE"
    assert_alike(splats_of(table, np.flatnonzero(chosen)), expected, 0.06)


def test_strokes_cover_what_brute_force_says():
    path, size = np.random.default_rng(0).uniform(-8, 48, (9, 2)), (40, 30)
    pixels = np.stack(np.meshgrid(np.arange(40) + 0.5, np.arange(30) + 0.5), axis=-1)[..., None, :]
    angles = np.arctan2(*(np.vstack([path, path[:1]]) - pixels).T).T
    turns = ((np.diff(angles) + np.pi) % (2 * np.pi) - np.pi).sum(axis=-1)
    np.testing.assert_array_equal(strokes.lasso(size, path), np.abs(turns) > 1)
    dense = np.linspace(path[:-1], path[1:], 300).reshape(-1, 2)
    distance = np.linalg.norm(pixels - dense, axis=-1).min(axis=-1)
    sure = np.abs(distance - 3) > 0.01
    np.testing.assert_array_equal(strokes.brush(size, path, 3)[sure], distance[sure] < 3)
    assert not strokes.lasso(size, path[:0]).any() and not strokes.brush(size, path[:0], 3).any()
