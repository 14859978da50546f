"""Matrices as text: their field, their announced size, their numbering and their entries."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, lru_cache, partial
from itertools import groupby, islice

from gatewright.formats.pasted import line_of
from gatewright.formats.tables.cells import POLYNOMIAL, Grid, GridCell
from gatewright.formats.tables.grid import cells_of, is_title, without_markup
from gatewright.formats.tables.labels import refuse_other_base, require_closed_title
from gatewright.formats.tables.matrix_context import (
    require_named_field,
    require_plain_formula,
    require_root,
    require_whole_rows,
)
from gatewright.formats.tables.source import find_grid
from gatewright.formats.tables.tokens import LANGUAGES
from gatewright.model.algebra.field import Field, parse_field
from gatewright.model.algebra.matrix import Matrix, circulant, hadamard
from gatewright.runtime.errors import InputError
from gatewright.runtime.files import located

#: The most rows, and the most columns, over GF(2).
MAX_SIZE = 1024

_FIELD_LINE = re.compile(r"(?im)^[ \t\"]*+(?:poly|polynomial|modulus)\b(?!\":)[ \t:=,;\"]*+([^\n,;\"]*)")
_SHAPE = re.compile(
    r"(?im)^[ \t]*+(circ(?:ulant)?|had(?:amard)?)\b[ :=,;\t]*+([(\[]?)(?=\s*+(?:[\da-f]++|0x\w+|\w)\b)"
)
_BITS = {"true": "1", "false": "0"}
Rows = list[list[GridCell]]


def parse_matrix(text: str, field: Field | None = None, suffix: str = "", array: str | None = None) -> Matrix:
    """The matrix in a text, over ``field`` or the field that a ``poly`` line names, or else over GF(2)."""
    if _is_oversized(text):
        raise InputError(f"holds more entries than the limit of {MAX_SIZE} rows and columns allows")
    shape, whole = None, text
    require_plain_formula(text, suffix)
    if _has_heading(text, suffix):
        text = without_markup(text)
        for stated in _FIELD_LINE.finditer(text):
            with located(None, line_of(text, stated.start())):
                field = _agreed_field(stated[1], field)
        text = _FIELD_LINE.sub("", text)
        shape = _SHAPE.search(text)
    if shape and not array:
        grid = Grid(_structured(text, shape))
        rows = grid.rows
    else:
        grid = find_grid(text, suffix, array, _is_element if field else _is_numeral)
        field = _agreed_field(grid.poly, field) if grid.poly else field
        rows = _body(grid, field)
    if grid.open_order:
        raise InputError(f"{grid.open_order}, so the order of its rows is open", line=rows[0][0].line)
    if rows and not shape:
        require_whole_rows(text, suffix, grid, rows)
    if rows and field and grid.is_code:
        require_root(text, suffix, rows, field)
    if field:
        require_named_field(whole, field)
    if field and not grid.base and _base_of(cells := [cell for row in rows for cell in row]) == 10:
        refuse_other_base(text, cells)
    matrix = matrix_of_rows(rows, field, grid.base)
    over = f"GF(2^{field.degree})" if field else "GF(2)"
    shown = f"{len(rows)}x{matrix.inputs // (field.degree if field else 1)}"
    read_as = f"y = Mx with {_article(shown)} {shown} matrix over {over} from {grid.origin}"
    return replace(matrix, read_as=read_as)


def parse_packed(text: str, by_columns: bool, suffix: str = "", array: str | None = None) -> Matrix:
    """A binary matrix with one word for each row or column. Bit 0 of a word is its first entry."""
    grid = find_grid(text, suffix, array, lambda cell: cell.is_number)
    cells = [cell for row in grid.rows for cell in row]
    if not cells or grid.open_order or (grid.is_code and not grid.is_flat):
        raise InputError(grid.open_order or "a packed matrix is one list of words")
    base, words = grid.base or _base_of(cells), []
    for cell in cells:
        if (word := cell.value(base)) is None or word < 0:
            raise InputError(f"'{cell.text[:40]}' is not a word of bits", line=cell.line)
        words.append(word)
    # The words do not show their leading zeros, so the matrix is square unless they are longer.
    width = max(len(words), max(words).bit_length())
    _check_size(width)
    matrix = Matrix(tuple(words), width).transpose() if by_columns else Matrix(tuple(words), width)
    shown, kind = f"{matrix.outputs}x{matrix.inputs}", "columns" if by_columns else "rows"
    return replace(matrix, read_as=f"{_article(shown)} {shown} matrix of packed {kind} from {grid.origin}")


def _article(size: str) -> str:
    return "an" if re.match(r"8|1[18]x", size) else "a"


def looks_like_matrix(text: str, suffix: str = "", array: str | None = None) -> bool:
    """Whether a text is meant as a matrix, even a faulty one, and not as the table of an S-box."""
    if _is_oversized(text) or _has_heading(text, suffix):
        return True
    try:
        grid = find_grid(text, suffix, array, _is_numeral)
    except InputError:
        # The reader of S-boxes has the same complaint.
        return False
    rows = [[cell.text for cell in row] for row in _without_numbering(grid, _rows(grid))]
    if grid.poly or _size_lines(_rows(grid), None) and not _has_other_numbers(rows[2:]):  # noqa: RUF021
        return True
    if len(rows) < 2 or (grid.is_flat and grid.name):
        return False
    if _has_other_numbers(rows) or any(POLYNOMIAL.fullmatch(text) for text in rows[0] if "+" in text):
        # The rows of a circulant or Hadamard matrix over a field repeat the same few entries.
        is_square = len(rows) == len(rows[0]) >= 4 and all(sorted(row) == sorted(rows[0]) for row in rows)
        return is_square and {GridCell(text, 0).value(16) for text in rows[0]} != set(range(len(rows)))
    if len(rows[0]) > 1:
        return all(len(text) == 1 or _bit(text) for text in rows[-1])
    # A table of binary numbers has 2^n lines of about n digits.
    return len(rows[0][0]) > 1 and (len(rows).bit_count() > 1 or len(rows) <= len(rows[0][0]))


def _has_other_numbers(rows: Sequence[Sequence[str]]) -> bool:
    texts = {text for row in rows for text in row}
    return any(GridCell(text, 0).is_number and text.strip("01") and not _bit(text) for text in texts)


def _has_heading(text: str, suffix: str) -> bool:
    """Whether a line gives the field or the shape. The first search is only a quick test."""
    if suffix.lower() in LANGUAGES or not any(
        map(text.lower().__contains__, ("poly", "modulus", "circ", "had"))
    ):
        return False
    text = without_markup(text)
    return bool(_FIELD_LINE.search(text) or _SHAPE.search(text))


def _is_oversized(text: str) -> bool:
    """Counting stops early, whereas splitting a huge file into rows would take long."""
    most = (MAX_SIZE + 32) ** 2
    return len(text) > 2 * most and any(islice(re.finditer(r"[^\s,;|&]+", text), most, None))


def _is_numeral(cell: GridCell) -> bool:
    """In a binary matrix, names such as a and b0 are labels and not hex numbers."""
    return (cell.is_number and not cell.text[0].isalpha()) or cell.text.lower() in _BITS


def _is_element(cell: GridCell) -> bool:
    return cell.is_number or bool(POLYNOMIAL.fullmatch(cell.text))


def _agreed_field(polynomial: str, given: Field | None) -> Field:
    if given not in (None, stated := parse_field(polynomial)):
        raise InputError(f"the polynomial {stated.modulus:#x} differs from the one that was asked for")
    return stated


def _check_size(size: int) -> None:
    if size > MAX_SIZE:
        raise InputError(f"the matrix has {size} rows or columns over GF(2); the limit is {MAX_SIZE}")


def _structured(text: str, shape: re.Match[str]) -> Rows:
    """The rows of a circulant or Hadamard matrix, whose first row is all the rest of the text."""
    for line, title in enumerate(text[: shape.start()].split("\n"), 1):
        if (cells := cells_of(title, line)) and not is_title(cells, (), _is_numeral):
            raise InputError(f"a row stands before the word {shape[1]}", line=line)
        require_closed_title(title, line)
    line, rest = line_of(text, shape.start(1)), text[shape.end() :].strip()
    first = cells_of(rest.removesuffix({"(": ")", "[": "]", "": ""}[shape[2]]), line)
    expand = circulant if shape[1].lower().startswith("circ") else hadamard
    parts = list(filter(None, (cells_of(part, line) for part in re.split("[\n\r;]", rest))))
    if len(parts) > 1 and len(parts) in (len(parts[0]), len(parts[0][0].text) * (len(parts[0]) == 1)):
        # The word may be a mere title above the whole matrix.
        texts = [[cell.text for cell in part] for part in parts]
        is_square = len(parts) == len(parts[0]) and (expand is circulant or len(parts).bit_count() == 1)
        if is_square and list(map(list, expand(texts[0]))) == texts:
            return parts
        cause = f"these can be the rows of the matrix, or its first row; remove '{shape[1]}', or use one line"
        raise InputError(cause, line=line)
    _check_size(size := len(first))
    if expand is hadamard and size.bit_count() != 1:
        raise InputError(f"a Hadamard matrix needs a power of two of entries, not {size}", line=line)
    return list(map(list, expand(first)))


def _rows(grid: Grid) -> Rows:
    if grid.is_flat:
        return [list(cells) for _, cells in groupby(grid.rows[0], lambda cell: cell.line)]
    return grid.rows


def _body(grid: Grid, field: Field | None) -> Rows:
    """The rows without the lines that announce the size, and without the numbers of rows and columns."""
    rows = _rows(grid)
    if grid.is_code or not rows:
        return rows
    if count := _size_lines(rows, field):
        return _announced(rows, count, field)
    if field and len(rows) == 3 and [cell.text for cell in rows[0]] == ["2", "2"]:
        raise InputError(
            "'2 2' can be the size or a row; remove it, or write it with 0x", line=rows[0][0].line
        )
    if field and len(rows) == len(rows[0]) + 1 > 1:
        # Above a square matrix, column names such as a, b or 0, 1, 2 are numbers too.
        has_letters = any(cell.digits and not cell.digits.isdecimal() for row in rows[1:] for cell in row)
        if _counts_up(rows[0]) or (all(cell.text[0].isalpha() for cell in rows[0]) and not has_letters):
            cause = "this row can be a heading or entries; remove it, or write its entries with 0x"
            raise InputError(cause, line=rows[0][0].line)
    if grid.has_keys and [row[0].text for row in rows] not in _numberings(len(rows)):
        raise InputError("the numbers of the rows do not count up", line=rows[0][0].line)
    return [row[1:] for row in rows] if grid.has_keys else rows if field else _without_numbering(grid, rows)


def _numberings(count: int) -> list[list[str]]:
    return [[str(number) for number in range(start, start + count)] for start in (0, 1)]


def _counts_up(cells: Sequence[GridCell]) -> bool:
    return len(cells) >= 3 and [cell.text for cell in cells] in _numberings(len(cells))


def _without_numbering(grid: Grid, rows: Rows) -> Rows:
    """Drop the numbers that pandas or a spreadsheet puts above and beside a binary matrix."""
    if grid.is_code or len(rows) < 3:
        return rows
    has_heading = _counts_up(rows[0])
    body = rows[has_heading:]
    is_numbered = [row[0].text for row in body] in _numberings(len(body))
    if is_numbered and (len(body[0]) > len(rows[0]) if has_heading else grid.has_keys or any(grid.labels)):
        return [row[1:] for row in body]
    # Without row numbers, 1 2 3 is more likely the first row of a matrix that lacks its polynomial.
    return body if rows[0][0].text == "0" else rows


def _size_lines(rows: Rows, field: Field | None) -> int:
    """How many lines come before the first row: ``rows columns``, perhaps after a count of matrices."""
    skipped = int(len(rows) > 2 and len(rows[0]) == 1 and len(rows[1]) == 2)
    if len(rows) < skipped + 2:
        return 0
    sizes = [cell.text for cell in rows[skipped]]
    if len(sizes) != 2 or not all(re.fullmatch("0|[1-9][0-9]{0,8}", size) for size in sizes):
        return 0
    could_be_row = len(rows[skipped + 1]) == 2 and (field is not None or set(sizes) <= {"0", "1"})
    is_table = len(rows) == 2 and len(rows[1]) == 2 and sizes != ["1", "2"]
    return 0 if (could_be_row or is_table) and not skipped else skipped + 1


def _announced(rows: Rows, count: int, field: Field | None) -> Rows:
    if count == 2 and rows[0][0].text != "1":
        raise InputError(f"announces {rows[0][0].text} matrices; give one per file", line=rows[0][0].line)
    (height, line), (width, _) = rows[count - 1]
    for row in rows[count:]:
        if (found := len(row if field else _bits(row))) != int(width):
            raise InputError(f"this row has {found} entries, but {width} were announced", line=row[0].line)
    if len(rows) - count != int(height):
        raise InputError(f"announces {height} rows, but {len(rows) - count} follow", line=line)
    return rows[count:]


def matrix_of_rows(rows: Rows, field: Field | None, base: int | None = None) -> Matrix:
    if not rows or not all(rows):
        raise InputError("holds no matrix: there is no row of numbers")
    entries = [[cell.text for cell in row] if field else _bits(row) for row in rows]
    width = len(entries[0])
    for row, cells in zip(entries, rows):
        if len(row) != width:
            raise InputError(
                f"this row has {len(row)} entries, but the first has {width}", line=cells[0].line
            )
    _check_size(max(len(rows), width) * (field.degree if field else 1))
    if field is None:
        return Matrix(tuple(int("".join(row)[::-1], 2) for row in entries), width)
    cells = [cell for row in rows for cell in row]
    sums = (POLYNOMIAL.fullmatch(text) for text in {cell.text for cell in cells if not cell.is_number})
    letters = {found[1] for found in sums if found}
    if len(letters) > 1:
        raise InputError(f"the entries use several letters: {', '.join(sorted(letters))}", line=cells[0].line)
    # The letters a to f are hex digits, unless a sum or a power has them.
    letter = letters.pop() if letters else ""
    texts = {cell.text for cell in cells} - {letter}
    if not letter and base is None and texts - {"0", "1"} == {"a"}:
        cause = "a can be ten or the root of the polynomial; write 0xa for the one, or x for the other"
        raise InputError(cause, line=cells[0].line)
    if field.degree > 1 and all(re.fullmatch(f"[01]{{{field.degree}}}", text) for text in texts):
        base = 2
    element = cache(partial(_element, field, base or _base_of([GridCell(text, 0) for text in texts]), letter))
    for cell in cells:
        if element(cell.text) is None:
            raise InputError(f"the entry {cell.text[:20]!r} is not in GF(2^{field.degree})", line=cell.line)
    return field.binary_matrix([[element(text) or 0 for text in row] for row in entries])


def _base_of(cells: Sequence[GridCell]) -> int:
    """One letter or leading zero shows that the author writes hexadecimal throughout."""
    bare = {GridCell(text, 0).digits or "0" for text in {cell.text for cell in cells}}
    return 16 if any(not digits.isdecimal() or digits[0] == "0" != digits for digits in bare) else 10


def _element(field: Field, base: int, letter: str, text: str) -> int | None:
    """The value of an entry. A letter stands for the root of the field's polynomial."""
    if not (letter and (found := POLYNOMIAL.fullmatch(text)) and found[1] == letter):
        value = GridCell(text, 0).value(base)
        return value if value is not None and 0 <= value < field.size else None
    root, total = 2 if field.degree > 1 else field.modulus & 1, 0
    for term in text.split("+"):
        total ^= int(term) if term.isdigit() else field.power(root, int(term[2:] or 1))
    return total


@lru_cache(maxsize=256)
def _bit(text: str) -> str | None:
    """A 0 or a 1 in any dress, such as 1.0, 0x01 or True. A bare 01 is a field element or a slip."""
    value = GridCell(text, 0).value(10) if len(text) == 1 or not text.isdecimal() else None
    return str(value) if value in (0, 1) else _BITS.get(text.lower())


def _bits(row: Sequence[GridCell]) -> list[str]:
    """The entries of a binary row, whose digits may run together in one run or in groups of four or more."""
    texts = [cell.text for cell in row]
    run = "".join(texts)
    if not run.strip("01") and (len(run) == len(row) or len(row) == 1 or min(map(len, texts)) >= 4):
        return list(run)
    for cell in row:
        if _bit(cell.text) is None:
            hint = "; a matrix over GF(2^n) needs its polynomial (--poly), and an S-box needs --format table"
            cause = f"the entry {cell.text[:20]!r} is neither 0 nor 1{hint * _is_element(cell)}"
            raise InputError(cause, line=cell.line)
    return [_bit(text) or "" for text in texts]
