"""The inner loops of closure and slack. ``docs/methods/bounds.md`` argues for each rule.

A function of at most six inputs is one word, complemented if need be so that it is 0 at the input 0. A
*basis* is in echelon form: no vector has the lowest bit (the pivot) of an earlier one. Its first ``known``
vectors span the signals S, and all of them span T, the signals and the functions still wanted.

A *residue* describes a function modulo S. Its bits at the pivots of the wanted vectors (the *inside*) are
coordinates in T / S, and the other bits are its class modulo T.

A *plane* is a two-dimensional space of signals. Any two of its members have the same product modulo S.
"""

from typing import NamedTuple

import numpy as np

from gatewright.runtime.kernels import Array, Word, bit_length, kernel, subroutine, trailing_zeros

#: Closure tries left operands among this many signals, so beyond it a stall proves nothing.
MAX_CLOSURE_WIDTH = 20
#: The planes of at most this many signals are listed: 2.8 million.
MAX_BRANCH_WIDTH = 12
# Past this much work the test on halves gives up, and calls every product promising.
_MAX_FILTER_WORK = 10**8
_ZERO, _ONE = np.uint64(0), np.uint64(1)
_HASH = np.uint64(0x9E3779B97F4A7C15)


class Scratch(NamedTuple):
    """Room to list planes in. Under Dask's allocator settings, fresh arrays for each node double the time."""

    residues: Array
    planes: Array
    promising: Array
    #: A hash table from classes modulo T to the first plane of each.
    keys: Array
    owners: Array

    @classmethod
    def of(cls, width: int, banned: int) -> "Scratch":
        count = plane_count(width)
        slots = 2 << (count + banned).bit_length()
        residues, planes, promising = (np.empty(count, kind) for kind in (np.uint64, np.int64, np.bool_))
        return cls(residues, planes, promising, np.empty(slots, np.uint64), np.empty(slots, np.int32))


@subroutine
def _pivot(vector: Word) -> Word:
    return vector & (~vector + _ONE)


@subroutine
def _residue(basis: Array, known: int, size: int, value: Word) -> Word:
    for i in range(known):
        value ^= basis[i] if value & _pivot(basis[i]) else _ZERO
    inside = _ZERO
    for i in range(known, size):
        hit = value & _pivot(basis[i])
        value ^= basis[i] if hit else _ZERO
        inside |= hit
    return value | inside


@subroutine
def _lift(basis: Array, known: int, size: int, residue: Word) -> Word:
    """A function with this residue."""
    value = residue
    for i in range(known, size):
        if residue & _pivot(basis[i]):
            value ^= basis[i] ^ _pivot(basis[i])
    return value


@subroutine
def _outside(basis: Array, known: int, size: int) -> Word:
    inside = _ZERO
    for i in range(known, size):
        inside |= _pivot(basis[i])
    return ~inside


@subroutine
def append(basis: Array, size: Word, value: Word) -> Word:
    """Extend the first ``size`` vectors by ``value`` unless they span it. Returns the new size."""
    rest = _residue(basis, size, size, value)
    if rest:
        basis[size] = rest
        return size + 1
    return size


@subroutine
def _promote(basis: Array, known: int, signal: Word) -> None:
    """Make a member of T outside S the next signal."""
    carried = _residue(basis, known, known, signal)
    size = known
    for i in range(known, len(basis)):
        displaced = basis[i]
        size = append(basis, size, carried)
        carried = displaced
    append(basis, size, carried)


@subroutine
def _tabulate(signals: Array, width: int, basis: Array, known: int, size: int, mask: Word, out: Array) -> int:
    """The residue of each product of two signals, on the points of ``mask``. Returns the work."""
    for i in range(width):
        out[i, i] = _ZERO
        for j in range(i):
            out[i, j] = out[j, i] = _residue(basis, known, size, signals[i] & signals[j] & mask)
    return 50 + width * width * size


