"""One reading of a design, before it is checked and cut at its registers."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from gatewright.formats.circuits.clocks import mixed_with_clocks, remove_clock, steps_on_falling_edge
from gatewright.model.circuit.cones import reachable
from gatewright.model.circuit.design import Design, Undefined
from gatewright.model.circuit.gates import Circuit, Op
from gatewright.model.circuit.netlist import CELL_WIRE, Net, Netlist
from gatewright.runtime.errors import InputError


class Fault(NamedTuple):
    """What is wrong with a net. ``{}`` in the cause stands for the name of the nearest named wire."""

    cause: str
    line: int | None = None
    #: None for the main file.
    file: str | None = None


UNDRIVEN = Fault("wire {} has no driver")


class Draft:
    """Gates and registers with all their names. A net with a fault has a driver only as a placeholder."""

    def __init__(self, name: str) -> None:
        self.name, self.netlist = name, Netlist()
        self.outputs: list[Net] = []
        self.output_names: list[str] = []
        #: The nets of each named signal, least significant first.
        self.signals: dict[str, Sequence[Net]] = {}
        #: The register behind each net that shows one. The two differ if it has an asynchronous reset.
        self.registers: dict[Net, Net] = {}
        #: For each register, its clock pin and whether it steps on the rising edge.
        self.clocks: dict[Net, tuple[Net, bool]] = {}
        #: The nets that are x. One is an error only if some input lets it through to an output.
        self.undefined: dict[Net, Fault] = {}
        #: The nets with no meaning here. One is an error if it is connected to an output.
        self.unsupported: dict[Net, Fault] = {}
        #: For each latch, the net that stands for the value that it holds. That net is undefined.
        self.latches: dict[Net, Net] = {}
        self.declared: dict[Net, int | None] = {}
        #: The file in which a net is declared, if that is known and may be another than the main one.
        self.files: dict[Net, str | None] = {}
        self.attributes: dict[str, dict[str, str]] = {}
        self.vectors: set[str] = set()
        self.cell_pins: set[Net] = set()
        self.cell_gates: set[Net] = set()
        #: The conditions that choose between equal values. As written they are logic, and so can leak.
        self.idle_selectors: Collection[Net] = ()
        #: What is assigned to the variables that blocks declare, with their names. Yosys may drop it.
        self.block_values: dict[Net, str] = {}
        self._reader_of: dict[Net, Net] = {}

    def design(self, keep_unused: bool) -> Design:
        """The design. This uses the draft up."""
        netlist, outputs = self.netlist, self.outputs
        live = self.trace(outputs)
        # A wire that reaches no output can still leak.
        watched = netlist.reach([*outputs, *netlist.names]) if keep_unused else live
        clock_tree = netlist.reach(pin for net, (pin, _) in self.clocks.items() if net in watched)
        self.require_supported(watched | clock_tree)
        for net in sorted(self.latches.keys() & watched, key=str) if keep_unused else ():
            self.trace([*netlist.names])
            raise self.error(net, Fault("wire {} is a latch: on some path through a block it gets no value"))
        undefined = {net: self.source_of_x(net) for net in sorted(filter(self.is_x, live), key=str)}
        if keep_unused:
            live |= self._unused_nets(live)
        clocks = {net: pin for net, pin in self.clocks.items() if net in live}
        for shown, register in self.registers.items():
            if register in clocks:
                netlist.names[register] = netlist.describe(self._nearest_named(shown))
        falling_edge = steps_on_falling_edge(netlist, clocks)
        clock = remove_clock(netlist, clocks, outputs) or self._idle_clock(live)
        netlist.drivers = {net: driver for net, driver in netlist.drivers.items() if net in live}
        netlist.absorb_inverters(outputs)
        if keep_unused:
            self._mark_gates_inside_cells()
        aliases = netlist.aliases() if keep_unused else {}
        return replace(
            Design.from_netlist(netlist, outputs, self.output_names, undefined, self.name),
            aliases=aliases,
            clock=clock,
            attributes=self.attributes,
            vectors=frozenset(self.vectors),
            falling_edge=falling_edge,
        )

    def trace(self, roots: Sequence[Net]) -> set[Net]:
        """The nets behind the roots. From now on a fault is blamed on a wire that lies on the way to them."""
        live, drivers = self.netlist.reach(roots), self.netlist.drivers
        self._reader_of = {pin: net for net, (_, pins) in drivers.items() if net in live for pin in pins}
        return live

    def hide(self, subroutines: Collection[str]) -> None:
        """Unname the variables of these functions and tasks, which all their calls share."""
        prefixes = tuple(f"{name}." for name in subroutines)
        for name in [name for name in self.signals if name.startswith(prefixes) or "::" in name]:
            for net in self.signals.pop(name):
                self.netlist.names.pop(net, None)

    def is_x(self, net: Net) -> bool:
        return net in self.undefined or (net not in self.netlist.drivers and net not in self.netlist.inputs)

    def is_leaf(self, net: Net) -> bool:
        """Whether no gates give the net its value."""
        return net in self.netlist.inputs or net in self.clocks or self.is_x(net) or net in self.unsupported

    def logic_behind(self, roots: Iterable[Net]) -> set[Net]:
        """The nets that the roots depend on within one cycle."""
        return reachable(roots, lambda net: () if self.is_leaf(net) else self.netlist.drivers[net][1])

    def cut_feedback(self, net: Net) -> None:
        """Make x of the value that a variable keeps when no item of a case matches.

        In an ``always_comb``, Yosys builds a loop for it and no latch, even if some item always matches.
        """
        drivers, names = self.netlist.drivers, self.netlist.names

        def operands(each: Net) -> Sequence[Net]:
            return () if self.is_leaf(each) else drivers[each][1]

        copies = reachable(
            [net], lambda each: operands(each) if drivers.get(each, (None,))[0] is Op.COPY else ()
        )
        block = reachable([net], lambda each: operands(each) if each in copies or each not in names else ())
        for gate in sorted(block - names.keys(), key=str):
            if not copies.isdisjoint(operands(gate)) and not (gate in copies and drivers[gate][0] is Op.COPY):
                self.undefined[kept := self.netlist.gate(Op.ZERO)] = Fault("wire {} is a latch")
                drivers[gate] = (
                    drivers[gate][0],
                    tuple(kept if each in copies else each for each in operands(gate)),
                )

    def include(self, circuit: Circuit, inputs: Sequence[Net]) -> list[Net]:
        """Add the gates of a circuit, and return the nets of its outputs."""
        nets = list(inputs)
        for op, operands, _ in circuit.gates:
            nets.append(self.netlist.gate(op, *(nets[wire] for wire in operands)))
        return [nets[wire] for wire in circuit.outputs]

    def require_supported(self, nets: set[Net]) -> None:
        for net, fault in self.unsupported.items():
            if net in nets:
                raise self.error(net, fault)

    def source_of_x(self, net: Net) -> Undefined:
        error = self.error(net, self.undefined.get(net, UNDRIVEN))
        return Undefined(f"in {error}" if error.file else error.cause, None if error.file else error.line)

    def error(self, net: Net, fault: Fault) -> InputError:
        named, lines = self._nearest_named(net), self.netlist.lines
        line = fault.line or lines.get(net) or lines.get(named) or self.declared.get(named)
        file = fault.file if fault.line else fault.file or self.files.get(named)
        return InputError(fault.cause.replace("{}", self.netlist.describe(named), 1), file, line)

    def _mark_gates_inside_cells(self) -> None:
        """A cell's function is spelt in several gates, of which only those at its pins are real wires."""
        drivers, at_pins = self.netlist.drivers, set[Net]()
        for net in self.cell_pins:
            while net in drivers and net not in at_pins:
                at_pins.add(net)
                net = drivers[net][1][0] if drivers[net][0] is Op.COPY else net
        for net in self.cell_gates & drivers.keys() - at_pins:
            if drivers[net][0] not in (Op.COPY, Op.REGISTER):
                self.netlist.names.setdefault(net, CELL_WIRE)

    def _idle_clock(self, live: set[Net]) -> str | None:
        """An input that only clocks registers which reach no output is still no data input."""
        for net, _ in self.clocks.values():
            for source in self.netlist.reach([net]) - live:
                if source in self.netlist.inputs:
                    return self.netlist.inputs.pop(source)
        return None

    def _unused_nets(self, live: set[Net]) -> set[Net]:
        """The named wires and cells' pins, used or not, and the gates behind them. An x there counts as 0."""
        netlist = self.netlist
        kept = netlist.reach((netlist.names.keys() | self.cell_pins) & netlist.drivers.keys())
        for net in sorted(kept - live - netlist.drivers.keys() - netlist.inputs.keys(), key=str):
            netlist.drive(net, Op.ZERO, ())
        clocked, mixed = mixed_with_clocks(netlist, (net for net, _ in self.clocks.values()))
        for net in sorted(kept & mixed - live, key=str):
            raise self.error(net, Fault("wire {} mixes the clock with data"))
        return kept - clocked

    def _nearest_named(self, net: Net) -> Net:
        """The net itself if it has a name, or else a named one that it feeds."""
        seen = set()
        while net not in self.netlist.names and net in self._reader_of and net not in seen:
            seen.add(net)
            net = self._reader_of[net]
        return net
