"""Holding the reading of an entity to GHDL's simulator, which shares only its parser with GHDL's synthesis.

Logic of a few inputs is run on all of them. Anything else is run on random inputs, and on those that wake the
gates which random inputs leave idle. A fault of synthesis can stay hidden there if it leaves no such gate.
"""

import random
from collections.abc import Callable, Collection, Iterator, Sequence

from gatewright.formats.hdl.three_valued import Ternary, ternary_gate
from gatewright.formats.hdl.vhdl.modules import Port
from gatewright.formats.hdl.vhdl.rare_inputs import longest_run, rare_inputs
from gatewright.model.algebra import gf2
from gatewright.model.circuit.design import Design
from gatewright.model.circuit.gates import Circuit
from gatewright.model.circuit.graph import FALSE, TRUE, Graph
from gatewright.runtime.budget import Budget
from gatewright.runtime.errors import InputError

#: Logic is run on all its inputs if their number times its gates is at most this.
_EXHAUSTIVE_WORK = 1 << 27
_MOST_EXHAUSTIVE_INPUTS = 16
#: The number of random steps times the gates, and the least and most steps.
_RANDOM_WORK = 1 << 20
_LEAST_STEPS, _MOST_STEPS = 32, 2048
#: Each port keeps one density of ones for this many steps, so that resets rest and carries run far.
_STEPS_OF_ONE_DENSITY = 16
_CHANGES_OF_AN_INPUT = 32
#: Random inputs soon meet a constant that is shorter than this.
_RARE_BITS, _STEPS_OF_ONE_LITERAL = 9, 16
_DENSITIES = (0.0, 0.05, 0.5, 0.5, 0.95, 1.0)


