"""The moves of the local search for short XOR programs, and the annealing loop over them.

A circuit is a set of values, each the sum of two others (see `value_set`). One move removes a value and
repairs its readers: a + b can go if its only reader, a + b + c, is also the sum of a and a known b + c.
This is the plateau walk of the XORFlux project. Other moves give a value new operands, or rewrite an AND
gate. Simulated annealing (Kirkpatrick, Gelatt and Vecchi, 1983) sometimes keeps a move that adds gates, in
order to leave a local minimum.
"""

import math

import numpy as np

from gatewright.runtime.kernels import Array, Word, kernel, random_below, subroutine
from gatewright.solver.linear.value_set import (
    MAX_TERMS,
    NEVER,
    NONE,
    begin_without,
    close,
    commit,
    delete,
    find,
    insert,
    needed_size,
    pair_mark,
    place,
    place_from,
    record,
    restore,
)

# Numba compiles a kernel once more for each literal or narrower type that it is called with.
_whole: Word = np.int64
_MAX_REPAIRS = 3
_MAX_EXPANSIONS = 6
_MAX_PIVOT_TERMS = 12
_LOAD_BITS = 20
_FULL_LOAD = 1 << _LOAD_BITS


@subroutine
def _chance(s: Word) -> float:
    return float(random_below(s.random, _whole(1 << 30)) / (1 << 30))


@subroutine
def _list_repairs(s: Word, stuck: Word, removed: Word) -> Word:
    """List the absent values that may be one gate away and that would place ``stuck``.

    With ``removed`` given, keep only those that could also serve its other readers.
    """
    count = 0
    if s.product[stuck]:
        count = 3
        for i in range(count):
            s.candidates[i] = s.factors[s.product[stuck], i]
    else:
        value, mask, latest = s.value[stuck], s.pair_mask, s.deadline[stuck] - s.xor_delay
        for i in range(s.placed):
            other = s.new_order[i]
            s.candidates[count] = value ^ s.value[other]
            # ``stuck`` and ``other`` are one pair with this sum, so a repair needs a second pair.
            count += (s.pairs[(value ^ s.value[other]) & mask] & 0xFF > 1) & (s.new_level[other] <= latest)
    for i in range(s.pending_count):
        reader = s.pending[i]
        if (
            reader != stuck
            and not s.product[reader]
            and (s.left[reader] == removed or s.right[reader] == removed)
        ):
            listed, count = count, 0
            for k in range(listed):
                s.candidates[count] = s.candidates[k]
                count += find(s, s.candidates[k] ^ s.value[reader]) != NONE
    return count


@subroutine
def _is_collision(s: Word, value: Word) -> bool:
    """Tell whether a listed repair only shares its bucket with another sum. Most do, in a large circuit."""
    total = s.pairs[value & s.pair_mask]
    if total & 0xFF != 2 or total == 2 * pair_mark(value) & 0xFFFF:
        return False
    # The pairs of the nodes that this trial has added are not counted yet.
    for i in range(s.size, s.alive_count):  # noqa: SIM110
        if find(s, value ^ s.alive_value[i]) != NONE:
            return False
    return True


@subroutine
def _is_one_gate_away(s: Word, value: Word, level: Word) -> bool:
    for i in range(s.placed):
        first = s.new_order[i]
        second = find(s, value ^ s.value[first])
        if second != NONE and max(s.new_level[first], s.new_level[second]) + s.xor_delay <= level:
            return True
    return False


@subroutine
def _repair(s: Word, removed: Word, partial: bool) -> bool:
    """Add one value that completes the trial or, if ``partial``, that places one more pending node."""
    listed, s.pending_count = s.pending_count, 0
    for i in range(listed):
        s.pending[s.pending_count] = s.pending[i]
        s.pending_count += s.new_level[s.pending[i]] == NEVER
    # Now and then all repairs are tried, including those that swap a gate's result with an operand.
    thorough = _chance(s) < 0.05
    stuck = s.pending[random_below(s.random, s.pending_count) if thorough and _chance(s) < 0.5 else 0]
    count = _list_repairs(s, stuck, np.uint16(NONE) if thorough or partial else removed)
    placed = s.placed
    while count:
        k = random_below(s.random, count)
        count -= 1
        value, s.candidates[k] = s.candidates[k], s.candidates[count]
        if (
            not value
            or find(s, value) != NONE
            or (not s.product[stuck] and _is_collision(s, value))
            or not _is_one_gate_away(s, value, s.deadline[stuck] - s.xor_delay)
        ):
            continue
        if place(s, insert(s, value)) and (close(s) or (partial and s.new_level[stuck] < NEVER)):
            return True
        while s.placed > placed:
            s.placed -= 1
            s.new_level[s.new_order[s.placed]] = NEVER
        delete(s, s.alive_count - 1)
    return False


@subroutine
def _remove(s: Word, node: Word, several: bool) -> bool:
    """Try to finish the trial without ``node``. One new value may be added or, if ``several``, a few."""
    for _ in range(_MAX_REPAIRS if several else 1):
        if close(s):
            return True
        if not _repair(s, node, several):
            return False
    return close(s)


@subroutine
def _expand(s: Word, index: Word, count: Word) -> Word:
    """Replace a term by its two operands, and return the number of terms. Equal terms cancel."""
    node = s.terms[index]
    count -= 1
    s.terms[index] = s.terms[count]
    for operand in (s.new_left[node], s.new_right[node]):
        k = 0
        while k < count and s.terms[k] != operand:
            k += 1
        s.terms[k] = operand if k == count else s.terms[count - 1]
        count += 1 if k == count else -1
    return count


