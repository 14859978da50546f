"""The Verilog modules that stand for VHDL entities. Every name is escaped, since it may be a keyword."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from gatewright.formats.hdl.skew import Lag
from gatewright.formats.hdl.vhdl.netlist import GhdlCell, Net, Place

#: The name of a file of translated modules. Each of its lines ends in a comment that gives its origin.
TRANSLATION = "(VHDL).sv"

_ORIGIN = " // from "


class Port(NamedTuple):
    name: str
    direction: str
    left: int | str
    right: int | str
    is_vector: bool
    #: The delta cycles between it and the logic, from which the Verilog reader finds races.
    lag: Lag = Lag()

    def bit_names(self) -> list[str]:
        """The names of the bits, from the right."""
        if not self.is_vector:
            return [self.name]
        left, right = int(self.left), int(self.right)
        step = 1 if left >= right else -1
        return [f"{self.name}[{index}]" for index in range(right, left + step, step)]

    def declaration(self) -> str:
        return f"{self.direction} {f'[{self.left}:{self.right}] ' * self.is_vector}\\{self.name} ;"


class Module(NamedTuple):
    """An entity with its generics fixed. ``parts`` is the text of the modules that it instantiates."""

    name: str
    ports: list[Port]
    body: str
    parts: str = ""

    def text(self) -> str:
        return (
            module_text(self.name, self.ports, [*map(Port.declaration, self.ports), self.body]) + self.parts
        )


def module_text(name: str, ports: Sequence[Port], lines: Sequence[str]) -> str:
    header = ", ".join(f"\\{port.name} " for port in ports)
    return "\n".join([f"module \\{name} ({header});", *lines, "endmodule\n"])


def wire_name(path: str) -> str:
    """The name of an object with this path through blocks, generate statements and a process."""
    return re.sub(r"\W+", "_", path).strip("_")


def origin_comment(place: Place) -> str:
    return f"{_ORIGIN}{place.line} {' '.join(str(place.file).splitlines())}"


def origin(translation: str, line: int) -> tuple[str | None, int | None]:
    """The VHDL file and line from which a line of a translation comes, if any."""
    _, found, place = translation.split("\n", line)[line - 1].partition(_ORIGIN)
    number, _, file = place.partition(" ")
    return (file, int(number)) if found else (None, None)


def plain_ports(cells: Sequence[GhdlCell]) -> dict[str, Port]:
    """The ports of a module that have any bits, numbered from 0 at the right."""
    sides: list[tuple[str, Mapping[str, Net | None]]] = [
        ("input", cells[0].outputs),
        ("output", cells[0].inputs),
    ]
    return {
        name: Port(name, direction, net.width - 1, 0, net.width > 1)
        for direction, pins in sides
        for name, net in pins.items()
        if net and net.width
    }
