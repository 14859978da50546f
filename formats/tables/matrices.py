"""Wherever a matrix is asked for: a `Matrix`, a catalogue name, a file, its text, or nested lists."""

import os
import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from difflib import get_close_matches
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias, cast

from gatewright.formats.options import NO_OPTIONS, FileOptions, TableOptions
from gatewright.formats.registry import MATRIX, format_named, read_file, require_effect
from gatewright.formats.tables import matrix_catalogue
from gatewright.formats.tables.cells import GridCell
from gatewright.formats.tables.confirmation import confirm_table
from gatewright.formats.tables.matrix_text import (
    looks_like_matrix,
    matrix_of_rows,
    parse_matrix,
    parse_packed,
)
from gatewright.model.algebra.field import Field, parse_field
from gatewright.model.algebra.matrix import Matrix
from gatewright.model.catalogue import sboxes as catalogue
from gatewright.model.circuit.gates import Circuit
from gatewright.runtime.errors import InputError
from gatewright.runtime.files import MEGABYTE, FilePath, is_file, read_text
from gatewright.runtime.keywords import public

MatrixSource: TypeAlias = Matrix | Circuit | FilePath | Iterable[Iterable[Any]]

MAX_FILE_SIZE = 32 * MEGABYTE
_WRITTEN_OUT = re.compile(r"[\[(;&\n]|^[01\s,]+$|^\s*(circ|had)\w*[\s:]", re.IGNORECASE)


@public
def load_matrix(
    source: MatrixSource,
    folder: FilePath | None = None,
    *,
    poly: int | str | Field | None = None,
    format: str | None = None,
    array: str | None = None,
) -> Matrix:
    """The binary matrix that ``source`` stands for.

    Parameters
    ----------
    source
        A `Matrix`, a `Circuit` of XORs, a list of rows, a catalogue name, a file, ``-`` (standard input) or
        the matrix as text.
    folder
        What a relative path is relative to.
    poly
        Read the entries as elements of the field with this polynomial.
    format
        ``matrix``, or ``packed-rows`` or ``packed-columns`` for a list with one word for each.
    array
        The name of the array, in a source file that holds several.

    Returns
    -------
    Matrix
        The matrix over GF(2). Its ``read_as`` says how a text was read.

    Raises
    ------
    InputError
        If the source is faulty, is too large, or holds no matrix, or if a keyword has no effect on it.
    """
    source = Matrix.from_circuit(source) if isinstance(source, Circuit) else source
    field = None if poly is None else parse_field(poly)
    options: FileOptions = {
        "poly": field.modulus if field else None,
        "format": format,
        "table": TableOptions(array=array),
    }
    if isinstance(source, str | os.PathLike) and (path := _existing_file(source, folder)) is not None:
        found, matrix = read_file(path, options, [MATRIX])
        require_effect(options, [found])
        return cast(Matrix, matrix)
    if format and format_named(format).holds is not MATRIX:
        raise InputError(f"a matrix is needed here, and the format {format} holds none")
    text = os.fspath(source) if isinstance(source, str | os.PathLike) else None
    if named := source if isinstance(source, Matrix) else text and matrix_catalogue.find(text):
        if field or array or (format and format_named(format).name != "matrix"):
            raise InputError(
                f"{named.name} is already a binary matrix, so it takes no polynomial, array or format"
            )
        return named
    if format and (name := format_named(format).name) != "matrix":
        require_effect(options, [format_named(format)])
        return parse_packed(
            text or str(list(map(int, cast(Any, source)))), name == "packed-columns", "", array
        )
    if text is None:
        require_effect({"table": options["table"]}, [])
        return _from_lists(source, field)
    if _WRITTEN_OUT.search(text) and not re.search(r"\.[a-z]+$", text):
        return parse_matrix(text, field, array=array)
    names = [entry.name for entry in matrix_catalogue.entries()]
    hint = "".join(f"; did you mean {name}?" for name in get_close_matches(text.lower(), names, 1))
    raise InputError(f"is neither a file nor a matrix of the catalogue{hint}", text)


def read_matrix(path: FilePath, options: FileOptions) -> Matrix:
    poly = options.get("poly")
    return _read(partial(parse_matrix, field=None if poly is None else parse_field(poly)), path, options)


def read_packed_rows(path: FilePath, options: FileOptions) -> Matrix:
    return _read(partial(parse_packed, by_columns=False), path, options)


def read_packed_columns(path: FilePath, options: FileOptions) -> Matrix:
    return _read(partial(parse_packed, by_columns=True), path, options)


def _read(parse: Callable[..., Matrix], path: FilePath, options: FileOptions) -> Matrix:
    text = read_text(path, MAX_FILE_SIZE)
    matrix = parse(text, suffix=Path(path).suffix, array=options.get("table", NO_OPTIONS).array)
    confirm_table(path, text, options)
    return matrix if path == "-" else replace(matrix, name=Path(path).stem)


def holds_matrix(path: FilePath, options: FileOptions) -> bool:
    """Whether a file that could hold either is read as a matrix. An option for S-boxes rules that out."""
    table = options.get("table", NO_OPTIONS)
    if table != TableOptions(array=table.array):
        return False
    if options.get("poly") is not None:
        return True
    return looks_like_matrix(read_text(path, MAX_FILE_SIZE), Path(path).suffix, table.array)


def is_matrix(source: object, folder: FilePath | None = None, array: str | None = None) -> bool:
    """Whether ``source`` is meant as a matrix and not as an S-box. A name that both have means the S-box."""
    if isinstance(source, str | os.PathLike):
        if (path := _existing_file(source, folder)) is not None:
            return holds_matrix(path, {"table": TableOptions(array=array)})
        text = os.fspath(source)
        if matrix_catalogue.find(text):
            return catalogue.normal_name(text) not in catalogue.by_name()
        return looks_like_matrix(text, array=array)
    if isinstance(source, list | tuple) or hasattr(source, "shape"):
        rows = _plain_rows(source)
        return len(rows) > 0 and all(isinstance(row, Iterable) and all(map(_is_bit, row)) for row in rows)
    return isinstance(source, Matrix)


def _plain_rows(rows: Any) -> Any:
    """Iterating over a DataFrame would give the names of its columns."""
    return rows.to_numpy() if hasattr(rows, "to_numpy") else rows


def _is_bit(entry: object) -> bool:
    return not isinstance(entry, Iterable) and entry in (0, 1)


def _existing_file(source: FilePath, folder: FilePath | None) -> FilePath | None:
    if source == "-":
        return source
    path = Path(folder or "", source)
    return path if is_file(path) else None


def _from_lists(lists: object, field: Field | None) -> Matrix:
    try:
        rows = [
            [GridCell(_cell(entry), line) for entry in row] for line, row in enumerate(_plain_rows(lists), 1)
        ]
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError("a matrix is a list of rows, each a list of whole numbers") from error
    return matrix_of_rows(rows, field)


def _cell(entry: Any) -> str:
    number = int(entry)
    if number != entry:
        raise ValueError(entry)
    return str(number) if number < 2 else hex(number)
