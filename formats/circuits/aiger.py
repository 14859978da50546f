"""Reading AIGER, binary (.aig) and ASCII (.aag), as Biere's description (version 20071012) defines it."""

import re
from collections.abc import Sequence

import numpy as np

from gatewright.formats.circuits.numbered import NumberedGates, NumberedInput, Numbers, numbered_circuit
from gatewright.formats.pasted import without_title
from gatewright.model.circuit.design import Design
from gatewright.model.circuit.gates import CODES, NO_WIRE, Op
from gatewright.model.circuit.netlist import check_ports, check_size
from gatewright.runtime.budget import Budget
from gatewright.runtime.errors import InputError

_REMARK = re.compile(r"^((?:aag)?[\d \t]*+)#.*", re.MULTILINE)
_GATE_ROWS = rb"(?:[ \t]*+\d{1,18}+[ \t]++\d{1,18}+[ \t]++\d{1,18}+[ \t]*+\n){0,%d}+"
_ROWS_AT_ONCE = 1 << 16
MOST_VARINT_BYTES = 5
# The gate for each number of complemented operands. The plain operand of ANDN comes first.
_CODES = np.array([CODES[Op.AND], CODES[Op.ANDN], CODES[Op.NOR]], np.uint8)


def read_aiger(content: bytes, budget: Budget | None = None) -> Design:
    return _AigerReader(content, budget).design()


def _without_remarks(content: bytes) -> bytes:
    """The ASCII form without a title and without # comments. In a symbol's name, a # is kept."""
    text = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n").decode(errors="backslashreplace")
    text = without_title(text, "a[ai]g")
    return (_REMARK.sub(r"\1", text) if "#" in text else text).encode()


