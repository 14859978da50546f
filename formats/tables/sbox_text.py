"""An S-box table as text, in the forms that people write.

Where the base or the width of the entries is open, every reading is tried. One that is a permutation wins,
since that does not happen by chance; otherwise the user is shown the readings and the flag for each.
"""

import math
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import NamedTuple, TypeAlias

from gatewright.formats.options import BASE_NAMES, MAX_TABLE_BYTES, NO_OPTIONS, TableOptions
from gatewright.formats.tables.cells import Grid, GridCell
from gatewright.formats.tables.grid import without_markup
from gatewright.formats.tables.labels import refuse_other_base
from gatewright.formats.tables.layouts import arranged, entries_in_order
from gatewright.formats.tables.source import find_grid
from gatewright.formats.tables.tokens import LANGUAGES
from gatewright.model.algebra.sbox import MAX_INPUTS, SBox, check_length, check_value
from gatewright.runtime.errors import InputError
from gatewright.runtime.files import MEGABYTE, located

# A name and a run of hex digits. PEIGEN spends a byte on each entry.
_PEIGEN_LINE = re.compile(r'(\s*+)"?[\w.+-]{1,64}"? *+[,;\t]\s*+"?([\da-fA-F]{8,}+)"?[\s,;]*')
_HIDDEN_ENTRY = re.compile(r"[%#][\da-fA-F]+\s*$", re.MULTILINE)
# A higher base is ruled out if a table in it would avoid that base's extra digits less often than this.
_CHANCE = 1e-3
# The entries, their base, and the digits per entry if the cells were cut up.
_Candidate: TypeAlias = tuple[list[GridCell], int, int | None]


class _Reading(NamedTuple):
    sbox: SBox
    base: int
    digits: int | None


def parse_table(text: str, options: TableOptions = NO_OPTIONS, name: str = "sbox", suffix: str = "") -> SBox:
    """The S-box in a text. ``suffix`` is the extension of its file, which names the language of code."""
    if len(text) > MAX_TABLE_BYTES:
        raise InputError(f"the table is longer than the limit of {MAX_TABLE_BYTES // MEGABYTE} MB")
    is_plain = len(text) < 1 << 15 and not options.array and suffix.lower() not in LANGUAGES
    peigen = _PEIGEN_LINE.fullmatch(without_markup(text)) if is_plain else None
    if peigen:
        grid = Grid([[GridCell(peigen[2], 1 + peigen[1].count("\n"))]], only_spaces=True)
    else:
        grid = find_grid(text, suffix, options.array, lambda cell: cell.is_number)
    if not grid.rows:
        raise InputError("there is no table here")
    for cell in chain.from_iterable(grid.rows):
        if not cell.is_number:
            raise InputError(f"'{cell.text[:40]}' is not a number", line=cell.line)
    if grid.odd_digits and options.layout is None:
        raise InputError(f"{grid.odd_digits}; reorder them, or give --layout", line=grid.rows[0][0].line)
    open_order = grid.open_order or _packed_number(grid)
    if open_order and options.layout not in ("flat", "reversed"):
        cause = "entry 0 can be the leftmost (--layout flat) or the rightmost (--layout reversed)"
        raise InputError(f"{open_order}, so {cause}", line=grid.rows[0][0].line)
    options = replace(options, outputs=options.outputs or grid.outputs, base=options.base or grid.base)
    if (count := sum(map(len, grid.rows))) > 4 << MAX_INPUTS:
        check_length(count)
    cells = entries_in_order(grid, options.layout)
    if [cell.value(10) for cell in cells[:4]] == [0, 1, 2, 3] and len(_HIDDEN_ENTRY.findall(text)) == len(
        cells
    ):
        raise InputError("# and % start comments; write the outputs with 0x or 0b", line=cells[0].line)
    if len(cells) == 1 and cells[0].text[:2].lower() == "0x":
        cells = [GridCell(cells[0].text[2:].replace("_", ""), cells[0].line)]
    readings, errors = [], []
    for entries, base, digits in _candidates(cells, grid, options):
        try:
            readings.append(_Reading(_sbox(entries, base, options), base, digits))
        except InputError as fault:
            errors.append(fault)
    if not readings:
        raise errors[0]
    sbox = _choose(readings, cells, is_peigen=bool(peigen))
    if options.base is None and [cell.value(10) for cell in cells] == list(sbox.table):
        refuse_other_base(text, cells)
    shape = f"{sbox.inputs}-bit" if sbox.inputs == sbox.outputs else f"{sbox.inputs}-to-{sbox.outputs}-bit"
    read_as = f"{'an' if sbox.inputs in (8, 11) else 'a'} {shape} S-box from {grid.origin}"
    read_as += {"reversed": ", last entry first", "des": ", in the layout of DES"}.get(
        options.layout or "", ""
    )
    return SBox(arranged(sbox.table, options.layout), sbox.outputs, name, read_as)


