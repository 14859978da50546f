"""The table of file formats, and the one way in which a file finds its reader.

A new format is one module, with a reader ``(path, options)`` or a writer ``(circuit)``, and one line of
`FORMATS`. The modules are imported on first use, since together they would be a good part of a small job.
"""

import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from enum import Enum
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from gatewright.formats.options import NO_OPTIONS, FileOptions, given_options
from gatewright.runtime.budget import start
from gatewright.runtime.errors import InputError, one_of
from gatewright.runtime.files import MEGABYTE, FilePath, located, read_bytes, read_text
from gatewright.runtime.memory import collection_paused

MAX_FILE_BYTES = 256 * MEGABYTE
MAX_GADGET_BYTES = 64 * MEGABYTE


class Holds(Enum):
    CIRCUIT = "a circuit"
    GADGET = "a gadget"
    SBOX = "an S-box"
    MATRIX = "a matrix"


CIRCUIT, GADGET, SBOX, MATRIX = Holds


def _with_path(reader: Callable[..., Any], path: FilePath, options: FileOptions) -> Any:
    return reader(path, options)


def _with_text(reader: Callable[..., Any], path: FilePath, options: FileOptions) -> Any:
    return _named(reader(read_text(path, MAX_FILE_BYTES), options["budget"]), path)


def _with_bytes(reader: Callable[..., Any], path: FilePath, options: FileOptions) -> Any:
    return _named(reader(read_bytes(path, MAX_FILE_BYTES), options["budget"]), path)


def _with_text_and_name(reader: Callable[..., Any], path: FilePath, _options: FileOptions) -> Any:
    return reader(read_text(path, MAX_GADGET_BYTES), Path(path).stem)


def _named(design: Any, path: FilePath) -> Any:
    return design if path == "-" else replace(design, logic=replace(design.logic, name=Path(path).stem))


class Format(NamedTuple):
    """One file format.

    Parameters
    ----------
    extensions, keywords
        Its extensions, and the keywords for reading that have an effect on it, with spaces between them.
    reader, writer
        Each is ``module:function`` within this package, or empty.
    claims
        Where several formats share an extension, the first one that claims the file reads it.
    call
        Passes the reader its arguments.
    gate_line
        A format that has this pattern is also tried on plain text. If no grammar takes the text, a line
        that matches shows that this one got furthest.
    is_netlist
        Whether its wires are those of the hardware, so that it can be probed as a gadget.
    """

    name: str
    extensions: str
    holds: Holds
    reader: str
    writer: str = ""
    keywords: str = ""
    claims: Callable[[FilePath, FileOptions], bool] | None = None
    call: Callable[[Callable[..., Any], FilePath, FileOptions], Any] = _with_path
    gate_line: str = ""
    is_netlist: bool = False

    def read(self, path: FilePath, options: FileOptions) -> Any:
        with located(_shown(path)), collection_paused():
            return self.call(imported(self.reader), path, options | {"budget": start(options.get("budget"))})


def _declares(pattern: str, comment: str = "(?!)") -> Callable[[FilePath, FileOptions], bool]:
    """Claim a file that has the pattern outside its comments, unless an array is asked for."""

    def claims(path: FilePath, options: FileOptions) -> bool:
        if options.get("table", NO_OPTIONS).array:
            return False
        found = re.finditer(f"{comment}|({pattern})", read_text(path, MAX_FILE_BYTES), re.IGNORECASE)
        return any(match[1] for match in found) or bool(options.get("sources") or options.get("file_list"))

    return claims


def _is_matrix(path: FilePath, options: FileOptions) -> bool:
    return bool(imported("tables.matrices:holds_matrix")(path, options))


def _is_function(path: FilePath, options: FileOptions) -> bool:
    return bool(imported("c.detection:holds_function")(path, options))


_BLOCK_COMMENT = r"/\*(?s:.*?)(?:\*/|\Z)"
_MODULE = _declares(r"\b(?:module|macromodule|primitive)\b", rf"//.*|{_BLOCK_COMMENT}")
_ENTITY = _declares(r"\bentity\s++\S++\s++is\b", rf"--.*|{_BLOCK_COMMENT}")
_SLP_LINE = (
    r"(?:XOR|XNOR|N?AND|N?OR)(?:[ \t]++[a-z]\w*+){3}|begin[ \t]++SLP|(?:in|out)puts[ \t]*+:[ \t]*+[a-z]"
    r"|(?!poly|modulus)[a-z][\w\[\]]*+[ \t]*+(?:\^=|:?=[ \t(~]*+[a-z][\w\[\]]*+[ \t]*+"
    r"(?:[\^&|+*\N{CIRCLED PLUS}\N{MULTIPLICATION SIGN}]|(?:x|xn?or|n?and)[ \t]))"
)
_BRISTOL_LINE = r"\d[\d \t,;]*+(?:XOR|AND|INV|EQW?|MAND)\b"
_HDL = "top liberty sources define include param file_list"
_TABLES = (
    ".txt .csv .tsv .md .tex .json .c .h .cc .cpp .cxx .hh .hpp .inc .cu .cs .java .kt .scala .go .rs .swift "
    ".py .sage .js .mjs .ts .m .jl .v .sv .vh .svh .vhd .vhdl"
)

