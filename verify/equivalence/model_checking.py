"""A machine as a question for ABC: can the one output, which tells that some pair differs, ever be 1?"""

from functools import reduce

from gatewright.formats.circuits.aiger_writer import write_binary_aiger
from gatewright.model.algebra import gf2
from gatewright.model.circuit.design import Design
from gatewright.model.circuit.gates import vector_names
from gatewright.model.circuit.graph import FALSE, TRUE, Graph
from gatewright.runtime.abc import check_sequential
from gatewright.runtime.budget import Budget
from gatewright.runtime.errors import OutOfBudgetError
from gatewright.verify.equivalence.machine import StateMachine, Trace, choice
from gatewright.verify.verdict import Verdict


def by_model_checking(
    machine: StateMachine, budget: Budget, can_give_up: bool = False
) -> tuple[Verdict, Trace | None]:
    """Return ABC's verdict, and its run if it refutes. With ``can_give_up``, a time-out is unknown."""
    variables = [node - 1 for node in machine.start.cone if node < machine.start.graph.first_gate]
    try:
        can_differ, frames = check_sequential(write_binary_aiger(_as_design(machine, variables)), budget)
    except OutOfBudgetError:
        if not can_give_up:
            raise
        return Verdict.UNKNOWN, None
    if not can_differ:
        return Verdict.UNKNOWN if can_differ is None else Verdict.PROVED, None
    start = sum(int(bit) << variable for variable, bit in zip(variables, frames[0][machine.input_count :]))
    return Verdict.REFUTED, Trace(
        start, [gf2.pack(map(int, frame[: machine.input_count])) for frame in frames]
    )


def _as_design(machine: StateMachine, variables: list[int]) -> Design:
    """Return the machine as a design whose registers all start at 0, as ABC requires.

    A register that starts at 1 is stored inverted. The variables of the start are further inputs, which
    count only in cycle 0, and one more register tells that cycle from the others. ABC needs at least one
    input.
    """
    ports = machine.input_count + len(variables) + 1
    graph = Graph(ports + machine.register_count + 1)
    *stored, is_running = graph.inputs[ports:]
    given = dict(zip(variables, graph.inputs[machine.input_count :]))
    start = machine.start.copy(graph, [given.get(i, FALSE) for i in range(len(machine.start.graph.inputs))])
    state = [
        own ^ first if first <= TRUE else choice(graph, is_running, first, own)
        for own, first in zip(stored, start)
    ]
    following, pairs = machine.split(machine.step.copy(graph, [*state, *graph.inputs[: machine.input_count]]))
    differs = reduce(graph.or_, (graph.xor(*pair) for pair in pairs), FALSE)
    results = [differs, *(value ^ (first == TRUE) for value, first in zip(following, start)), TRUE]
    logic = graph.circuit(vector_names("x", len(graph.inputs)), results)
    return Design(logic, len(stored) + 1, initial=(0,) * (len(stored) + 1))
