"""Starting circuits for matrices that stay the same when indices i and i ^ d swap, as Hadamard ones do.

A layer of butterflies adds one half of the inputs to the other, and does the same for the outputs. This turns
[[A, B], [B, A]] into [[A + B, B], [0, A + B]]. It costs a gate per row, and clears a quarter of the matrix.
"""

from collections.abc import Sequence

from gatewright.model.algebra import gf2
from gatewright.runtime.budget import Budget
from gatewright.solver.linear.blocks import moved
from gatewright.solver.linear.elimination import Step
from gatewright.solver.linear.paar import paar
from gatewright.solver.linear.program import Splits, XorProblem, needed

_MAX_SIZE = 128
_DISTANCES_TRIED = 3


def with_butterflies(rows: Sequence[int], inputs: int, budget: Budget) -> Splits | None:
    """Return a program with as many layers of butterflies as help Paar's method, or None if none helps."""
    if len(rows) != inputs or inputs.bit_count() != 1 or not 1 < inputs <= _MAX_SIZE:
        return None

    def direct(rows: Sequence[int]) -> Splits:
        return paar(XorProblem.of(rows, [0] * inputs), None, budget)

    folds = {distance: _folded(rows, distance) for distance in range(1, inputs)}
    lightest = sorted(folds, key=lambda distance: _ones(folds[distance]))
    programs = {distance: direct(folds[distance]) for distance in lightest[:_DISTANCES_TRIED]}
    distance = min(programs, key=lambda distance: len(programs[distance]))
    if inputs + len(programs[distance]) >= len(direct(rows)):
        return None
    inner = with_butterflies(folds[distance], inputs, budget) or programs[distance]
    units = [1 << i for i in range(inputs)]
    mixed = _butterfly(units, distance, upper=True)
    splits: Splits = {}
    partners = [rows[i ^ distance] for i in range(inputs)]
    uppers = [i for i in range(inputs) if i > i ^ distance]
    first, last = (
        [(sums[i], lefts[i]) for i in uppers] for sums, lefts in ((mixed, units), (rows, partners))
    )
    for value, left in (*first, *moved(inner, mixed).items(), *last):
        splits.setdefault(value, left)
    return needed(splits, rows)


def lightest_folds(rows: Sequence[int]) -> list[tuple[Sequence[int], list[Step], list[Step]]]:
    """Return a square matrix after 0, 1 and more layers, each with its additions of rows and of columns."""
    width = len(rows)
    folds = [(rows, list[Step](), list[Step]())]
    while width.bit_count() == 1 and 1 < width <= _MAX_SIZE:
        rows, on_rows, on_columns = folds[-1]
        distance = min(range(1, width), key=lambda distance: _ones(_folded(rows, distance)))
        if _ones(folded := _folded(rows, distance)) >= _ones(rows):
            break
        pairs = [(i, i ^ distance) for i in range(width) if i > i ^ distance]
        folds.append((folded, on_rows + pairs, on_columns + [(lower, upper) for upper, lower in pairs]))
    return folds


def _ones(rows: Sequence[int]) -> int:
    return sum(map(int.bit_count, rows))


def _butterfly(vectors: Sequence[int], distance: int, upper: bool) -> list[int]:
    """In each pair of vectors i and i ^ distance, add the lower to the upper or the upper to the lower."""
    return [v ^ vectors[i ^ distance] if (i > i ^ distance) == upper else v for i, v in enumerate(vectors)]


def _folded(rows: Sequence[int], distance: int) -> list[int]:
    columns = gf2.transpose(_butterfly(rows, distance, upper=True), len(rows))
    return gf2.transpose(_butterfly(columns, distance, upper=False), len(rows))
