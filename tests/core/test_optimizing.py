"""The search for a setup, on made-up costs and pictures, and the report's words."""

import html.parser
import json
from dataclasses import dataclass, field

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from octant.core.differences import Difference, Region
from octant.core.optimizing import page, steps
from octant.core.optimizing.costs import MEGABYTE, Cost
from octant.core.optimizing.report import HeavyObject, HeavyTexture, Outcome, Report
from octant.core.optimizing.search import Check, Search, Setup
from octant.core.progress import finish
from octant.core.verdict import Verdict

OFF = Setup(False, False, 0.4)


@dataclass
class Shot:
    """Seconds without Octant, culled, reduced and with both. None does not fit."""

    seconds: tuple
    greatest_error: float = 1
    needs: tuple = ()  # objects that culling wrongly hides
    can_blame: bool = True
    verified: list = field(default_factory=list)

    def time(self, setup):
        yield 0
        seconds = self.seconds[setup.cull + 2 * setup.reduce if setup else 0]
        return seconds and Cost(seconds, 1000 * MEGABYTE)

    def looks_right(self, setup):
        lacks = setup.cull and not set(self.needs) <= set(setup.spared)
        return not (lacks or (setup.reduce and setup.error > self.greatest_error))

    def verify(self, setup, blames):
        yield 0
        self.verified.append(setup)
        difference = Difference(0 if self.looks_right(setup) else 0.5, 0.02, Region(), 0)
        lacking = self.needs if blames and self.can_blame and difference.block else ()
        verdict = Verdict({1: 50.0}, 1, difference, [f'"{name}"' for name in lacking])
        return Check(verdict, np.zeros((2, 6, 3)), [b"png"] * 3, lacking)


def searched(shot, own=OFF, can_reduce=True):
    search = Search(shot, own, can_reduce)
    return search, finish(search.run())


@pytest.mark.parametrize(
    ("shot", "expected"),
    [
        (Shot((30, 10, 12, 5)), Setup(True, True, 0.4)),
        (Shot((30, 31, 8, 7.8)), Setup(False, True, 0.4)),
        (Shot((30, 10, 33, 9.9)), Setup(True, False, 0.4)),
        (Shot((30, 29, 31, 28)), None),
        (Shot((0.6, 0.2, 0.2, 0.2)), None),
        (Shot((30, 10, 12, 5), 0.15), Setup(True, True, 0.1)),
        (Shot((30, 10, 12, 5), 0.01), Setup(True, False, 0.4)),
        (Shot((30, 10, 12, 5), needs=("Tower",)), Setup(True, True, 0.4, ("Tower",))),
        (Shot((30, 10, 12, 5), needs=("Tower",), can_blame=False), Setup(False, True, 0.4)),
        (Shot((30, 10, 31, 10), needs=("Tower",), can_blame=False), None),
        (Shot((None, None, 40, 20)), Setup(True, True, 0.4)),
    ],
)
def test_the_cheapest_setup_that_keeps_the_picture_is_chosen(shot, expected):
    assert searched(shot)[1] == expected


times = st.none() | st.floats(0.1, 100)


@given(
    st.builds(
        Shot,
        st.tuples(times, times, times, times),
        st.sampled_from([0.01, 0.1, 0.2, 1]),
        st.sampled_from([(), ("Tower",)]),
        st.booleans(),
        st.builds(list),
    ),
    st.builds(Setup, st.booleans(), st.booleans(), st.just(0.4), st.just(())),
    st.booleans(),
)
def test_a_choice_pays_looks_right_and_keeps_the_users_settings(shot, own, can_reduce):
    search, chosen = searched(shot, own, can_reduce)
    assert len(shot.verified) == len(set(shot.verified)) <= 10
    if chosen:
        assert chosen.cull >= own.cull and (can_reduce or not chosen.reduce)
        assert chosen.reduce >= (own.reduce and can_reduce)
        assert not search.before or search.costs[chosen].seconds < search.before.seconds
        assert not search.before or shot.looks_right(chosen)
    report = report_of(search, chosen)
    assert report.headline() and "  " not in " ".join(step.finding for step in report.steps)
    assert json.loads(json.dumps(report.as_data()))["summary"] == report.summary()


def test_the_users_own_culling_is_verified_though_it_does_not_pay():
    search, chosen = searched(Shot((9, 9, 9, 9), needs=("Tower",)), Setup(True, False, 0.4))
    report = report_of(search, chosen)
    assert report.outcome is Outcome.PICTURE_DIFFERS
    assert "changes the picture, so consider switching it off" in report.steps[0].finding


def test_a_lucky_run_is_timed_again():
    class Unsteady(Shot):
        slow_once = True

        def time(self, setup):
            cost = yield from super().time(setup)
            if setup is None and self.slow_once:
                self.slow_once = False
                return Cost(cost.seconds * 1.3, cost.peak_bytes)
            return cost

    assert searched(Unsteady((30, 30, 30, 30)))[1] is None


def test_memory_alone_pays_unless_it_costs_time():
    before = Cost(10, 1000 * MEGABYTE)
    assert Cost(10.2, 500 * MEGABYTE).pays_against(before)
    slower = Cost(14, 500 * MEGABYTE)
    assert not slower.pays_against(before)
    assert slower.saving_on(before) == "saves 500 MB, but costs 4.0 s more"


def report_of(search, chosen, name="Name"):
    return Report(
        *(name, name, 1, (16, 9), "Cycles", "5.3", steps.outcome_of(search, chosen)),
        *(search.before, chosen and search.costs[chosen]),
        steps.changes(search.own, chosen) if chosen else [],
        search.checks.get(chosen),
        steps.of_settings(search, chosen, chosen or search.own, "The method is Rules"),
        [HeavyObject(name, name, 12, False, f"Mirrored in {name}", 0.5, 3.0)],
        [HeavyTexture(name, 4, 4, 64, 1, 1, False, 3.0)],
    )


def test_names_stay_text_in_the_page():
    class Reader(html.parser.HTMLParser):
        tags, text = set(), ""

        def handle_starttag(self, tag, _attributes):
            self.tags.add(tag)

        def handle_data(self, data):
            self.text += data

    name = "</title></td><script>alert('A & B')</script><b x=\""
    report = report_of(*searched(Shot((30, 10, 12, 5), needs=(name,))), name)
    (reader := Reader()).feed(page.as_html(report))
    assert report.outcome is Outcome.OPTIMIZED and reader.text.count(name) == 8
    assert "img" in reader.tags and not reader.tags & {"script", "b"}
