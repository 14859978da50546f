"""Gates on numbered wires, as AIGER and Bristol files list them, made into a circuit on whole arrays."""

from array import array
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from gatewright.model.circuit.gates import ARITY, CODES, NO_WIRE, OPS, Circuit, GateColumns, Op
from gatewright.model.circuit.netlist import Netlist, check_size
from gatewright.runtime.budget import Budget
from gatewright.runtime.errors import InputError

Numbers: TypeAlias = NDArray[Any]

_UNDEFINED = np.iinfo(np.int32).max
_SPARSE = 4


class NumberedInput(NamedTuple):
    net: int
    name: str
    line: int | None = None


class NumberedGates(NamedTuple):
    """For each gate: the net that it drives, its code, the nets that it reads, and its line.

    A missing operand is `NO_WIRE`. A file with no lines has an empty array for them.
    """

    nets: Numbers
    codes: Numbers
    lefts: Numbers
    rights: Numbers
    lines: Numbers

    @classmethod
    def joined(cls, parts: Sequence["NumberedGates"]) -> "NumberedGates":
        return cls(*map(np.concatenate, zip(*parts)))


def numbered_circuit(
    inputs: Sequence[NumberedInput],
    gates: NumberedGates,
    outputs: Sequence[int],
    output_names: Sequence[str],
    budget: Budget | None,
    in_order: bool = False,
) -> Circuit:
    """Return the circuit that a `Netlist` of these gates gives. ``in_order`` forbids reading a later gate."""
    check_size(len(gates.nets), "gates")
    if budget is not None:
        budget.check()
    given = np.array([each.net for each in inputs], gates.nets.dtype)
    driven = np.concatenate([given, gates.nets])
    lefts, rights, results = _wires(driven, [gates.lefts, gates.rights, np.array(outputs, np.int64)])
    own = np.arange(len(inputs), len(driven), dtype=np.int32)
    is_early = np.maximum(lefts, rights) >= own
    if in_order and is_early.any():
        first = is_early.argmax()
        net = (gates.lefts if lefts[first] >= own[first] else gates.rights)[first]
        raise InputError(
            f"wire {net} is used but never defined above this line", line=int(gates.lines[first])
        )
    driven.sort()
    if is_early.any() or (results == _UNDEFINED).any() or (driven[1:] == driven[:-1]).any():
        # The netlist puts the gates in order, or else says what is wrong with them.
        return _as_netlist(inputs, gates, budget).circuit(outputs, output_names)
    codes, lines = gates.codes, gates.lines
    if (is_copy := codes == CODES[Op.COPY]).any():
        moved = _without_copies(is_copy, lefts, len(inputs))
        codes, lines, results = codes[~is_copy], lines[~is_copy], moved[results]
        lefts, rights = moved[lefts[~is_copy]], moved[rights[~is_copy]]
    return Circuit(
        tuple(each.name for each in inputs),
        GateColumns(codes.astype(np.uint8).tobytes(), _packed(lefts), _packed(rights)),
        tuple(results.tolist()),
        tuple(output_names),
        wire_lines=_GateLines(len(inputs), _packed(lines)),
    )


def _wires(driven: Numbers, wanted: Sequence[Numbers]) -> list[Numbers]:
    """Return the place of each wanted net's first driver. `NO_WIRE` stays as it is."""
    highest = max(int(nets.max(initial=0)) for nets in (driven, *wanted))
    if highest > _SPARSE * len(driven):
        known = np.unique(np.concatenate([[NO_WIRE], driven, *wanted]))
        driven, *wanted = (np.searchsorted(known, nets) - 1 for nets in (driven, *wanted))
        highest = len(known)
    wires = np.full(highest + 2, _UNDEFINED, np.int32)
    np.minimum.at(wires, driven, np.arange(len(driven), dtype=np.int32))
    wires[NO_WIRE] = NO_WIRE
    return [wires[nets] for nets in wanted]


def _without_copies(is_copy: Numbers, lefts: Numbers, input_count: int) -> Numbers:
    """Return the new number of each wire, and then `NO_WIRE`. A copy gets that of its source."""
    is_kept = np.concatenate([np.ones(input_count, bool), ~is_copy])
    sources = np.arange(len(is_kept))
    sources[~is_kept] = lefts[is_copy]
    while not is_kept[sources].all():
        sources = sources[sources]
    return np.append((np.cumsum(is_kept) - 1)[sources], NO_WIRE)


def _packed(numbers: Numbers) -> Sequence[int]:
    """Unlike NumPy's arrays, these yield Python's own integers."""
    return array("i", numbers.astype(np.intc, copy=False).tobytes())


def _as_netlist(inputs: Sequence[NumberedInput], gates: NumberedGates, budget: Budget | None) -> Netlist:
    netlist = Netlist(budget)
    for each in inputs:
        netlist.add_input(*each)
    lines = gates.lines.tolist() or [None] * len(gates.nets)
    for net, code, *operands, line in zip(*(column.tolist() for column in gates[:4]), lines):
        netlist.drive(net, OPS[code], tuple(operands[: ARITY[OPS[code]]]), line)
    return netlist


class _GateLines(Mapping[int, int]):
    """The line of each gate, by its wire."""

    def __init__(self, first_wire: int, lines: Sequence[int]) -> None:
        self._wires, self._lines = range(first_wire, first_wire + len(lines)), lines

    def __getitem__(self, wire: int) -> int:
        if wire not in self._wires:
            raise KeyError(wire)
        return self._lines[wire - self._wires.start]

    def __iter__(self) -> Iterator[int]:
        return iter(self._wires)

    def __len__(self) -> int:
        return len(self._wires)
