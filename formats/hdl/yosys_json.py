"""Netlists that Yosys has written as JSON, at any stage of synthesis."""

import json
import re
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from gatewright.formats.hdl.cells import missing_modules
from gatewright.formats.hdl.clock_gates import replace_clock_gates
from gatewright.formats.hdl.front_ends import is_word, lowered
from gatewright.formats.hdl.project import choose_top
from gatewright.formats.hdl.verilog import MAX_PLAIN_BYTES, allowance
from gatewright.formats.options import ReadOptions, path_list
from gatewright.model.circuit.design import Design
from gatewright.model.circuit.netlist import CELL_WIRE
from gatewright.runtime.budget import start
from gatewright.runtime.errors import InputError
from gatewright.runtime.files import FilePath, read_text
from gatewright.runtime.yosys import prepare_yosys

_WIDE_MULTIPLEXERS = {"$_MUX4_", "$_MUX8_", "$_MUX16_"}


def read_yosys_json(path: FilePath, options: ReadOptions) -> Design:
    text, budget = read_text(path, MAX_PLAIN_BYTES), start(options.get("budget"))
    if CELL_WIRE in text:
        raise InputError(f"the name {CELL_WIRE} is reserved")
    try:
        modules = json.loads(text)["modules"]
        flags = {name: _flags(module.get("attributes", {})) for name, module in modules.items()}
        used = {cell["type"] for module in modules.values() for cell in module.get("cells", {}).values()}
        _refuse_extensions(modules)
    except json.JSONDecodeError as error:
        raise InputError(f"is not JSON: {error.msg}", line=error.lineno) from error
    except (KeyError, TypeError, AttributeError) as error:
        raise InputError(f"is not a netlist as Yosys writes it: {error!r}") from error
    if re.search(r'"[AS]RST_VALUE"\s*:\s*"[01]*[xz]', text):
        raise InputError("a register is reset to x")
    defined = [name for name in modules if "blackbox" not in flags[name]]
    roots = [name for name in defined if "top" in flags[name]] or [
        name for name in defined if name not in used
    ]
    if not is_word(top := choose_top(options.get("top"), defined, roots)):
        raise InputError(f"'{top}' is not a name that Yosys can be given")
    wanted = {kind for kind in used.difference(defined) if not kind.startswith("$")}
    prepare_yosys(budget)
    with TemporaryDirectory() as temporary, allowance(len(text), budget) as limited:
        folder = Path(temporary)
        (folder / "source").write_text(json.dumps({"modules": modules}, ensure_ascii=False), encoding="utf-8")
        (folder / CELL_WIRE).write_text(
            "".join(missing_modules(wanted, path_list(options.get("liberty"))).values())
        )
        commands = [
            "read_json source",
            f"read_verilog -overwrite -noblackbox {CELL_WIRE}",
            f"hierarchy -check -top \\{top}",
            *(f"techmap -map +/simcells.v t:{kind}" for kind in sorted(used & _WIDE_MULTIPLEXERS)),
            "memory_unpack",
            "memory_nordff",
            "memory_memx",
        ]
        draft = lowered(commands, folder, "source", limited)
    replace_clock_gates(draft)
    return draft.design(options.get("keep_unused", False))


def _refuse_extensions(modules: dict[str, Any]) -> None:
    """A connection is only a list of bits, and does not tell whether it is signed."""
    for name, cell in (each for module in modules.values() for each in module.get("cells", {}).items()):
        ports = modules.get(cell["type"], {}).get("ports", {})
        for pin in ports.keys() & cell["connections"].keys():
            width, given = len(ports[pin]["bits"]), len(cell["connections"][pin])
            if ports[pin]["direction"] == "input" and 0 < given < width:
                raise InputError(
                    f"pin {pin} of {name} lacks some bits; run Yosys's hierarchy before write_json"
                )


def _flags(attributes: dict[str, object]) -> set[str]:
    return {name for name, value in attributes.items() if re.search("1", str(value))}