def replay(
    design: Design,
    ports: Sequence[Port],
    literals: Collection[str],
    simulate: Callable[[list[str], bool], list[str]],
    budget: Budget,
) -> bool:
    """Compare a design with the simulator, and tell whether that covered every input.

    ``simulate`` takes a line of input bits for each step, and whether those are all. It gives a line of all
    the ports' bits for each.

    Raises
    ------
    InputError
        If an output differs.
    """
    inputs = [port.bit_names() for port in ports if port.direction == "input"]
    names = [name for port in inputs for name in port]
    gates = len(design.logic.gates) + 1
    is_exhaustive = (
        not design.register_count
        and len(names) <= _MOST_EXHAUSTIVE_INPUTS
        and gates << len(names) <= _EXHAUSTIVE_WORK
    )
    if is_exhaustive:
        stimuli = [f"{value:0{len(names)}b}" for value in range(1 << len(names))]
    else:
        stimuli = list(_random_inputs(inputs, min(max(_RANDOM_WORK // gates, _LEAST_STEPS), _MOST_STEPS)))
        stimuli += [
            *_further_lines(design, names, stimuli, budget),
            *_literal_inputs(inputs, literals, len(stimuli)),
        ]
    if names and not design.register_count:
        stimuli += _single_changes(len(names), gates)
    if design.clock:
        # The outputs are read while the clock rests, before its edge.
        place, levels = names.index(design.clock), "101" if design.falling_edge else "010"
        stimuli = [line[:place] + level + line[place + 1 :] for line in stimuli for level in levels]
    rows = simulate(stimuli, is_exhaustive)[:: 3 if design.clock else 1]
    every_bit = [name for port in ports for name in port.bit_names()]
    columns = dict(zip(every_bit, map("".join, zip(*rows)), strict=True))
    _compare(design, columns, len(rows), budget)
    return is_exhaustive


def _random_inputs(ports: Sequence[Sequence[str]], steps: int) -> Iterator[str]:
    rng = random.Random(0)
    for _ in range(steps // _STEPS_OF_ONE_DENSITY):
        densities = [density for port in ports for density in [rng.choice(_DENSITIES)] * len(port)]
        for _ in range(_STEPS_OF_ONE_DENSITY):
            yield "".join("01"[rng.random() < density] for density in densities)


def _literal_inputs(ports: Sequence[Sequence[str]], literals: Collection[str], steps: int) -> list[str]:
    """Synthesis may have dropped a comparison, and so left no gate to wake. Its constant is in the source."""
    rng, lines = random.Random(0), []
    rare = sorted(text for text in literals if len(text) >= _RARE_BITS)
    fitting = [(text, place) for text in rare for place, port in enumerate(ports) if len(port) >= len(text)]
    for text, place in rng.sample(fitting, min(len(fitting), steps // _STEPS_OF_ONE_LITERAL)):
        for _ in range(_STEPS_OF_ONE_LITERAL):
            words = ["".join(rng.choices("01", k=len(port))) for port in ports]
            words[place] = text.ljust(len(ports[place]), "0")
            lines.append("".join(words))
    return lines


def _single_changes(inputs: int, gates: int) -> Iterator[str]:
    """A process that fails to wake shows only when the input that it misses is the only one to change."""
    rng = random.Random(0)
    value = rng.getrandbits(inputs)
    for _ in range(min(max(_RANDOM_WORK // gates, _LEAST_STEPS), _MOST_STEPS, _CHANGES_OF_AN_INPUT * inputs)):
        value ^= 1 << rng.randrange(inputs)
        yield f"{value:0{inputs}b}"


def _further_lines(design: Design, names: Sequence[str], usual: Sequence[str], budget: Budget) -> list[str]:
    places = {name: place for place, name in enumerate(names)}
    bits = {name: bit for bit, name in enumerate(design.input_names)}
    steps = [gf2.pack(line[places[name]] == "1" for name in design.input_names) for line in usual]
    return [
        "".join("01"[step >> bits.get(name, len(bits)) & 1] for name in names)
        for step in (*rare_inputs(design, steps, budget), *longest_run(design, len(usual), budget))
    ]


def _compare(design: Design, columns: dict[str, str], steps: int, budget: Budget) -> None:
    def where(name: str, level: str) -> int:
        return int("".join("01"[each == level] for each in reversed(columns[name])), 2)

    every = (1 << steps) - 1
    values = _run(design, [where(name, "1") for name in design.input_names], every, budget)
    outputs = list(zip(design.output_names, values[::2], values[1::2]))
    for name, level, is_x in outputs:
        # A simulator can keep an unknown state for longer than gates do.
        unknown = 0 if design.register_count else where(name, "x")
        if wrong := (where(name, "0") & level | where(name, "1") & ~level | unknown) & ~is_x:
            step = (wrong & -wrong).bit_length() - 1
            ones = ", ".join(each for each in design.input_names if columns[each][step] == "1")
            raise InputError(
                f"GHDL's synthesis and its simulator differ: the simulator gives {columns[name][step]} "
                f"at {name}{f' in cycle {step} of a random run,' * bool(design.register_count)} when "
                f"the inputs that are 1 are: {ones[:200] or 'none'}"
            )
    for name, _, is_x in outputs:
        if is_x != every and set(columns[name]) == {"x"}:
            raise InputError(
                f"GHDL's synthesis gives {name} a value, but in its simulator it stays undefined for all "
                f"{steps} cycles of a random run; give the registers behind it a reset or an initial value"
            )


def _run(design: Design, inputs: list[int], every: int, budget: Budget) -> list[int]:
    """The rails of `_in_three_values`, with a lane for each step.

    Each pass hands the registers on to the next lane. That settles after the longest stretch with no reset.
    """
    circuit, initial = _in_three_values(design), design.initial or (None,) * design.register_count
    first = [bit for value in initial for bit in (value or 0, int(value is None))]
    state = [every * bit for bit in first]
    while True:
        budget.check()
        values = circuit.simulate([*inputs, *state], every)
        later = [
            lanes << 1 & every | bit for lanes, bit in zip(values[2 * len(design.output_names) :], first)
        ]
        if later == state:
            return values
        state = later


def _in_three_values(design: Design) -> Circuit:
    """The logic with two wires for each register and each output: its level, and whether it is x."""
    ports = len(design.input_names)
    graph = Graph(ports + 2 * design.register_count)
    values = [Ternary(literal) for literal in graph.inputs[:ports]]
    values += map(Ternary, graph.inputs[ports::2], graph.inputs[ports + 1 :: 2])
    values += [Ternary(FALSE, TRUE)] * len(design.undefined)
    for op, operands, _ in design.logic.gates:
        values.append(ternary_gate(graph, op, [values[wire] for wire in operands]))
    rails = [rail for wire in design.logic.outputs for rail in values[wire]]
    return graph.circuit(map(str, graph.inputs), rails)
