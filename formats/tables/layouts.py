"""Putting the entries of a grid in input order: row and column headers, input-output pairs, DES rows."""

import re
from collections import Counter
from collections.abc import Sequence

from gatewright.formats.tables.cells import Grid, GridCell
from gatewright.formats.tables.labels import names_input, names_several_outputs
from gatewright.runtime.errors import InputError

_BASES = (10, 16, 2)


def entries_in_order(grid: Grid, layout: str | None) -> list[GridCell]:
    """The cells that hold S(0), S(1), and so on."""
    is_flat = layout in ("flat", "reversed") and _is_power_of_two(sum(map(len, grid.rows)))
    rows = grid.rows if is_flat else _body(grid, layout)
    cells = [cell for row in rows for cell in row]
    if layout is None and not grid.is_flat:
        _refuse_mixture(grid, rows, cells)
    if layout is None and len(rows) > 1 and not _has_des_rows(cells):
        has_runs = any(grid.labels) and all(len(row) == 1 and len(row[0].text) >= 8 for row in rows)
        if has_runs or all(_is_a_box(row, grid.is_code) for row in rows):
            advice = f"pick one, as with --array '{grid.name}[0]'" if grid.name else "keep one per file"
            raise InputError(
                f"each of the {len(rows)} rows looks like an S-box of its own; {advice}, "
                "or pass --layout flat if they are one table",
                line=rows[1][0].line,
            )
    if layout is None and len(rows) > 1 < len(rows[0]) and names_several_outputs(grid.labels):
        cause = "the labels name several outputs; keep one table, or pass --layout flat if they are one"
        raise InputError(cause, line=cells[0].line)
    return cells


def _refuse_mixture(grid: Grid, rows: list[list[GridCell]], cells: list[GridCell]) -> None:
    """Refuse entries among which the inputs, or several tables, still stand."""
    is_even = len(rows) >= 8 and len(set(map(len, rows))) == 1 and len(rows[0]) > 1
    if grid.has_named_columns or (is_even and all(_order(list(column)) for column in zip(*rows))):
        cause = "each column looks like a table of its own; keep one, or pass --layout flat if they are one"
        raise InputError(cause, line=cells[0].line)
    if len(rows) == len(set(grid.labels)) == 2 and names_input(grid.labels[0]) and len(rows[0]) > 1:
        raise InputError(f"the row {grid.labels[0]} must count 0, 1, 2 and so on", line=cells[0].line)
    parts = [cells[first::step] for step in (2, 4) for first in range(step)]
    parts += [[cell for row in rows[first::2] for cell in row] for first in range(2 * (len(rows) > 1))]
    if any(len(part) >= 8 and _is_consecutive(part) for part in parts) and not _order(cells):
        cause = "some of these numbers count like inputs; put inputs from 0 beside one table"
        raise InputError(f"{cause}, or pass --layout flat if all are entries", line=cells[0].line)


def arranged(values: Sequence[int], layout: str | None) -> list[int]:
    """Undo a reversal, or the printed form of FIPS 46-3, where the outer input bits pick the row."""
    if layout == "reversed":
        return list(reversed(values))
    if layout == "des":
        if len(values) != 64:
            raise InputError(f"the DES layout has 4 rows of 16 entries, not {len(values)} entries")
        return [values[16 * (x >> 4 & 2 | x & 1) + (x >> 1 & 15)] for x in range(64)]
    if layout is not None:
        return list(values)
    size = len(set(values))
    blocks = (sorted(values[i : i + size]) for i in range(0, len(values), size))
    if not 8 <= size < len(values) or any(block != [*range(size)] for block in blocks):
        return list(values)
    if (size, len(values)) == (16, 64):
        raise InputError(
            "this table can be read in two ways: as DES prints it, with the outer input bits picking the row "
            "(--layout des), or as S(0), S(1), ... (--layout flat)"
        )
    raise InputError(
        f"this looks like {len(values) // size} S-boxes of {size} entries, one after the other; "
        "keep one, or pass --layout flat if they are one table"
    )


