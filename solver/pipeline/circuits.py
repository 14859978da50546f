"""Circuits for a function that are worth scheduling, at each AND depth."""

import random
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import cycle, islice

from gatewright.model.algebra import gf2
from gatewright.model.algebra.sbox import SBox
from gatewright.model.algebra.truth_tables import moebius
from gatewright.model.circuit.and_program import AndProgram, ProgramBuilder
from gatewright.model.circuit.gates import Circuit
from gatewright.runtime.budget import Budget
from gatewright.runtime.deadline import unless_compiling
from gatewright.runtime.errors import OutOfBudgetError
from gatewright.solver.pipeline import towers
from gatewright.solver.pipeline.carries import with_short_carries
from gatewright.solver.pipeline.costs import CellCosts
from gatewright.solver.pipeline.funnels import SumLayout, funnelled
from gatewright.solver.pipeline.schedule import ProductNetwork
from gatewright.solver.sbox import best
from gatewright.solver.sbox.decomposition.monomials import all_monomials, monomial_program
from gatewright.solver.sbox.goal import Goal
from gatewright.solver.sbox.structure.affine import carried

# Layouts times products, for one source of programs.
_LAYOUT_WORK = 30_000
_MOST_LAYOUTS = 300
# Where each product has a gadget of its own, the layouts differ in little but their XORs.
_PLAIN_SHARE = 0.1
_FINALISTS, _XOR_RUNS = 12, 4
# A source gets all that work only if a few samples come this close to the best that is no deeper.
_SAMPLES, _PROMISING = 4, 1.1
_MOST_REGROUPED_ANDS = 400
# Up to this many inputs a search is quick enough to repeat in other coordinates, which gives other circuits.
_SMALL_INPUTS, _SMALL_QUADRATIC_INPUTS, _COORDINATES = 4, 5, 24
_MOST_INPUTS_FOR_HALVES = 10


def layouts_of_table(sbox: SBox, costs: CellCosts, budget: Budget) -> list[SumLayout]:
    """Some at each AND depth from the least that the degree allows to that of the fewest ANDs."""
    rng, sources = budget.random("programs"), list[Iterable[AndProgram]]()
    with suppress(OutOfBudgetError):
        if tower := towers.tower_of(sbox, budget):
            sources += [tower.programs(depth, rng) for depth in towers.DEPTHS]
        else:
            sources += _all_halves(sbox, rng)
            for programs in _searched(sbox, budget.portion(0.6)):
                sources.append(cycle(programs))
    samples = [[funnelled(each, costs, rng.getrandbits(32)) for each in islice(s, _SAMPLES)] for s in sources]
    found = [min(layouts, key=lambda layout: layout.estimate) for layouts in samples]
    marks = [(layout.network.least_latency(costs.gadgets), layout.estimate) for layout in found]
    for source, (latency, estimate) in zip(sources, marks):
        if estimate <= _PROMISING * min(other for least, other in marks if least <= latency):
            found += _best_layouts(source, costs, budget.portion(0.3))
    if all(layout.network.least_latency(costs.gadgets) > sbox.least_and_depth for layout in found):
        found.append(funnelled(monomial_program(sbox), costs, budget.seed))
    return found


def layouts_of_circuit(circuit: Circuit, costs: CellCosts, budget: Budget) -> list[SumLayout]:
    """The circuit itself, with its XORs laid out anew, and with its carry chains shortened."""
    network = ProductNetwork.of(circuit)
    found = [SumLayout(0, each) for each in (network, with_short_carries(network)) if each]
    if 0 < circuit.and_count <= _MOST_REGROUPED_ANDS:
        program = AndProgram.from_circuit(circuit).pruned()
        found += _best_layouts(cycle([program]), costs, budget.portion(0.3))
    return found


