"""Whatever a command may be given: a circuit file, an S-box, a matrix or a field operation.

Each reader is imported where it is needed: together they would be a good part of a small job.
"""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias, Unpack

from gatewright.formats import registry
from gatewright.formats.circuits.files import in_bit_order, is_circuit_file
from gatewright.formats.options import (
    NO_OPTIONS,
    FileOptions,
    NoArraysError,
    Paths,
    ReadOptions,
    TableOptions,
    file_options,
    given_options,
    path_list,
    require_parameters_used,
)
from gatewright.formats.registry import CIRCUIT, MATRIX, SBOX, Format, format_named
from gatewright.formats.tables.sboxes import load_sbox
from gatewright.model.algebra.matrix import Matrix
from gatewright.model.algebra.sbox import SBox
from gatewright.model.catalogue import sboxes as catalogue
from gatewright.model.circuit.design import Design
from gatewright.model.circuit.gates import Circuit, Op
from gatewright.model.circuit.words import WordProgram
from gatewright.runtime.budget import Budget, start
from gatewright.runtime.errors import InputError
from gatewright.runtime.files import FilePath, is_file, located, read_text

Operand: TypeAlias = Circuit | Design | SBox | Matrix | FilePath | Iterable[Any]
_HDL_SUFFIXES = {suffix for name in ("verilog", "vhdl") for suffix in format_named(name).extensions.split()}


def operand_file(source: object, folder: FilePath | None = None) -> FilePath | None:
    """The file that ``source`` names, or ``-``. A catalogue name is left to the catalogue."""
    if not isinstance(source, str | os.PathLike):
        return None
    if source == "-":
        return "-"
    if isinstance(source, str) and catalogue.normal_name(source) in catalogue.by_name():
        return None
    path = Path(folder or "", source)
    return path if is_file(path) or is_circuit_file(path) else None


def circuit_path(
    source: Operand,
    folder: FilePath | None = None,
    options: TableOptions = NO_OPTIONS,
    format: str | None = None,
    function: str | None = None,
) -> Path | None:
    """The circuit file that ``source`` names, if it names one."""
    path = operand_file(source, folder)
    given: FileOptions = {"table": options, "format": format, "function": function}
    return Path(path) if path and is_circuit_file(path, given) else None


def formats_per_operand(
    format: str | None, operands: Sequence[Operand], folder: FilePath | None = None
) -> list[str | None]:
    """``A,B`` gives each operand its format. One name goes to the plain-text files, or else to every file."""
    names = [name.strip() or None for name in (format or "").split(",")]
    files = [operand_file(operand, folder) for operand in operands]
    if len(names) == 1:
        is_open = [path is not None and not registry.extension_settles(path) for path in files]
        takers = is_open if any(is_open) else [path is not None or not any(files) for path in files]
        names = [names[0] if takes else None for takes in takers]
    if len(names) != len(operands):
        raise InputError(f"there are {len(operands)} operands, but {len(names)} formats")
    return names