def _body(grid: Grid, layout: str | None) -> list[list[GridCell]]:
    rows = grid.rows[1:] if _has_heading_above_pairs(grid.rows) else grid.rows
    if len(grid.rows[0]) == 1 < len(grid.rows) and re.search(
        rf"[(\[]{re.escape(grid.rows[0][0].text)}[)\]]", "".join(grid.labels[:1])
    ):
        raise InputError("put the inputs before the outputs", line=grid.rows[0][0].line)
    if grid.has_pairs:
        cells = [cell for row in grid.rows for cell in row]
        if not (order := _order(cells[::2])):
            raise InputError("the inputs must be 0, 1, 2 and so on, each once", line=cells[0].line)
        return [[cells[2 * i + 1]] for i in order]
    if len(rows) > 2 and len(rows[0]) > 2 and (any(grid.labels) or layout == "indexed"):
        # A long table is often folded, with a row of inputs above each row of outputs.
        inputs, outputs = ([cell for row in rows[first::2] for cell in row] for first in (0, 1))
        if list(map(len, rows[::2])) == list(map(len, rows[1::2])) and _counts_up(inputs):
            return [outputs]
    if layout is None and _has_a_column_per_bit(rows):
        raise InputError(
            "this looks like a truth table with a column for each bit; write each input and each output as "
            "one binary number, or pass --layout flat if every cell is an entry",
            line=rows[0][0].line,
        )
    if (
        layout is None
        and len(rows) >= 4
        and all(len(row) == 2 and not row[1].text.strip("0") for row in rows)
    ):
        cause = "every row ends in 0; remove the decimal commas, or choose --layout flat or --layout indexed"
        raise InputError(cause, line=rows[0][0].line)
    width = len(rows[-1])
    everything = [cell for row in rows for cell in row]
    if layout != "indexed" and _is_power_of_two(len(everything)) and _order(everything):
        return rows
    if len(rows) == 2 and len(rows[0]) == width > 1 and (order := _order(rows[0])):
        labelled = any(grid.labels) and _counts_up(rows[0])
        if layout == "indexed" or labelled:
            return [[rows[1][i] for i in order]]
        if layout is None and width >= 4 and _counts_up(rows[0]):
            raise InputError(
                "the first row can be the inputs (--layout indexed) or half of the table (--layout flat)",
                line=rows[0][0].line,
            )
    if all(len(row) == 2 for row in rows) and (order := _order([row[0] for row in rows])):
        if layout == "indexed" or (len(rows) >= 4 and _counts_up([row[0] for row in rows])):
            return [[rows[i][1]] for i in order]
        if len(rows) >= 4:
            raise InputError(
                "each row can be an input and then its output (--layout indexed) or two outputs "
                "(--layout flat); if the inputs are in the second column, swap the columns",
                line=rows[0][0].line,
            )
    if grid.is_code:
        return rows
    if len(rows) > 2 and _is_power_of_two(len(rows) - 1) and _is_header(rows[0], width):
        rows = rows[1:]
    if len(rows) > 1 and width > 2 and _is_power_of_two(width - 1):
        first_column = [row[0] for row in rows]
        if any(_counts_up(first_column, step) for step in (1, width - 1)):
            for row in rows:
                if len(row) != width:
                    raise InputError(
                        f"this row has {len(row) - 1} entries, not {width - 1}", line=row[0].line
                    )
            return [row[1:] for row in rows]
    return rows


def _has_heading_above_pairs(rows: list[list[GridCell]]) -> bool:
    """A heading such as ``a,b``, or the ``,0`` of pandas, looks like numbers."""
    heading, *pairs = rows
    return (
        len(heading) <= 2
        and len(pairs) >= 4
        and (len(heading) == 1 or all(cell.text.isalpha() for cell in heading))
        and all(len(pair) == 2 for pair in pairs)
        and _counts_up([pair[0] for pair in pairs])
    )


def _has_a_column_per_bit(rows: list[list[GridCell]]) -> bool:
    inputs = len(rows).bit_length() - 1
    return inputs >= 3 and all(
        len(row) > inputs and "".join(cell.text for cell in row[:inputs]) == f"{value:0{inputs}b}"
        for value, row in enumerate(rows)
    )


def _is_header(row: list[GridCell], width: int) -> bool:
    return len(row) > 1 and width - len(row) in (0, 1) and _is_power_of_two(len(row)) and _counts_up(row)


def _is_a_box(row: list[GridCell], is_code: bool) -> bool:
    """A permutation or, as in an array of DES's boxes, a long row that takes each of 0, 1, ... as often."""
    counts = Counter(cell.text for cell in row)
    if is_code and len(row) >= 32 and len(set(counts.values())) == 1:
        row = [GridCell(text, 0) for text in counts]
    return len(row) >= 8 and _order(row) is not None


def _has_des_rows(cells: list[GridCell]) -> bool:
    return len(cells) == 64 and all(_order(cells[i : i + 16]) for i in range(0, 64, 16))


def _counts_up(cells: list[GridCell], step: int = 1) -> bool:
    return any(all(cell.value(base) == i * step for i, cell in enumerate(cells)) for base in _BASES)


def _is_consecutive(cells: list[GridCell]) -> bool:
    """Whether the numbers rise by 1 from any start, or fall so."""
    return any(
        all(cell.value(base) == (cells[0].value(base) or 0) + step * i for i, cell in enumerate(cells))
        for base in _BASES
        for step in (1, -1)
    )


def _order(cells: list[GridCell]) -> list[int] | None:
    """If the cells hold 0, 1, 2, ... in some order and base, the position of each of these."""
    for base in _BASES:
        positions = {cell.value(base): position for position, cell in enumerate(cells)}
        if all(value in positions for value in range(len(cells))):
            return [positions[value] for value in range(len(cells))]
    return None


def _is_power_of_two(number: int) -> bool:
    return number.bit_count() == 1