@subroutine
def _load(s: Word, level: Word, deadline: Word) -> Word:
    """Return a term's share in Kraft's inequality. Terms meet the deadline if they fit in a full load."""
    return s.xor_delay << min(max(level - deadline + _LOAD_BITS, 0), _LOAD_BITS + 1)


@subroutine
def _is_sum(s: Word, node: Word) -> bool:
    return bool(node > s.inputs and not s.product[node])


@subroutine
def _open_around_pivot(s: Word, deadline: Word) -> Word:
    """Add a random node to the terms twice, and expand one copy until the terms can meet the deadline.

    Return the number of terms, or 0 on failure.
    """
    pivot = s.terms[2] = s.new_order[random_below(s.random, s.placed)]
    if s.new_level[pivot] >= deadline or pivot == s.terms[0] or pivot == s.terms[1]:
        return 0
    count = _whole(3)
    while 0 < count <= _MAX_PIVOT_TERMS:
        load, deepest = _load(s, s.new_level[pivot], deadline), _whole(0)
        for i in range(count):
            load += _load(s, s.new_level[s.terms[i]], deadline)
            if s.new_level[s.terms[i]] > s.new_level[s.terms[deepest]]:
                deepest = i
        if not _is_sum(s, s.terms[deepest]) or (load <= _FULL_LOAD and _chance(s) < 0.5):
            s.terms[count] = pivot
            return count + 1 if load <= _FULL_LOAD else 0
        count = _expand(s, deepest, count)
    return 0


@subroutine
def _open_at_random(s: Word) -> Word:
    count = _whole(2)
    for _ in range(1 + random_below(s.random, _whole(2 * _MAX_EXPANSIONS))):
        index = random_below(s.random, count)
        if 0 < count < MAX_TERMS - 1 and _is_sum(s, s.terms[index]):
            count = _expand(s, index, count)
    return count


@subroutine
def _merge_two_terms(s: Word, count: Word, deadline: Word) -> bool:
    """Add a random pair of terms that leaves time for the rest, preferring a sum that exists."""
    spare, best, first, second = _FULL_LOAD, -1.0, 0, 0
    for i in range(count):
        spare -= _load(s, s.new_level[s.terms[i]], deadline)
    for i in range(count):
        for j in range(i):
            value = s.value[s.terms[i]] ^ s.value[s.terms[j]]
            one, other, known = s.new_level[s.terms[i]], s.new_level[s.terms[j]], find(s, value)
            level = s.new_level[known] if known != NONE else max(one, other) + s.xor_delay
            growth = _load(s, level, deadline) - _load(s, one, deadline) - _load(s, other, deadline)
            if value and level < NEVER and growth <= spare:
                score = _chance(s) + (0.25 if known != NONE else 0.0)
                if score > best:
                    best, first, second = score, i, j
    if best < 0:
        return False
    value = s.value[s.terms[first]] ^ s.value[s.terms[second]]
    merged = find(s, value)
    if merged == NONE:
        merged = insert(s, value)
        if not place(s, merged):
            return False
    s.terms[second] = merged
    s.terms[first] = s.terms[count - 1]
    return True


@subroutine
def _split_again(s: Word, node: Word) -> bool:
    """Expand a node into terms and sum them in another way. For an AND gate, the sum is its third factor."""
    s.terms[0], s.terms[1] = s.left[node], s.right[node]
    deadline = _whole(s.deadline[node])
    count = _open_around_pivot(s, deadline) if s.xor_delay and _chance(s) < 0.5 else _open_at_random(s)
    goal = 1 if s.product[node] else 2
    if count < goal:
        return False
    for left in range(count, goal, -1):
        if not _merge_two_terms(s, left, deadline):
            return False
    if goal == 1:
        s.terms[1] = s.left[node] if _chance(s) < 0.5 else s.right[node]
    return place_from(s, node, s.terms[0], s.terms[1]) and close(s)


@subroutine
def _shift_product(s: Word, node: Word) -> Word:
    """Let an AND gate yield its product plus a factor, as in a(a + b) = ab + a. Return its new node."""
    gate = s.product[node]
    value = s.value[node] ^ s.factors[gate, random_below(s.random, _whole(3))]
    heir = find(s, value)
    if heir == NONE:
        heir = insert(s, value)
    s.product[node], s.product[heir] = 0, gate
    place(s, heir)
    if s.limit[node] < NEVER or not close(s):
        s.pending[s.pending_count] = node
        s.pending_count += 1
    return heir


@subroutine
def _step(s: Word, temperature: float, split_rate: float, several_rate: float) -> None:
    position = s.inputs + random_below(s.random, s.size - s.inputs)
    node = heir = s.order[position]
    gate, splitting = s.product[node], _chance(s) < split_rate
    if not splitting and not gate and s.limit[node] < NEVER:
        return
    begin_without(s, position)
    if splitting:
        complete = _split_again(s, node)
    elif gate:
        heir = _shift_product(s, node)
        complete = close(s)
    else:
        complete = _remove(s, node, _chance(s) < several_rate)
    if complete:
        growth = needed_size(s) - s.size
        if growth <= 0 or _chance(s) < math.exp(-growth / temperature):
            commit(s)
            return
    s.product[heir] = 0
    s.product[node] = gate
    while s.alive_count > s.size:
        delete(s, s.alive_count - 1)


@kernel
def start(state: Array, limits: Array) -> None:
    restore(state[0], limits)


@kernel
def anneal(state: Array, steps: int, temperature: float, split_rate: float, several_rate: float) -> None:
    """Take some steps. ``best`` then holds one of the smallest circuits since the start."""
    s = state[0]
    for _ in range(steps):
        if s.size + MAX_TERMS + 2 >= len(s.alive):
            return
        _step(s, temperature, split_rate, several_rate)
        if s.size < s.best_size:
            record(s)


@kernel
def keep_current(state: Array) -> None:
    record(state[0])
