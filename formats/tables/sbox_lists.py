"""Lists of S-boxes: the affine classes and the catalogue by name, or a CSV file with one on each row."""

import csv
import io
import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from gatewright.formats.options import NO_OPTIONS, TableOptions
from gatewright.formats.pasted import plain_source
from gatewright.formats.tables.cells import GridCell
from gatewright.formats.tables.sboxes import load_sbox
from gatewright.model.algebra.sbox import SBox
from gatewright.model.catalogue import sboxes as catalogue
from gatewright.runtime.errors import InputError
from gatewright.runtime.files import MEGABYTE, FilePath, read_text

LIST_NAMES = ("classes3", "classes4", "classes5_quadratic", "catalogue")
MAX_LIST_BYTES = 64 * MEGABYTE

_TABLE_COLUMNS = ("table", "lut", "lookup table", "values", "sbox", "s_box")
_NAME_COLUMNS = ("name", "class", "cipher", "id", "sbox", "s_box")
_LEADING_ROWS = 20
_OUTPUT_COLUMNS = ("outputs", "m")
# A comment, the rule of a Markdown table, or the line that tells Excel the separator. #1 is a name.
_NO_ROW = re.compile(r"#(?!\d)|//|:?-{3,}:?$|sep=")
_Row = tuple[int, list[str]]


def is_sbox_list(source: object, options: TableOptions = NO_OPTIONS) -> bool:
    """Whether this names a list. A file is one if its header says so, or if it reads in no other way."""
    if isinstance(source, str) and catalogue.normal_name(source) in LIST_NAMES:
        return True
    if not isinstance(source, str | Path) or Path(source).suffix.lower() not in (".csv", ".tsv", ".txt"):
        return False
    header, rows = _rows(source)
    if {"name", "class"} & set(header) and (len(header) == 1 or set(header) & set(_TABLE_COLUMNS)):
        return True
    try:
        load_sbox(source, options)
    except InputError:
        has_names = all(cells[0] and not GridCell(cells[0].split()[0], 0).is_number for _, cells in rows)
        return bool(header) or (
            len(rows) > 1 and has_names and _rows_read(rows, options, Path(source).parent)
        )
    return False


def load_sbox_list(source: FilePath, options: TableOptions = NO_OPTIONS) -> list[SBox]:
    """The S-boxes of a list.

    A file has a column ``table``, and may have ``name`` and ``outputs``. With no header, each row is a
    table, a catalogue name, or a name and then a table.
    """
    name = catalogue.normal_name(source) if isinstance(source, str) else ""
    if name == "catalogue":
        return [entry.sbox for entry in catalogue.entries()]
    if name in LIST_NAMES:
        classes = [row for row in catalogue.data_rows("classes.csv") if row["list"] == name]
        return [SBox([int(v, 16) for v in row["table"].split()], name=row["class"]) for row in classes]
    header, rows = _rows(source)
    if not rows:
        raise InputError("lists no S-box", source)
    sboxes = []
    for number, (line, cells) in enumerate(rows, 1):
        try:
            sboxes.append(_sbox(header, cells, options, str(number), Path(source).parent))
        except InputError as error:
            raise InputError(str(error) if error.file else error.cause, source, line) from error
    return sboxes


def _rows_read(rows: list[_Row], options: TableOptions, folder: Path) -> bool:
    """Whether most of the first rows hold an S-box each, unlike the rows of one damaged table."""
    read = 0
    for _, cells in rows[:_LEADING_ROWS]:
        with suppress(InputError):
            _sbox([], cells, options, "", folder)
            read += 1
    return 2 * read >= len(rows[:_LEADING_ROWS])


