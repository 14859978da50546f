"""Port and wire names in written files."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import count, repeat
from typing import NamedTuple

from gatewright.model.circuit.cells import instances, size_of
from gatewright.model.circuit.design import Design
from gatewright.model.circuit.gates import Cell, Circuit, Op
from gatewright.model.circuit.ports import split_bit
from gatewright.runtime.errors import InputError

#: Each Boolean gate as an expression of C, of Verilog and of the .slp format. Constants differ among them.
EXPRESSIONS: Mapping[Op, str] = {
    Op.COPY: "{}",
    Op.NOT: "~{}",
    Op.XOR: "{} ^ {}",
    Op.XNOR: "~({} ^ {})",
    Op.AND: "{} & {}",
    Op.NAND: "~({} & {})",
    Op.OR: "{} | {}",
    Op.NOR: "~({} | {})",
    Op.ANDN: "{} & ~{}",
    Op.ORN: "{} | ~{}",
}


def distinct(names: Iterable[str]) -> list[str]:
    """The names, with a number added to each repeat."""
    given = list(names)
    taken, seen, numbers = set(given), set[str](), count(1)
    for position, name in enumerate(given):
        if name in seen:
            given[position] = next(new for n in numbers if (new := f"{name}_{n}") not in taken)
            taken.add(given[position])
        seen.add(name)
    return given


def _fitted(names: list[str], clean: Callable[[str], str]) -> list[str]:
    """Distinct clean names. One that was clean already does not give way to one that was changed."""
    cleaned = [clean(name) or "_" for name in names]
    order = sorted(range(len(names)), key=lambda position: cleaned[position] != names[position])
    fitted = dict(zip(order, distinct(cleaned[position] for position in order)))
    return [fitted[position] for position in range(len(names))]


def gate_names(circuit: Circuit, ports: Iterable[str], registers: int = 0) -> list[str]:
    """t0, t1 and so on, with a longer prefix if a port is named like that."""
    stems = {split_bit(name)[0].rstrip("0123456789") for name in ports}
    prefix = next(stem for n in count() if (stem := "t" + "_" * n) not in stems)
    return [f"{prefix}{i}" for i in range(registers + len(circuit.gates))]


class WrittenRegister(NamedTuple):
    wire: int
    source: int
    initial: int | None


class NamedDesign:
    """A design with a distinct name for each wire, after ``clean`` has made the ports' names fit a format."""

    def __init__(self, circuit: Circuit | Design, clean: Callable[[str], str]) -> None:
        design = Design.from_circuit(circuit).defined()
        self.logic, self.falling_edge = design.logic, design.falling_edge
        first, last = len(design.input_names), len(design.output_names)
        ports = _fitted([*design.input_names, *design.output_names], clean)
        self.inputs, self.outputs = ports[:first], ports[first:]
        vectors = {split_bit(name)[0] for name in ports}
        self.clock = distinct([*vectors, *set(ports) - vectors, clean(design.clock or "clk") or "_"])[-1]
        self.registers = list(
            map(WrittenRegister, count(first), self.logic.outputs[last:], design.initial or repeat(None))
        )

    @cached_property
    def inner(self) -> list[str]:
        """The names of the registers and then of the gates."""
        return gate_names(self.logic, [*self.inputs, *self.outputs, self.clock], len(self.registers))


def gate_lines(
    circuit: Circuit,
    names: Sequence[str],
    templates: Mapping[Op, str],
    cell_line: Callable[[str, Cell, list[str]], str],
    library: bool = False,
) -> dict[int, str]:
    """The line that drives each wire of a file. Only some formats hold a library's cells.

    A template is given the names of the gate and of two operands, and may leave the operands out.
    ``cell_line`` is given the name of a cell's wire, the cell, and the names of its operands.
    """
    gates, first = circuit.columns, circuit.input_count
    operands = (map(names.__getitem__, wires) for wires in (gates.lefts, gates.rights))
    lines = dict(enumerate(map(str.format, gates.looked_up(templates), names[first:], *operands), first))
    if not circuit.cells:
        return lines
    outer = instances(circuit, library)
    for wire, (cell, sources) in sorted(circuit.cells.items()):
        if outer.get(wire) == (cell, sources):
            lines[wire] = cell_line(names[wire], cell, [names[source] for source in sources])
    return {wire: line for wire, line in lines.items() if wire in outer}


def assignments(
    statement: str, expressions: Mapping[Op, str], three_inputs: str
) -> tuple[dict[Op, str], Callable[[str, Cell, list[str]], str]]:
    """The last arguments of `gate_lines`, from a statement with gaps for a name and for its value.

    A three-input gate gives its table and then its operands, most significant first.
    """

    def cell_line(name: str, cell: Cell, operands: list[str]) -> str:
        return statement.format(name, three_inputs.format(cell.table, *reversed(operands)))

    return {op: statement.format("{}", value) for op, value in expressions.items()}, cell_line


def summary(circuit: Circuit, library: bool = False) -> str:
    if cells := [cell for cell, _ in circuit.cells.values() if library or not cell.name]:
        size = size_of(circuit, library)
        gates = f"cells of area {size.area:.10g}" if cells[0].name else "gates of up to three inputs"
        return f"Written by Gatewright: {size.gate_count} {gates}, depth {size.depth}."
    counts = f"{circuit.and_count} AND, {circuit.xor_count} XOR"
    return f"Written by Gatewright: {counts}, depth {circuit.depth}, AND depth {circuit.and_depth}."


def combinational(circuit: Circuit | Design, format_name: str) -> Circuit:
    """The gates of a circuit, for a format that cannot hold registers."""
    design = Design.from_circuit(circuit)
    if design.register_count:
        raise InputError(f"the circuit has registers, which a {format_name} file cannot hold")
    return design.circuit()