def functions_per_operand(
    function: str | None, operands: Sequence[Operand], folder: FilePath | None, has_array: bool
) -> list[str | None]:
    """``A,B`` gives each operand its function. One name goes to the C files that mention it, or else to all.

    If an array is asked for as well, only the first of these files takes the name.
    """
    names = [name.strip() or None for name in (function or "").split(",")]
    if len(names) == 1 and (name := names[0]):
        files = {n: path for n, each in enumerate(operands) if (path := operand_file(each, folder))}
        in_c = [n for n, path in files.items() if Path(path).suffix.lower() == ".c"] or list(files)
        takers = [n for n in in_c if name in read_text(files[n], registry.MAX_FILE_BYTES)] or in_c
        return [name if n in takers[: 1 if has_array else None] else None for n in range(len(operands))]
    if len(names) not in (1, len(operands)):
        raise InputError(f"there are {len(operands)} operands, but {len(names)} functions")
    return names * (len(operands) // len(names))


def tables_per_operand(
    options: TableOptions,
    operands: Sequence[Operand],
    formats: Sequence[str | None],
    functions: Sequence[str | None],
    folder: FilePath | None = None,
) -> list[TableOptions]:
    """A design with a constant of the array's name stays a design, if another operand has that array."""
    plain = replace(options, array=None)
    if not (name := (options.array or "").partition("[")[0].strip()):
        return [options] * len(operands)
    is_design = [
        bool(circuit_path(each, folder, plain, *how)) for each, *how in zip(operands, formats, functions)
    ]
    files = [operand_file(each, folder) for each, is_one in zip(operands, is_design) if not is_one]
    is_taken = any(path and name in read_text(path, registry.MAX_FILE_BYTES) for path in files)
    return [plain if is_one and is_taken else options for is_one in is_design]


def load_program(source: Operand, options: FileOptions, folder: FilePath | None = None) -> WordProgram | None:
    """The steps of a C function, without the work of making its gates. It is None for any other operand."""
    if isinstance(source, Design):
        return source.program
    path = operand_file(source, folder)
    if path is None or (found := registry.candidates(path, options)[-1]).name != "c":
        return None
    from gatewright.formats.c.reader import read_program

    registry.require_effect(options, [found])
    return read_program(path, options)


def load_operand(
    source: Operand,
    options: TableOptions = NO_OPTIONS,
    folder: FilePath | None = None,
    matrices: bool = True,
    **reading: Unpack[ReadOptions],
) -> Circuit | SBox | Matrix:
    """The circuit, S-box or matrix that ``source`` stands for.

    Parameters
    ----------
    options
        How to read an S-box table.
    folder
        What a relative path is relative to.
    matrices
        Whether text and nested lists may be a matrix.
    reading
        How to read a circuit file; see `read_design`.
    """
    loaded = load_alone(source, file_options(reading, table=options), folder, matrices)
    if not isinstance(loaded, Design):
        return loaded
    with located(operand_file(source, folder)):
        circuit = loaded.circuit(lambda circuit: _find_one(circuit, start(reading.get("budget"))))
        # A `Circuit` is a function by definition, with its registers as wires.
        return circuit if isinstance(source, Circuit) else as_function(circuit)


def as_function(circuit: Circuit) -> Circuit:
    """The circuit, if its registers only delay its function, so that they can be taken for wires."""
    if circuit.op_counts[Op.REGISTER]:
        delays = [{0} for _ in range(circuit.input_count)]
        for op, operands, _ in circuit.gates:
            # Two counts are enough to show that they differ.
            counts = sorted({count + (op is Op.REGISTER) for each in operands for count in delays[each]})
            delays.append({*counts[:2]})
        if len({count for wire in circuit.outputs for count in delays[wire]}) > 1:
            cause = "mixes values from different cycles, so it is no function of one input"
            raise InputError(f"{circuit.name} {cause}")
    return circuit


def sources_for(is_c: bool, sources: Paths) -> list[FilePath]:
    """Of the sources of two operands, those for one in C, or those for one in a hardware language."""
    return [path for path in path_list(sources) if (Path(path).suffix.lower() in _HDL_SUFFIXES) != is_c]


def load_alone(
    source: Operand, options: FileOptions, folder: FilePath | None = None, matrices: bool = True
) -> Design | SBox | Matrix:
    """The only operand of a command, on which every option must therefore have an effect."""
    found, loaded = _load(source, options, folder, matrices)
    _require_effect(options, [(found, loaded)])
    return loaded


def defined_design(design: Design, source: Operand, budget: Budget) -> Design:
    """The design, once it is shown that no x reaches an output."""
    with located(operand_file(source)):
        return design.defined(lambda circuit: _find_one(circuit, budget))


def _find_one(circuit: Circuit, budget: Budget) -> int | None:
    from gatewright.verify.equivalence.prove import find_one

    return find_one(circuit, budget)


def as_circuit(function: Circuit | SBox | Matrix) -> Circuit:
    """A table or a matrix as the gates of its definition."""
    if isinstance(function, SBox):
        from gatewright.verify.equivalence.references import table_circuit

        return table_circuit(function)
    return function.circuit() if isinstance(function, Matrix) else function


def load_design(
    source: Operand,
    options: TableOptions = NO_OPTIONS,
    folder: FilePath | None = None,
    **reading: Unpack[ReadOptions],
) -> Design:
    """Like `load_operand`, but always as gates, and with any registers and undefined values left open.

    An option that has no effect is let through, since it may be meant for another operand.
    """
    return _as_design(_load(source, file_options(reading, table=options), folder)[1])


def load_designs(
    operands: Sequence[Operand],
    tops: Sequence[str | None],
    options: TableOptions = NO_OPTIONS,
    folder: FilePath | None = None,
    **reading: Unpack[ReadOptions],
) -> list[Design]:
    """Like `load_design` for all operands of a command. Each option must have an effect on one of them."""
    shared = file_options(reading, table=options)
    formats = formats_per_operand(reading.get("format"), operands, folder)
    functions = functions_per_operand(reading.get("function"), operands, folder, bool(options.array))
    tables = tables_per_operand(options, operands, formats, functions, folder)
    own: list[FileOptions] = [
        shared | {"top": top, "format": name, "function": function, "table": table}
        for top, name, function, table in zip(tops, formats, functions, tables)
    ]
    suffixes = [Path(operand_file(each, folder) or "").suffix.lower() for each in operands]
    if ".c" in suffixes and _HDL_SUFFIXES.intersection(suffixes) and reading.get("sources"):
        for each, suffix in zip(own, suffixes):
            each["sources"] = sources_for(suffix == ".c", reading.get("sources"))
    loaded = [_load_beside_others(*both, folder, len(operands) > 1) for both in zip(operands, own)]
    is_parsed = [found is not None and "layout" in found.keywords for found, _ in loaded]
    if sum(is_parsed) > 1 and (options.base or options.layout in ("reversed", "des")):
        loaded = _settled_where_open(operands, own, loaded, folder)
    _require_effect(shared | {"top": next(filter(None, tops), None)}, loaded)
    designs = [_as_design(content) for _, content in loaded]
    return [_fitted(design, {len(each.output_names) for each in designs}) for design in designs]


def _settled_where_open(
    operands: Sequence[Operand],
    options: Sequence[FileOptions],
    loaded: Sequence[tuple[Format | None, Design | SBox | Matrix]],
    folder: FilePath | None,
) -> list[tuple[Format | None, Design | SBox | Matrix]]:
    """A layout or a base goes only to the tables that need one. Given to both, it would cancel out."""
    results, are_needed = list(loaded), False
    for number, (operand, own) in enumerate(zip(operands, options)):
        try:
            plain = own | {"table": replace(own["table"], layout=None, base=None)}
            results[number] = _load_beside_others(operand, plain, folder, has_others=True)
        except InputError:
            are_needed = True
    if not are_needed:
        raise InputError(
            "both tables can be read with no --layout or --base, so it is open which one is meant"
        )
    return results


def _fitted(design: Design, output_counts: set[int]) -> Design:
    """A C function that treats all lanes alike is taken whole if another operand is that wide."""
    program = design.program
    if program is None or not program.lanes or program.output_bits not in output_counts:
        return design
    return replace(design, logic=program.circuit(), read_as=read_whole(program))


def read_whole(program: WordProgram) -> str:
    """What a verdict says of a C function that is taken with all the bits of its words."""
    return " and as ".join(filter(None, ["C for 32-bit ARM", program.read_as]))


def _load_beside_others(
    source: Operand, options: FileOptions, folder: FilePath | None, has_others: bool
) -> tuple[Format | None, Design | SBox | Matrix]:
    """An operand that names no table leaves ``array`` to the others."""
    try:
        return _load(source, options, folder)
    except NoArraysError:
        if not has_others:
            raise
    found, content = _load(source, options | {"table": replace(options["table"], array=None)}, folder)
    return found and found._replace(keywords=found.keywords.replace("array", "")), content


def _as_design(loaded: Design | SBox | Matrix) -> Design:
    if isinstance(loaded, Design):
        return loaded
    return Design(as_circuit(loaded), named_ports=False, read_as=loaded.read_as)


def _require_effect(
    options: FileOptions, loaded: Sequence[tuple[Format | None, Design | SBox | Matrix]]
) -> None:
    registry.require_effect(options, [found for found, _ in loaded if found])
    require_parameters_used(options.get("param"), [each for _, each in loaded if isinstance(each, Design)])


def _load(
    source: Operand, options: FileOptions, folder: FilePath | None, matrices: bool = True
) -> tuple[Format | None, Design | SBox | Matrix]:
    """The operand, after the format whose options apply to it."""
    if isinstance(source, Design):
        return None, source
    if isinstance(source, Circuit):
        return None, Design.from_circuit(source)
    if isinstance(source, str) and source.lower().startswith("gf:"):
        from gatewright.verify.equivalence.references import field_operation

        return None, Design(field_operation(source), named_ports=False)
    if path := operand_file(source, folder):
        found, content = registry.read_file(path, options, [CIRCUIT, SBOX, *[MATRIX] * matrices])
        return found, in_bit_order(content, path, options) if found.holds is CIRCUIT else content
    if isinstance(source, Matrix):
        return None, source
    table, name = options.get("table", NO_OPTIONS), options.get("format")
    if name and format_named(name).holds not in (SBOX, MATRIX):
        raise InputError(f"--format {name} needs a file, and '{str(source)[:40]}' is none")
    if matrices and _is_meant_as_matrix(source, options, folder):
        from gatewright.formats.tables.matrices import load_matrix

        matrix = load_matrix(source, folder, poly=options.get("poly"), format=name, array=table.array)  # type: ignore[arg-type]
        return format_named(name or "matrix"), matrix
    found, sbox = format_named("table"), load_sbox(source, table, folder, format=name)
    if not sbox.read_as:
        # No text was parsed, so the options for text had no effect.
        found = found._replace(keywords="outputs" if isinstance(source, str | SBox) else "outputs layout")
    return found, sbox


def _is_meant_as_matrix(source: Operand, options: FileOptions, folder: FilePath | None) -> bool:
    if name := options.get("format"):
        return format_named(name).holds is MATRIX
    is_named = isinstance(source, str) and catalogue.normal_name(source) in catalogue.by_name()
    if (
        is_named
        or isinstance(source, SBox)
        or given_options(options) & {"outputs", "base", "digits", "layout"}
    ):
        return False
    from gatewright.formats.tables.matrices import is_matrix

    return options.get("poly") is not None or is_matrix(
        source, folder, options.get("table", NO_OPTIONS).array
    )