def _rows(path: FilePath) -> tuple[list[str], list[_Row]]:
    """The header, if there is one, and the rows below it, each after its line number."""
    text = plain_source(read_text(path, MAX_LIST_BYTES))
    readings: list[list[_Row]] = []
    for delimiter in ",;\t|:=":
        if delimiter not in text and readings:
            continue
        rows = _split(text, delimiter, path)
        readings.append(rows)
        for index, (_, cells) in enumerate(rows[:_LEADING_ROWS]):
            # A title or a row of groups above the header may look like one too.
            if _is_header(cells) and not any(_is_header(below) for _, below in rows[index + 1 : index + 2]):
                return _column_names(cells), [row for row in rows[index + 1 :] if row[1] != cells]
    # The separator is the one that leaves the shortest first cells, which are the names.
    rows = min(readings, key=lambda rows: sum(len(cells[0]) for _, cells in rows))
    return [], rows[1:] if len(rows) > 1 and _is_title(rows[0][1], rows[1][1]) else rows


def _split(text: str, delimiter: str, path: FilePath) -> list[_Row]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    try:
        rows = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    except csv.Error as error:
        raise InputError(f"is not CSV: {error}", path, reader.line_num) from error
    return [
        (line, cells)
        for line, cells in rows
        if any(cells) and cells[0] != "sep" and not _NO_ROW.match(next(filter(None, cells)))
    ]


def _is_title(cells: list[str], below: list[str]) -> bool:
    """One cell of several words, above a row of a name and a table."""
    words = " ".join(cells).split()
    is_prose = len(words) > 1 and 2 * sum(GridCell(word, 0).is_number for word in words) < len(words)
    return is_prose and not any(cells[1:]) and any(below[1:])


def _column_names(cells: list[str]) -> list[str]:
    """Columns that are numbered 0, 1, 2, ... to the end of the row hold the table."""
    names = [catalogue.normal_name(cell) for cell in cells]
    if "0" in names and names[0] in _NAME_COLUMNS:
        start = names.index("0")
        if len(names) > start + 1 and all(n in (str(i), f"{i:x}") for i, n in enumerate(names[start:])):
            return [*names[:start], "table"]
    return names


def _is_header(cells: list[str]) -> bool:
    names = set(filter(None, _column_names(cells)))
    return bool(names & {*_TABLE_COLUMNS, "name"}) and all(name[0].isalpha() for name in names)


def _is_numbers(text: str) -> bool:
    return all(GridCell(word, 0).is_number for word in re.findall(r"\w+", text))


def _sbox(header: list[str], cells: list[str], options: TableOptions, number: str, folder: Path) -> SBox:
    if header:
        values = dict(zip(header, cells))
        column = next(column for column in (*_TABLE_COLUMNS, "name") if column in header)
        name = next((values[c] for c in _NAME_COLUMNS if values.get(c) and c != column), "")
        # A table with unquoted commas spills into the cells after the last column.
        spills = not any(header[header.index(column) + 1 :])
        table = " ".join(cells[header.index(column) :]) if spills else values.get(column, "")
        if column == "name" or not table.strip():
            for heading, cell in values.items():
                if heading != "name" and len(cell) >= 7 and _is_numbers(cell):
                    raise InputError(
                        f"the column '{heading[:40]}' may hold the table; call it 'table', or remove it"
                    )
        if outputs := next((values[c] for c in _OUTPUT_COLUMNS if values.get(c)), ""):
            if (width := GridCell(outputs, 0).value(10)) is None:
                raise InputError(
                    f"the number of output bits is '{outputs[:20]}', which is not a whole number"
                )
            options = replace(options, outputs=width)
    else:
        cells = [cell for cell in cells if cell]
        # A name after its table must not be looked up in the catalogue.
        if len(cells) == 2 and len(cells[0]) >= 8 and _is_numbers(cells[0]) and not _is_numbers(cells[1]):
            cells.reverse()
        # A table has a power of two of entries, so one cell more is a name.
        has_name = len(cells) == 2 or len(cells) % 2 == 1 < len(cells)
        name, table = cells[0] if has_name else "", " ".join(cells[has_name:])
    if not (table := table.strip() or name) or table == "-":
        raise InputError("the row has no table")
    sbox = load_sbox(table, options, folder)
    return SBox(sbox.table, sbox.outputs, name or (number if sbox.name == "sbox" else sbox.name))