@subroutine
def _free_products(basis: Array, known: int, found: Array, lefts: Array) -> tuple[int, int]:
    """Residues that span the products of two signals which lie in T, and a left operand for each."""
    size = len(basis)
    table = np.empty((known + 2, known), np.uint64)
    work = _tabulate(basis, known, basis, known, size, ~_ZERO, table)
    outside = _outside(basis, known, size)
    count, left, row, rest = 0, _ZERO, known, known + 1
    for j in range(known):
        table[row, j] = _ZERO
    # Every plane meets the span of all signals but the last, so the left operand can be taken there.
    for step in range(1, 1 << min(known, MAX_CLOSURE_WIDTH) - 1):
        flipped = trailing_zeros(step)
        left ^= basis[flipped]
        for j in range(known):
            table[row, j] ^= table[flipped, j]
            table[rest, j] = table[row, j]
        # Adding the left operand to the right one changes nothing, so the right one omits its top signal.
        table[rest, bit_length(step) - 1] = _ZERO
        for i in range(known):
            vector = table[rest, i]
            pivot = _pivot(vector & outside)
            if pivot:
                for j in range(i + 1, known):
                    table[rest, j] ^= vector if table[rest, j] & pivot else _ZERO
            elif vector and append(found, count, vector) > count:
                lefts[known + count] = left
                count += 1
                if known + count == size:
                    return count, work + step * known * known
    return count, work + (known * known << min(known, MAX_CLOSURE_WIDTH) - 1)


@kernel
def close(basis: Array, levels: Array, lefts: Array, known: int, max_depth: int) -> tuple[int, int]:
    """Take every product that lies in T, layer by layer, in place. Returns the new ``known`` and the work.

    A ``max_depth`` of 0 sets no limit.
    """
    size, work = len(basis), 0
    found = np.empty(size, np.uint64)
    while known < size and (max_depth == 0 or levels[known - 1] < max_depth):
        count, spent = _free_products(basis, known, found, lefts)
        work += spent
        if count == 0:
            break
        for i in range(count):
            found[i] = _lift(basis, known, size, found[i])
        level = levels[known - 1] + 1
        for i in range(count):
            _promote(basis, known, found[i])
            levels[known] = level
            known += 1
    return known, work


@subroutine
def plane_count(width: int) -> int:
    return ((1 << width) - 1) * ((1 << width) - 2) // 6


@subroutine
def _list_planes(table: Array, width: int, out: Array) -> None:
    """The residue of every plane. The planes of the first k signals come first, for every k."""
    row, position = width, 0
    for top in range(1, width):
        for j in range(top + 1):
            table[row, j] = _ZERO
        for step in range(1, 1 << top):
            for j in range(top + 1):
                table[row, j] ^= table[trailing_zeros(step), j]
            out[position] = table[row, top]
            filled = 1
            for j in range(top):
                if j != bit_length(step) - 1:
                    term = table[row, j]
                    for k in range(position, position + filled):
                        out[np.uint64(k + filled)] = out[np.uint64(k)] ^ term
                    filled *= 2
            position += filled


@subroutine
def _mark_by_halves(basis: Array, known: int, ones: Word, residues: Array, promising: Array) -> int:
    """Mark the planes whose product p can be part of an operand of a free product. Returns the work.

    That takes a signal b and a wanted t that equals a signal where b is 0, and p plus a signal where b is 1.
    """
    size, work = len(basis), 0
    rows, whole = np.empty(size + 1, np.uint64), np.empty(size + 1, np.uint64)
    other = np.empty(size + 1, np.uint64)
    table = np.empty((known + 1, known), np.uint64)
    half = _ZERO
    for step in range(2, 2 << known):
        half ^= ones if step & 1 else basis[trailing_zeros(step) - 1]
        rows[0], whole[0] = ones & half, ones
        for i in range(size):
            rows[i + 1], whole[i + 1] = basis[i] & half, basis[i]
        # Eliminate on this half. What vanishes there is kept, as a function on the other half.
        vanishing = 0
        for i in range(size + 1):
            vector, full, pivot = rows[i], whole[i], _pivot(rows[i])
            if i > known and not vector:
                whole[vanishing] = full
                vanishing += 1
            for j in range(i + 1, size + 1):
                hit = ~_ZERO if rows[j] & pivot else _ZERO
                rows[j] ^= vector & hit
                whole[j] ^= full & hit
        work += size * size
        if vanishing == 0:
            continue
        if work > _MAX_FILTER_WORK:
            promising[:] = True
            break
        rest = ones ^ half
        spanned = append(other, np.int64(0), rest)
        for i in range(known):
            spanned = append(other, spanned, basis[i] & rest)
        total = spanned
        for i in range(vanishing):
            total = append(other, total, whole[i])
        work += _tabulate(basis, known, other, spanned, total, rest, table) + 2 * len(residues)
        _list_planes(table, known, residues)
        outside = _outside(other, spanned, total)
        for i in range(len(residues)):
            promising[i] |= (residues[i] != 0) & (residues[i] & outside == 0)
    return work


