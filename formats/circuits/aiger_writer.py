"""Writing AIGER, binary and ASCII."""

import re
from typing import NamedTuple

import numpy as np

from gatewright.formats.circuits.aiger import MOST_VARINT_BYTES
from gatewright.formats.circuits.names import NamedDesign
from gatewright.formats.circuits.numbered import Numbers
from gatewright.model.circuit.design import Design
from gatewright.model.circuit.gates import OPS, Circuit
from gatewright.model.circuit.graph import LITERAL_FORMS

_FORMS = np.array([LITERAL_FORMS.get(op, (0, 0, 0, 0)) for op in OPS], np.uint8)


class _Ands(NamedTuple):
    #: The larger and the smaller literal that each AND reads.
    highs: Numbers
    lows: Numbers
    outputs: list[int]


def write_binary_aiger(circuit: Circuit | Design) -> bytes:
    return write_aiger(circuit, binary=True)


def write_aiger(circuit: Circuit | Design, binary: bool = False) -> bytes:
    named = NamedDesign(circuit, lambda name: re.sub(r"\s|\0", "_", name))
    ports, first_gate = len(named.inputs), named.logic.input_count + 1
    highs, lows, results = _ands(named.logic)
    outputs, next_states = results[: len(named.outputs)], results[len(named.outputs) :]
    counts = (first_gate - 1 + len(highs), ports, len(next_states), len(outputs), len(highs))
    lines = [" ".join(["aig" if binary else "aag", *map(str, counts)])]
    lines += [] if binary else [str(2 * variable) for variable in range(1, ports + 1)]
    for (wire, _, initial), state in zip(named.registers, next_states):
        literal = 2 * wire + 2
        # A latch starts at 0 unless a third number says otherwise. Its own literal there means unknown.
        numbers = [literal, state, *{0: [], 1: [1], None: [literal]}[initial]]
        lines.append(" ".join(map(str, numbers[1:] if binary else numbers)))
    own = 2 * np.arange(first_gate, first_gate + len(highs), dtype=np.int32)
    if binary:
        gates = _varints(np.column_stack([own - highs, highs - lows]).ravel())
    else:
        gates = (b"%d %d %d\n" * len(own)) % tuple(np.column_stack([own, highs, lows]).ravel().tolist())
    kinds = ("i", named.inputs), ("o", named.outputs)
    symbols = "".join(f"{kind}{i} {name}\n" for kind, names in kinds for i, name in enumerate(names))
    return "\n".join([*lines, *map(str, outputs), ""]).encode() + gates + symbols.encode()


def _ands(circuit: Circuit) -> _Ands:
    """An XOR takes three ANDs, and a gate with fewer than two operands takes none."""
    gates, first = circuit.columns, circuit.input_count
    lefts, rights = np.array(gates.lefts, np.int32), np.array(gates.rights, np.int32)
    is_sum, left_flips, right_flips, flips = _FORMS[np.frombuffer(gates.codes, np.uint8)].T
    sizes = np.where(rights < 0, 0, 1 + 2 * is_sum)
    ends = np.cumsum(sizes, dtype=np.int32)
    # Each wire is a source, perhaps complemented. The spare wire after the last is the constant 0.
    literals = np.concatenate([2 * np.arange(1, first + 1), 2 * (first + ends), [0]], dtype=np.int32)
    sources = np.arange(len(literals), dtype=np.int32)
    complements = np.concatenate([np.zeros(first, np.uint8), flips * (sizes == 0), [0]], dtype=np.int32)
    literals[first:-1] ^= flips
    pending = first + np.flatnonzero(sizes == 0)
    sources[pending] = lefts[pending - first] % len(sources)
    while len(pending := pending[sources[sources[pending]] != sources[pending]]):
        complements[pending] ^= complements[sources[pending]]
        sources[pending] = sources[sources[pending]]
    literals = literals[sources] ^ complements
    a, b = literals[lefts] ^ left_flips, literals[rights] ^ right_flips
    pairs = np.empty((2, int(sizes.sum())), np.int32)
    pairs[:, (ends - sizes)[sizes > 0]] = a[sizes > 0], b[sizes > 0]
    last, a, b = ends[sizes == 3] - 1, a[sizes == 3], b[sizes == 3]
    pairs[:, last - 1] = a ^ 1, b ^ 1
    pairs[:, last] = 2 * (first + last) - 1, 2 * (first + last) + 1
    return _Ands(pairs.max(axis=0), pairs.min(axis=0), literals[list(circuit.outputs)].tolist())


def _varints(numbers: Numbers) -> bytes:
    """Seven bits to a byte, lowest first. The top bit of a byte says that another follows."""
    groups = np.empty((len(numbers), MOST_VARINT_BYTES), np.uint8)
    is_used = np.ones(groups.shape, bool)
    for place in range(MOST_VARINT_BYTES):
        if place:
            is_used[:, place] = numbers > 0
        groups[:, place] = numbers & 0x7F | (numbers > 0x7F).astype(np.uint8) << 7
        numbers = numbers >> 7
    return groups[is_used].tobytes()
