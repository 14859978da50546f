"""Mapping Verilog to the cells of Liberty libraries, with Yosys."""

import gzip
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from gatewright.formats.hdl.liberty import MAX_LIBERTY_BYTES, Library
from gatewright.runtime.budget import Budget
from gatewright.runtime.errors import InputError
from gatewright.runtime.files import FilePath, read_bytes
from gatewright.runtime.yosys import run_yosys
from gatewright.solver.pipeline.costs import CellAreas

#: A module of one cell for each field of `CellAreas`, and for the unit.
_SAMPLES = {
    "nand2": "always @* y = ~(a & b);",
    "xor2": "always @* y = a ^ b;",
    "register": "always @(posedge b) y <= a;",
    "inverter": "always @* y = ~a;",
    "and2": "always @* y = a & b;",
}


class Mapped(NamedTuple):
    text: str
    #: By the name of each module, in the units of the libraries.
    areas: Mapping[str, float]


def mapped(verilog: str, libraries: Sequence[FilePath], budget: Budget) -> Mapped:
    """Synthesise each module. Raises `InputError` if a library is malformed or lacks a cell."""
    with TemporaryDirectory() as name:
        folder = Path(name)
        for number, path in enumerate(libraries):
            # Yosys ignores much that is wrong with a library, and ABC cannot unpack one.
            Library(path)
            content = read_bytes(path, MAX_LIBERTY_BYTES)
            is_packed = Path(path).suffix.lower() == ".gz"
            (folder / f"{number}.lib").write_bytes(gzip.decompress(content) if is_packed else content)
        (folder / "design.v").write_text(verilog)
        cells = " ".join(f"-liberty {number}.lib" for number in range(len(libraries)))
        commands = ["read_verilog design.v", "synth", f"dfflibmap {cells}", f"abc {cells}", "opt_clean"]
        commands += ["setattr -unset src", "setattr -mod -unset src", "write_verilog mapped.v"]
        commands += [
            "setattr -mod -unset keep_hierarchy",
            "flatten",
            f"tee -q -o areas.json stat -json {cells}",
        ]
        try:
            run_yosys(commands, folder, folder / "log", budget)
        except InputError as error:
            needs = "it needs a buffer, an inverter, a gate of two inputs and a flip-flop"
            raise InputError(f"Yosys cannot map to these cells ({needs}): {error}", libraries[0]) from None
        modules = json.loads((folder / "areas.json").read_text())["modules"]
        areas = {module.removeprefix("\\"): each.get("area", 0.0) for module, each in modules.items()}
        return Mapped((folder / "mapped.v").read_text(), areas)


def cell_areas(libraries: Sequence[FilePath], budget: Budget) -> CellAreas:
    """What Yosys spends on each kind of gate, in gate equivalents."""
    modules = (f"module {n} (input a, b, output reg y); {body} endmodule\n" for n, body in _SAMPLES.items())
    areas = mapped("".join(modules), libraries, budget).areas
    if missing := [name for name in _SAMPLES if not areas[name]]:
        raise InputError(f"gives no area for the cells of a gate '{missing[0]}'", libraries[0])
    unit, *others = (areas[name] for name in _SAMPLES)
    return CellAreas(*(area / unit for area in others))
