"""Reading an S-box from a name, a file or the table itself, in the forms that people write.

Where the base or the width of the entries is open, every reading is tried. One that is a permutation wins,
since that does not happen by chance; otherwise the user is shown the readings and the flag for each.
"""

import difflib
import math
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple, TypeAlias

from gatewright.model import catalogue
from gatewright.model.formats.table_cells import Cell, Grid, find_grid
from gatewright.model.formats.table_layouts import LAYOUTS, arrange_des, entries_in_order
from gatewright.model.sbox import MAX_INPUTS, SBox, check_length, check_value
from gatewright.runtime.errors import InputError
from gatewright.runtime.files import MEGABYTE, FilePath, located, read_text

SBoxLike: TypeAlias = SBox | FilePath | Iterable[int]

MAX_TABLE_BYTES = MEGABYTE
_BASE_NAMES = {2: "binary", 8: "octal", 10: "decimal", 16: "hexadecimal"}
_FILE_NAME = re.compile(r"[^\s,\[{(=/]*+/[^,\[{(\n]*+|[^,\[{(=\n]*\.[A-Za-z]\w{0,7}")
# A table avoids the high digits of a base by chance less often than this, or that base stays in doubt.
_CHANCE = 1e-3


@dataclass(frozen=True)
class TableOptions:
    """What settles a table that can be read in several ways.

    Parameters
    ----------
    outputs
        The number of output bits, where the largest value does not show it.
    base
        2, 8, 10 or 16, for numbers with no prefix.
    digits
        Digits per entry, in a run of hex digits.
    layout
        ``flat`` for S(0), S(1), ...; ``indexed`` for inputs beside outputs; ``des`` for the 4x16 form.
    """

    outputs: int | None = None
    base: int | None = None
    digits: int | None = None
    layout: str | None = None

    def __post_init__(self) -> None:
        for name, allowed in ("base", _BASE_NAMES), ("digits", range(1, 5)), ("layout", LAYOUTS):
            if (value := getattr(self, name)) is not None and value not in allowed:
                raise InputError(f"{name} must be one of {', '.join(map(str, allowed))}, not {value!r}")
        if self.outputs is not None:
            SBox((0, 0), self.outputs)


NO_OPTIONS = TableOptions()
# The entries, their base, and the digits per entry if the cells were cut up.
_Candidate: TypeAlias = tuple[list[Cell], int, int | None]


class _Reading(NamedTuple):
    sbox: SBox
    base: int
    digits: int | None


def load_sbox(source: SBoxLike, options: TableOptions = NO_OPTIONS, folder: FilePath | None = None) -> SBox:
    """The S-box that ``source`` stands for.

    Parameters
    ----------
    source
        An `SBox`, a sequence of integers, a catalogue name, a file, ``-`` (standard input) or a table.
    folder
        What a relative path is relative to.

    Examples
    --------
    >>> load_sbox("76042513").table
    (7, 6, 0, 4, 2, 5, 1, 3)
    """
    if isinstance(source, SBox):
        return SBox(source.table, options.outputs, source.name) if options.outputs else source
    if not isinstance(source, str | os.PathLike):
        return SBox(arrange_des(list(source), options.layout or "flat"), options.outputs)
    path = source if folder is None or source == "-" else Path(folder, source)
    if not isinstance(source, str) or source == "-":
        return _read_table(path, options)
    # Unlike Path.exists, this takes a long table for what it is: not a file.
    is_file = os.path.exists(path) and not os.path.isdir(path)  # noqa: PTH110, PTH112
    if named := catalogue.find(source):
        if is_file and _holds_another_table(path, named, options):
            raise InputError(f"'{source}' is both a catalogue name and a file; write ./{source} for the file")
        return load_sbox(named, options)
    if is_file or _FILE_NAME.fullmatch(source):
        return _read_table(path, options)
    if re.fullmatch(r"[\w-]{1,64}", source) and not Cell(source, 1).is_number:
        similar = difflib.get_close_matches(catalogue.normal_name(source), catalogue.by_name(), 3)
        hint = f"did you mean {' or '.join(similar)}?" if similar else "'gatewright list' shows the names"
        raise InputError(f"'{source}' is not a file, a table or a catalogue name; {hint}")
    return parse_table(source, options)


def parse_table(text: str, options: TableOptions = NO_OPTIONS, name: str = "sbox") -> SBox:
    if len(text) > MAX_TABLE_BYTES:
        raise InputError(f"the table is longer than the limit of {MAX_TABLE_BYTES // MEGABYTE} MB")
    grid = find_grid(text)
    options = replace(options, outputs=options.outputs or grid.outputs)
    if (count := sum(map(len, grid.rows))) > 4 << MAX_INPUTS:
        check_length(count)
    cells = entries_in_order(grid, options.layout)
    if len(cells) == 1 and cells[0].text[:2].lower() == "0x":
        cells, grid = (
            [Cell(cells[0].text[2:].replace("_", ""), cells[0].line)],
            replace(grid, only_spaces=True),
        )
    readings, errors = [], []
    for entries, base, digits in _candidates(cells, grid, options):
        try:
            readings.append(_Reading(_sbox(entries, base, options), base, digits))
        except InputError as fault:
            errors.append(fault)
    if not readings:
        raise _with_label_hint(errors[0], grid)
    sbox = _choose(readings, grid, cells)
    return SBox(arrange_des(sbox.table, options.layout), sbox.outputs, name)


