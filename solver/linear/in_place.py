"""The search for short in-place programs, whose steps ``x ^= y`` need no register besides the inputs.

Each round finds the map of some neighbouring steps anew, by greedy elimination, as Xiang et al. (ToSC 2020)
do, and then anneals the whole program with the moves of `in_place_kernels`. Importing this imports Numba.
"""

import math
import random
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from itertools import count, islice

import numpy as np

from gatewright.model.algebra import gf2
from gatewright.runtime.budget import Budget
from gatewright.runtime.errors import OutOfBudgetError
from gatewright.runtime.kernels import Array, random_state
from gatewright.runtime.workers import run_tasks
from gatewright.solver.linear import in_place_kernels as kernels
from gatewright.solver.linear.butterflies import lightest_folds
from gatewright.solver.linear.elimination import InPlaceProgram, Step, eliminated

_PROGRAMS, _REPLACED, _STAGES, _ROUNDS, _STARTS = 12, 2, 8, 350, 8
_MOVES_PER_STEP, _MOST_MOVES = 8, 20_000
_MOVE_TEMPERATURE, _ROUND_TEMPERATURE = 0.18, 0.7
_LONGEST_WINDOW, _SHORTEST_SHARE = 120, 0.2
# A program of this many steps gets all the rounds. Shorter ones settle sooner, and longer ones cost more.
_USUAL_STEPS = 100
_MAX_GREEDY_WIDTH, _MAX_ANNEALED_STEPS = 128, 20_000


def search_in_place(
    rows: Sequence[int], start: InPlaceProgram, floor: int, budget: Budget, share: float
) -> InPlaceProgram:
    """Return a program no longer than ``start``, after a share of the default work or all of a time limit.

    Several programs are improved side by side. After each stage, the best take the places of the worst.
    """
    best = start
    if _length(start) > _MAX_ANNEALED_STEPS:
        return start
    programs: list[InPlaceProgram | None] = []
    with suppress(OutOfBudgetError):
        for stage in islice(count(), _STAGES if budget.remaining() == math.inf else None):
            if stage % (2 * _STAGES) == 0:
                programs = [best if stage else None, *[None] * (_PROGRAMS - 1)]
            tasks, found = [(stage, *each) for each in enumerate(programs)], []
            for program in run_tasks(partial(_stage, rows, share), tasks, budget, threads=True):
                found.append(program)
                best = min(best, program, key=_length)
            budget.report(f"{_length(best)} steps so far")
            if _length(best) <= floor:
                break
            found.sort(key=_length)
            programs = [*found[:-_REPLACED], *found[:_REPLACED]]
    return best


def _stage(
    rows: Sequence[int], share: float, task: tuple[int, int, InPlaceProgram | None], budget: Budget
) -> InPlaceProgram:
    """Return the last of the shortest programs in some rounds."""
    stage, number, given = task
    rng = budget.random("in place", stage, number)
    state = random_state(rng.getrandbits(64))
    best = current = given or _fresh(rows, rng, state)
    ratio = max(1, _length(best)) / _USUAL_STEPS
    for _ in range(math.ceil(share * _ROUNDS * min(ratio**2, 1 / ratio, 2 * ratio**-1.5))):
        if budget.expired() or not current.steps:
            break
        longest = min(_LONGEST_WINDOW, 1 + _length(current) * 3 // 4)
        size = math.ceil(longest * _SHORTEST_SHARE ** rng.random())
        first = rng.randint(0, _length(current) - size)
        trial = _annealed(_with_window_renewed(current, slice(first, first + size), rng, state), state)
        if _length(trial) <= _length(current) + rng.expovariate(1 / _ROUND_TEMPERATURE):
            current = trial
            best = min(trial, best, key=_length)
    return best


def _fresh(rows: Sequence[int], rng: random.Random, state: Array) -> InPlaceProgram:
    tries = _STARTS if len(rows) <= _MAX_GREEDY_WIDTH // 2 else 1
    starts = (_greedy(*fold, rng, state) for fold in lightest_folds(rows) for _ in range(tries))
    return _annealed(min(starts, key=_length), state)


def _length(program: InPlaceProgram) -> int:
    return len(program.steps)


def _with_window_renewed(
    program: InPlaceProgram, window: slice, rng: random.Random, state: Array
) -> InPlaceProgram:
    touched = sorted({variable for step in program.steps[window] for variable in step})
    values = {variable: 1 << i for i, variable in enumerate(touched)}
    for target, source in program.steps[window]:
        values[target] ^= values[source]
    renewed = _greedy(list(values.values()), (), (), rng, state)
    moved = list(range(len(program.outputs)))
    for variable, place in zip(touched, renewed.outputs):
        moved[variable] = touched[place]
    steps = (
        *program.steps[: window.start],
        *[(touched[target], touched[source]) for target, source in renewed.steps],
        *[(moved[target], moved[source]) for target, source in program.steps[window.stop :]],
    )
    return InPlaceProgram(steps, tuple([moved[variable] for variable in program.outputs]))


def _greedy(
    rows: Sequence[int], on_rows: Sequence[Step], on_columns: Sequence[Step], rng: random.Random, state: Array
) -> InPlaceProgram:
    """Lighten the matrix under a random measure while that helps, and eliminate what is left."""
    width = len(rows)
    if width > _MAX_GREEDY_WIDTH:
        return eliminated(rows, on_rows, on_columns)
    inverse = gf2.inverse(rows) or []
    vectors = [*rows, *gf2.transpose(rows, width), *inverse, *gf2.transpose(inverse, width)]
    content = bytearray().join([vector.to_bytes((width + 63) // 64 * 8, "little") for vector in vectors])
    matrices = np.frombuffer(content, np.uint64).reshape(4, width, -1)
    weights, steps = np.arange(width + 1.0), np.empty((width * width, 3), np.int64)
    costs = rng.choice([weights, np.log(np.maximum(weights, 1))])
    done = kernels.lighten(
        matrices, steps, costs, rng.choice([0.1, 0.3, 1.0]), rng.choice([0.05, 0.5]), state
    )
    sides = list(on_rows), list(on_columns)
    for target, source, side in steps[:done].tolist():
        sides[side].append((target, source))
    return eliminated([int.from_bytes(row.tobytes(), "little") for row in matrices[0]], *sides)


def _annealed(program: InPlaceProgram, state: Array) -> InPlaceProgram:
    size = _length(program)
    steps, outputs = (
        np.zeros((2 * size + kernels.MOST_ADDED, 2), np.int16),
        np.array(program.outputs, np.int16),
    )
    steps[:size] = np.array(program.steps).reshape(-1, 2)
    best, best_outputs, sizes = steps.copy(), outputs.copy(), np.array([size, size])
    moves = min(_MOVES_PER_STEP * size, _MOST_MOVES)
    kernels.anneal(steps, outputs, best, best_outputs, sizes, moves, _MOVE_TEMPERATURE, state)
    return InPlaceProgram(tuple(zip(*best[: sizes[1]].T.tolist())), tuple(best_outputs.tolist()))
