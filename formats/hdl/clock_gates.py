"""Registers behind a latch-based clock gate, as registers with an enable.

A cycle has two phases: before the clock's edge and after it. The logic between the clock and a register is
evaluated in both, with the latches passing their values from the first to the second, and with other data in
each. It is a clock gate if the register's pin rests in the first phase, and if what it does in the second is
decided by the data of the first alone. Then it cannot glitch, and that function of the data is the enable.
"""

from collections.abc import Iterator

from gatewright.formats.hdl.draft import Draft
from gatewright.formats.hdl.three_valued import Ternary, evaluate
from gatewright.model.circuit.cones import reachable
from gatewright.model.circuit.gates import Op
from gatewright.model.circuit.graph import FALSE, Graph
from gatewright.model.circuit.netlist import Net

_MOST_VARIABLES = 16


def replace_clock_gates(draft: Draft) -> None:
    """Other derived clocks are left as they are, to be refused."""
    # An asynchronous reset changes what a register shows, and that is what it keeps while its clock rests.
    netlist, shown = draft.netlist, {register: net for net, register in draft.registers.items()}
    users: dict[tuple[Net, bool], list[Net]] = {}
    for register, edge in draft.clocks.items():
        users.setdefault(edge, []).append(register)
    # The many pins behind one gate are copies of one net.
    found: dict[tuple[Net, bool], tuple[Net, tuple[Net, bool]] | None] = {}
    for (pin, rising), registers in users.items():
        seen = set()
        while netlist.drivers.get(pin, (None,))[0] is Op.COPY and pin not in seen:
            seen.add(pin)
            pin = netlist.drivers[pin][1][0]
        if (pin, rising) not in found:
            found[pin, rising] = next(_readings(draft, pin, rising), None)
        if gate := found[pin, rising]:
            enable, clock = gate
            for register in registers:
                arms = (
                    netlist.gate(Op.ANDN, shown[register], enable),
                    netlist.gate(Op.AND, *netlist.drivers[register][1], enable),
                )
                netlist.drivers[register] = Op.REGISTER, (netlist.gate(Op.OR, *arms),)
                draft.clocks[register] = clock
    gates = [(pin, gate[1][0]) for (pin, _), gate in found.items() if gate]
    for source in {source for _, source in gates}:
        _forget(draft, draft.logic_behind(pin for pin, own in gates if own == source), source)


def _readings(draft: Draft, pin: Net, rising: bool) -> Iterator[tuple[Net, tuple[Net, bool]]]:
    """The enable, and the clock with its edge, for each input that the pin is a gated form of."""
    cone = draft.logic_behind([pin])
    latches = {net: held for net, held in draft.latches.items() if net in cone}
    for clock in [net for net in draft.netlist.inputs if net in cone] if latches else ():
        tree = _driven_by(draft, clock, cone)
        inner = {operand for net in tree - {clock} for operand in draft.netlist.drivers[net][1]} - tree
        data = sorted((net for net in inner - {*latches.values()} if _varies(draft, net)), key=str)
        held = {net: latches[net] for net in latches if net in tree}
        if 2 * len(data) + len(held) <= _MOST_VARIABLES and not _combines_latches(draft, clock, tree):
            for edge in 1, 0:
                if (enable := _enable(draft, pin, rising, (clock, edge), data, held)) is not None:
                    yield enable, (clock, bool(edge))


def _driven_by(draft: Draft, clock: Net, cone: set[Net]) -> set[Net]:
    readers: dict[Net, list[Net]] = {}
    for net in cone - draft.clocks.keys() - draft.netlist.inputs.keys():
        for operand in draft.netlist.drivers.get(net, (None, ()))[1]:
            readers.setdefault(operand, []).append(net)
    return reachable([clock], lambda net: readers.get(net, ()))


def _combines_latches(draft: Draft, clock: Net, tree: set[Net]) -> bool:
    """Such a gate is logic that can leak, and the enable that replaces the tree may not have it."""
    behind = tree - _driven_by(draft, clock, tree - draft.latches.keys())
    return any(
        sum(_varies(draft, each) for each in draft.netlist.drivers[net][1]) > 1
        for net in behind - draft.latches.keys()
    )


def _varies(draft: Draft, net: Net) -> bool:
    return any(map(draft.is_leaf, draft.logic_behind([net])))


def _enable(
    draft: Draft, pin: Net, rising: bool, clock: tuple[Net, int], data: list[Net], held: dict[Net, Net]
) -> Net | None:
    graph, count = Graph(2 * len(data) + len(held)), len(data)
    before = {net: Ternary(literal) for net, literal in zip(data, graph.inputs)}
    before |= {net: Ternary(literal) for net, literal in zip(held.values(), graph.inputs[2 * count :])}
    before[clock[0]] = Ternary(1 - clock[1])
    evaluate(draft, [pin, *held], graph, before)
    after = {net: Ternary(literal) for net, literal in zip(data, graph.inputs[count:])}
    after |= {kept: before[latch] for latch, kept in held.items()} | {clock[0]: Ternary(clock[1])}
    evaluate(draft, [pin], graph, after)
    levels = [phase[pin].level ^ (not rising) for phase in (before, after)]
    circuit = graph.circuit(map(str, graph.inputs), levels)
    at_rest, table = circuit.truth_tables()
    # The table repeats if it depends on the first variables alone.
    if at_rest or table != sum(
        table % (1 << (1 << count)) << start for start in range(0, 1 << len(graph.inputs), 1 << count)
    ):
        return None
    small = Graph(count)
    _, literal = small.include(circuit, [*small.inputs, *[FALSE] * (count + len(held))])
    return draft.include(small.circuit(map(str, data), [literal]), data)[0]


def _forget(draft: Draft, cone: set[Net], clock: Net) -> None:
    """The gates' own wires, and their copies, now drive nothing. They are no probes and no faults."""
    netlist = draft.netlist
    copies: dict[Net, list[Net]] = {}
    for net, (op, operands) in netlist.drivers.items():
        if op is Op.COPY:
            copies.setdefault(operands[0], []).append(net)
    for net in reachable(_driven_by(draft, clock, cone) - {clock}, lambda net: copies.get(net, ())):
        netlist.names.pop(net, None)
        draft.cell_pins.discard(net)