def _with_label_hint(error: InputError, grid: Grid) -> InputError:
    """A damaged first entry of a row reads as the row's label, and shows only as a wrong length."""
    words = [(label, row) for label, row in zip(grid.labels, grid.rows) if label and label[-1] not in "=:"]
    if len(words) == 1 and "power of two" in error.cause:
        error.cause += f" ('{words[0][0][:40]}' on line {words[0][1][0].line} is not a number)"
    return error


def _read_table(path: FilePath, options: TableOptions) -> SBox:
    with located("standard input" if path == "-" else path):
        return parse_table(
            read_text(path, MAX_TABLE_BYTES), options, "sbox" if path == "-" else Path(path).stem
        )


def _holds_another_table(path: FilePath, named: SBox, options: TableOptions) -> bool:
    try:
        return _read_table(path, options).table != named.table
    except InputError:
        return False


def _candidates(cells: list[Cell], grid: Grid, options: TableOptions) -> Iterator[_Candidate]:
    """Each way to read the cells. If none works, the first one's error is shown."""
    width = len(cells[0].text)
    is_run = all(re.fullmatch("[0-9a-fA-F]+", cell.text) for cell in cells)
    if options.digits:
        if not is_run:
            raise InputError("--digits applies only to a run of hex digits", line=cells[0].line)
        yield _cut(cells, options.digits), 16, options.digits
        return
    in_groups = grid.only_spaces and width > 1 and all(len(cell.text) == width for cell in cells[:-1])
    may_cut = is_run and (len(cells) == 1 or (in_groups and options.base is None))
    if len(cells) > 1 or not may_cut:
        bare = list(filter(None, (cell.digits for cell in cells)))
        for base in [options.base] if options.base else _bases(bare, grid):
            yield cells, base, None
    if may_cut:
        for digits in range(math.ceil((options.outputs or 1) / 4), 5):
            if len(cells) == 1 or width % digits == 0:
                yield _cut(cells, digits), 16, digits


def _cut(cells: list[Cell], digits: int) -> list[Cell]:
    """One run of digits as entries. Past the limit on entries it stops, since the table is refused."""
    run = islice(((digit, cell.line) for cell in cells for digit in cell.text), digits << MAX_INPUTS + 1)
    entries = []
    while entry := list(islice(run, digits)):
        text = "".join(digit for digit, _ in entry)
        entries.append(Cell(text.ljust(digits, "?"), entry[0][1]))
    return entries


def _bases(bare: list[str], grid: Grid) -> list[int]:
    if not all(digits.isdigit() for digits in bare):
        return [16]
    padded = any(len(digits) > 1 and digits[0] == "0" for digits in bare)
    if not bare or (grid.is_code and not padded):
        return [10]
    binary = [2] if len({len(digits) for digits in bare}) == 1 else []
    return [10, 16, *binary, *([8] if grid.is_code else [])]


def _sbox(entries: list[Cell], base: int, options: TableOptions) -> SBox:
    with located(None, entries[-1].line):
        check_length(len(entries))
    values = []
    for position, cell in enumerate(entries):
        with located(None, cell.line):
            if (value := cell.value(base)) is None:
                raise InputError(f"'{cell.text[:40]}' is not a whole {_BASE_NAMES[base]} number")
            check_value(position, value, options.outputs)
        values.append(value)
    return SBox(values, options.outputs)


def _choose(readings: list[_Reading], grid: Grid, cells: list[Cell]) -> SBox:
    readings = list({reading.sbox: reading for reading in reversed(readings)}.values())[::-1]
    readings = [reading for reading in readings if reading.sbox.is_permutation] or readings
    if len(cells) > 1 and len(cells[0].text) <= 2:
        readings = [reading for reading in readings if reading.digits is None] or readings
    if grid.is_named_run:
        readings = [r for r in readings if r.digits == 2 and r.sbox.outputs <= r.sbox.inputs] or readings
    lowest = min(readings, key=lambda reading: reading.base)
    distinct = len(set(lowest.sbox.table))
    readings = [reading for reading in readings if (lowest.base / reading.base) ** distinct > _CHANCE]
    if len(readings) == 1:
        return readings[0].sbox
    raise InputError(
        f"this table can be read in {len(readings)} ways: "
        + "; ".join(_describe(r, cells) for r in readings),
        line=cells[0].line,
    )


def _describe(reading: _Reading, cells: list[Cell]) -> str:
    shape = f"{reading.sbox.inputs} to {reading.sbox.outputs} bits"
    if reading.base == 16 and (reading.digits or len(cells[0].text) > 2):
        digits = reading.digits or len(cells[0].text)
        if reading.digits or all(len(cell.text) == digits <= 4 for cell in cells):
            return f"{shape} with {digits} hex digit{'s' * (digits > 1)} per entry (--digits {digits})"
    return f"{shape} in {_BASE_NAMES[reading.base]} (--base {reading.base})"
