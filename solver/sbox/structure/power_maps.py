"""Circuits with few ANDs for the maps x^e of GF(2^n), derived from the arithmetic of the field.

A power is a few field multiplications (see `bilinear`), since squaring is linear. It is reached by an
addition chain, or through the subfield of half the degree. In GF(256), x^-1 = x^16 (x^17)^-1, and x^17 lies
in GF(16), where inversion is a small S-box.

Only the operands of the ANDs are written down, as truth tables. Linear algebra finds every sum.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import chain
from typing import NamedTuple

from gatewright.model.algebra import gf2
from gatewright.model.algebra.chain import conjugates
from gatewright.model.algebra.field import Field
from gatewright.model.algebra.sbox import SBox
from gatewright.model.algebra.truth_tables import function_basis
from gatewright.model.circuit.and_program import AndProgram, Operands
from gatewright.runtime.budget import Budget
from gatewright.solver.chains.cheapest import OBJECTIVES, cheapest_chain
from gatewright.solver.sbox.structure.bilinear import evaluations, functionals, subfield
from gatewright.solver.sbox.structure.flips import merge_layers

#: Finds a program for a smaller S-box.
Solve = Callable[[SBox], AndProgram]

# Layers are merged at this width alone. Below it a decomposition is smaller anyway, and above it the middle
# layer is too costly to solve many times.
_MERGED_WIDTH = 8
#: Merging takes several times as long, and each AND that it saves costs about eight XORs.
MERGING_EFFORT = 2


class PowerMap(NamedTuple):
    sbox: SBox
    exponent: int


def similar_power_maps(sbox: SBox) -> Iterator[PowerMap]:
    """Yield the power maps, one for each class, with the S-box's degree and differential spectrum."""
    n, table = sbox.inputs, sbox.table
    spectrum = _spectrum(table, 1)
    if sbox.outputs != n or any(_spectrum(table, 1 << bit) != spectrum for bit in range(1, n)):
        return
    for exponent in range(3, 1 << n, 2):
        if exponent.bit_count() == sbox.degree and exponent == min(conjugates(exponent, n)):
            values = _powers(n, exponent)
            if _spectrum(values, 1) == spectrum:
                yield PowerMap(SBox(values, n, f"x^{exponent}"), exponent)


def programs(power: PowerMap, solve: Solve, effort: float, budget: Budget) -> Iterator[AndProgram]:
    """Yield programs through the subfield of half the degree and by a shortest chain, where those apply."""
    n = power.sbox.inputs
    if n % 2 == 0:
        yield from _towers(power, solve, effort, budget)
    # A longer chain costs more than decomposing a random table. Each step at most doubles the degree.
    longest = n // 2 - 2
    if power.sbox.least_and_depth <= longest:
        steps = cheapest_chain(n, [power.exponent], OBJECTIVES["classical"], budget).chain.steps
        if len(steps) <= longest:
            pairs = (_multiply(n, n, _powers(n, step.left), _powers(n, step.right)) for step in steps)
            yield AndProgram.from_truth_tables(n, chain.from_iterable(pairs), power.sbox.coordinates)


def _towers(power: PowerMap, solve: Solve, effort: float, budget: Budget) -> Iterator[AndProgram]:
    """With q = 2^(n/2), write x^e as a conjugate of x, or 1, times a power of the norm x^(q+1).

    The norm takes one product in GF(q), its power is a smaller S-box, and the last step takes two products.
    For inversion in GF(256) that is 9 + 5 + 18 ANDs, and merging the outer layers saves three.
    """
    n, exponent = power.sbox.inputs, power.exponent
    field, half = Field.of_degree(n), n // 2
    q, order = 1 << half, (1 << n) - 1
    factor = next((f for f in (0, *conjugates(1, n)) if (exponent - f) % (q + 1) == 0), None)
    if factor is None:
        return
    small = subfield(field, half)
    position = {element: index for index, element in enumerate(small)}
    norms = [position[norm] for norm in _powers(n, q + 1)]
    # x^e is a conjugate of x times this power of the norm.
    shift = n + 1 - factor.bit_length() if factor else 0
    inner_exponent = ((exponent - factor) % order // (q + 1) or q - 1) << shift
    inner = SBox([position[field.power(element, inner_exponent)] for element in small], half)
    high, low = ([part[x] for x in range(field.size)] for part in evaluations(field, n, 2)[:2])
    scale, arguments = [small[inner(norm)] for norm in norms], function_basis(norms, half)
    first = _multiply(n, half, high, low)
    last = _multiply(n, half, high, scale) + _multiply(n, half, low, scale) if factor else []
    operands = first + solve(inner).operand_tables(arguments) + last
    yield AndProgram.from_truth_tables(n, operands, power.sbox.coordinates)
    if last and n == _MERGED_WIDTH and effort >= MERGING_EFFORT:
        yield from merge_layers(power.sbox, first + last, inner, arguments, solve, effort, budget)


def _multiply(n: int, degree: int, left: Sequence[int], right: Sequence[int]) -> Operands:
    """The operands that multiply two functions whose values lie in a subfield."""
    return [
        (gf2.pack(map(f.__getitem__, left)), gf2.pack(map(f.__getitem__, right)))
        for f in functionals(Field.of_degree(n), degree)
    ]


def _powers(n: int, exponent: int) -> list[int]:
    cycle = generator_powers(n)
    values = [0] * (1 << n)
    for logarithm, element in enumerate(cycle):
        values[element] = cycle[logarithm * exponent % len(cycle)]
    return values


@cache
def generator_powers(n: int) -> list[int]:
    """The powers of a generator of the field's multiplicative group."""
    field = Field.of_degree(n)
    for generator in range(1, field.size):
        cycle = [1]
        while (element := field.multiply(cycle[-1], generator)) != 1:
            cycle.append(element)
        if len(cycle) == field.size - 1:
            break
    return cycle


def _spectrum(table: Sequence[int], direction: int) -> Counter[int]:
    return Counter(Counter([value ^ table[x ^ direction] for x, value in enumerate(table)]).values())
