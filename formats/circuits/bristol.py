"""Reading Bristol Fashion, and the older Bristol format whose header is one line shorter."""

import re
from collections.abc import Sequence
from itertools import islice

from gatewright.formats.pasted import line_of, without_title
from gatewright.model.circuit.design import Design
from gatewright.model.circuit.gates import vector_names
from gatewright.model.circuit.netlist import check_ports, check_size
from gatewright.runtime.budget import Budget
from gatewright.runtime.errors import InputError

_NEXT_ROW = re.compile(r"\s*+(.*)")
_REMARK = re.compile(r"(?:#|//).*")

#: A line's number and its words.
Row = tuple[int, list[str]]


def read_bristol(text: str, budget: Budget | None = None) -> Design:
    text = without_title(text).replace(",", " ").replace(";", " ")
    text = _REMARK.sub("", text) if "#" in text or "//" in text else text
    header = list(islice(_NEXT_ROW.finditer(text), 3))
    rows = [(line_of(text, row.start(1)), row[1].split()) for row in header if row[1]]
    rows += [(1, [])] * (3 - len(rows))
    sizes, first, second = rows
    if len(sizes[1]) != 2:
        raise InputError("the first line must give the number of gates and of wires", line=sizes[0])
    gate_count, wire_count = whole_numbers(sizes)
    check_size(gate_count, "gates", sizes[0])
    is_older = len(first[1]) == 3 and second[1] and second[1][-1].isalpha()
    if is_older:
        *input_widths, output_width = whole_numbers(first)
        inputs, outputs = _port_names("x", input_widths, first[0]), _port_names("y", [output_width], first[0])
    else:
        inputs, outputs = (
            _port_names("x", _widths(first), first[0]),
            _port_names("y", _widths(second), second[0]),
        )
    if max(len(inputs), len(outputs)) > wire_count:
        raise InputError(f"{wire_count} wires are too few for the inputs and outputs", line=sizes[0])
    if not gate_count:
        raise InputError("the header announces no gates", line=sizes[0])
    # Every text file is tried as Bristol, and most never get here.
    from gatewright.formats.circuits.bristol_gates import read_gates
    from gatewright.formats.circuits.numbered import NumberedInput, numbered_circuit

    gates, found = read_gates(text, header[1 if is_older else 2].end(), wire_count, budget)
    if found != gate_count:
        raise InputError(f"the header announces {gate_count} gates, but the file has {found}", line=sizes[0])
    ports = [NumberedInput(*both) for both in enumerate(inputs)]
    results = range(wire_count - len(outputs), wire_count)
    # Other tools run the gates from top to bottom, and would read a later wire before it has its value.
    logic = numbered_circuit(ports, gates, results, outputs, budget, in_order=True)
    return Design(logic, named_ports=False, read_as="the older Bristol format" if is_older else "")


def whole_numbers(row: Row) -> list[int]:
    line, words = row
    if not "".join(words).isdecimal() or max(map(len, words)) > 18:
        raise InputError(f"expected whole numbers, but found '{' '.join(words)[:60]}'", line=line)
    return list(map(int, words))


def _widths(row: Row) -> list[int]:
    count, *widths = whole_numbers(row)
    if count != len(widths):
        raise InputError(f"{count} values are announced, but {len(widths)} widths follow", line=row[0])
    return widths


def _port_names(stem: str, widths: Sequence[int], line: int) -> list[str]:
    check_ports(sum(widths), line)
    widths = [width for width in widths if width]
    stems = [stem] if len(widths) == 1 else [f"{stem}{i}" for i in range(len(widths))]
    return [name for vector, width in zip(stems, widths) for name in vector_names(vector, width)]
