"""Building circuits from literals, with constants folded and equal gates shared.

A literal is twice a node's number, plus 1 for its complement. Node 0 is the constant 0; the inputs follow.
"""

import operator
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from functools import reduce
from itertools import count, islice

from gatewright.model.circuit.builder import Builder
from gatewright.model.circuit.cones import reachable
from gatewright.model.circuit.gates import AND_FORMS, Circuit, Op
from gatewright.runtime.budget import Budget
from gatewright.runtime.errors import InputError

FALSE, TRUE = 0, 1
#: Each Boolean gate as a sum or a product: whether it is a sum, and the complements (left, right, result).
#: A missing operand counts as 0.
LITERAL_FORMS: Mapping[Op, tuple[bool, int, int, int]] = {
    **dict.fromkeys((Op.ZERO, Op.COPY, Op.REGISTER, Op.XOR), (True, 0, 0, 0)),
    **dict.fromkeys((Op.ONE, Op.NOT, Op.XNOR), (True, 0, 0, 1)),
    **{op: (False, *form) for op, form in AND_FORMS.items()},
}
_GATES_BETWEEN_CHECKS = 4096

#: Whether the two literals of `Graph.fanins` are those of an XOR gate, which are stored in descending order.
is_xor: Callable[[int, int], bool] = operator.gt
#: Whether they are those of an AND gate. The constant and the inputs are neither.
is_and: Callable[[int, int], bool] = operator.lt


class Graph:
    """An XOR-AND graph with complemented edges.

    ``fanins[node]`` holds a gate's two literals: ascending for AND, descending and uncomplemented for XOR.
    For the constant and the inputs it holds two zeros.
    """

    def __init__(self, input_count: int) -> None:
        self.inputs = [2 * node for node in range(1, input_count + 1)]
        self.first_gate = input_count + 1
        self.fanins: list[tuple[int, int]] = [(0, 0)] * self.first_gate
        self._literals: dict[tuple[int, int], int] = {}

    def is_xor(self, node: int) -> bool:
        return is_xor(*self.fanins[node])

    def is_and(self, node: int) -> bool:
        return is_and(*self.fanins[node])

    def and_(self, left: int, right: int) -> int:
        if left > right:
            left, right = right, left
        if left == FALSE or left ^ right == 1:
            return FALSE
        if left in (TRUE, right):
            return right
        if left & right & 1:
            # An and-inverter graph spells a ^ b as ~(a & b) & ~(~a & ~b).
            (a, b), other = self.fanins[left >> 1], self.fanins[right >> 1]
            if is_and(a, b) and other == (a ^ 1, b ^ 1):
                return self.xor(a, b)
        return self._gate((left, right))

    def or_(self, left: int, right: int) -> int:
        return self.and_(left ^ 1, right ^ 1) ^ 1

    def xor(self, left: int, right: int) -> int:
        if left < right:
            left, right = right, left
        if right <= TRUE or left ^ right <= 1:
            return left ^ right
        return self._gate((left & ~1, right & ~1)) ^ ((left ^ right) & 1)

    def xor_all(self, literals: Iterable[int]) -> int:
        return reduce(self.xor, literals, FALSE)

    def apply(self, op: Op, left: int = FALSE, right: int = FALSE) -> int:
        """Return the literal of a Boolean gate. A register counts as a copy."""
        if op not in LITERAL_FORMS:
            raise InputError(f"the gate '{op}' works on field elements, not on bits")
        is_sum, x, y, z = LITERAL_FORMS[op]
        return (self.xor if is_sum else self.and_)(left ^ x, right ^ y) ^ z

    def include(self, circuit: Circuit, inputs: Sequence[int], budget: Budget | None = None) -> list[int]:
        """Add a circuit, fed by the given literals, and return the literals of its outputs."""
        for op in circuit.op_counts.keys() - LITERAL_FORMS.keys():
            self.apply(op)
        literals = [literal for literal, _ in zip(inputs, circuit.input_names, strict=True)]
        literals += [FALSE] * (len(circuit.gates) + 1)
        gates, xor, and_ = circuit.columns, self.xor, self.and_
        steps = zip(count(circuit.input_count), gates.looked_up(LITERAL_FORMS), gates.lefts, gates.rights)
        for _ in range(0, len(gates), _GATES_BETWEEN_CHECKS):
            for wire, (is_sum, x, y, z), left, right in islice(steps, _GATES_BETWEEN_CHECKS):
                literals[wire] = (xor if is_sum else and_)(literals[left] ^ x, literals[right] ^ y) ^ z
            if budget is not None:
                budget.check()
        return [literals[wire] for wire in circuit.outputs]

    def cone(self, literals: Iterable[int], known: Container[int] = ()) -> list[int]:
        """Return the nodes that the literals depend on, in order. The search stops at ``known`` nodes."""
        fanins = self.fanins

        def operands_of(node: int) -> tuple[int, ...]:
            return () if node in known else (fanins[node][0] >> 1, fanins[node][1] >> 1)

        found = reachable((literal >> 1 for literal in literals), operands_of)
        return sorted([node for node in found if node and node not in known])

    def circuit(
        self, input_names: Iterable[str], outputs: Sequence[int], output_names: Iterable[str] | None = None
    ) -> Circuit:
        """Return the cone of the outputs as a circuit of XOR, AND and NOT gates and constants."""
        builder = Builder(input_names)
        wires = dict(zip(self.inputs, builder.inputs))

        def wire(literal: int) -> int:
            if literal not in wires:
                wires[literal] = (
                    builder.constant(literal) if literal <= TRUE else builder.gate(Op.NOT, wires[literal ^ 1])
                )
            return wires[literal]

        for node in self.cone(outputs):
            if node >= self.first_gate:
                left, right = self.fanins[node]
                wires[2 * node] = builder.gate(
                    Op.XOR if self.is_xor(node) else Op.AND, wire(left), wire(right)
                )
        return builder.build([wire(literal) for literal in outputs], output_names)

    def _gate(self, fanins: tuple[int, int]) -> int:
        literal = self._literals.get(fanins)
        if literal is None:
            literal = self._literals[fanins] = 2 * len(self.fanins)
            self.fanins.append(fanins)
        return literal
