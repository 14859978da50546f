"""A circuit as a set of values, with the kernels that try a change to it and keep or undo it.

A value is a 64-bit linear hash of its mask of inputs, so the kernels serve any width. A node holds one value.
Three nodes whose values sum to zero form a triangle, and any of them can be computed from the other two.
A trial places nodes in order, each after two operands; those that cannot be placed yet are pending.

The whole state is one record, which Numba passes as a bare pointer with no reference counts.
"""

import numpy as np

from gatewright.runtime.kernels import Word, random_below, subroutine

MAX_NODES = 4096
MAX_TRIANGLES = 20
MAX_TERMS = 32
BUCKETS = 1 << 16
# The table is large because collisions would suggest false repairs. A small circuit uses only its start.
PAIR_BUCKETS = 1 << 26
#: The level of a node that is not placed, and the deadline of one that nothing needs.
NEVER = 1 << 20
#: Node 0 is never used, so that it can mean "none". The inputs come next.
NONE = 0

_NODE = np.uint16
STATE = np.dtype(
    [
        ("random", np.uint64, (1,)),
        ("bucket_mask", np.uint64),
        ("pair_mask", np.uint64),
        *((name, np.int64) for name in ("inputs", "xor_delay", "max_level")),
        *((name, np.int64) for name in ("size", "alive_count", "placed", "pending_count", "best_size")),
        # These are indexed by node.
        ("value", np.uint64, (MAX_NODES,)),
        ("limit", np.int32, (MAX_NODES,)),
        ("product", np.int32, (MAX_NODES,)),
        ("triangle_count", np.int32, (MAX_NODES,)),
        ("triangles", _NODE, (MAX_NODES, MAX_TRIANGLES, 2)),
        *((name, np.int32, (MAX_NODES,)) for name in ("level", "deadline", "new_level", "new_deadline")),
        *(
            (name, _NODE, (MAX_NODES,))
            for name in ("left", "right", "new_left", "new_right", "chain", "rank")
        ),
        # These are lists of nodes. After the living nodes, ``alive`` holds the free ones.
        *((name, _NODE, (MAX_NODES,)) for name in ("order", "new_order", "pending", "alive")),
        ("alive_value", np.uint64, (MAX_NODES,)),
        # Each AND gate, counted from 1, has the factors a, b and a + b.
        ("factors", np.uint64, (MAX_NODES, 3)),
        # Scratch space for the moves.
        ("candidates", np.uint64, (MAX_NODES,)),
        ("terms", _NODE, (MAX_TERMS,)),
        # The best circuit has, at each position, two operands, an AND gate or 0, and a value.
        ("best", np.int32, (MAX_NODES, 3)),
        ("best_value", np.uint64, (MAX_NODES,)),
        ("bucket", _NODE, (BUCKETS,)),
        # For the pairs of nodes whose sum falls in a bucket: the total of `pair_mark`.
        ("pairs", np.uint16, (PAIR_BUCKETS,)),
    ],
    align=True,
)


@subroutine
def find(s: Word, value: Word) -> Word:
    node = s.bucket[value & s.bucket_mask]
    while node != NONE and s.value[node] != value:
        node = s.chain[node]
    return node


@subroutine
def _add_triangle(s: Word, node: Word, first: Word, second: Word) -> None:
    count = s.triangle_count[node]
    s.triangles[node, count, 0], s.triangles[node, count, 1] = first, second
    s.triangle_count[node] = count + 1


@subroutine
def insert(s: Word, value: Word) -> Word:
    """Return a new node for the value. It is not placed yet."""
    count = s.alive_count
    node = s.alive[count]
    s.value[node] = s.alive_value[count] = value
    s.triangle_count[node] = s.product[node] = 0
    s.limit[node] = s.new_level[node] = NEVER
    s.deadline[node] = s.max_level
    for i in range(count):
        second = find(s, value ^ s.alive_value[i])
        first = s.alive[i]
        if second <= first:
            continue
        # All three corners list a triangle or none does, since `delete` finds it through any of them.
        if max(s.triangle_count[node], s.triangle_count[first], s.triangle_count[second]) < MAX_TRIANGLES:
            _add_triangle(s, node, first, second)
            _add_triangle(s, first, node, second)
            _add_triangle(s, second, node, first)
    s.chain[node] = s.bucket[value & s.bucket_mask]
    s.bucket[value & s.bucket_mask] = node
    s.alive_count = count + 1
    return node


@subroutine
def delete(s: Word, index: Word) -> None:
    """Drop the node at this index of ``alive``, whose last node takes its place."""
    node = s.alive[index]
    for corner in range(2 * s.triangle_count[node]):
        other = s.triangles[node, corner >> 1, corner & 1]
        last = s.triangle_count[other] - 1
        for k in range(last + 1):
            if s.triangles[other, k, 0] == node or s.triangles[other, k, 1] == node:
                s.triangles[other, k, 0] = s.triangles[other, last, 0]
                s.triangles[other, k, 1] = s.triangles[other, last, 1]
                s.triangle_count[other] = last
                break
    before = s.bucket[s.value[node] & s.bucket_mask]
    if before == node:
        s.bucket[s.value[node] & s.bucket_mask] = s.chain[node]
    else:
        while s.chain[before] != node:
            before = s.chain[before]
        s.chain[before] = s.chain[node]
    s.alive_count -= 1
    s.alive[index], s.alive[s.alive_count] = s.alive[s.alive_count], node
    s.alive_value[index] = s.alive_value[s.alive_count]


