"""The kernels of the search for short in-place programs.

A step ``t ^= s`` is the map x -> x + u (v . x), where u is the unit vector t and v the unit vector s. Taken
out of a program and carried past other steps, it keeps that form while u and v change. Wherever one of the
two is a unit vector, it can be put back as one step for each bit of the other. There it may cancel its
neighbour.
"""

import math

import numpy as np

from gatewright.runtime.kernels import Array, Word, int64, kernel, popcount, random_below, subroutine

TARGET, SOURCE = 0, 1
#: The most steps that one move adds.
MOST_ADDED = 8
# A carried step with more bits than this seldom becomes light again.
_HEAVIEST = 8


@subroutine
def _chance(random: Array) -> float:
    return float((1 + random_below(random, int64(1 << 30))) / (1 << 30))


@subroutine
def _pass(carried: Array, weights: Array, target: Word, source: Word) -> None:
    """Carry u and v, which are the rows of ``carried``, past one step."""
    if carried[TARGET, source]:
        carried[TARGET, target] ^= 1
        weights[TARGET] += 2 * int64(carried[TARGET, target]) - 1
    if carried[SOURCE, target]:
        carried[SOURCE, source] ^= 1
        weights[SOURCE] += 2 * int64(carried[SOURCE, source]) - 1


@subroutine
def _pick_up(carried: Array, weights: Array, step: Array) -> None:
    carried[:] = 0
    carried[TARGET, step[TARGET]] = carried[SOURCE, step[SOURCE]] = 1
    weights[:] = 1


@kernel
def anneal(
    steps: Array,
    outputs: Array,
    best: Array,
    best_outputs: Array,
    sizes: Array,
    moves: int,
    temperature: float,
    random: Array,
) -> None:
    """Make some moves. ``sizes`` has the number of ``steps``, and of those in ``best``, the shortest so far.

    ``outputs`` has the variable in which each output ends. A swap of two variables is free, since it renames.
    """
    carried, weights = np.zeros((2, len(outputs)), np.uint8), np.zeros(2, np.int64)
    added = np.zeros((MOST_ADDED, 2), steps.dtype)
    size = sizes[0]
    for _ in range(moves):
        if size == 0:
            break
        origin, direction = random_below(random, size), 2 * random_below(random, int64(2)) - 1
        allowed = min(int(-temperature * math.log(_chance(random))), len(steps) - size, 2)
        _pick_up(carried, weights, steps[origin])
        place, chosen, options, is_swap, cancels = origin, origin, 0, False, False
        while weights[TARGET] + weights[SOURCE] <= _HEAVIEST:
            following = place + direction
            has_next = 0 <= following < size
            target, source = (
                (steps[following, TARGET], steps[following, SOURCE])
                if has_next
                else (steps[origin, TARGET], steps[origin, SOURCE])
            )
            if weights[TARGET] == 1 or weights[SOURCE] == 1:
                meets = has_next and carried[TARGET, target] & carried[SOURCE, source] == 1
                growth = weights[TARGET] + weights[SOURCE] - 2 - 2 * meets
                if growth < 0:
                    chosen, cancels, options = place, True, 1
                    break
                if growth == allowed:
                    options += 1
                    if random_below(random, options) == 0:
                        chosen, cancels = place, meets
            if not has_next:
                break
            _pass(carried, weights, target, source)
            place = following
            if (
                weights[TARGET] == weights[SOURCE] == 2
                and carried[TARGET, source]
                & carried[TARGET, target]
                & carried[SOURCE, source]
                & carried[SOURCE, target]
            ):
                chosen, is_swap, cancels, options = place, True, False, 1
                break
        if not options or chosen == origin:
            continue
        _pick_up(carried, weights, steps[origin])
        for place in range(origin, chosen, direction):
            for side in range(2):
                steps[place, side] = steps[place + direction, side]
            _pass(carried, weights, steps[place, TARGET], steps[place, SOURCE])
        count = 0
        if is_swap:
            a, b = steps[chosen - direction, TARGET], steps[chosen - direction, SOURCE]
            _swap(steps[chosen + 1 : size].reshape(-1), a, b)
            _swap(outputs, a, b)
        else:
            neighbour = steps[chosen + direction * cancels]
            for target in range(len(outputs)):
                for source in range(len(outputs) * carried[TARGET, target]):
                    if carried[SOURCE, source] and not (
                        cancels and neighbour[TARGET] == target and neighbour[SOURCE] == source
                    ):
                        added[count, TARGET], added[count, SOURCE] = target, source
                        count += 1
        size = _replace(steps, size, min(chosen, chosen + direction * cancels), 1 + cancels, added, count)
        if size <= sizes[1]:
            sizes[1] = size
            _copy(best.reshape(-1), steps[:size].reshape(-1))
            _copy(best_outputs, outputs)
    sizes[0] = size