def _best_layouts(programs: Iterable[AndProgram], costs: CellCosts, budget: Budget) -> list[SumLayout]:
    """Lay out many programs quickly, and the best of them with care."""
    rng, trials, work = budget.random("layouts"), list[tuple[float, int, AndProgram]](), 0
    allowed = _LAYOUT_WORK * (1 if any(gadget.is_bilinear for gadget in costs.gadgets) else _PLAIN_SHARE)
    for program in islice(programs, _MOST_LAYOUTS):
        trials.append((funnelled(program, costs, seed := rng.getrandbits(32)).estimate, seed, program))
        work += program.and_count * (1 + program.and_count // 40)
        if work > allowed or budget.expired():
            break
    trials.sort(key=lambda trial: trial[:2])
    return [
        funnelled(program, costs, seed, xor_runs=0 if budget.expired() else _XOR_RUNS)
        for _, seed, program in trials[: 1 if budget.expired() else _FINALISTS]
    ]


def _searched(sbox: SBox, budget: Budget) -> Iterator[list[AndProgram]]:
    """Programs with few ANDs at any depth, and then within each lower depth."""
    depth: int | None = None
    is_small = sbox.inputs <= (_SMALL_QUADRATIC_INPUTS if sbox.degree <= 2 else _SMALL_INPUTS)
    while depth is None or depth >= sbox.least_and_depth:
        programs = _fewest_ands(sbox, depth, budget.portion(0.5))
        depth = programs[0].and_depth - 1
        rng = budget.random("coordinates")
        for _ in range(_COORDINATES if is_small else 0):
            moved = gf2.all_sums(gf2.random_basis(sbox.inputs, rng))
            other = SBox([sbox(x) for x in moved], sbox.outputs)
            back = sorted(range(len(moved)), key=moved.__getitem__)
            programs += [carried(each, back, sbox) for each in _fewest_ands(other, depth + 1, budget)]
        yield programs


def _fewest_ands(sbox: SBox, depth: int | None, budget: Budget) -> list[AndProgram]:
    goal = Goal(depth)
    with suppress(OutOfBudgetError):
        unless_compiling(partial(best.improve, sbox, goal), budget)
    return list(goal.leaders) or [monomial_program(sbox)]


def _all_halves(sbox: SBox, rng: random.Random) -> list[Iterator[AndProgram]]:
    """For each size of the smaller half, programs without end."""

    def programs(size: int) -> Iterator[AndProgram]:
        while True:
            yield _halves(sbox, rng.sample(range(sbox.inputs), sbox.inputs), size)

    sizes = range(max(1, sbox.inputs // 2 - 1), sbox.inputs // 2 + 1)
    return [programs(size) for size in sizes if sbox.inputs <= _MOST_INPUTS_FOR_HALVES]


def _halves(sbox: SBox, order: list[int], size: int) -> AndProgram:
    """Each output as a bilinear form in the monomials of the first few inputs and in those of the others.

    That takes many ANDs, but its last layer has few blinded bits and one closing for each output.
    """
    builder = ProgramBuilder(sbox.inputs)
    parts = order[:size], order[size:]
    small, large = (all_monomials(builder, [builder.inputs[i] for i in part]) for part in parts)
    small_terms, large_terms = (gf2.all_sums(1 << i for i in part) for part in parts)
    outputs = []
    for form in (moebius(table, sbox.inputs) for table in sbox.coordinates):
        cofactors = [
            gf2.combine(large, gf2.pack(form >> (u | v) & 1 for v in large_terms)) for u in small_terms
        ]
        total = cofactors[0] ^ gf2.combine(small[1:], gf2.pack(each & 1 for each in cofactors[1:]))
        basis = gf2.independent(each & ~1 for each in cofactors[1:])
        span = gf2.Span(basis)
        rows = gf2.transpose([span.express(each & ~1) or 0 for each in cofactors[1:]], len(basis))
        for cofactor, row in zip(basis, rows):
            total ^= builder.multiply(cofactor, gf2.combine(small[1:], row))
        outputs.append(total)
    return builder.build(outputs).pruned()
