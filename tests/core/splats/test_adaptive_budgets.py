"""Budgets that follow a machine's speed."""

import pytest

from octant.core.splats.detail.budgets import FEWEST, AdaptiveBudget, shared_out

WANTED = 6_100_000


def settled(load_of, budget=None, frames=12):
    budget = budget or AdaptiveBudget(500_000)
    for _ in range(frames):
        budget.adapt(load_of(budget.splats), WANTED)
    return budget


@pytest.mark.parametrize("affordable", [200_000, 700_000, 4_000_000])
@pytest.mark.parametrize("overhead", [0, 0.3])
def test_it_settles_near_the_target_and_stays(affordable, overhead):
    def load_of(splats):
        return overhead + (1 - overhead) * splats / affordable

    found = (budget := settled(load_of)).splats
    assert 0.75 <= load_of(found) <= 1.1 and settled(load_of, budget).splats == found


def test_it_keeps_within_what_is_useful_and_recovers():
    fast = settled(lambda _splats: 0.01)
    assert fast.splats == WANTED
    assert settled(lambda _splats: 50, fast, frames=3).splats == FEWEST
    assert settled(lambda _splats: 0.01, fast).splats == WANTED


def test_it_stays_under_a_budget_for_which_memory_ran_out():
    budget = settled(lambda _splats: 0.01)
    assert budget.lower_ceiling() and settled(lambda _splats: 0.01, budget).splats == WANTED // 2
    assert not AdaptiveBudget(FEWEST).lower_ceiling()


def test_shares_follow_sizes():
    assert shared_out(1000, [3000, 0, 1000, 1]) == [749, 0, 249, 1]
    assert shared_out(1000, [300, 200]) == [300, 200]