@subroutine
def _slot(keys: Array, key: Word) -> int:
    """Where a non-zero key is, or belongs, in a hash table whose size is a power of two."""
    slot = np.int64(key * _HASH >> np.uint64(36)) & len(keys) - 1
    while keys[slot] and keys[slot] != key:
        slot = slot + 1 & len(keys) - 1
    return int(slot)


@kernel
def branches(
    basis: Array, known: int, width: int, start: int, banned: Array, ones: Word, scratch: Scratch
) -> tuple[int, int]:
    """One product for each class modulo T that the planes of the first ``width`` signals reach.

    Classes that hold a banned function, or a plane before number ``start``, are left out.

    Returns
    -------
    How many there are, and the work. The first three arrays of ``scratch`` then start with the products, the
    number of each one's plane, and whether it is promising. A product is promising if another in its class
    differs from it modulo S or, where ``ones`` is not 0, by the test on halves.
    """
    size, count = len(basis), plane_count(width)
    residues, planes, promising, keys, owners = scratch
    for plane in range(count):
        promising[plane] = False
    for slot in range(len(keys)):
        keys[slot] = _ZERO
    table = np.empty((width + 1, width), np.uint64)
    work = _tabulate(basis, width, basis, known, size, ~_ZERO, table) + 12 * count + size * len(banned)
    if ones:
        work += _mark_by_halves(basis, known, ones, residues, promising)
    _list_planes(table, width, residues)
    outside = _outside(basis, known, size)
    for function in banned:
        key = _residue(basis, known, size, function) & outside
        if key:
            slot = _slot(keys, key)
            keys[slot], owners[slot] = key, -1
    kept = 0
    for plane in range(count):
        key = residues[plane] & outside
        if key:
            slot = _slot(keys, key)
            if not keys[slot]:
                keys[slot], owners[slot] = key, plane
                if plane >= start:
                    planes[kept] = plane
                    kept += 1
            elif owners[slot] >= 0 and residues[owners[slot]] != residues[plane]:
                promising[owners[slot]] = True
    for i in range(kept):
        residues[i], promising[i] = _lift(basis, known, size, residues[planes[i]]), promising[planes[i]]
    return kept, work


@kernel
def extend(
    basis: Array, levels: Array, known: int, product: Word, plane: int, max_depth: int
) -> tuple[Array, Array, int, int]:
    """Add a slack product and close. Returns the new basis, its levels, ``known`` and the work."""
    size = len(basis)
    grown, grown_levels = np.empty(size + 1, np.uint64), np.zeros(size + 1, np.int64)
    for i in range(size):
        grown[i], grown_levels[i] = basis[i], levels[i]
    append(grown, size, product)
    if max_depth == 0:
        _promote(grown, known, product)
        known += 1
    else:
        # The product may open cheaper ways to the layers above its operands, so those are built again.
        top = 1
        while plane_count(top + 1) <= plane:
            top += 1
        while levels[known - 1] > levels[top]:
            known -= 1
    known, work = close(grown, grown_levels, np.empty(size + 1, np.uint64), known, max_depth)
    return grown, grown_levels, known, work + 400


@kernel
def best_extension(
    basis: Array, levels: Array, known: int, products: Array, planes: Array, max_depth: int, limit: int
) -> tuple[int, int, int, int]:
    """Try slack products in turn, until one completes the circuit or the work passes ``limit``.

    Returns how many were tried, the first of those that reach the most signals, that number, and the work.
    """
    best, most, work = 0, 0, 0
    for i in range(len(products)):
        _, _, reached, spent = extend(basis, levels, known, products[i], planes[i], max_depth)
        work += spent
        if reached > most:
            best, most = i, reached
        if reached > len(basis) or work > limit:
            return i + 1, best, most, work
    return len(products), best, most, work
