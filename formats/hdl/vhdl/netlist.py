"""The netlist that ``ghdl --synth --out=dump`` prints, whose grammar is in GHDL's netlists-dump.adb."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from gatewright.model.circuit.cones import reachable
from gatewright.runtime.errors import InputError

EDGES = ("$posedge", "$negedge")
REGISTERS = ("$dff", "$idff", "$adff", "$iadff")
SIGNALS = ("$signal", "$isignal")
_NET = r"(\S+)\{n(\d+)w(\d+)\}"
_LINE = re.compile(
    r"  module \{m\d+\} (?P<module>\S+)"
    r"|    # (?P<place>.+:\d+:\d+)"
    r"|    instance (?P<instance>\S+\{i\d+\}: \S+)"
    r"|      parameters (?P<parameters>.+)"
    rf"|      input (?P<input>\S+\{{p\d+\}} <- (?:{_NET}|\??))"
    rf"|      outputs(?P<outputs>(?: {_NET})+)"
    # Each instance repeats its module's ports and its connections, and attributes do not change the logic.
    r"|    (?:input|output|parameter|connect|attribute) .*|  instance \$top.*|"
)
_UNDRIVEN = re.compile(r"^(\S+:\d+:\d+):warning: no assignment for offsets? (\d+)", re.MULTILINE)


class Net(NamedTuple):
    number: int
    width: int


class Place(NamedTuple):
    file: Path
    line: int
    column: int


@dataclass(eq=False)
class GhdlCell:
    """An instance of a gate, whose kind starts with ``$``, or of an entity."""

    name: str
    kind: str
    place: Place
    parameters: list[str] = field(default_factory=list)
    #: The net at each pin. An open input has none.
    inputs: dict[str, Net | None] = field(default_factory=dict)
    outputs: dict[str, Net] = field(default_factory=dict)
    #: For a signal, the offsets at which its parts that nothing drives begin.
    undriven: Collection[int] = ()

    def is_latch(self, marked: Collection[tuple[Path, int]]) -> bool:
        """Whether it stands for the latch of a clock gate, of which ``marked`` has the files and lines."""
        return self.kind in ("$tri", "$mux2") and self.place[:2] in marked

    def error(self, cause: str) -> InputError:
        return InputError(cause, self.place.file, self.place.line)


def read_dump(text: str, files: Mapping[str, Path]) -> dict[str, list[GhdlCell]]:
    """The cells of each module, the top one first.

    A module's first cell stands for its ports, and so has the module's inputs as its outputs. A black box has
    no cells. ``files`` gives the user's file for each name that GHDL knows.
    """
    modules: dict[str, list[GhdlCell]] = {}
    cells: list[GhdlCell] = []
    place = Place(Path(), 0, 0)
    warnings, _, netlist = text.rpartition("module {m2} $top\n")
    undriven: dict[str, set[int]] = {}
    for declaration, offset in _UNDRIVEN.findall(warnings):
        undriven.setdefault(declaration, set()).add(int(offset))
    offsets: Collection[int] = ()
    for line in netlist.split("\n"):
        if not (found := _LINE.fullmatch(line)):
            raise InputError(f"GHDL's netlist has a line that is not understood: {line.strip()[:100]}")
        value = found[found.lastgroup or 0]
        match found.lastgroup:
            case "module":
                if value in modules and value[0] != "$":
                    cause = (
                        "GHDL's netlist does not tell its architectures apart; give each an entity of its own"
                    )
                    raise modules[value][0].error(f"{value[1:]} is used in two forms, and {cause}")
                cells = modules[value] = []
            case "place":
                file, row, column = value.rsplit(":", 2)
                place = Place(files[file], int(row), int(column)) if file in files else place
                offsets = undriven.get(value, ())
            case "instance":
                cells.append(
                    GhdlCell(value.rpartition("{i")[0], value.rpartition(" ")[2], place, undriven=offsets)
                )
            case "parameters":
                cells[-1].parameters = [word.rpartition("=")[2] for word in value.split()]
            case "input":
                net = re.search(f" {_NET}", value)
                cells[-1].inputs[_pin(value.partition("{p")[0], cells[-1])] = (
                    Net(int(net[2]), int(net[3])) if net else None
                )
            case "outputs":
                for name, number, width in re.findall(_NET, value):
                    cells[-1].outputs[_pin(name, cells[-1])] = Net(int(number), int(width))
    return {name: cells for name, cells in modules.items() if name[0] != "$"}


def without_spent_edges(cells: list[GhdlCell]) -> list[GhdlCell]:
    """With no clean-up, the gates from which GHDL has inferred a register are still there, but unread."""
    sources = {
        net: [*filter(None, cell.inputs.values())] for cell in cells[1:] for net in cell.outputs.values()
    }
    readers: dict[Net, list[Net]] = {}
    for net, inputs in sources.items():
        for source in inputs:
            readers.setdefault(source, []).append(net)
    kept = [*cells[:1], *(cell for cell in cells if cell.kind[0] != "$" or cell.kind in REGISTERS)]
    read = [net for cell in kept for net in (*cell.inputs.values(), *cell.outputs.values()) if net]
    live = reachable(read, lambda net: sources.get(net, ()))
    edges = [net for cell in cells if cell.kind in EDGES for net in cell.outputs.values()]
    spent = reachable(edges, lambda net: [each for each in readers.get(net, ()) if each not in live]) - live
    return [cell for cell in cells if spent.isdisjoint(cell.outputs.values())]


def without_dead_logic(cells: list[GhdlCell]) -> list[GhdlCell]:
    """The cells behind the outputs. GHDL's own clean-up would also drop the unread name of a register."""
    drivers = {net: cell for cell in cells for net in cell.outputs.values()}
    live = reachable(cells[:1], lambda cell: [drivers[net] for net in cell.inputs.values() if net])
    names = [cell for cell in cells if cell.kind in SIGNALS and _is_live_state(cell, drivers, live)]
    live = reachable([*live, *names], lambda cell: [drivers[net] for net in cell.inputs.values() if net])
    return [cell for cell in cells if cell in live]


def _is_live_state(cell: GhdlCell, drivers: Mapping[Net, GhdlCell], live: Collection[GhdlCell]) -> bool:
    return any(
        source in live
        if source.kind in REGISTERS
        else source.kind.startswith("$concat") and _is_live_state(source, drivers, live)
        for source in (drivers[net] for net in cell.inputs.values() if net)
    )


def _pin(name: str, cell: GhdlCell) -> str:
    """A field of a record is a pin of its own, such as ``bus.valid``."""
    pin = name.removeprefix(f"{cell.name}.").replace("\\", "")
    if cell.kind[0] != "$" and pin.lower() in map(str.lower, (*cell.inputs, *cell.outputs)):
        raise cell.error("two ports differ only as extended identifiers; rename one")
    return pin
