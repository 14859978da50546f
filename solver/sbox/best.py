"""The default method, which tries what suits the S-box and keeps the best, and the methods by name."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import cache, partial

from gatewright.model.algebra.sbox import SBox
from gatewright.model.circuit.and_bounds import check_and_depth, simple_lower_bound
from gatewright.model.circuit.and_program import AndProgram
from gatewright.runtime.budget import Budget
from gatewright.runtime.errors import OutOfBudgetError
from gatewright.solver.sbox.decomposition.monomials import monomial_program, parity_split
from gatewright.solver.sbox.exact import and_count as exact
from gatewright.solver.sbox.goal import Goal

Method = Callable[[SBox, Goal, Budget], Iterable[AndProgram]]

# Up to here the exact search finds the optimum by itself.
_SMALL = 5


def best_program(
    sbox: SBox, budget: Budget, max_and_depth: int | None = None, effort: float = 1.0, *, walks: bool = False
) -> AndProgram:
    goal = Goal(max_and_depth, effort)
    improve(sbox, goal, budget, walks=walks)
    assert goal.best is not None
    return goal.best


def improve(sbox: SBox, goal: Goal, budget: Budget, method: str = "auto", *, walks: bool = False) -> None:
    """Improve the goal for as long as the budget lasts. ``auto`` leaves a program in it, whatever happens.

    With ``walks``, it ends with the linear walk, which takes seconds.
    """
    check_and_depth(sbox, goal.max_and_depth)
    goal.lower = simple_lower_bound(sbox)
    names = [method] if method in METHODS else []
    if method == "auto":
        names = ["monomial", *(["structure", "two-sided"] if sbox.inputs > _SMALL else [])]
        names += ["exact"] if sbox.inputs <= exact.MAX_SEARCH_INPUTS else []
        names += ["walk"] * walks
    with suppress(OutOfBudgetError):
        for name in names:
            for program in () if goal.is_met else METHODS[name](sbox, goal, budget):
                goal.offer(program, name)
                if goal.is_met:
                    return


def _monomial(sbox: SBox, goal: Goal, _budget: Budget) -> Iterable[AndProgram]:
    yield parity_split(sbox)
    yield monomial_program(sbox)


def _generic(sbox: SBox, _goal: Goal, budget: Budget) -> Iterable[AndProgram]:
    from gatewright.solver.sbox.decomposition.one_sided import generic

    yield generic(sbox, budget)


def _improved(sbox: SBox, goal: Goal, budget: Budget) -> Iterable[AndProgram]:
    from gatewright.solver.sbox.decomposition.one_sided import improved

    yield improved(sbox, budget, goal.alpha, goal.delta, goal.group)


def _two_sided(sbox: SBox, goal: Goal, budget: Budget) -> Iterable[AndProgram]:
    from gatewright.solver.sbox.decomposition.two_sided import two_sided

    return two_sided(sbox, goal, budget)


def _exact(sbox: SBox, goal: Goal, budget: Budget) -> Iterable[AndProgram]:
    # At six inputs the search seldom finds a circuit, and more work barely raises its lower bound.
    effort = goal.effort * (1 if sbox.inputs <= _SMALL else 0.1)
    upper = None if goal.best is None else goal.ceiling
    found, lower = exact.minimise_ands(
        sbox, budget, max_and_depth=goal.max_and_depth, upper=upper, effort=effort
    )
    goal.lower = max(goal.lower, lower)
    return [found] if found else []


def _structure(sbox: SBox, goal: Goal, budget: Budget) -> Iterable[AndProgram]:
    from gatewright.solver.sbox.structure import recovery as structure
    from gatewright.solver.sbox.structure.power_maps import MERGING_EFFORT

    @cache
    def solve(part: SBox, depth: int | None) -> AndProgram:
        return best_program(
            part, budget, depth if depth is None else max(depth, part.least_and_depth), goal.effort
        )

    if whole := structure.from_parts(sbox, lambda part: solve(part, goal.max_and_depth)):
        yield whole
        return
    # Parts sit in series, so within an AND depth each is tried at several depths of its own.
    effort = goal.effort * (MERGING_EFFORT if goal.at_any_price else 1)
    for depth in [None] if goal.max_and_depth is None else [None, 3, 2]:
        yield from structure.from_series(sbox, partial(solve, depth=depth), effort, budget)
    if sbox.degree == 2:
        from gatewright.solver.sbox.structure.flips import shrink_quadratic

        starts = [
            monomial_program(sbox),
            *([goal.best] if goal.method == "structure" and goal.best else []),
        ]
        yield from (shrink_quadratic(start, goal.effort, budget) for start in starts if start.and_depth == 1)


def _walk(sbox: SBox, goal: Goal, budget: Budget) -> Iterable[AndProgram]:
    from gatewright.solver.sbox.walks import walks

    return walks(sbox, goal, budget)


METHODS: Mapping[str, Method] = {
    "exact": _exact,
    "structure": _structure,
    "two-sided": _two_sided,
    "walk": _walk,
    "monomial": _monomial,
    "generic": _generic,
    "improved": _improved,
}
