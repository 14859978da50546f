"""Writing BLIF: one flat model, with one cover for each gate, or one ``.gate`` for each library cell."""

import re
from functools import cache
from itertools import compress, count, product
from operator import eq

from gatewright.formats.circuits.names import NamedDesign, gate_lines, summary
from gatewright.model.algebra import gf2
from gatewright.model.circuit.cells import GATE_CELLS
from gatewright.model.circuit.design import Design
from gatewright.model.circuit.gates import NO_WIRE, OPS, Cell, Circuit

_UNKNOWN = 3


def write_blif(circuit: Circuit | Design) -> str:
    named = NamedDesign(circuit, _clean)
    logic, names = named.logic, [*named.inputs, *named.inner]
    # A gate takes the name of the first output that it drives, so that no buffer stands between them.
    for name, wire in reversed(list(zip(named.outputs, logic.outputs))):
        if wire >= logic.input_count:
            names[wire] = name
    clock, edge = [named.clock] if named.registers else [], "fe" if named.falling_edge else "re"
    lines = [f"# {summary(logic, library=True)}", f".model {_clean(logic.name) or '_'}"]
    lines += [" ".join([".inputs", *clock, *named.inputs]), " ".join([".outputs", *named.outputs])]
    for wire, source, initial in named.registers:
        value = _UNKNOWN if initial is None else initial
        lines.append(f".latch {names[source]} {names[wire]} {edge} {named.clock} {value}")
    templates = {op: _cell_line("{0}", cell, ["{1}", "{2}"][: cell.arity]) for op, cell in GATE_CELLS.items()}
    drivers = gate_lines(logic, names, templates, _cell_line, library=True)
    gates = logic.columns
    # A gate that reads one wire twice must list it once.
    for wire in compress(count(logic.input_count), map(eq, gates.lefts, gates.rights)):
        place = wire - logic.input_count
        if wire in drivers and wire not in logic.cells and gates.lefts[place] != NO_WIRE:
            cell = GATE_CELLS[OPS[gates.codes[place]]]
            drivers[wire] = _cell_line(names[wire], cell, [names[gates.lefts[place]]] * 2)
    lines += drivers.values()
    for name, wire in zip(named.outputs, logic.outputs):
        if names[wire] != name:
            lines += [f".names {names[wire]} {name}", "1 1"]
    return "\n".join([*lines, ".end", ""])


def _cell_line(name: str, cell: Cell, operands: list[str]) -> str:
    if cell.name:
        return " ".join([".gate", cell.name, *map("{}={}".format, cell.pins, [*operands, name])])
    sources = list(dict.fromkeys(operands))
    cover = _cover_of(cell, tuple(map(sources.index, operands)))
    return "\n".join([" ".join([".names", *sources, name]), *cover])


def _clean(name: str) -> str:
    return re.sub(r"[^!-~]|[#\\=]|^[.$]", "_", name)


@cache
def _cover_of(cell: Cell, columns: tuple[int, ...]) -> list[str]:
    """The cubes of a gate whose operands stand in these columns. Two share a column if they are one wire."""
    width = len(set(columns))
    points = product((0, 1), repeat=width)
    ones = [point for point in points if cell.table >> gf2.pack(point[column] for column in columns) & 1]
    if width and len(ones) in (0, 1 << width):
        return [f"{'-' * width} {int(bool(ones))}"]
    return [f"{''.join(map(str, point))} 1".lstrip() for point in ones]
