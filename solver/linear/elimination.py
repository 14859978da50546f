"""In-place programs, and a first one for any invertible matrix by Gaussian elimination."""

from collections.abc import Sequence
from typing import NamedTuple

from gatewright.model.algebra import gf2
from gatewright.model.circuit.builder import Builder
from gatewright.model.circuit.gates import Circuit

#: ``target ^= source``, by the numbers of two variables.
Step = tuple[int, int]


class InPlaceProgram(NamedTuple):
    """Variable i starts as input i. After the steps, output i is in the variable ``outputs[i]``."""

    steps: tuple[Step, ...]
    outputs: tuple[int, ...]

    def circuit(self, name: str) -> Circuit:
        """Return the circuit with one gate for each step."""
        builder = Builder(len(self.outputs))
        wires = list(builder.inputs)
        for target, source in self.steps:
            wires[target] = builder.xor(wires[target], wires[source])
        return builder.build([wires[variable] for variable in self.outputs], name=name)


def eliminated(
    rows: Sequence[int], on_rows: Sequence[Step] = (), on_columns: Sequence[Step] = ()
) -> InPlaceProgram:
    """Return a program for the matrix that these additions of rows and columns have turned into ``rows``."""
    width = len(rows)
    row_steps, rows = _triangular(rows)
    # Each row now ends in a column of its own. Adding columns to earlier ones keeps that, and clears the
    # rest.
    reversed_steps, _ = _triangular(gf2.transpose(sorted(rows), width)[::-1])
    column_steps = [(width - 1 - target, width - 1 - source) for target, source in reversed_steps]
    variables = [row.bit_length() - 1 for row in rows]
    first = [(source, target) for target, source in (*on_columns, *column_steps)]
    last = [(variables[target], variables[source]) for target, source in reversed((*on_rows, *row_steps))]
    return InPlaceProgram((*first, *last), tuple(variables))


def _triangular(given: Sequence[int]) -> tuple[list[Step], list[int]]:
    """Add rows to later rows until no two have the same highest bit.

    Rows that agree in the most high bits are added first, which clears about log n bits with each step (De
    Brugiere et al., ACM TQC 2021).
    """
    rows, steps = list(given), list[Step]()
    groups: dict[int, list[int]] = {}
    for place, row in enumerate(rows):
        groups.setdefault(row.bit_length(), []).append(place)
    for length in range(len(rows), 0, -1):
        waiting: list[int] = []
        for number in [*sorted(groups.pop(length), key=rows.__getitem__), None]:
            while len(waiting) > 1 and (
                number is None or rows[waiting[-2]] ^ rows[waiting[-1]] < rows[waiting[-1]] ^ rows[number]
            ):
                source, target = sorted(waiting[-2:])
                rows[target] ^= rows[source]
                steps.append((target, source))
                groups.setdefault(rows[target].bit_length(), []).append(target)
                waiting[-2:] = [source]
            waiting += [] if number is None else [number]
    return steps, rows