# fmt: off
FORMATS = (
    Format("slp", ".slp", CIRCUIT, "circuits.slp:read_slp", "circuits.slp_writer:write_slp",
           call=_with_text, gate_line=_SLP_LINE),
    Format("bristol", ".bristol", CIRCUIT, "circuits.bristol:read_bristol",
           "circuits.bristol_writer:write_bristol", call=_with_text, gate_line=_BRISTOL_LINE),
    Format("verilog", ".v .sv .vg .vm .gv .vh .svh", CIRCUIT, "hdl.verilog:read_verilog",
           "hdl.writer:write_verilog", _HDL, _MODULE, is_netlist=True),
    Format("vhdl", ".vhd .vhdl", CIRCUIT, "hdl.vhdl:read_vhdl", "", _HDL, _ENTITY, is_netlist=True),
    Format("yosys-json", ".json", CIRCUIT, "hdl.yosys_json:read_yosys_json", "", "top liberty",
           _declares(r'"modules"\s*+:'), is_netlist=True),
    Format("blif", ".blif", CIRCUIT, "circuits.blif:read_blif", "circuits.blif_writer:write_blif",
           "top liberty", is_netlist=True),
    Format("bench", ".bench", CIRCUIT, "circuits.bench:read_bench", is_netlist=True),
    Format("pla", ".pla", CIRCUIT, "circuits.pla:read_pla"),
    Format("eqn", ".eqn", CIRCUIT, "circuits.eqn:read_eqn"),
    Format("aig", ".aig", CIRCUIT, "circuits.aiger:read_aiger", "circuits.aiger_writer:write_binary_aiger",
           call=_with_bytes),
    Format("aag", ".aag", CIRCUIT, "circuits.aiger:read_aiger", "circuits.aiger_writer:write_aiger",
           call=_with_bytes),
    Format("c", ".c", CIRCUIT, "c.reader:read_c", "c.writer:write_c", "function sources define include param",
           _is_function),
    Format("dot", ".dot", CIRCUIT, "", "circuits.dot:write_dot"),
    Format("sage", ".sage", GADGET, "gadgets.sage:parse_sage", "gadgets.sage_writer:format_sage",
           claims=_declares(r"#\s*+SHARES"), call=_with_text_and_name),
    Format("maskverif", ".mv", GADGET, "gadgets.maskverif:read_maskverif", "", "top"),
    Format("silver", ".nl", GADGET, "gadgets.silver:parse_silver", call=_with_text_and_name),
    Format("matrix", _TABLES, MATRIX, "tables.matrices:read_matrix", "", "array poly", _is_matrix),
    Format("packed-rows", "", MATRIX, "tables.matrices:read_packed_rows", "", "array"),
    Format("packed-columns", "", MATRIX, "tables.matrices:read_packed_columns", "", "array"),
    Format("table", _TABLES, SBOX, "tables.sboxes:read_sbox", "", "array outputs base digits layout"),
)
# fmt: on


def imported(function: str) -> Callable[..., Any]:
    module, name = function.split(":")
    found: Callable[..., Any] = getattr(import_module(f"gatewright.formats.{module}"), name)
    return found


def _shown(path: FilePath) -> FilePath:
    return "standard input" if path == "-" else path


def _extensions(formats: Iterable[Format]) -> str:
    return ", ".join(dict.fromkeys(extension for each in formats for extension in each.extensions.split()))


def format_named(name: str) -> Format:
    """The format that ``--format`` names. An extension that is one format's own names it too."""
    readable = {each.name: each for each in FORMATS if each.reader}
    owners = [each for each in readable.values() if f".{name.lower().lstrip('.')}" in each.extensions.split()]
    if owners and owners[0].holds in (CIRCUIT, GADGET) and name.lower() != "json":
        return owners[0]
    return readable[one_of("the format", name, readable)]


def writer_for(suffix: str, holds: Holds) -> Callable[[Any], str | bytes]:
    writable = [each for each in FORMATS if each.writer and each.holds is holds]
    for each in writable:
        if suffix.lower() in each.extensions.split():
            return imported(each.writer)
    raise InputError(f"{holds.value} is written to a file that ends in one of {_extensions(writable)}")