class _AigerReader:
    """The number of a variable serves as its net."""

    def __init__(self, content: bytes, budget: Budget | None) -> None:
        self._binary = content.startswith(b"aig ")
        if not self._binary:
            content = _without_remarks(content)
        self._content, self._position, self._line = content, 0, 0
        self._variable_count = 0
        self._budget = budget

    def design(self) -> Design:
        kind, *counts = self._words() or [b""]
        if kind.lower() != b"aag" and not self._binary:
            raise InputError("is not an AIGER file: it starts with neither 'aig' nor 'aag'", line=1)
        variables, input_count, latch_count, output_count, gate_count, *properties = self._parsed(
            counts, 5, 9
        )
        check_size(latch_count + gate_count, "gates", self._line)
        check_ports(max(input_count, output_count), self._line)
        self._variable_count = variables
        if any(properties):
            raise InputError("has constraints or properties, which are not read; only outputs are", line=1)
        if self._binary and variables != input_count + latch_count + gate_count:
            raise InputError("the header's counts do not add up", line=1)
        inputs = [
            (i + 1 if self._binary else self._variable(*self._numbers(1, 1)), self._line)
            for i in range(input_count)
        ]
        next_states, initial = [], []
        for variable in range(input_count + 1, input_count + latch_count + 1):
            words = [2 * variable, *self._numbers(1, 2)] if self._binary else self._numbers(2, 3)
            inputs.append((self._variable(words[0]), self._line))
            next_states.append((words[1], self._line))
            if (value := words[2] if words[2:] else 0) > 1 and value != words[0]:
                raise InputError(f"a latch starts at 0, 1 or its own literal, not {value}", line=self._line)
            initial.append(value if value < 2 else None)
        outputs = [(self._numbers(1, 1)[0], self._line) for _ in range(output_count)] + next_states
        gates = (
            self._binary_gates(len(inputs) + 1, gate_count) if self._binary else self._ascii_gates(gate_count)
        )
        gates, nets = self._with_outputs(gates, outputs)
        symbols = self._symbols({"i": input_count, "l": latch_count, "o": output_count})
        latches = [symbols.get(f"l{i}", str(net)) for i, (net, _) in enumerate(inputs[input_count:])]
        input_names = [symbols.get(f"i{i}", f"x[{i}]") for i in range(input_count)] + latches
        output_names = [symbols.get(f"o{i}", f"y[{i}]") for i in range(output_count)] + latches
        named = [NumberedInput(net, name, line) for (net, line), name in zip(inputs, input_names)]
        return Design(
            numbered_circuit(named, gates, nets, output_names, self._budget),
            latch_count,
            named_ports=any(key[0] != "l" for key in symbols),
            unnamed=frozenset(
                kind for kind in ("inputs", "outputs") if all(key[0] != kind[0] for key in symbols)
            ),
            initial=tuple(initial) if any(value is not None for value in initial) else (),
        )

    def _with_outputs(
        self, gates: NumberedGates, literals: Sequence[tuple[int, int]]
    ) -> tuple[NumberedGates, list[int]]:
        """Add the constant and the inverters that are needed, and return the net of each literal."""
        for literal, line in literals:
            if literal >> 1 > self._variable_count:
                raise InputError(f"wire {literal >> 1} is used but never defined", line=line)
        nets, added = [], list[tuple[int, ...]]()
        for literal, line in literals:
            if literal & 1 or not literal:
                op = Op.NOT if literal > 1 else Op.ONE if literal else Op.ZERO
                added.append(
                    (self._variable_count + 1 + len(added), CODES[op], literal >> 1 or NO_WIRE, NO_WIRE, line)
                )
            nets.append(added[-1][0] if literal & 1 or not literal else literal >> 1)
        reads_zero = not (gates.lefts.all() and gates.rights.all())
        zero = [(0, CODES[Op.ZERO], NO_WIRE, NO_WIRE, 1)] * reads_zero
        before, after = (
            NumberedGates(*np.array(rows, gates.nets.dtype).reshape(-1, 5).T) for rows in (zero, added)
        )
        gates = NumberedGates.joined([before, gates, after])
        return gates._replace(lines=gates.lines[:0]) if self._binary else gates, nets

    def _variable(self, literal: int) -> int:
        if literal < 2 or literal & 1:
            raise InputError(
                f"{literal} cannot be defined: that needs an even literal from 2", line=self._line
            )
        if literal >> 1 > self._variable_count:
            raise InputError(f"{literal} is beyond the header's highest variable", line=self._line)
        return literal >> 1

    def _words(self) -> list[bytes]:
        """The next line. In the ASCII form, empty lines are skipped."""
        while True:
            end = self._content.find(b"\n", self._position)
            end = len(self._content) if end < 0 else end
            words = self._content[self._position : end].split()
            self._position, self._line = end + 1, self._line + 1
            if words or self._binary or end == len(self._content):
                return words

    def _numbers(self, fewest: int, most: int) -> list[int]:
        return self._parsed(self._words(), fewest, most)

    def _parsed(self, words: list[bytes], fewest: int, most: int) -> list[int]:
        if not fewest <= len(words) <= most or not b"".join(words).isdigit() or max(map(len, words)) > 18:
            cause = f"expected {fewest} whole number(s); the file is damaged or cut short"
            raise InputError(cause, line=self._line)
        return list(map(int, words))

    def _binary_gates(self, first: int, count: int) -> NumberedGates:
        """Each gate is two differences, with seven bits to a byte. A byte below 128 ends a number."""
        content = np.frombuffer(self._content, np.uint8)[self._position :]
        ends = np.flatnonzero(content[: 2 * MOST_VARINT_BYTES * count] < 0x80)[: 2 * count].astype(np.int32)
        lengths = np.diff(ends, prepend=np.int32(-1))
        if len(ends) < 2 * count or lengths.max(initial=0) > MOST_VARINT_BYTES:
            raise InputError("the list of gates is damaged or cut short")
        self._position += int(lengths.sum())
        differences = content[ends].astype(np.int64)
        for place in range(1, MOST_VARINT_BYTES):
            longer = np.flatnonzero(lengths > place)
            differences[longer] = differences[longer] << 7 | content[ends[longer] - place] & 0x7F
        del ends, lengths
        nets = np.arange(first, first + count, dtype=np.int32)
        if (is_negative := differences[::2] + differences[1::2] > 2 * nets).any():
            raise InputError(
                f"gate {nets[is_negative.argmax()]} reads a negative literal; the file is damaged"
            )
        differences = differences.astype(np.int32)
        lefts = 2 * nets - differences[::2]
        return _and_gates(nets, lefts, lefts - differences[1::2], nets[:0])

    def _ascii_gates(self, count: int) -> NumberedGates:
        rows, lines = np.empty((count, 3), np.int64), np.empty(count, np.int32)
        done, pattern = 0, re.compile(_GATE_ROWS % _ROWS_AT_ONCE)
        while done < count:
            plain = pattern.match(self._content, self._position)
            found = plain[0].split(b"\n", count - done)[:-1] if plain else []
            if found:
                text = b"\n".join(found)
                rows[done : done + len(found)] = np.fromstring(text, np.int64, sep=" ").reshape(-1, 3)
                self._position, self._line = self._position + len(text) + 1, self._line + len(found)
            else:
                rows[done] = self._numbers(3, 3)
            size = len(found) or 1
            lines[done : done + size] = np.arange(self._line - size, self._line) + 1
            done += size
        results, lefts, rights = rows.T
        is_beyond = rows.max(axis=1) >> 1 > self._variable_count
        if (is_faulty := (results < 2) | (results & 1 == 1) | is_beyond).any():
            (result, *operands), self._line = (
                rows[is_faulty.argmax()].tolist(),
                int(lines[is_faulty.argmax()]),
            )
            self._variable(result)
            raise InputError(f"wire {max(operands) >> 1} is used but never defined", line=self._line)
        return _and_gates(results >> 1, lefts, rights, lines)

    def _symbols(self, counts: dict[str, int]) -> dict[str, str]:
        """The names by their keys, such as ``i0``. ``counts`` says how many there can be of each kind."""
        symbols: dict[str, str] = {}
        for number, row in enumerate(self._content[self._position :].split(b"\n"), self._line + 1):
            key, name, *_ = *row.decode(errors="backslashreplace").split(maxsplit=1), "", ""
            # The rest is a comment. ABC puts data of its own directly after the c of a binary file.
            if (key := key.lower()) == "c" or (self._binary and key.startswith("c")):
                break
            if not key:
                continue
            is_symbol = re.fullmatch(r"[ilo](0|[1-9][0-9]{0,17})", key) and int(key[1:]) < counts[key[0]]
            if not is_symbol or not name or key in symbols:
                cause = f"'{key[:20]}' follows the gates that the header announces, and is no new symbol"
                raise InputError(cause, line=None if self._binary else number)
            symbols[key] = name.strip()
        return symbols


def _and_gates(nets: Numbers, lefts: Numbers, rights: Numbers, lines: Numbers) -> NumberedGates:
    """Each AND of two literals as one gate on two nets."""
    is_swapped = lefts & 1 > rights & 1
    codes = _CODES[(lefts & 1) + (rights & 1)]
    lefts, rights = np.where(is_swapped, rights, lefts), np.where(is_swapped, lefts, rights)
    return NumberedGates(nets, codes, lefts >> 1, rights >> 1, lines)
