"""The XOR searches by name, run on each independent block of a problem."""

import math
import random
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import count, islice
from typing import NamedTuple

from gatewright.model.algebra import gf2
from gatewright.runtime.budget import Budget
from gatewright.runtime.deadline import unless_compiling
from gatewright.runtime.errors import InputError, OutOfBudgetError, one_of
from gatewright.runtime.workers import run_tasks
from gatewright.solver.linear.backward import backward
from gatewright.solver.linear.blocks import independent_blocks, joined, moved
from gatewright.solver.linear.boyar_peralta import boyar_peralta
from gatewright.solver.linear.elimination import InPlaceProgram, Step, eliminated
from gatewright.solver.linear.paar import paar
from gatewright.solver.linear.program import Splits, XorProblem

DEFAULT_METHOD = "auto"
#: The effort for a search that is only one step of a larger job.
QUICK_EFFORT = 0.2
_LARGE_ONES = 8000
_EXACT_INPUTS = 8
_EXACT_STEPS = 3e6


class _Greedy(NamedTuple):
    run: Callable[[XorProblem, random.Random, Budget], Splits]
    #: The number of runs on a matrix with 100 ones, if there is no time limit. A heavier one gets fewer.
    runs: int
    max_ones: float = math.inf


_GREEDY: Mapping[str, _Greedy] = {
    "paar": _Greedy(paar, 200),
    "backward": _Greedy(backward, 1000, 40_000),
    "boyar-peralta": _Greedy(boyar_peralta, 60, 5000),
}
METHODS = (DEFAULT_METHOD, "local", *_GREEDY)


class Solution(NamedTuple):
    splits: Splits
    #: No program for the problem is shorter.
    lower_bound: int


def minimise(problem: XorProblem, method: str, budget: Budget, effort: float = 1.0) -> Solution:
    """Find a short program for a problem whose depth bound can be met.

    ``effort`` scales the default work. From 1 on, a search takes all the time of a time limit instead.

    Returns
    -------
    Solution
        The best program that was found, even if the budget ended, and a lower bound.

    Raises
    ------
    InputError
        If the method is unknown, or a block is too heavy for it.
    """
    method = one_of("the method", method, METHODS)
    blocks = independent_blocks(problem)
    total = left = sum(block.ones for block in blocks)
    splits, lower = Splits(), problem.lower_bound
    for block in sorted(blocks, key=lambda block: block.ones):
        portion, share = budget.portion(block.ones / left), effort * block.ones / total
        left -= block.ones
        if method in _GREEDY:
            found = Solution(_best_of_runs(block, method, effort, portion), 0)
        elif method == DEFAULT_METHOD and block.inputs <= _EXACT_INPUTS and not any(block.arrivals):
            found = _exactly_if_easy(block, portion, share)
        else:
            found = Solution(_local(block, portion, share, effort >= 1), 0)
        # The bounds of several blocks are not known to add up.
        lower = max(lower, found.lower_bound)
        for inputs in blocks[block]:
            splits |= moved(found.splits, inputs)
    return Solution(splits, lower)


def minimise_in_place(rows: Sequence[int], budget: Budget, effort: float = 1.0) -> InPlaceProgram:
    """Find a short in-place program for an invertible matrix. Equal blocks are solved once."""
    blocks = defaultdict[tuple[int, ...], list[tuple[list[int], list[int]]]](list)
    for support in joined(rows):
        inputs, outputs = list(gf2.bits(support)), [i for i, row in enumerate(rows) if row & support]
        block = tuple(gf2.pack(rows[i] >> j & 1 for j in inputs) for i in outputs)
        blocks[block].append((inputs, outputs))
    steps, variables = list[Step](), dict[int, int]()
    total = left = sum(map(len, blocks))
    for block, places in blocks.items():
        found = _in_place(block, budget.portion(len(block) / left), effort * len(block) / total)
        left -= len(block)
        for inputs, outputs in places:
            steps += [(inputs[target], inputs[source]) for target, source in found.steps]
            variables |= {output: inputs[variable] for output, variable in zip(outputs, found.outputs)}
    return InPlaceProgram(tuple(steps), tuple(variables[i] for i in range(len(rows))))


def _in_place(rows: Sequence[int], budget: Budget, share: float) -> InPlaceProgram:
    start = eliminated(rows)
    floor = XorProblem.of(rows, [0] * len(rows)).lower_bound

    def search(own: Budget) -> InPlaceProgram:
        from gatewright.solver.linear.in_place import search_in_place

        return search_in_place(rows, start, floor, own, share)

    with suppress(OutOfBudgetError):
        return unless_compiling(search, budget) if len(start.steps) > floor else start
    return start


def _local(problem: XorProblem, budget: Budget, share: float, use_all_time: bool) -> Splits:
    # A large matrix gets little local search, so the better rule for ties matters more than symmetry.
    start = paar(problem, budget.random("start") if problem.ones > _LARGE_ONES else None, budget)
    if len(start) <= problem.lower_bound or budget.expired():
        return start

    def search(own: Budget) -> Splits:
        from gatewright.solver.linear.local_search import local_search

        return local_search(problem, start, own, share, use_all_time and own.remaining() < math.inf)

    with suppress(OutOfBudgetError):
        return unless_compiling(search, budget)
    return start


def _exactly_if_easy(problem: XorProblem, budget: Budget, share: float) -> Solution:
    """Search locally, then exhaustively for one gate less, while that is quick or time is left."""
    best = _local(problem, budget, share, False)
    steps = _EXACT_STEPS if budget.remaining() == math.inf else math.inf
    with suppress(OutOfBudgetError):
        while len(best) > problem.lower_bound:
            from gatewright.solver.linear.exact import search_exactly

            search = partial(search_exactly, problem, len(best) - 1, steps=steps)
            answer = unless_compiling(search, budget.portion(0.5))
            if not answer:
                return Solution(best, len(best) if answer is False else 0)
            best = answer
    if len(best) > problem.lower_bound and not budget.expired():
        best = min(best, _local(problem, budget, share, True), key=len)
    return Solution(best, 0)


def _best_of_runs(problem: XorProblem, method: str, effort: float, budget: Budget) -> Splits:
    greedy, ones = _GREEDY[method], problem.ones
    if ones > greedy.max_ones:
        raise InputError(f"the method {method} takes blocks of up to {greedy.max_ones} ones, not {ones}")
    runs = max(1, int(effort * greedy.runs * min(1, 100 / ones) ** 1.5))
    timed = budget.remaining() < math.inf
    best = _greedy_run(problem, method, 0, budget)
    numbers = islice(count(1), 0 if len(best) <= problem.lower_bound else None if timed else runs - 1)
    # These runs hold the GIL, and a fixed number of them ends before processes would pay off.
    with suppress(OutOfBudgetError):
        for found in run_tasks(
            partial(_greedy_run, problem, method), numbers, budget if timed else budget.for_task()
        ):
            best = min(best, found, key=problem.cost)
            budget.report(f"{len(best)} XORs so far")
            if len(best) <= problem.lower_bound:
                break
    return best


def _greedy_run(problem: XorProblem, method: str, number: int, budget: Budget) -> Splits:
    if method == "paar" and number == 0:
        return paar(problem, None, budget)
    return _GREEDY[method].run(problem, budget.random(method, number), budget)