@subroutine
def _copy(into: Array, values: Array) -> None:
    for i in range(len(values)):
        into[i] = values[i]


@subroutine
def _swap(variables: Array, a: Word, b: Word) -> None:
    for i in range(len(variables)):
        if variables[i] == a or variables[i] == b:
            variables[i] ^= a ^ b


@subroutine
def _replace(steps: Array, size: Word, first: Word, removed: Word, added: Array, count: Word) -> Word:
    """Put ``count`` steps in place of ``removed`` ones, and return the new size."""
    flat, shift = steps.reshape(-1), 2 * (count - removed)
    if shift > 0:
        for i in range(2 * size - 1, 2 * (first + removed) - 1, -1):
            flat[i + shift] = flat[i]
    elif shift < 0:
        for i in range(2 * (first + removed), 2 * size):
            flat[i + shift] = flat[i]
    _copy(flat[2 * first :], added[:count].reshape(-1))
    return size + count - removed


@kernel
def lighten(
    matrices: Array, steps: Array, costs: Word, dual_share: float, noise: float, random: Array
) -> int:
    """Add rows to rows and columns to columns while that makes a matrix and its inverse lighter.

    ``matrices`` holds, as words, the rows of the matrix, of its transpose, of the inverse, and of the
    inverse's transpose. A row or column costs the entry of ``costs`` for its weight. Each row of ``steps``
    gets a target, a source, and whether they are columns. Returns their number.
    """
    width = matrices.shape[1]
    for count in range(len(steps)):
        best, choice = 0.0, (0, 0, 0)
        for side in range(2):
            direct, dual = matrices[side], matrices[3 - side]
            for target in range(width):
                for source in range(width):
                    gain = (
                        costs[_weight(direct[target], direct[target], False)]
                        - costs[_weight(direct[target], direct[source], True)]
                    )
                    gain += dual_share * (
                        costs[_weight(dual[source], dual[source], False)]
                        - costs[_weight(dual[source], dual[target], True)]
                    )
                    if source != target and gain > 1e-9 and gain * (1 + noise) > best:
                        gain *= 1 + noise * _chance(random)
                        if gain > best:
                            best, choice = gain, (target, source, side)
        if best == 0:
            return count
        target, source, side = choice
        steps[count, 0], steps[count, 1], steps[count, 2] = choice
        _add_row(matrices[side], matrices[1 - side], target, source)
        _add_row(matrices[3 - side], matrices[2 + side], source, target)
    return len(steps)


@subroutine
def _weight(first: Array, second: Array, adds: bool) -> Word:
    total = 0
    for word in range(len(first)):
        total += popcount(first[word] ^ second[word] if adds else first[word])
    return total


@subroutine
def _add_row(rows: Array, columns: Array, target: Word, source: Word) -> None:
    for word in range(rows.shape[1]):
        rows[target, word] ^= rows[source, word]
    for column in columns:
        column[target >> 6] ^= (column[source >> 6] >> np.uint64(source & 63) & np.uint64(1)) << np.uint64(
            target & 63
        )
