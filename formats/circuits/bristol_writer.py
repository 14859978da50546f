"""Writing Bristol Fashion."""

from itertools import count

from gatewright.formats.circuits.names import combinational
from gatewright.model.circuit.design import Design
from gatewright.model.circuit.gates import NO_WIRE, Circuit
from gatewright.model.circuit.graph import LITERAL_FORMS
from gatewright.model.circuit.ports import families
from gatewright.runtime.errors import InputError

# These are the only gates that all tools agree on: emp-tool takes EQ and EQW for INV, and MP-SPDZ skips them.
_XOR, _AND, _INV = "2 1 {} {} {} XOR", "2 1 {} {} {} AND", "1 1 {0} {2} INV"


def write_bristol(circuit: Circuit | Design) -> str:
    """Each vector of ports, such as ``a[...]`` or ``a0``, ``a1`` and so on, is one value."""
    circuit = combinational(circuit, "Bristol")
    if not circuit.input_count:
        raise InputError("a Bristol file needs an input, from which it makes its constants")
    basic = _BasicGates(circuit)
    wire_count = circuit.input_count + len(basic.rows)
    # The outputs must be the last wires.
    last, inner = dict(zip(basic.outputs, count(wire_count - len(basic.outputs)))), count()
    numbers = [str(last[wire] if wire in last else next(inner)) for wire in range(wire_count)]
    lines = [f"{len(basic.rows)} {wire_count}"]
    for names in (circuit.input_names, circuit.output_names):
        widths = [len(family) for family in families(names)]
        lines.append(" ".join(map(str, [len(widths), *widths])))
    operands = (map(numbers.__getitem__, wires) for wires in (basic.lefts, basic.rights))
    return "\n".join(
        [*lines, "", *map(str.format, basic.rows, *operands, numbers[circuit.input_count :]), ""]
    )


class _BasicGates:
    """A circuit in XOR, AND and INV gates, with a gate of its own for each output."""

    def __init__(self, circuit: Circuit) -> None:
        self.rows: list[str] = []
        self.lefts: list[int] = []
        self.rights: list[int] = []
        self._before_gates = circuit.input_count - 1
        wires, gates, add = list(range(circuit.input_count)), circuit.columns, self._add
        for (is_sum, x, y, z), left, right in zip(gates.looked_up(LITERAL_FORMS), gates.lefts, gates.rights):
            if right != NO_WIRE:
                a, b = wires[left], wires[right]
                wire = add(_XOR if is_sum else _AND, add(_INV, a) if x else a, add(_INV, b) if y else b)
            else:
                wire = add(_XOR, 0, 0) if left == NO_WIRE else wires[left]
            wires.append(add(_INV, wire) if z else wire)
        self.outputs: dict[int, None] = {}
        for wire in (wires[output] for output in circuit.outputs):
            needs_copy = wire < circuit.input_count or wire in self.outputs
            self.outputs[add(_INV, add(_INV, wire)) if needs_copy else wire] = None

    def _add(self, row: str, left: int, right: int = 0) -> int:
        self.rows.append(row)
        self.lefts.append(left)
        self.rights.append(right)
        return self._before_gates + len(self.rows)
