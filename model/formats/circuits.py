"""Circuit files, told apart by their extension or, for .txt and the like, by how they begin."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import TypedDict, Unpack

from gatewright.model.circuit import BOOLEAN_FUNCTIONS, Circuit
from gatewright.model.design import Design
from gatewright.model.formats.pasted import plain_source
from gatewright.model.ports import check_bit_order
from gatewright.runtime.budget import Budget, start
from gatewright.runtime.errors import InputError
from gatewright.runtime.files import (
    MEGABYTE,
    FilePath,
    check_writable,
    located,
    read_bytes,
    read_text,
    write_atomically,
)
from gatewright.runtime.memory import collection_paused

MAX_FILE_BYTES = 256 * MEGABYTE

#: A module and its function. Formats are imported on first use: together they are a good part of a small job.
_WRITERS = {
    ".slp": ("slp", "write_slp"),
    ".bristol": ("bristol", "write_bristol"),
    ".v": ("verilog_writer", "write_verilog"),
    ".sv": ("verilog_writer", "write_verilog"),
    ".blif": ("blif", "write_blif"),
    ".aig": ("aiger", "write_binary_aiger"),
    ".aag": ("aiger", "write_aiger"),
    ".c": ("bitsliced_c", "write_c"),
    ".dot": ("dot", "write_dot"),
}
_VERILOG_SUFFIXES = (".v", ".sv", ".vg", ".vm")
_READ_SUFFIXES = (".slp", ".bristol", ".blif", ".aig", ".aag", *_VERILOG_SUFFIXES)
_SNIFFED_BYTES = 1 << 16
# A gate of Bristol Fashion, a gate of NIST's, or an equation between two wires that is no field polynomial.
_GATE_LINE = (
    r"^[ \t]*+(?:\d[\d \t,;]*+(?:XOR|AND|INV|EQW?|MAND)\b|(?:XOR|XNOR|N?AND)(?:[ \t]++[a-z]\w*+){3}"
    r"|begin[ \t]++SLP"
    r"|(?!poly\b|polynomial\b|modulus\b)[a-z][\w\[\]]*+[ \t]*+:?=[ \t(~]*+[a-z][\w\[\]]*+[ \t]*+"
    r"(?:[\^&|+*\N{CIRCLED PLUS}\N{MULTIPLICATION SIGN}]|(?:x|xn?or|n?and)[ \t]))"
)


class ReadOptions(TypedDict, total=False):
    """The keywords of `read_design`."""

    bit_order: str
    top: str | None
    liberty: FilePath | Sequence[FilePath] | None
    sources: Sequence[FilePath]
    keep_unused: bool
    budget: Budget | None


def check_output_path(path: FilePath) -> None:
    """Refuse an unknown extension or an unwritable place now, and not after a long search."""
    with located(path):
        _writer(Path(path).suffix)
    check_writable(path)


def circuit_text(circuit: Circuit, suffix: str) -> str:
    """The content of a file with this extension, which may be any but ``.aig``."""
    if suffix.lower() == ".aig":
        raise InputError("an .aig file is binary; .aag is its text form")
    content = _content(circuit, suffix)
    return content if isinstance(content, str) else content.decode()


def write_circuit(circuit: Circuit, path: FilePath) -> None:
    """Write a circuit, in the format that the extension names, all at once or not at all."""
    check_output_path(path)
    write_atomically(path, _content(circuit, Path(path).suffix))


def _writer(suffix: str) -> Callable[[Circuit], str | bytes]:
    if suffix.lower() not in _WRITERS:
        raise InputError(f"a circuit is written to a file that ends in one of {', '.join(_WRITERS)}")
    module, function = _WRITERS[suffix.lower()]
    writer: Callable[[Circuit], str | bytes] = getattr(import_module(f"{__package__}.{module}"), function)
    return writer


def _content(circuit: Circuit, suffix: str) -> str | bytes:
    if word_gates := circuit.op_counts.keys() - BOOLEAN_FUNCTIONS.keys():
        raise InputError(f"a {suffix} file holds Boolean gates only, and not '{min(word_gates)}'")
    with collection_paused():
        return _writer(suffix)(circuit)


def is_circuit_file(path: FilePath) -> bool:
    """Whether the extension is a circuit's or, failing that, the file begins with gates."""
    if Path(path).suffix.lower() in _READ_SUFFIXES:
        return True
    # Unlike Path.is_file, this takes a text that is too long for a file name.
    if Path(path).suffix.lower() in (".c", ".h", ".py", ".sage") or not os.path.isfile(path):  # noqa: PTH113
        return False
    try:
        with Path(path).open("rb") as stream:
            beginning = stream.read(_SNIFFED_BYTES).decode(errors="replace").replace("\r", "\n")
    except OSError:
        return False
    return re.search(_GATE_LINE, plain_source(beginning), re.MULTILINE | re.IGNORECASE) is not None


