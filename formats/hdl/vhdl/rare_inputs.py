"""Inputs that random ones do not reach, such as the one for which a wide comparison holds.

A gate that keeps one value through a whole run has not been tested by it. A SAT solver finds an input that
gives the gate its other value, and the run is extended by that input and by some of its neighbours.
What waits for a counter needs a long run without a reset instead.
"""

import random
from collections.abc import Iterator, Sequence

from gatewright.encodings.circuits import encode_circuit
from gatewright.encodings.cnf import Cnf
from gatewright.model.algebra import gf2
from gatewright.model.circuit.design import Design
from gatewright.model.circuit.gates import Circuit
from gatewright.model.circuit.graph import FALSE, Graph
from gatewright.model.circuit.ports import family_of
from gatewright.runtime.budget import Budget
from gatewright.runtime.sat import SatSolver

#: The most searches, the most searches times gates, and the conflicts of each.
_MOST_SEARCHES, _WORK, _CONFLICTS = 128, 1 << 20, 1000
#: The most clock cycles through which a rare value is traced back, and the most gates in all of them.
_MOST_CYCLES, _MOST_UNROLLED = 4, 1 << 14
_NEIGHBOURS = 12
#: The ways of holding the ports that are tried side by side, and the random steps that may start a design.
_HOLDS, _OPENING_STEPS = 256, 4
#: A random run has shorter stretches of its own.
_LEAST_HELD_STEPS = 64


def rare_inputs(design: Design, usual: Sequence[int], budget: Budget) -> Iterator[int]:
    """Further steps for a run that has had the ``usual`` ones. Each packs the input ports into an integer."""
    width, rng = len(design.input_names), random.Random(0)
    cycles = (
        min(_MOST_CYCLES, 1 + _MOST_UNROLLED // (len(design.logic.gates) + 1)) if design.register_count else 1
    )
    circuit, cones = _unrolled(design, cycles)
    runs = [
        sum(step << width * cycle for cycle, step in enumerate(usual[first : first + cycles]))
        | rng.getrandbits(design.register_count) << width * cycles
        for first in range(0, len(usual), cycles)
    ]
    seen = [set[bool]() for _ in circuit.outputs]
    _note_values(circuit, runs, seen)
    if all(len(values) == 2 for values in seen):
        return
    cnf = Cnf()
    variables = cnf.vector(circuit.input_count)
    literals = encode_circuit(cnf, circuit, variables)
    searches = min(_MOST_SEARCHES, 1 + _WORK // len(literals))
    with SatSolver(cnf.clauses) as solver:
        # A gate near the outputs goes first, since its input wakes many of those behind it.
        for gate in reversed(range(len(seen))):
            if len(seen[gate]) == 2 or (searches := searches - 1) < 0:
                continue
            literal = literals[circuit.outputs[gate]]
            if not solver.attempt(budget, _CONFLICTS, [-literal if True in seen[gate] else literal]):
                continue
            model, used = solver.model(), cones[gate]
            found = gf2.pack(variable in model for variable in variables) & used
            bits = [1 << bit for bit in range(circuit.input_count) if used >> bit & 1]
            runs = [
                (found ^ rng.choice(bits) * (turn % 3 == 2)) | rng.getrandbits(circuit.input_count) & ~used
                for turn in range(_NEIGHBOURS)
            ]
            _note_values(circuit, runs, seen)
            yield from (run >> width * cycle & (1 << width) - 1 for run in runs for cycle in range(cycles))


def longest_run(design: Design, steps: int, budget: Budget) -> list[int]:
    """Steps with some ports held, so that a counter runs on. Of many such runs, the one that moves most."""
    if not design.register_count or steps < _LEAST_HELD_STEPS:
        return []
    rng, every, ports = random.Random(0), (1 << _HOLDS) - 1, [*map(family_of, design.input_names)]
    holds = {port: (rng.getrandbits(_HOLDS), rng.getrandbits(_HOLDS)) for port in ports}
    state = [every * (value or 0) for value in design.initial or [0] * design.register_count]
    history, moved = [], [0] * design.register_count
    for step in range(steps):
        budget.check()
        inputs = [rng.getrandbits(_HOLDS) for _ in ports]
        for bit, port in enumerate(ports if step >= _OPENING_STEPS else ()):
            is_held, level = holds[port]
            inputs[bit] = inputs[bit] & ~is_held | level & is_held
        history.append(inputs)
        values = design.logic.simulate([*inputs, *state, *[0] * len(design.undefined)], every)
        state, before = values[len(design.output_names) :], state
        moved = [lanes | old ^ new for lanes, old, new in zip(moved, before, state)]
    best = max(range(_HOLDS), key=lambda lane: sum(lanes >> lane & 1 for lanes in moved))
    return [gf2.pack(lanes >> best & 1 for lanes in inputs) for inputs in history]


def _unrolled(design: Design, cycles: int) -> tuple[Circuit, list[int]]:
    """Some cycles from any state, with each gate as an output, and a mask of the inputs behind each."""
    width = len(design.input_names)
    graph = Graph(width * cycles + design.register_count)
    state = graph.inputs[width * cycles :]
    for cycle in range(cycles):
        inputs = [*graph.inputs[width * cycle :][:width], *state, *[FALSE] * len(design.undefined)]
        state = graph.include(design.logic, inputs)[len(design.output_names) :]
    cones = [0, *(1 << bit for bit in range(len(graph.inputs)))]
    for left, right in graph.fanins[graph.first_gate :]:
        cones.append(cones[left >> 1] | cones[right >> 1])
    gates = [2 * node for node in range(graph.first_gate, len(graph.fanins))]
    return graph.circuit(map(str, graph.inputs), gates), cones[graph.first_gate :]


def _note_values(circuit: Circuit, runs: Sequence[int], seen: list[set[bool]]) -> None:
    every = (1 << len(runs)) - 1
    columns = [gf2.pack(run >> bit & 1 for run in runs) for bit in range(circuit.input_count)]
    for values, lanes in zip(seen, circuit.simulate(columns, every)):
        values.update((lanes != 0, lanes == every))