def _packed_number(grid: Grid) -> str:
    """Code takes entry x of such a constant by a shift of either 4x or 60 - 4x."""
    first = grid.rows[0][0].text
    is_packed = (
        sum(map(len, grid.rows)) == 1 and first[:2].lower() == "0x" and (grid.name or any(grid.labels))
    )
    return "the table is packed into one number" if is_packed else ""


def _candidates(cells: list[GridCell], grid: Grid, options: TableOptions) -> Iterator[_Candidate]:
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


def _cut(cells: list[GridCell], digits: int) -> list[GridCell]:
    """One run of digits as entries. Past the limit on entries it stops, since the table is refused."""
    run = islice(((digit, cell.line) for cell in cells for digit in cell.text), digits << MAX_INPUTS + 1)
    entries = []
    while entry := list(islice(run, digits)):
        text = "".join(digit for digit, _ in entry)
        entries.append(GridCell(text.ljust(digits, "?"), entry[0][1]))
    return entries


def _bases(bare: list[str], grid: Grid) -> list[int]:
    if not all(digits.isdigit() for digits in bare):
        return [16]
    padded = any(len(digits) > 1 and digits[0] == "0" for digits in bare)
    if not bare or (grid.is_code and not padded):
        return [10]
    binary = [2] if len({len(digits) for digits in bare}) == 1 else []
    return [10, 16, *binary, *([8] if grid.is_code else [])]


def _sbox(entries: list[GridCell], base: int, options: TableOptions) -> SBox:
    with located(None, entries[-1].line):
        check_length(len(entries))
    values = []
    for position, cell in enumerate(entries):
        with located(None, cell.line):
            if (value := cell.value(base)) is None:
                raise InputError(f"'{cell.text[:40]}' is not a whole {BASE_NAMES[base]} number")
            check_value(position, value, options.outputs)
        values.append(value)
    return SBox(values, options.outputs)


def _choose(readings: list[_Reading], cells: list[GridCell], is_peigen: bool) -> SBox:
    readings = list({reading.sbox: reading for reading in reversed(readings)}.values())[::-1]
    readings = [reading for reading in readings if reading.sbox.is_permutation] or readings
    if len(cells) > 1 and len(cells[0].text) <= 2:
        readings = [reading for reading in readings if reading.digits is None] or readings
    if is_peigen:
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


def _describe(reading: _Reading, cells: list[GridCell]) -> str:
    shape = f"{reading.sbox.inputs} to {reading.sbox.outputs} bits"
    if reading.base == 16 and (reading.digits or len(cells[0].text) > 2):
        digits = reading.digits or len(cells[0].text)
        if reading.digits or all(len(cell.text) == digits <= 4 for cell in cells):
            return f"{shape} with {digits} hex digit{'s' * (digits > 1)} per entry (--digits {digits})"
    return f"{shape} in {BASE_NAMES[reading.base]} (--base {reading.base})"
