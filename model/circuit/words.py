"""A function on words of up to 64 bits, as the list of steps that one call of it takes.

This is what a C function is read into. Loops are unrolled, but their rounds are marked, so that a compiler
can roll them up again. All words are unsigned.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from gatewright.model.algebra import gf2
from gatewright.model.circuit.cones import reachable
from gatewright.model.circuit.gates import Circuit
from gatewright.model.circuit.graph import FALSE, Graph


class WordOp(Enum):
    #: The input bits from ``number`` upwards.
    INPUT = auto()
    CONSTANT = auto()
    #: Given one operand, these three take ``number`` as the other.
    XOR = auto()
    AND = auto()
    ADD = auto()
    #: To the left by ``number`` bits, or to the right if that is negative.
    SHIFT = auto()
    #: An entry of the table with this ``number``.
    LOOKUP = auto()


class WordStep(NamedTuple):
    op: WordOp
    #: The positions of earlier steps.
    operands: tuple[int, ...]
    number: int
    #: The bits that can be 1. A shift or a sum is cut down to them.
    support: int


class WordTable(NamedTuple):
    #: The bits of the operand that form the index, from the lowest.
    index_bits: tuple[int, ...]
    entries: tuple[int, ...]


class WordPort(NamedTuple):
    """A parameter or the result of the function: ``length`` words of ``width`` bits."""

    name: str
    width: int
    length: int


@dataclass(frozen=True)
class WordProgram:
    """The bits of the ports are numbered through, word by word and from the least significant.

    Parameters
    ----------
    results
        The step that gives each word of the outputs.
    loops
        For each run of a loop, the position of the first step of each round.
    read_as
        What the reader inferred, if anything.
    """

    name: str
    inputs: tuple[WordPort, ...]
    outputs: tuple[WordPort, ...]
    steps: tuple[WordStep, ...]
    results: tuple[int, ...]
    tables: tuple[WordTable, ...] = ()
    loops: tuple[tuple[int, ...], ...] = ()
    read_as: str = ""
    #: The name and the kind of each parameter of the function, also of those that are no port.
    parameters: tuple[tuple[str, str], ...] = ()

    @property
    def input_bits(self) -> int:
        return sum(port.width * port.length for port in self.inputs)

    @property
    def output_bits(self) -> int:
        return sum(port.width * port.length for port in self.outputs)

    @property
    def word_counts(self) -> tuple[int, int]:
        """How many 32-bit words the inputs fill, and the outputs."""
        return -(-self.input_bits // 32), -(-self.output_bits // 32)

    def placed_results(self) -> Iterator[tuple[int, int, int]]:
        """The step, the first bit and the width of each word of the outputs."""
        widths = [port.width for port in self.outputs for _ in range(port.length)]
        return zip(self.results, accumulate(widths, initial=0), widths)

    @cached_property
    def live(self) -> list[int]:
        """The steps that the outputs depend on, in order."""
        return sorted(reachable(self.results, lambda position: self.steps[position].operands))

    @property
    def used_tables(self) -> list[int]:
        """The numbers of the tables that the outputs depend on."""
        return sorted({self.steps[each].number for each in self.live if self.steps[each].op is WordOp.LOOKUP})

    @cached_property
    def lanes(self) -> int:
        """The width of the words if the function treats all their bits alike and apart, and otherwise 0."""
        widths = {port.width for port in (*self.inputs, *self.outputs)}
        ones = (1 << max(widths)) - 1
        for op, _, number, _ in map(self.steps.__getitem__, self.live):
            is_logic = op in (WordOp.XOR, WordOp.AND, WordOp.CONSTANT) and number & ones in (0, ones)
            if not is_logic and op is not WordOp.INPUT:
                return 0
        return widths.pop() if len(widths) == 1 else 0

    def __call__(self, given: int) -> int:
        """The output bits for these input bits."""
        values: dict[int, int] = {}
        for position in self.live:
            op, operands, number, support = self.steps[position]
            left, right, *_ = *[values[each] for each in operands], number, 0
            if op is WordOp.INPUT:
                value = given >> number
            elif op is WordOp.SHIFT:
                value = shifted(left, number)
            elif op is WordOp.LOOKUP:
                index_bits, entries = self.tables[number]
                value = entries[gf2.pack(left >> bit & 1 for bit in index_bits)]
            else:
                value = (
                    left & right if op is WordOp.AND else left + right if op is WordOp.ADD else left ^ right
                )
            values[position] = value & support
        return sum(values[position] << first for position, first, _ in self.placed_results())

    def circuit(self, bitsliced: bool = False, box: Callable[[WordTable], Circuit] | None = None) -> Circuit:
        """The function as gates. A sum is a ripple-carry adder, with one AND for each bit.

        Parameters
        ----------
        bitsliced
            Take one lane, with an input and an output for each word. This needs `lanes`.
        box
            Gives the circuit of a table. The default is a tree of multiplexers.
        """
        assert self.lanes or not bitsliced
        input_names, output_names = _bit_names(self.inputs, bitsliced), _bit_names(self.outputs, bitsliced)
        graph, bits = Graph(len(input_names)), dict[int, list[int]]()
        boxes = [(box or _multiplexers)(table) for table in self.tables]
        for position in self.live:
            op, operands, number, support = self.steps[position]
            width = 1 if bitsliced else support.bit_length()
            if op is WordOp.INPUT:
                first = number // self.lanes if bitsliced else number
                word = graph.inputs[first : first + width]
            elif op is WordOp.SHIFT:
                word = [FALSE] * number + bits[operands[0]] if number > 0 else bits[operands[0]][-number:]
            elif op is WordOp.LOOKUP:
                index = _padded(bits[operands[0]], 64)
                word = graph.include(boxes[number], [index[bit] for bit in self.tables[number].index_bits])
            else:
                sides = [_padded(bits[each], width) for each in operands]
                while len(sides) < 2:
                    sides.append([number >> bit & 1 for bit in range(width)])
                    number = 0
                gate = graph.and_ if op is WordOp.AND else graph.xor
                word = _sum(graph, *sides) if op is WordOp.ADD else list(map(gate, *sides))
            bits[position] = [each if support >> bit & 1 else FALSE for bit, each in enumerate(word[:width])]
        outputs = [
            literal
            for position, _, width in self.placed_results()
            for literal in _padded(bits[position], 1 if bitsliced else width)
        ]
        made = graph.circuit(input_names, outputs, output_names)
        return Circuit(made.input_names, made.gates, made.outputs, made.output_names, self.name)


def shifted(word: int, amount: int) -> int:
    return word << amount if amount > 0 else word >> -amount


def _padded(bits: list[int], width: int) -> list[int]:
    return bits[:width] + [FALSE] * (width - len(bits))


def _bit_names(ports: Sequence[WordPort], bitsliced: bool) -> list[str]:
    counts = [(port.name, port.length * (1 if bitsliced else port.width)) for port in ports]
    return [f"{name}[{bit}]" if count > 1 else name for name, count in counts for bit in range(count)]


def _sum(graph: Graph, left: Sequence[int], right: Sequence[int]) -> list[int]:
    carry, total = FALSE, []
    for a, b in zip(left, right):
        total.append(graph.xor(graph.xor(a, carry), b))
        carry = graph.xor(carry, graph.and_(graph.xor(a, carry), graph.xor(b, carry)))
    return total


def _multiplexers(table: WordTable) -> Circuit:
    graph, outputs = Graph(len(table.index_bits)), []
    for bit in range(max(table.entries).bit_length()):
        level = [entry >> bit & 1 for entry in table.entries]
        for select in graph.inputs:
            pairs = zip(level[::2], level[1::2])
            level = [graph.xor(low, graph.and_(select, graph.xor(low, high))) for low, high in pairs]
        outputs += level
    return graph.circuit(map(str, graph.inputs), outputs)
