"""Putting into words what each step of a search would save, and why it is on or off."""

from .costs import Cost
from .report import Outcome, State, Step, listed
from .search import Search, Setup


def outcome_of(search: Search, chosen: Setup | None) -> Outcome:
    if chosen:
        return Outcome.OPTIMIZED if search.before else Outcome.UNVERIFIED
    differs = not all(each.verdict.passed for each in search.checks.values())
    return Outcome.PICTURE_DIFFERS if differs else Outcome.NOTHING_PAYS


def changes(own: Setup, chosen: Setup) -> list[str]:
    found = ["render culling"] * (chosen.cull > own.cull)
    finer = f"an error of {chosen.error:.2g} px" * (chosen.error != own.error)
    if chosen.reduce > own.reduce:
        found.append("reduced detail" + f" with {finer}" * bool(finer))
    elif finer:
        found.append(finer)
    if chosen.spared:
        found.append(f"Never Cull for {listed([_quoted(each) for each in chosen.spared])}")
    return found


def dropped(was: Setup, now: Setup) -> list[str]:
    lost = {"render culling": was.cull > now.cull, "reduced detail": was.reduce > now.reduce}
    return [words for words, is_lost in lost.items() if is_lost]


def of_settings(
    search: Search, chosen: Setup | None, used: Setup, cannot_reduce: str
) -> list[Step]:
    """Culling and reduced detail, each alone against the plain frame."""
    steps = []
    for name, title, alone, is_on in (
        ("culling", "Culling", Setup(True, False, search.own.error), used.cull),
        ("detail", "Reduced detail", Setup(False, True, search.own.error), used.reduce),
    ):
        cost = search.costs.get(alone)
        if alone in search.costs:
            finding = f"Alone, it {_saving(cost, search.before)}.{_remark(search, alone, chosen)}"
        else:
            finding = f"{cannot_reduce}, so nothing can be reduced."
        steps.append(Step(name, title, State.ON if is_on else State.OFF, finding, cost))
    return steps


def _remark(search: Search, alone: Setup, chosen: Setup | None) -> str:
    def has_it(setup: Setup) -> bool:
        return setup.cull if alone.cull else setup.reduce

    cost, culling = search.costs[alone], search.checks.get(Setup(True, False, alone.error))
    pays = cost and cost.pays_against(search.before)
    if chosen and has_it(chosen):
        if alone.reduce and chosen.error != alone.error:
            return " That changed the picture, so the error was made smaller."
        if alone.cull and chosen.spared:
            return " The picture lacked some objects, which are now never culled."
        return ""
    if alone.cull:
        fails = bool(culling and not culling.verdict.passed)
    else:
        fails = any(each.reduce and each.error != alone.error for each in search.costs if each)
    if has_it(search.own):
        advice = "It changes the picture, so" if fails else "" if pays else "So"
        return f" {advice} consider switching it off." * bool(advice)
    if fails:
        return " It changes the picture, so it stays off."
    return " On top of the other step it saves too little." if pays and chosen else ""


def _saving(cost: Cost | None, before: Cost | None) -> str:
    return cost.saving_on(before) if cost else "does not get the frame rendered"


def _quoted(name: str) -> str:
    return f'"{name}"'
