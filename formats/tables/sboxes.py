"""Wherever an S-box is asked for: an `SBox`, a catalogue name, a file, or the table itself.

The parser is imported only when there is a text to parse, which a catalogue name spares.
"""

import difflib
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeAlias

from gatewright.formats.options import MAX_TABLE_BYTES, NO_OPTIONS, FileOptions, TableOptions
from gatewright.formats.registry import SBOX, format_named, read_file
from gatewright.model.algebra.sbox import SBox
from gatewright.model.catalogue import sboxes as catalogue
from gatewright.model.circuit.gates import Circuit
from gatewright.runtime.errors import InputError
from gatewright.runtime.files import FilePath, is_file, read_text
from gatewright.runtime.keywords import public

SBoxLike: TypeAlias = SBox | Circuit | FilePath | Iterable[Any]

_FILE_NAME = re.compile(r"[^\s,\[{(=/]*+/[^,\[{(\n]*+|[^,\[{(=\n]*\.[A-Za-z]\w{0,7}")


@public
def load_sbox(
    source: SBoxLike,
    options: TableOptions = NO_OPTIONS,
    folder: FilePath | None = None,
    *,
    format: str | None = None,
) -> SBox:
    """The S-box that ``source`` stands for.

    Parameters
    ----------
    source
        An `SBox`, a `Circuit`, a sequence of integers, a catalogue name, a file, ``-`` (standard input) or a
        table.
    folder
        What a relative path is relative to.
    format
        ``table``, for a file whose extension is not one of a table.

    Returns
    -------
    SBox
        Its ``read_as`` says how a text was read.

    Raises
    ------
    InputError
        If the source is faulty, can be read in several ways, or holds no S-box.

    Examples
    --------
    >>> load_sbox("76042513").table
    (7, 6, 0, 4, 2, 5, 1, 3)
    """
    if format and format_named(format).holds is not SBOX:
        raise InputError(f"an S-box is needed here, and the format {format} holds none")
    if isinstance(source, Circuit):
        source = SBox.from_circuit(source)
    if isinstance(source, SBox):
        return SBox(source.table, options.outputs, source.name, source.read_as) if options.outputs else source
    if not isinstance(source, str | os.PathLike):
        from gatewright.formats.tables.layouts import arranged

        return SBox(arranged(list[Any](source), options.layout or "flat"), options.outputs)
    path = source if folder is None or source == "-" else Path(folder, source)
    if not isinstance(source, str) or source == "-":
        return _read_table(path, options, format)
    if named := catalogue.find(source):
        if is_file(path) and _holds_another_table(path, named, options):
            raise InputError(f"'{source}' is both a catalogue name and a file; write ./{source} for the file")
        return load_sbox(named, options)
    if is_file(path) or _FILE_NAME.fullmatch(source):
        return _read_table(path, options, format)
    from gatewright.formats.tables.cells import GridCell
    from gatewright.formats.tables.sbox_text import parse_table

    if re.fullmatch(r"[\w-]{1,64}", source) and not GridCell(source, 1).is_number:
        similar = difflib.get_close_matches(catalogue.normal_name(source), catalogue.by_name(), 3)
        hint = f"did you mean {' or '.join(similar)}?" if similar else "'gatewright list' shows the names"
        raise InputError(f"'{source}' is not a file, a table or a catalogue name; {hint}")
    return parse_table(source, options)


def _read_table(path: FilePath, options: TableOptions, format: str | None = None) -> SBox:
    sbox: SBox = read_file(path, {"table": options, "format": format}, [SBOX])[1]
    return sbox


def read_sbox(path: FilePath, options: FileOptions) -> SBox:
    from gatewright.formats.tables.confirmation import confirm_table
    from gatewright.formats.tables.sbox_text import parse_table

    name, text = "sbox" if path == "-" else Path(path).stem, read_text(path, MAX_TABLE_BYTES)
    sbox = parse_table(text, options.get("table", NO_OPTIONS), name, Path(path).suffix)
    confirm_table(path, text, options)
    return sbox


def _holds_another_table(path: FilePath, named: SBox, options: TableOptions) -> bool:
    try:
        return _read_table(path, options).table != named.table
    except InputError:
        return False
