"""Gadget files, told apart by their extension."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from gatewright.model.formats.maskverif import parse_maskverif
from gatewright.model.formats.sage import parse_sage
from gatewright.model.formats.sage_writer import format_sage
from gatewright.model.formats.silver import parse_silver
from gatewright.model.gadget import Gadget
from gatewright.runtime.budget import Budget
from gatewright.runtime.errors import InputError
from gatewright.runtime.files import MEGABYTE, FilePath, located, read_text, write_atomically
from gatewright.runtime.memory import collection_paused

MAX_FILE_BYTES = 64 * MEGABYTE
_NETLISTS = (".v", ".sv", ".vg", ".vm", ".blif")


def read_gadget(
    path: FilePath,
    *,
    top: str | None = None,
    roles: Mapping[str, str] | None = None,
    liberty: FilePath | Sequence[FilePath] | None = None,
    sources: Sequence[FilePath] = (),
    budget: Budget | None = None,
) -> Gadget:
    """Read a gadget gate for gate.

    Parameters
    ----------
    top
        The Verilog module or the maskVerif procedure.
    roles
        For a netlist: the role of each port that has no SILVER attribute, in the same notation.
    liberty, sources
        For a netlist: its cell libraries, and further Verilog files.
    """
    suffix, name = Path(path).suffix.lower(), Path(path).stem
    with located(path):
        if suffix in _NETLISTS:
            from gatewright.model.formats.circuits import read_design
            from gatewright.model.formats.gadget_instances import with_calls
            from gatewright.model.formats.gadget_roles import gadget_of_design
            from gatewright.model.formats.yosys_netlist import CELL_WIRE

            # A wire of this name would pass for the inside of a cell, and escape the probes.
            for source in (path, *sources):
                if CELL_WIRE in read_text(source, MAX_FILE_BYTES):
                    raise InputError(f"the name {CELL_WIRE} is reserved", source)
            design = read_design(
                path, top=top, liberty=liberty, sources=sources, keep_unused=True, budget=budget
            )
            return with_calls(gadget_of_design(design, roles or {}), design.aliases)
        if suffix not in (".sage", ".mv", ".nl"):
            raise InputError(f"a gadget is read from .sage, .mv, .nl or a netlist ({', '.join(_NETLISTS)})")
        if roles or liberty or sources or (top and suffix != ".mv"):
            raise InputError("roles, cell libraries, further sources and a top module apply only to netlists")
        text = read_text(path, MAX_FILE_BYTES)
        with collection_paused():
            if suffix == ".mv":
                return parse_maskverif(text, top)
            return parse_sage(text, name) if suffix == ".sage" else parse_silver(text, name)


def write_gadget(gadget: Gadget, path: FilePath) -> None:
    if Path(path).suffix.lower() != ".sage" and not Path(path).is_char_device():
        raise InputError("a gadget is written as .sage", path)
    write_atomically(path, format_sage(gadget))
