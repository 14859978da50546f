"""The gates of a Bristol file, as arrays."""

import re

import numpy as np

from gatewright.formats.circuits.bristol import Row, whole_numbers
from gatewright.formats.circuits.numbered import NumberedGates, Numbers
from gatewright.formats.pasted import line_of
from gatewright.model.circuit.gates import ARITY, CODES, NO_WIRE, Op
from gatewright.model.circuit.netlist import check_size
from gatewright.runtime.budget import Budget
from gatewright.runtime.errors import InputError

_OPS = {"XOR": Op.XOR, "AND": Op.AND, "OR": Op.OR, "INV": Op.NOT, "NOT": Op.NOT, "EQW": Op.COPY}
_BINARY, _UNARY = ("|".join(name for name, op in _OPS.items() if ARITY[op] == arity) for arity in (2, 1))
_WIRE = r"[0-9]{1,18}+[ \t]++"
# A run of these rows is turned into numbers at once. A shorter run would not repay the call to NumPy.
_PLAIN_ROWS = re.compile(
    rf"(?:\n[ \t]*+(?:2[ \t]++1[ \t]++{_WIRE * 3}(?:{_BINARY})|1[ \t]++1[ \t]++{_WIRE * 2}(?:{_UNARY}))"
    r"[ \t]*+(?=\n|\Z)){32,65536}+"
)
_NEXT_LINE = re.compile(r"\n(.*)")
_WORDS_OF_BINARY_ROW = 6


def read_gates(text: str, position: int, wire_count: int, budget: Budget | None) -> tuple[NumberedGates, int]:
    """Return the gates after a position, which is the end of a line, and the number of their rows."""
    parts: list[Numbers] = []
    singles: list[tuple[int, ...]] = []
    line, row_count, gate_count = line_of(text, position), 0, 0
    while found := _PLAIN_ROWS.match(text, position) or _NEXT_LINE.match(text, position):
        if found.re is _PLAIN_ROWS:
            gates = _plain_gates(found[0], line + 1, wire_count)
            parts += [np.array(singles, np.int64).reshape(-1, 5), gates]
            gate_count += len(singles) + len(gates)
            singles, line, row_count = [], line + len(gates), row_count + len(gates)
        else:
            line += 1
            if words := found[1].split():
                singles += _row_gates((line, words), wire_count)
                row_count += 1
        position = found.end()
        check_size(gate_count + len(singles), "gates", line)
        if budget is not None:
            budget.check()
    parts.append(np.array(singles, np.int64).reshape(-1, 5))
    return NumberedGates(*np.concatenate(parts).T), row_count


def _plain_gates(text: str, first_line: int, wire_count: int) -> Numbers:
    """Each gate's name becomes a negative number, which marks the end of its row."""
    for name, op in _OPS.items():
        text = text.replace(name, str(-CODES[op]))
    numbers = np.fromstring(text, np.int64, sep=" ")
    ends = np.flatnonzero(numbers < 0)
    is_binary = np.diff(ends, prepend=-1) == _WORDS_OF_BINARY_ROW
    lefts, rights = numbers[ends - 2 - is_binary], np.where(is_binary, numbers[ends - 2], NO_WIRE)
    nets, lines = numbers[ends - 1], np.arange(first_line, first_line + len(ends))
    highest = np.maximum.reduce([nets, lefts, rights])
    faulty = (highest >= wire_count).argmax()
    _check_wire(int(highest[faulty]), wire_count, int(lines[faulty]))
    return np.column_stack([nets, -numbers[ends], lefts, rights, lines])


def _row_gates(row: Row, wire_count: int) -> list[tuple[int, ...]]:
    line, words = row
    kind = words[-1].upper()
    if kind not in _OPS and kind not in ("EQ", "MAND"):
        raise InputError(f"'{words[-1][:30]}' is not a gate: XOR, AND, INV, EQ, EQW or MAND", line=line)
    numbers = whole_numbers((line, words[:-1]))
    results = max(1, len(numbers) // 3) if kind == "MAND" else 1
    sources = 2 * results if kind == "MAND" else 1 if kind == "EQ" else ARITY[_OPS[kind]]
    wires = numbers[2:]
    if numbers[:2] != [sources, results] or len(wires) != sources + results:
        raise InputError(f"{kind} needs '{sources} {results}' and then {sources + results} wires", line=line)
    if kind == "EQ" and wires[0] > 1:
        raise InputError(f"EQ sets a wire to 0 or 1, not to {wires[0]}", line=line)
    _check_wire(wires[1] if kind == "EQ" else max(wires), wire_count, line)
    if kind == "EQ":
        return [(wires[1], CODES[Op.ONE if wires[0] else Op.ZERO], NO_WIRE, NO_WIRE, line)]
    if kind == "MAND":
        if early := set(wires[:sources]) & set(wires[sources:]):
            raise InputError(f"wire {min(early)} is used but never defined above this line", line=line)
        return [
            (wires[sources + i], CODES[Op.AND], wires[i], wires[results + i], line) for i in range(results)
        ]
    return [(wires[-1], CODES[_OPS[kind]], wires[0], wires[1] if sources == 2 else NO_WIRE, line)]


def _check_wire(wire: int, wire_count: int, line: int) -> None:
    if wire >= wire_count:
        raise InputError(f"wire {wire} is out of range: there are {wire_count} wires", line=line)
