"""The one circuit type: an immutable list of gates in topological order.

Wires are numbered. The inputs come first, and gate i drives wire ``len(inputs) + i``.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from itertools import count, repeat
from numbers import Integral
from typing import Any, NamedTuple, TypeVar, overload

from gatewright.model.algebra.truth_tables import all_ones, input_tables
from gatewright.runtime.errors import InputError

# Any type with &, | and ^: integers, arrays, solver terms.
Signal = TypeVar("Signal")


class Op(StrEnum):
    ZERO = "zero"
    ONE = "one"
    COPY = "copy"
    NOT = "not"
    XOR = "xor"
    XNOR = "xnor"
    AND = "and"
    NAND = "nand"
    OR = "or"
    NOR = "nor"
    #: left & ~right
    ANDN = "andn"
    #: left | ~right
    ORN = "orn"
    #: A pipeline register. It computes a copy, and it stops glitches.
    REGISTER = "register"
    #: Over GF(2^n) only: the element ``values[0]``.
    CONSTANT = "constant"
    #: Over GF(2^n) only: the GF(2)-linear map that sends bit i to ``values[i]``.
    LINEAR = "linear"
    #: Over GF(2^n) only: ``values[operand]``.
    TABLE = "table"


#: Each of these is one AND up to complements, written (left, right, result): a 1 marks a complement.
AND_FORMS: Mapping[Op, tuple[int, int, int]] = {
    Op.AND: (0, 0, 0),
    Op.NAND: (0, 0, 1),
    Op.OR: (1, 1, 1),
    Op.NOR: (1, 1, 0),
    Op.ANDN: (0, 1, 0),
    Op.ORN: (1, 0, 1),
}
XOR_OPS = frozenset({Op.XOR, Op.XNOR})
#: The gates that count towards size and depth.
LOGIC_OPS = frozenset({*AND_FORMS, *XOR_OPS, Op.NOT})

#: What each Boolean gate computes, from the all-ones signal and its operands.
BOOLEAN_FUNCTIONS: Mapping[Op, Callable[..., Any]] = {
    Op.ZERO: lambda ones: ones ^ ones,
    Op.ONE: lambda ones: ones,
    Op.COPY: lambda ones, a: a,
    Op.REGISTER: lambda ones, a: a,
    Op.NOT: lambda ones, a: a ^ ones,
    Op.XOR: lambda ones, a, b: a ^ b,
    Op.XNOR: lambda ones, a, b: a ^ b ^ ones,
    Op.AND: lambda ones, a, b: a & b,
    Op.NAND: lambda ones, a, b: (a & b) ^ ones,
    Op.OR: lambda ones, a, b: a | b,
    Op.NOR: lambda ones, a, b: (a | b) ^ ones,
    Op.ANDN: lambda ones, a, b: a & (b ^ ones),
    Op.ORN: lambda ones, a, b: a | (b ^ ones),
}
ARITY: Mapping[Op, int] = {
    **dict.fromkeys(Op, 1),
    **dict.fromkeys((Op.ZERO, Op.ONE, Op.CONSTANT), 0),
    **dict.fromkeys((*AND_FORMS, *XOR_OPS), 2),
}


def _on_two_operands(function: Callable[..., Any], arity: int) -> Callable[[Any, Any, Any], Any]:
    return function if arity == 2 else lambda ones, *operands: function(ones, *operands[:arity])


_ON_TWO_OPERANDS = {op: _on_two_operands(function, ARITY[op]) for op, function in BOOLEAN_FUNCTIONS.items()}


class Gate(NamedTuple):
    """Over GF(2^n), XOR adds and AND multiplies."""

    op: Op
    operands: tuple[int, ...] = ()
    values: tuple[int, ...] = ()


#: `GateColumns` stores a gate's kind as its place in this list.
OPS = tuple(Op)
CODES: Mapping[Op, int] = {op: code for code, op in enumerate(OPS)}
#: What `GateColumns` has in place of a missing operand. As an index, it reaches a spare item after the wires.
NO_WIRE = -1


class GateColumns(Sequence[Gate]):
    """Gates as three arrays, in which one takes 9 bytes and not 200. It equals the tuple of its gates.

    Whoever makes one sees to it that each gate reads earlier wires only. The `Gate` objects are made when
    the first is asked for, so code that must be fast on millions of gates reads the arrays.
    """

    def __init__(self, codes: bytes, lefts: Sequence[int], rights: Sequence[int]) -> None:
        self.codes, self.lefts, self.rights = codes, lefts, rights

    @classmethod
    def of(cls, gates: Sequence[Gate]) -> "GateColumns":
        """Return the kinds and the operands of any gates. Their ``values`` are left out."""
        if isinstance(gates, cls):
            return gates
        return cls(
            bytes([CODES[gate[0]] for gate in gates]),
            [operands[0] if operands else NO_WIRE for _, operands, _ in gates],
            [operands[1] if len(operands) == 2 else NO_WIRE for _, operands, _ in gates],
        )

    def looked_up(self, table: Mapping[Op, Signal]) -> Iterator[Signal]:
        """Yield the entry for each gate's kind."""
        entries = {code: table[op] for code, op in enumerate(OPS) if code in self.codes}
        return map(entries.__getitem__, self.codes)

    @cached_property
    def _gates(self) -> tuple[Gate, ...]:
        operands = [
            (left, right) if right >= 0 else (left,) if left >= 0 else ()
            for left, right in zip(self.lefts, self.rights)
        ]
        return tuple(map(Gate._make, zip(map(OPS.__getitem__, self.codes), operands, repeat(()))))

    @overload
    def __getitem__(self, index: int) -> Gate: ...
    @overload
    def __getitem__(self, index: slice) -> tuple[Gate, ...]: ...
    def __getitem__(self, index: int | slice) -> Gate | tuple[Gate, ...]:
        return self._gates[index]

    def __len__(self) -> int:
        return len(self.codes)

    def __iter__(self) -> Iterator[Gate]:
        return iter(self._gates)

    def __eq__(self, other: object) -> bool:
        return self._gates == other

    def __hash__(self) -> int:
        return hash(self._gates)

    def __repr__(self) -> str:
        return f"<{len(self)} gates>"


