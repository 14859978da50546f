"""What a circuit file describes: gates, and perhaps registers and wires with no defined value."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, NamedTuple

from gatewright.model.algebra import gf2
from gatewright.model.circuit.gates import AND_FORMS, Circuit, Op
from gatewright.model.circuit.graph import FALSE, TRUE, Graph
from gatewright.model.circuit.netlist import Net, Netlist
from gatewright.model.circuit.ports import in_bit_order
from gatewright.runtime.errors import InputError

if TYPE_CHECKING:
    from gatewright.model.circuit.words import WordProgram

_MAX_TABLE_INPUTS = 16


class Undefined(NamedTuple):
    """A source of x: a phrase that names it, and its line."""

    cause: str
    line: int | None = None


@dataclass(frozen=True)
class Design:
    """One clock cycle of a design.

    Parameters
    ----------
    logic
        Its inputs are the input ports, then the registers, then the undefined values. Its outputs are the
        output ports, then the registers' next values. The clock is not among them.
    attributes
        The Verilog attributes of each port bit that has any.
    named_ports
        False if the file only numbers its ports.
    unnamed
        Which of ``inputs`` and ``outputs`` the file does not name, though it names the others.
    vectors
        The ports that are declared as vectors, which have a value apart from the numbers of their bits.
    arrays
        The ports whose bits are numbered otherwise than their elements, as those of ``[7:0] x [2]`` are.
    aliases
        In a flattened hierarchy: for each name of a wire, one name that all the names of that wire have here.
    parameters
        The parameters of the top module that the user has set.
    initial
        The value of each register before the first clock edge: 0, 1, or None if the file gives none. It is
        empty if no register has one.
    read_as
        What the reader inferred or could not confirm, which a verdict repeats. Often it is empty.
    program
        The steps on whole words, if the gates come from a C function.
    """

    logic: Circuit
    register_count: int = 0
    undefined: tuple[Undefined, ...] = ()
    clock: str | None = None
    attributes: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    named_ports: bool = True
    vectors: frozenset[str] = frozenset()
    falling_edge: bool = False
    aliases: Mapping[str, str] = field(default_factory=dict, compare=False)
    parameters: frozenset[str] = field(default=frozenset(), compare=False)
    initial: tuple[int | None, ...] = ()
    read_as: str = field(default="", compare=False)
    arrays: frozenset[str] = field(default=frozenset(), compare=False)
    program: "WordProgram | None" = field(default=None, compare=False, repr=False)
    unnamed: frozenset[str] = field(default=frozenset(), compare=False)

    @classmethod
    def from_netlist(
        cls,
        netlist: Netlist,
        outputs: Sequence[Net],
        output_names: Sequence[str],
        undefined: Mapping[Net, Undefined] | None = None,
        name: str = "circuit",
    ) -> "Design":
        """Cut the netlist, which is used up, at its registers."""
        stored = {net: operands[0] for net, (op, operands) in netlist.drivers.items() if op is Op.REGISTER}
        for net in [*stored, *(undefined or ())]:
            netlist.drivers.pop(net, None)
            netlist.inputs[net] = netlist.describe(net)
        next_names = [netlist.describe(net) for net in stored]
        logic = netlist.circuit([*outputs, *stored.values()], [*output_names, *next_names], name)
        initial = tuple(map(netlist.initial.get, stored)) if netlist.initial.keys() & stored else ()
        return cls(logic, len(stored), tuple((undefined or {}).values()), initial=initial)

    @classmethod
    def from_circuit(cls, circuit: "Circuit | Design") -> "Design":
        """Cut a circuit at its registers. A design is returned as it is."""
        if isinstance(circuit, Design):
            return circuit
        if not circuit.op_counts[Op.REGISTER]:
            return cls(circuit, read_as=circuit.read_as)
        netlist = _as_netlist(circuit, circuit.input_count)
        design = cls.from_netlist(netlist, circuit.outputs, circuit.output_names, name=circuit.name)
        return replace(design, read_as=circuit.read_as)

    @property
    def input_names(self) -> tuple[str, ...]:
        return self.logic.input_names[: self.logic.input_count - self.register_count - len(self.undefined)]

    @property
    def output_names(self) -> tuple[str, ...]:
        return self.logic.output_names[: len(self.logic.outputs) - self.register_count]

    def reordered(self, bit_order: str) -> "Design":
        """Return the design with its ports least significant first, given the order that they have now."""
        if bit_order == "lsb":
            return self
        return replace(self, logic=self.logic.with_ports(*self.positions_in(bit_order)))

    def positions_in(self, bit_order: str) -> tuple[list[int], list[int]]:
        """Return the positions of the inputs and outputs of `logic`, least significant ports first."""
        inputs, outputs = len(self.input_names), len(self.output_names)
        return (
            [*in_bit_order(self.input_names, bit_order), *range(inputs, self.logic.input_count)],
            [*in_bit_order(self.output_names, bit_order), *range(outputs, len(self.logic.outputs))],
        )

    def circuit(self, find_one: Callable[[Circuit], int | None] | None = None) -> Circuit:
        """Return the design as a circuit, in which each register is an `Op.REGISTER` gate.

        Parameters
        ----------
        find_one
            See `require_defined`. The default tries every input, up to 16 of them.

        Raises
        ------
        InputError
            If there is feedback, or if an undefined value can reach an output or a register.
        """
        design = self.defined(find_one)
        if not self.register_count:
            return replace(design.logic, read_as=self.read_as) if self.read_as else design.logic
        ports, outputs = len(self.input_names), len(self.output_names)
        netlist = _as_netlist(design.logic, ports)
        stored = [(Op.REGISTER, (wire,)) for wire in design.logic.outputs[outputs:]]
        netlist.drivers.update(enumerate(stored, ports))
        circuit = netlist.circuit(design.logic.outputs[:outputs], self.output_names, self.logic.name)
        notes = [
            self.read_as,
            *["a circuit without its initial values"] * any(each is not None for each in self.initial),
        ]
        notes += ["a circuit without its falling clock edge"] * self.falling_edge
        return replace(circuit, read_as=", ".join(filter(None, notes)))

    def defined(self, find_one: Callable[[Circuit], int | None] | None = None) -> "Design":
        """Put 0 for each undefined value, once it is shown that none matters. See `circuit`."""
        if not self.undefined:
            return self
        self.require_defined(find_one or _find_one_by_table)
        known = self.logic.input_count - len(self.undefined)
        netlist = _as_netlist(self.logic, known)
        netlist.drivers.update(dict.fromkeys(range(known, self.logic.input_count), (Op.ZERO, ())))
        logic = netlist.circuit(self.logic.outputs, self.logic.output_names, self.logic.name)
        return replace(self, logic=logic, undefined=())

    def require_defined(self, find_one: Callable[[Circuit], int | None]) -> None:
        """Raise `InputError` if an x can reach an output of `logic`, by the rules of three-valued logic.

        ``find_one(circuit)`` gives an input that sets some output of a circuit, or None if there is none.
        """
        if not self.undefined:
            return
        exposure = self._exposure(range(len(self.undefined)))
        if (witness := find_one(exposure)) is None:
            return
        suspects = range(len(self.undefined))
        # Each x at an output comes from some source, so one half of the suspects always explains it.
        while len(suspects) > 1:
            half = suspects[: len(suspects) // 2]
            suspects = half if self._exposure(half)(witness) else suspects[len(half) :]
        output = self.logic.output_names[next(gf2.bits(self._exposure(suspects)(witness) or 1))]
        cause, line = self.undefined[suspects[0]]
        raise InputError(f"{cause}, and that reaches {output}", line=line)

    def _exposure(self, sources: range) -> Circuit:
        """Build the circuit that tells, for each output, whether an x from these sources arrives there."""
        known = self.logic.input_count - len(self.undefined)
        graph = Graph(known)
        values = [*graph.inputs, *[FALSE] * len(self.undefined)]
        unknown = [*[FALSE] * known, *[TRUE] * len(self.undefined)]
        blamed = [*[FALSE] * known, *(int(i in sources) for i in range(len(self.undefined)))]
        for op, operands, _ in self.logic.gates:
            values.append(graph.apply(op, *[values[wire] for wire in operands]))
            passes, blame = FALSE, FALSE
            for wire in operands:
                passes, blame = graph.or_(passes, unknown[wire]), graph.or_(blame, blamed[wire])
            if passes != FALSE and op in AND_FORMS:
                for wire, complement in zip(operands, AND_FORMS[op]):
                    passes = graph.and_(passes, graph.or_(unknown[wire], values[wire] ^ complement))
            unknown.append(passes)
            blamed.append(passes if len(sources) == len(self.undefined) else graph.and_(passes, blame))
        return graph.circuit(self.logic.input_names[:known], [blamed[wire] for wire in self.logic.outputs])


def _find_one_by_table(circuit: Circuit) -> int | None:
    read = {*circuit.outputs, *(wire for gate in circuit.gates for wire in gate.operands)}
    used = [wire for wire in range(circuit.input_count) if wire in read]
    if len(used) > _MAX_TABLE_INPUTS:
        raise InputError("an x or an undriven wire is connected to an output, and may reach it")
    graph = Graph(len(used))
    literals = dict(zip(used, graph.inputs))
    outputs = graph.include(circuit, [literals.get(wire, FALSE) for wire in range(circuit.input_count)])
    for table in graph.circuit(map(str, used), outputs).truth_tables():
        if table:
            return sum(1 << used[i] for i in gf2.bits(next(gf2.bits(table))))
    return None


def _as_netlist(circuit: Circuit, input_count: int) -> Netlist:
    netlist = Netlist()
    netlist.inputs.update(enumerate(circuit.input_names[:input_count]))
    netlist.drivers.update((wire, (gate.op, gate.operands)) for wire, gate in circuit.wires())
    netlist.names.update([*circuit.wire_names.items(), *enumerate(circuit.input_names)])
    netlist.lines.update(circuit.wire_lines.items())
    return netlist