def extension_settles(path: FilePath) -> bool:
    suffix = Path(path).suffix.lower()
    return suffix != ".txt" and any(suffix in each.extensions.split() for each in FORMATS)


def candidates(
    path: FilePath, options: FileOptions, wanted: Collection[Holds] = tuple(Holds)
) -> list[Format]:
    """The one format of a file or, for plain text, the formats whose grammars are to be tried."""
    if name := options.get("format"):
        return [format_named(name)]
    suffix = Path(path).suffix.lower() or ".txt"
    readable = [each for each in FORMATS if each.reader]
    sharing = [each for each in readable if suffix in each.extensions.split()]
    # The same numbers may serve as an S-box or as a matrix, so the command has a say between these two.
    usable = [each for each in sharing if each.holds in wanted or each.holds in (CIRCUIT, GADGET)]
    grammars = [each for each in readable if each.gate_line and suffix == ".txt"]
    if not usable and not grammars:
        known = _extensions(each for each in readable if each.holds in wanted)
        what = " or ".join(holds.value for holds in Holds if holds in wanted)
        cause = f"{what} is not read from a {suffix} file; pass --format, or use one of {known}"
        raise InputError(cause, path)
    claiming = (
        each for each in usable if each is usable[-1] or not each.claims or each.claims(path, options)
    )
    return [*grammars, next(claiming)] if usable else grammars


def read_file(
    path: FilePath, options: FileOptions, wanted: Collection[Holds] = tuple(Holds)
) -> tuple[Format, Any]:
    """The format of a file, and the design, gadget, S-box or matrix that it holds.

    Raises
    ------
    InputError
        If the file is faulty, holds something that is not wanted, or is plain text that two grammars take.
    """
    formats = candidates(path, options, wanted)
    if len(formats) == 1:
        _require_wanted(formats[0], path, wanted)
        return formats[0], formats[0].read(path, options)
    results, errors = {}, {}
    for each in formats:
        try:
            results[each] = each.read(path, options)
        except InputError as error:
            errors[each] = error
    if len(results) > 1:
        names = " and as ".join(each.name for each in results)
        raise InputError(f"this text can be read as {names}; choose one with --format", _shown(path))
    if not results:
        raise errors[_with_gate_lines(path) or max(errors, key=lambda each: _progress(each, errors[each]))]
    ((found, content),) = results.items()
    _require_wanted(found, path, wanted)
    return found, content


def _progress(tried: Format, error: InputError) -> tuple[bool, int]:
    """In a text with no gates, a table's grammar has got further than a circuit's."""
    return not tried.gate_line, error.line or 0


def _with_gate_lines(path: FilePath) -> Format | None:
    text = read_text(path, MAX_FILE_BYTES)[: 1 << 16]
    patterns = ((each, rf"(?im)^[ \t]*+(?:{each.gate_line})") for each in FORMATS if each.gate_line)
    return next((each for each, pattern in patterns if re.search(pattern, text)), None)


def _require_wanted(found: Format, path: FilePath, wanted: Collection[Holds]) -> None:
    if found.holds not in wanted:
        what = " or ".join(holds.value for holds in Holds if holds in wanted)
        raise InputError(f"holds {found.holds.value}, but {what} is needed here", _shown(path))


def format_of(path: FilePath, options: FileOptions) -> Format:
    """The format in which `read_file` reads a file. A large circuit is not parsed to find this out."""
    *grammars, last = candidates(path, options)
    if not grammars:
        return last
    if likely := _with_gate_lines(path):
        return last if _takes(last, path, options) else likely
    return next((each for each in grammars if _takes(each, path, options)), last)


def _takes(tried: Format, path: FilePath, options: FileOptions) -> bool:
    try:
        tried.read(path, options)
    except InputError:
        return False
    return True


def require_effect(options: FileOptions, formats: Iterable[Format], others: Iterable[str] = ()) -> None:
    """Refuse an option that none of these formats heeds, unless it is among ``others``."""
    heeded = set(others)
    for each in formats:
        heeded |= {"format", *each.keywords.split(), *["bit_order"] * (each.holds is CIRCUIT)}
    for keyword in sorted(given_options(options) - heeded):
        flag = "--source" if keyword == "sources" else f"--{keyword.replace('_', '-')}"
        takers = ", ".join(each.name for each in FORMATS if keyword in each.keywords.split())
        applies = takers and f"the format{'s' * (',' in takers)} {takers}"
        applies = applies or ("files" if keyword == "format" else "circuit files")
        raise InputError(f"{flag} has no effect here: it applies only to {applies}")