class Cell(NamedTuple):
    """A kind of gate with up to four inputs. Bit x of ``table`` is its value where input i is bit i of x."""

    table: int
    arity: int
    #: A cell of a library has a name, an area, and names for its inputs and then its output.
    name: str = ""
    area: float = 1.0
    pins: tuple[str, ...] = ()


class Instance(NamedTuple):
    """A cell, and the wire at each of its inputs."""

    cell: Cell
    operands: tuple[int, ...]


@dataclass(frozen=True, repr=False)
class Circuit:
    """A circuit without feedback.

    Parameters
    ----------
    input_names, output_names
        One name per bit, least significant first. Bit i of a vector ``x`` is called ``x[i]``.
    outputs
        The wire of each output. It may be an input, and it may repeat.
    wire_names, wire_lines
        What a source file called a wire, and on which line. They serve messages only.
    cells
        The wires that a three-input gate or a library cell drives. The gates spell out each such cell, so
        only code that writes or counts cells looks at this.
    read_as
        For an operand from a file: what its reader inferred, which a verdict repeats.
    """

    input_names: tuple[str, ...]
    gates: tuple[Gate, ...] | GateColumns
    outputs: tuple[int, ...]
    output_names: tuple[str, ...]
    name: str = field(default="circuit", compare=False)
    wire_names: Mapping[int, str] = field(default_factory=dict, compare=False)
    wire_lines: Mapping[int, int] = field(default_factory=dict, compare=False)
    cells: Mapping[int, Instance] = field(default_factory=dict, compare=False)
    read_as: str = field(default="", compare=False)

    def __post_init__(self) -> None:
        for wire, (op, operands, _) in () if isinstance(self.gates, GateColumns) else self.wires():
            # No gate has more than two operands, so the first and the last are all of them.
            if len(operands) != ARITY[op] or (operands and not (0 <= operands[0] < wire > operands[-1] >= 0)):
                raise InputError(f"wire {wire}: {op} needs {ARITY[op]} earlier wires, not {operands}")
        if len(self.outputs) != len(self.output_names):
            raise InputError(f"{len(self.outputs)} outputs have {len(self.output_names)} names")
        if not all(0 <= wire < self.wire_count for wire in self.outputs):
            raise InputError("an output is not a wire of the circuit")

    def __repr__(self) -> str:
        shape = f"{self.input_count} inputs, {len(self.outputs)} outputs"
        return f"<Circuit {self.name!r}: {shape}, {self.and_count} AND, {self.xor_count} XOR>"

    def _repr_svg_(self) -> str | None:
        """A notebook calls this, and shows the plain repr for None."""
        from gatewright.model.circuit.drawing import MOST_WIRES, drawn

        return drawn(self) if self.wire_count + len(self.outputs) <= MOST_WIRES else None

    @property
    def input_count(self) -> int:
        return len(self.input_names)

    @property
    def wire_count(self) -> int:
        return self.input_count + len(self.gates)

    def wires(self) -> Iterator[tuple[int, Gate]]:
        """Each gate, after the wire that it drives."""
        return enumerate(self.gates, self.input_count)

    def wire_name(self, wire: int) -> str:
        return self.input_names[wire] if wire < self.input_count else self.wire_names.get(wire, f"#{wire}")

    @cached_property
    def columns(self) -> GateColumns:
        return GateColumns.of(self.gates)

    @cached_property
    def op_counts(self) -> Counter[Op]:
        codes = self.columns.codes
        return Counter({op: codes.count(code) for code, op in enumerate(OPS) if code in codes})

    @property
    def and_count(self) -> int:
        """Every two-input gate that is not affine: AND, OR and their complemented forms."""
        return sum(self.op_counts[op] for op in AND_FORMS)

    @property
    def xor_count(self) -> int:
        """XOR and XNOR gates."""
        return sum(self.op_counts[op] for op in XOR_OPS)

    @property
    def gate_count(self) -> int:
        """Two-input gates and inverters."""
        return sum(self.op_counts[op] for op in LOGIC_OPS)

    @cached_property
    def depth(self) -> int:
        """The most two-input gates and inverters on a path to an output."""
        return self._deepest_output(LOGIC_OPS)

    @cached_property
    def and_depth(self) -> int:
        return self._deepest_output(frozenset(AND_FORMS))

    @property
    def and_size(self) -> tuple[int, int, int, int]:
        """What circuits with few ANDs are ranked by: their ANDs, XORs, AND depth and depth."""
        return self.and_count, self.xor_count, self.and_depth, self.depth

    def levels(self, counted: frozenset[Op]) -> list[int]:
        """For each wire, the most gates of the counted kinds on a path that ends in it."""
        levels, gates = [0] * (self.wire_count + 1), self.columns
        steps = gates.looked_up({op: int(op in counted) for op in Op})
        for wire, step, left, right in zip(count(self.input_count), steps, gates.lefts, gates.rights):
            a, b = levels[left], levels[right]
            levels[wire] = (a if a > b else b) + step
        levels.pop()
        return levels

    def _deepest_output(self, counted: frozenset[Op]) -> int:
        levels = self.levels(counted)
        return max((levels[wire] for wire in self.outputs), default=0)

    def signals(self, inputs: Sequence[Signal], ones: Signal) -> list[Signal]:
        """The value of every wire of a Boolean circuit, in as many lanes as ``ones`` has."""
        if len(inputs) != self.input_count:
            raise InputError(f"the circuit has {self.input_count} inputs, not {len(inputs)}")
        values, gates = list(inputs), self.columns
        values += repeat(ones, len(gates) + 1)
        functions = gates.looked_up(_ON_TWO_OPERANDS)
        for wire, function, left, right in zip(count(self.input_count), functions, gates.lefts, gates.rights):
            values[wire] = function(ones, values[left], values[right])
        values.pop()
        return values

    def simulate(self, inputs: Sequence[Signal], ones: Signal) -> list[Signal]:
        """The outputs, in as many lanes as ``ones`` has."""
        values = self.signals(inputs, ones)
        return [values[wire] for wire in self.outputs]

    def __call__(self, value: int) -> int:
        """The output for one input, both packed least significant bit first.

        Raises
        ------
        InputError
            If the value is negative, is no whole number or has more bits than the circuit has inputs.
        """
        if not isinstance(value, Integral) or (value := int(value)) >> self.input_count:
            raise InputError(f"the input is a whole number from 0 to 2^{self.input_count} - 1, not {value!r}")
        outputs = self.simulate([value >> i & 1 for i in range(self.input_count)], 1)
        return sum(bit << i for i, bit in enumerate(outputs))

    def truth_tables(self) -> list[int]:
        """The outputs on all inputs. The size is exponential in the number of inputs."""
        return self.simulate(input_tables(self.input_count), all_ones(self.input_count))

    def pruned(self) -> "Circuit":
        """The circuit without the gates that reach no output."""
        is_live, gates = [False] * (self.wire_count + 1), self.columns
        gate_wires = range(self.input_count, self.wire_count)
        for wire in self.outputs:
            is_live[wire] = True
        for wire, left, right in zip(reversed(gate_wires), reversed(gates.lefts), reversed(gates.rights)):
            if is_live[wire]:
                is_live[left] = is_live[right] = True
        kept = [wire for wire in gate_wires if is_live[wire]]
        return self if len(kept) == len(self.gates) else self.renumbered(range(self.input_count), kept)

    def with_ports(self, inputs: Sequence[int], outputs: Sequence[int]) -> "Circuit":
        """The circuit with its inputs permuted and its outputs picked, both given by their positions."""
        picked = replace(
            self,
            outputs=tuple(self.outputs[i] for i in outputs),
            output_names=tuple(self.output_names[i] for i in outputs),
        )
        return picked.renumbered(inputs, range(self.input_count, self.wire_count))

    def renumbered(self, inputs: Sequence[int], gate_wires: Sequence[int]) -> "Circuit":
        """The circuit with only these inputs and gates, in this order."""
        moved = {old: new for new, old in enumerate([*inputs, *gate_wires])}
        gates = (self.gates[wire - self.input_count] for wire in gate_wires)
        return Circuit(
            tuple(self.input_names[wire] for wire in inputs),
            tuple(
                Gate(op, tuple([moved[wire] for wire in operands]), values) for op, operands, values in gates
            ),
            tuple(moved[wire] for wire in self.outputs),
            self.output_names,
            self.name,
            {moved[wire]: name for wire, name in self.wire_names.items() if wire in moved},
            {moved[wire]: line for wire, line in self.wire_lines.items() if wire in moved},
            {
                moved[wire]: Instance(cell, tuple([moved[operand] for operand in operands]))
                for wire, (cell, operands) in self.cells.items()
                if moved.keys() >= {wire, *operands}
            },
        )


def vector_names(name: str, width: int) -> tuple[str, ...]:
    return tuple(f"{name}[{i}]" for i in range(width))
