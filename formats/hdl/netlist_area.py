"""The area of a mapped netlist: the sum over the cell instances that its file has, used or not."""

import json
import math
from collections import Counter
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from gatewright.formats.hdl.cell_areas import area_of
from gatewright.formats.hdl.liberty import Library
from gatewright.formats.options import FileOptions, ReadOptions, file_options, given_options, path_list
from gatewright.formats.registry import MAX_FILE_BYTES, format_of
from gatewright.runtime.budget import start
from gatewright.runtime.errors import InputError
from gatewright.runtime.files import FilePath, located, read_text
from gatewright.runtime.yosys import run_yosys

_READ_COMMANDS = {"verilog": "read_verilog -sv -noopt -noblackbox", "blif": "read_blif"}


def netlist_area(path: FilePath, top: str, reading: ReadOptions) -> float:
    """The area of the module ``top`` and all below it, in the units of the libraries in ``reading``.

    Raises
    ------
    InputError
        If the netlist is not one Verilog or BLIF file, or has logic that is not a cell of a library.
    """
    options = file_options(reading)
    libraries = [Library(each) for each in path_list(options.get("liberty"))]
    if not libraries:
        raise InputError("an area needs the cells' library, which the key 'liberty' names")
    with located(path):
        modules = _modules(path, options)

        @cache
        def counts(name: str) -> Counter[str]:
            total = Counter[str]()
            for cell in (cell for cell in modules[name]["cells"].values() if not _is_wire(cell)):
                # A netlist may carry models of the library's cells, and those still have the library's area.
                is_cell = cell["type"] not in modules or any(
                    cell["type"] in each.cell_names for each in libraries
                )
                total.update([cell["type"]] if is_cell else counts(cell["type"]))
            return total

        if top not in modules:
            raise InputError(
                f"the cells of {top} cannot be counted, since Yosys finds no module of that name"
            )
        if logic := sorted(kind for kind in counts(top) if kind.startswith("$")):
            raise InputError(f"has logic that is no cell of a library ({logic[0]}), so it has no area")
        return round(math.fsum(count * _area(kind, libraries) for kind, count in counts(top).items()), 9)


def _modules(path: FilePath, options: FileOptions) -> dict[str, Any]:
    command = _READ_COMMANDS.get(format_of(path, options).name)
    if command is None or given_options(options) - {"liberty", "top", "format"}:
        raise InputError("an area is counted in one Verilog or BLIF file, with no other sources or settings")
    with TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "netlist").write_text(read_text(path, MAX_FILE_BYTES), encoding="utf-8")
        commands = [f"{command} netlist", "hierarchy", "proc -noopt", "write_json netlist.json"]
        run_yosys(commands, folder, folder / "log", start(options.get("budget")))
        modules = json.loads((folder / "netlist.json").read_bytes())["modules"]
    # A black box only declares a library's cell, which has its area there.
    return {name: module for name, module in modules.items() if "blackbox" not in module["attributes"]}


def _is_wire(cell: dict[str, Any]) -> bool:
    """BLIF joins two wires by the table of a buffer, and Verilog by an assignment."""
    return cell["type"] == "$pos" or (cell["type"], cell["parameters"].get("LUT")) == ("$lut", "10")


def _area(name: str, libraries: list[Library]) -> float:
    areas = {area_of(each, each.group("cell", name)) for each in libraries if name in each.cell_names}
    if len(areas) != 1:
        raise InputError(f"the libraries give {'several areas' if areas else 'no area'} for the cell {name}")
    return areas.pop()