def read_design(
    path: FilePath,
    *,
    bit_order: str = "lsb",
    top: str | None = None,
    liberty: FilePath | Sequence[FilePath] | None = None,
    sources: Sequence[FilePath] = (),
    keep_unused: bool = False,
    budget: Budget | None = None,
) -> Design:
    """Read a circuit file gate for gate, with no optimisation.

    Parameters
    ----------
    bit_order
        ``msb`` if the file's first input and first output are the most significant; ``msb-each`` if
        that holds within each port.
    top
        The module to read, if several could be the top one.
    liberty
        The cell libraries of a mapped netlist.
    sources
        Further Verilog files, with modules, packages or macros that the file uses.
    keep_unused
        Keep Verilog's named wires that reach no output. The other formats always keep theirs.
    """
    bit_order, budget = check_bit_order(bit_order), start(budget)
    libraries = [liberty] if isinstance(liberty, str | os.PathLike) else list(liberty or ())

    def elaborate(source: FilePath) -> Design:
        from gatewright.model.formats.verilog import read_with_yosys

        return read_with_yosys(
            source, top=top, liberty=libraries, sources=sources, keep_unused=keep_unused, budget=budget
        )

    with located(path), collection_paused():
        design = None
        if Path(path).suffix.lower() in _VERILOG_SUFFIXES and not sources:
            from gatewright.model.formats.plain_verilog import read_plain_verilog

            design = read_plain_verilog(read_text(path, MAX_FILE_BYTES), top, keep_unused, budget)
        design = design or _parse(path, elaborate, budget)
        if not design.output_names:
            raise InputError("the circuit has no outputs")
        return design.reordered(bit_order)


def read_circuit(path: FilePath, **options: Unpack[ReadOptions]) -> Circuit:
    """Like `read_design`, for a file with no feedback. Its flip-flops become `Op.REGISTER` gates."""
    with located(path):
        return read_design(path, **options).circuit()


def _parse(path: FilePath, elaborate: Callable[[FilePath], Design], budget: Budget) -> Design:
    suffix = Path(path).suffix.lower()
    if suffix in (".c", ".dot"):
        raise InputError(
            f"{suffix} files are only written; circuits are read from {', '.join(_READ_SUFFIXES)}"
        )
    if suffix in _VERILOG_SUFFIXES:
        return elaborate(path)
    if suffix == ".blif":
        from gatewright.model.formats.blif import check_covers, has_hierarchy, read_blif

        if not has_hierarchy(text := read_text(path, MAX_FILE_BYTES)):
            return read_blif(text, budget)
        check_covers(text)
        return elaborate(path)
    if suffix in (".aig", ".aag"):
        from gatewright.model.formats.aiger import read_aiger

        design = read_aiger(read_bytes(path, MAX_FILE_BYTES), budget)
    else:
        from gatewright.model.formats.bristol import is_bristol, read_bristol
        from gatewright.model.formats.slp import read_slp

        text = read_text(path, MAX_FILE_BYTES)
        design = (read_bristol if suffix == ".bristol" or is_bristol(text) else read_slp)(text, budget)
    return replace(design, logic=replace(design.logic, name=Path(path).stem))