@subroutine
def place_from(s: Word, node: Word, left: Word, right: Word) -> bool:
    """Place a node after these operands, if they are placed early enough for its deadline."""
    level = max(s.new_level[left], s.new_level[right]) + (1 if s.product[node] else s.xor_delay)
    if level > s.deadline[node]:
        return False
    s.new_level[node], s.new_left[node], s.new_right[node] = level, left, right
    s.new_order[s.placed] = node
    s.placed += 1
    return True


@subroutine
def place(s: Word, node: Word) -> bool:
    """Place a node as early as possible, with ties broken at random."""
    gate = s.product[node]
    count = 3 if gate else s.triangle_count[node]
    k = random_below(s.random, count) if count > 1 else 0
    best, left, right = NEVER, _NODE(NONE), _NODE(NONE)
    for _ in range(count):
        following = k + 1 if k + 1 < count else 0
        if gate:
            first, second = find(s, s.factors[gate, k]), find(s, s.factors[gate, following])
        else:
            first, second = s.triangles[node, k, 0], s.triangles[node, k, 1]
        level = max(s.new_level[first], s.new_level[second])
        if level < best:
            best, left, right = level, first, second
        k = following
    return place_from(s, node, left, right)


@subroutine
def begin_without(s: Word, position: Word) -> None:
    """Start a trial that leaves out the node at this position."""
    for i in range(position):
        node = s.new_order[i] = s.order[i]
        s.new_level[node], s.new_left[node], s.new_right[node] = s.level[node], s.left[node], s.right[node]
    for i in range(position, s.size):
        s.new_level[s.order[i]] = NEVER
    s.placed, s.pending_count = position, 0
    for i in range(position + 1, s.size):
        node = s.order[i]
        if not place_from(s, node, s.left[node], s.right[node]) and not place(s, node):
            s.pending[s.pending_count] = node
            s.pending_count += 1


@subroutine
def close(s: Word) -> bool:
    """Place all the pending nodes that can be, and tell whether every target is placed."""
    while True:
        before, missing = s.placed, False
        for i in range(s.pending_count):
            node = s.pending[i]
            if s.new_level[node] == NEVER and not place(s, node) and s.limit[node] < NEVER:
                missing = True
        if not missing or s.placed == before:
            return not missing


@subroutine
def needed_size(s: Word) -> Word:
    """Work out the deadlines of a finished trial, and count the nodes that have one."""
    for i in range(s.alive_count):
        s.new_deadline[s.alive[i]] = s.limit[s.alive[i]]
    size = s.inputs
    for i in range(s.placed - 1, s.inputs - 1, -1):
        node = s.new_order[i]
        if s.new_deadline[node] < NEVER:
            size += 1
            deadline = s.new_deadline[node] - (1 if s.product[node] else s.xor_delay)
            left, right = s.new_left[node], s.new_right[node]
            s.new_deadline[left] = min(s.new_deadline[left], deadline)
            s.new_deadline[right] = min(s.new_deadline[right], deadline)
    return size


@subroutine
def pair_mark(value: Word) -> Word:
    """The low byte counts a pair, and the high byte tells most sums in one bucket apart."""
    return np.int64(value >> np.uint64(56)) << 8 | 1


@subroutine
def _count_pairs(s: Word, value: Word, partners: Word, change: Word) -> None:
    mask = s.pair_mask
    for i in range(partners):
        total = value ^ s.alive_value[i]
        s.pairs[total & mask] += change * pair_mark(total)


@subroutine
def commit(s: Word) -> None:
    """Keep a trial that `needed_size` has measured."""
    for i in range(s.size, s.alive_count):
        _count_pairs(s, s.alive_value[i], i, np.int64(1))
    s.size = s.inputs
    for i in range(s.inputs, s.placed):
        node = s.new_order[i]
        if s.new_deadline[node] < NEVER:
            s.order[s.size] = node
            s.size += 1
            s.left[node], s.right[node] = s.new_left[node], s.new_right[node]
            s.level[node], s.deadline[node] = s.new_level[node], s.new_deadline[node]
    for i in range(s.alive_count - 1, s.inputs - 1, -1):
        if s.new_deadline[s.alive[i]] == NEVER:
            value = s.alive_value[i]
            delete(s, i)
            _count_pairs(s, value, s.alive_count, np.int64(-1))


@subroutine
def record(s: Word) -> None:
    """Copy the circuit to ``best``."""
    s.best_size = s.size
    for i in range(s.size):
        node = s.order[i]
        s.rank[node] = i
        s.best[i, 0], s.best[i, 1], s.best[i, 2] = (
            s.rank[s.left[node]],
            s.rank[s.right[node]],
            s.product[node],
        )
        s.best_value[i] = s.value[node]


@subroutine
def restore(s: Word, limits: Word) -> None:
    """Fill an empty set from ``best``. ``limits`` has each input's arrival and each gate's last level."""
    for i in range(s.best_size):
        node = insert(s, s.best_value[i])
        if i < s.inputs:
            s.order[i] = s.new_order[i] = node
            s.level[node] = s.new_level[node] = limits[i]
            s.placed = i + 1
        else:
            s.limit[node], s.product[node] = limits[i], s.best[i, 2]
            place_from(s, node, s.alive[s.best[i, 0]], s.alive[s.best[i, 1]])
    needed_size(s)
    commit(s)
    record(s)
