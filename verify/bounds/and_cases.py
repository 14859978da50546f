"""Checking a certificate of an AND count. Each step is held to its rule in ``docs/methods/bounds.md``."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import combinations

import numpy as np

from gatewright.encodings.first_slack import is_symmetry
from gatewright.formats.certificates import ProofStep
from gatewright.model.algebra import gf2
from gatewright.model.algebra.sbox import SBox
from gatewright.model.algebra.truth_tables import all_ones, input_tables
from gatewright.model.circuit.and_bounds import simple_lower_bound
from gatewright.runtime.budget import Budget
from gatewright.runtime.kernels import Array
from gatewright.verify.bounds import and_kernels as kernels
from gatewright.verify.bounds.cases import BadStepError, Case, affine_table, orbits_of, substituted

_MOST_INPUTS = 6
_PRODUCTS_AT_ONCE = 256


def and_cases(sbox: SBox, steps: Sequence[ProofStep]) -> tuple[int, list[Case]]:
    """The AND count that the steps prove, provided that none of the returned cases holds a circuit.

    Raises
    ------
    BadStepError
        If a step does not follow.
    """
    proved: dict[frozenset[int], int] = {}
    cases: list[Case] = []
    for step in steps:
        is_small = 2 <= len(step.flat) <= 1 + sbox.inputs and max(step.flat) < len(sbox.table)
        if not is_small or len(set(points := affine_table(step.flat))) < len(points):
            raise BadStepError("a flat is not an affine subspace of the inputs")
        box = SBox(map(sbox, points), sbox.outputs)
        match step.rule, step.symmetries:
            case "degree", _:
                follows = simple_lower_bound(box) >= step.least
            case "image", [symmetry] if is_symmetry(sbox, symmetry):
                image = frozenset(map(affine_table(symmetry).__getitem__, points))
                follows = proved.get(image, 0) >= step.least
            case "restrict", _:
                follows = box.degree > 1 and _every_plane_leaves(points, step.least - 1, proved)
            case "cases", _:
                follows = box.inputs <= _MOST_INPUTS
                cases += _first_products(box, step) if follows else ()
            case _:
                follows = False
        if not follows:
            raise BadStepError(f"a step by the rule '{step.rule}' does not follow")
        proved[frozenset(points)] = max(step.least, proved.get(frozenset(points), 0))
    return proved.get(frozenset(range(len(sbox.table))), 0), cases


def _every_plane_leaves(points: Sequence[int], ands: int, proved: Mapping[frozenset[int], int]) -> bool:
    """Whether each plane of linear forms has one that, at some value, leaves a flat of so many ANDs."""
    easy = set()
    for form in range(1, len(points)):
        zeros = frozenset(point for x, point in enumerate(points) if not (x & form).bit_count() & 1)
        if max(proved.get(zeros, 0), proved.get(frozenset(points) - zeros, 0)) < ands:
            easy.add(form)
    return not any(first ^ second in easy for first, second in combinations(easy, 2))


def _first_products(box: SBox, step: ProofStep) -> Iterator[Case]:
    """The listed cases, once every first slack product is shown to be an image of one of them."""
    ones = all_ones(box.inputs)
    signals, target = np.zeros((2, kernels.SPAN_LENGTH), np.uint64)
    for table in input_tables(box.inputs):
        kernels.include(signals, np.uint64(table))
    for table in (*input_tables(box.inputs), *box.coordinates):
        kernels.include(target, np.uint64(table ^ ones * (table & 1)))
    slack = step.least - 1 - (int(target[0]) - box.inputs)
    if slack < 2 or kernels.closes(signals, target):
        yield from [partial(_has_circuit, signals, target, ones, slack, None)] * (slack >= 0)
        return
    if (
        not all(is_symmetry(box, symmetry) for symmetry in step.symmetries)
        or max(step.cases, default=0) > ones
    ):
        raise BadStepError("a map is not a symmetry of the S-box, or a case is no function of its inputs")
    span = gf2.Span([ones, *target[1:].tolist()])
    moves = [affine_table(symmetry) for symmetry in step.symmetries]
    orbits = orbits_of(
        map(span.residue, step.cases),
        lambda table: [span.residue(substituted(table, move)) for move in moves],
    )
    if not set(map(span.residue, _slack_products(signals, target).tolist())) <= {0}.union(*orbits):
        raise BadStepError("its cases leave out a first product")
    for case in step.cases:
        yield partial(_has_circuit, signals, target, ones, slack, case ^ ones * (case & 1))


def _slack_products(signals: Array, target: Array) -> Array:
    _require_narrow(signals)
    return np.unique(kernels.plane_products(signals, target, ~np.uint64(0)))


def _require_narrow(signals: Array) -> None:
    if signals[0] > kernels.MOST_SIGNALS:
        raise BadStepError("a case has too many signals to be checked")


def _has_circuit(
    signals: Array, target: Array, ones: int, slack: int, first: int | None, budget: Budget
) -> bool:
    """Whether at most this many slack products, which start with the given one, complete a circuit."""
    budget.check()
    signals, target = signals.copy(), target.copy()
    if first is not None:
        kernels.include(target, np.uint64(first))
        slack -= 1
    if kernels.closes(signals, target):
        return True
    if slack > 1:
        products = _slack_products(signals, target).tolist()
        return any(_has_circuit(signals, target, ones, slack, each, budget) for each in products if each)
    if slack == 1:
        _require_narrow(signals)
        useful = np.unique(kernels.useful_products(signals, target, np.uint64(ones)))
        for start in range(0, len(useful), _PRODUCTS_AT_ONCE):
            budget.check()
            if kernels.any_closes(signals, target, useful[start : start + _PRODUCTS_AT_ONCE]):
                return True
    return False
