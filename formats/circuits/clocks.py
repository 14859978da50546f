"""The check that a netlist's registers all step together."""

from collections.abc import Iterable, Mapping

from gatewright.model.circuit.cones import reachable
from gatewright.model.circuit.gates import Op
from gatewright.model.circuit.netlist import Net, Netlist
from gatewright.runtime.errors import InputError

_BUFFERS = (Op.COPY, Op.NOT)


def remove_clock(
    netlist: Netlist, clocks: Mapping[Net, tuple[Net, bool]], outputs: Iterable[Net]
) -> str | None:
    """Take the one clock out of the inputs, and return its name.

    Parameters
    ----------
    clocks
        For each register, its clock pin and whether it steps on the rising edge.
    """
    edges = {_source(netlist, register, *pin): register for register, pin in clocks.items()}
    if not edges:
        return None
    if len(edges) > 1:
        found = [
            f"{netlist.describe(register)} on {'posedge' if rising else 'negedge'} {netlist.inputs[net]}"
            for (net, rising), register in edges.items()
        ]
        cause = f"there is more than one clock: {found[0]}, but {found[1]}"
        raise InputError(cause, line=netlist.lines.get(list(edges.values())[1]))
    ((clock, _),) = edges
    if clock in netlist.reach([*outputs, *clocks]):
        raise InputError(f"the clock {netlist.inputs[clock]} is also used as data")
    # What is left of the clock tree feeds nothing.
    for net in netlist.dependants([clock]):
        netlist.drivers.pop(net, None)
    return netlist.inputs.pop(clock)


def mixed_with_clocks(netlist: Netlist, pins: Iterable[Net]) -> tuple[set[Net], set[Net]]:
    """The nets that depend on the input behind one of these pins, and those that mix it with another."""
    drivers = netlist.drivers
    wires = reachable(pins, lambda net: drivers[net][1] if drivers.get(net, (None,))[0] in _BUFFERS else ())
    clocked, mixed = set[Net](), set[Net]()
    for clock in wires & netlist.inputs.keys():
        clocked |= (own := netlist.dependants([clock]))
        mixed |= own & netlist.dependants(netlist.inputs.keys() - {clock})
    return clocked, mixed


def steps_on_falling_edge(netlist: Netlist, clocks: Mapping[Net, tuple[Net, bool]]) -> bool:
    return not all(_source(netlist, register, *pin)[1] for register, pin in clocks.items())


def _source(netlist: Netlist, register: Net, net: Net, rising: bool) -> tuple[Net, bool]:
    seen = set()
    while net not in netlist.inputs:
        op, operands = netlist.drivers.get(net, (None, ()))
        if op not in _BUFFERS or net in seen:
            cause = (
                f"the clock of register {netlist.describe(register)} is gated or derived, "
                "and not by a latch-based clock gate"
            )
            raise InputError(cause, line=netlist.lines.get(register))
        seen.add(net)
        net, rising = operands[0], rising ^ (op is Op.NOT)
    return net, rising
