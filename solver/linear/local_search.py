"""The schedule of the local search for few XORs, whose moves are in `moves`.

The result of annealing depends much on where it starts. So each tournament has heats, which are short runs
from fresh starts, and then finals, which are long runs from the best of those.
"""

import random
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import count

from gatewright.model.algebra import gf2
from gatewright.runtime.budget import Budget
from gatewright.runtime.errors import OutOfBudgetError
from gatewright.runtime.workers import run_tasks
from gatewright.solver.linear.backward import backward
from gatewright.solver.linear.butterflies import with_butterflies
from gatewright.solver.linear.duals import from_values, inverted, transposed
from gatewright.solver.linear.paar import paar
from gatewright.solver.linear.program import Splits, XorProblem, as_gates, as_splits
from gatewright.solver.linear.walk import MAX_SIZE, Style, XorWalk

# A step takes time in proportion to the size of the circuit. Work is counted in steps times nodes.
_WORK_PER_SECOND = 6e7
_DEFAULT_WORK = 15 * _WORK_PER_SECOND
_REPAIRS_PER_STEP = 50
_STEPS_PER_SQUARED_GATE = 600
# A sweep is one step per node. A run needs this many to be worth a fresh start.
_SWEEPS_PER_HEAT = 1500
# A large circuit is far from its optimum, and gains most from each change of sides.
_SWEEPS_PER_LEG, _FEWEST_SWEEPS_PER_LEG, _SIZE_FOR_LONG_LEGS = 100, 3, 300
# Above this size, the table of pairs outgrows the processor's caches.
_CACHED_SIZE = 1400
# Each final has at most this many heats. Circuits up to the medium size get twice as many.
_HEATS, _MEDIUM_GATES = 8, 60
# Circuits up to this size are at their optimum long before a generous time limit.
_SMALL_GATES, _SMALL_TOURNAMENTS = 25, 6
_SWEEPS_ON_INVERSE = 500
_FAR_AHEAD = 0.85
_DEEP = 5
# Above these sizes, the parts that run in plain Python are too slow and are left out.
_MAX_REWIRED_NODES, _MAX_BACKWARD_INPUTS, _MAX_INVERTED_GATES = 600, 32, 200


@dataclass(frozen=True)
class _Annealing:
    number: tuple[int, int]
    steps: int
    #: The program to improve. If it is None, the run builds a fresh one.
    start: Splits | None


def local_search(problem: XorProblem, start: Splits, budget: Budget, share: float, timed: bool) -> Splits:
    """Return a program no larger than ``start``.

    A ``timed`` search runs until the budget ends. Any other does ``share`` of the default work.
    """
    size = problem.inputs + len(start)
    if size > MAX_SIZE:
        return start
    steps = min(_STEPS_PER_SQUARED_GATE * len(start) ** 2, share * _DEFAULT_WORK / _step_work(problem, size))
    best = start
    for number in count():
        began = time.monotonic()
        for found in _tournament(problem, best, steps, number, timed, budget):
            best = min(best, found, key=len)
            budget.report(f"{len(best)} XORs so far")
            if len(best) <= problem.lower_bound:
                break
        settled = len(best) <= problem.lower_bound or (
            len(best) <= _SMALL_GATES and number >= _SMALL_TOURNAMENTS
        )
        if settled or budget.expired() or not timed:
            break
        # The last tournament should cool down just as the time ends.
        affordable = budget.remaining() / max(time.monotonic() - began, 1e-3)
        steps = max(steps * (2 if affordable > 4 else 0.9 * affordable), _SWEEPS_PER_LEG * size)
    return min(best, from_values(best, problem), key=problem.cost) if size <= _MAX_REWIRED_NODES else best


def _step_work(problem: XorProblem, size: int) -> float:
    """Estimate the work of a step. It grows with the size, and faster where many repairs are possible."""
    one_gate_away = min(1, size**2 / (2 << min(problem.inputs, len(problem.targets))))
    return size * max(1, size * one_gate_away / _REPAIRS_PER_STEP, size / _CACHED_SIZE)


def _tournament(
    problem: XorProblem, best: Splits, steps: float, number: int, timed: bool, budget: Budget
) -> Iterator[Splits]:
    size = problem.inputs + len(best)
    finals = budget.workers if timed else 2
    if timed:
        # A rough guess at the speed keeps the first runs from being cut off before they have cooled.
        steps = min(
            steps,
            budget.remaining() * finals * _WORK_PER_SECOND / _step_work(problem, size) / (1 if number else 3),
        )
    most = _HEATS * (2 if len(best) <= _MEDIUM_GATES else 1)
    # Under a depth bound the start matters more than the length of a run, so later tournaments have more.
    most <<= max(0, number - 1) if problem.max_depth is not None else 0
    heats = finals * min(most, int(steps / 2 / _SWEEPS_PER_HEAT / size / finals))
    starts: list[Splits | None] = [best, *[best if number else None] * (finals - 1)]
    if heats:
        steps /= 2
        found, runs = [], [_Annealing((2 * number, i), int(steps / heats), None) for i in range(heats)]
        for splits in _runs(problem, runs, budget):
            found.append(splits)
            yield splits
        starts = [*sorted([*found, best], key=len)[:finals]]
    runs = [_Annealing((2 * number + 1, i), int(steps / finals), start) for i, start in enumerate(starts)]
    yield from _runs(problem, runs, budget)


