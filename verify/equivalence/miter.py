"""Two circuits as one graph, and what the engines that work on it have in common."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

from gatewright.model.circuit.gates import Circuit, vector_names
from gatewright.model.circuit.graph import Graph, is_xor
from gatewright.runtime.budget import Budget

#: Two literals that are to be proved equal.
Pair: TypeAlias = tuple[int, int]


class Answer(NamedTuple):
    """What an engine leaves undecided, or else an input, packed into an integer, on which a pair differs."""

    open: "Miter"
    witness: int | None = None


@dataclass(frozen=True)
class Miter:
    """A graph, and the pairs of its literals that are still to be proved equal."""

    graph: Graph
    pairs: Sequence[Pair]

    @classmethod
    def of(cls, first: Circuit, second: Circuit, budget: Budget | None = None) -> "Miter":
        """Return the miter of the outputs that are not already the same gate."""
        graph = Graph(first.input_count)
        outputs = [graph.include(circuit, graph.inputs, budget) for circuit in (first, second)]
        return cls(graph, [(a, b) for a, b in dict.fromkeys(zip(*outputs, strict=True)) if a != b])

    def circuits(self) -> tuple[Circuit, Circuit]:
        """Return the first and the second literals of the pairs, as two circuits."""
        names = vector_names("x", len(self.graph.inputs))
        first, second = (self.graph.circuit(names, [pair[side] for pair in self.pairs]) for side in (0, 1))
        return first, second

    def without(self, proved: Iterable[Pair]) -> "Miter":
        done = set(proved)
        return Miter(self.graph, [pair for pair in self.pairs if pair not in done]) if done else self

    @cached_property
    def cone(self) -> "Cone":
        return Cone(self.graph, self.pairs)

    @cached_property
    def is_ordinary(self) -> bool:
        """Whether most gates are ANDs, as in control logic and unlike in a cipher.

        Only those in use count, since the ANDs that spelt an XOR are still in the graph.
        """
        steps = self.cone.steps
        return 2 * sum(is_xor(left, right) for _, left, right, _ in steps) < len(steps)

    def of_degree(self, limit: int) -> list[Pair]:
        """Return the pairs whose gates alone show that their algebraic degree is at most the limit."""
        degrees = [0] + [1] * (len(self.graph.fanins) - 1)
        for node, left, right, _ in self.cone.steps:
            a, b = degrees[left >> 1], degrees[right >> 1]
            degrees[node] = max(a, b) if is_xor(left, right) else min(a + b, limit + 1)
        return [(a, b) for a, b in self.pairs if max(degrees[a >> 1], degrees[b >> 1]) <= limit]


class Cone:
    """The gates behind some pairs, as a program that drops each value after its last use."""

    def __init__(self, graph: Graph, pairs: Sequence[Pair]) -> None:
        self.pairs = pairs
        needed = {0, *(literal >> 1 for pair in pairs for literal in pair)}
        nodes = graph.cone(literal for pair in pairs for literal in pair)
        self.inputs = [node for node in nodes if node < graph.first_gate]
        #: A gate's node, its fanins, and the nodes that nothing reads after it.
        self.steps: list[tuple[int, int, int, tuple[int, ...]]] = []
        for node in reversed(nodes[len(self.inputs) :]):
            left, right = graph.fanins[node]
            spent = tuple([source for source in (left >> 1, right >> 1) if source not in needed])
            needed.update(spent)
            self.steps.append((node, left, right, spent))
        self.steps.reverse()

    def differences(self, inputs: Iterable[Any], ones: Any) -> list[Any]:
        """Return the XOR of each pair, from a signal (integer or array) for each of `inputs`."""
        values = {0: ones ^ ones, **dict(zip(self.inputs, inputs))}
        for node, left, right, spent in self.steps:
            a, b = values[left >> 1], values[right >> 1]
            if is_xor(left, right):
                values[node] = a ^ b
            else:
                values[node] = (a ^ ones if left & 1 else a) & (b ^ ones if right & 1 else b)
            for source in spent:
                del values[source]
        sums = [(values[a >> 1] ^ values[b >> 1], (a ^ b) & 1) for a, b in self.pairs]
        return [total ^ ones if complemented else total for total, complemented in sums]

    def supports(self) -> list[int]:
        """Return, for each pair, a mask of the positions in `inputs` on which it depends."""
        masks = {0: 0, **{node: 1 << position for position, node in enumerate(self.inputs)}}
        for node, left, right, spent in self.steps:
            masks[node] = masks[left >> 1] | masks[right >> 1]
            for source in spent:
                del masks[source]
        return [masks[a >> 1] | masks[b >> 1] for a, b in self.pairs]

    def packed(self, is_set: Callable[[int], object]) -> int:
        """Return an input vector of the whole graph, in which ``inputs[i]`` is 1 if ``is_set(i)`` is true."""
        return sum(1 << node - 1 for position, node in enumerate(self.inputs) if is_set(position))


def simulate(graph: Graph, gates: Iterable[int], values: dict[int, int], ones: int) -> Mapping[int, int]:
    """Add the gates, which are in topological order, to the values. A node without one counts as 0."""
    for node in gates:
        left, right = graph.fanins[node]
        a, b = values.get(left >> 1, 0), values.get(right >> 1, 0)
        values[node] = (
            a ^ b if is_xor(left, right) else (a ^ ones if left & 1 else a) & (b ^ ones if right & 1 else b)
        )
    return values