def _runs(problem: XorProblem, runs: list[_Annealing], budget: Budget) -> Iterator[Splits]:
    """Yield the results of the runs that finish before the budget ends."""
    try:
        yield from run_tasks(partial(_run, problem), runs, budget, threads=True)
    except OutOfBudgetError:
        return


def _run(problem: XorProblem, run: _Annealing, budget: Budget) -> Splits:
    rng = budget.random("run", *run.number)
    splits = run.start or _fresh_start(problem, run.number[1], rng, budget)
    # The transpose must fit too. It has an input for each target, and up to one more gate for each.
    if problem.inputs + len(splits) + 2 * len(problem.targets) > MAX_SIZE:
        return splits
    if problem.max_depth is None:
        return _anneal_both_ways(problem, splits, run.steps, rng, budget)
    limits = dict.fromkeys(problem.targets, problem.max_depth)
    walk = XorWalk(problem.arrivals, as_gates(splits), limits, 1, rng)
    heat, split_rate = rng.uniform(5, 9), 0.4
    # A deep circuit has to melt before it finds a good shape. A shallow one gains from that only with time.
    if problem.max_depth >= _DEEP or run.number[0] > 1:
        heat, split_rate = (1.25 * heat - 0.25, 0.4) if run.start else (2 * heat - 4, 0.6)
    walk.run(run.steps, Style.of(heat, len(splits), run.steps, split_rate), budget)
    return as_splits(walk.best()[0])


def _anneal_both_ways(
    problem: XorProblem, splits: Splits, steps: int, rng: random.Random, budget: Budget
) -> Splits:
    """Anneal the circuit and its transpose in turns, since a move on one regroups the forks of the other."""
    style = Style.of(rng.uniform(3, 4.5), len(splits), steps, split_rate=0.02)
    sides = (problem.targets, tuple(gf2.transpose(problem.targets, problem.inputs)))
    size = problem.inputs + len(splits)
    sweeps = max(_FEWEST_SWEEPS_PER_LEG, _SWEEPS_PER_LEG * min(1, _SIZE_FOR_LONG_LEGS / size) ** 3)
    legs = max(4, int(steps / (sweeps * size)))
    best = splits
    for leg in range(legs):
        rows, inputs = sides[leg % 2], len(sides[1 - leg % 2])
        if budget.expired() or len(best) <= problem.lower_bound:
            break
        if splits:
            walk = XorWalk([0] * inputs, as_gates(splits), dict.fromkeys(rows, 0), 0, rng)
            walk.run(steps // legs, style, budget, (leg / legs, (leg + 1) / legs))
            if walk.best_gate_count + (len(rows) - inputs) * (leg % 2) < len(best):
                best = as_splits(walk.best()[0])
                best = transposed(best, rows, inputs, rng) if leg % 2 else best
            splits = as_splits(walk.leave())
            # Its table of pairs may be large, and should not wait for the next one.
            del walk
        splits = transposed(splits, rows, inputs, rng)
    return best


def _fresh_start(problem: XorProblem, number: int, rng: random.Random, budget: Budget) -> Splits:
    """Even-numbered starts use Paar's method. Odd ones alternate between the others that apply.

    Where butterflies are far ahead of Paar's method, annealing does not close the gap, so all starts use
    them.
    """
    special = number % 4 == 1
    if problem.max_depth is not None:
        is_backward = special and problem.inputs <= _MAX_BACKWARD_INPUTS
        return (backward if is_backward else paar)(problem, rng, budget)
    if special and (splits := _from_inverse(problem, rng, budget)):
        return splits
    plain, folded = paar(problem, rng, budget), with_butterflies(problem.targets, problem.inputs, budget)
    if folded and (special or len(folded) < _FAR_AHEAD * len(plain)):
        return folded
    if number % 2 == 0:
        return plain
    columns = problem.matrix.transpose()
    dual = paar(XorProblem.of(columns.rows, [0] * columns.inputs), rng, budget)
    return transposed(dual, columns.rows, columns.inputs, rng)


def _from_inverse(problem: XorProblem, rng: random.Random, budget: Budget) -> Splits | None:
    """If the inverse has far fewer ones, anneal it briefly and carry the result over."""
    inverse = problem.matrix.inverse() if problem.inputs <= _MAX_INVERTED_GATES else None
    if inverse is None:
        return None
    other = XorProblem.of(inverse.rows, problem.arrivals)
    if 3 * other.ones > 2 * problem.ones or len(splits := paar(other, rng, budget)) > _MAX_INVERTED_GATES:
        return None
    return inverted(_anneal_both_ways(other, splits, _SWEEPS_ON_INVERSE * len(splits), rng, budget), problem)
