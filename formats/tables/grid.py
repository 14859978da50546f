"""The grammar of a plain grid, as typed, exported from a spreadsheet, or copied from a paper.

    grid  = title* row+
    row   = label? entry+          (every row has a label of as many words, or only the first has one)

Comments and markup are blanked first, and every line keeps its number. A cell that is neither in a title nor
in a label is an entry, so a slip of the finger ends as an error on its line and is never skipped.
"""

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import pairwise, takewhile

from gatewright.formats.pasted import line_of, plain_source, refuse_disabled_lines
from gatewright.formats.tables.cells import Grid, GridCell
from gatewright.formats.tables.labels import (
    falling_range,
    names_columns,
    odd_digits,
    require_closed_title,
    require_rising,
    require_rows_of_outputs,
)
from gatewright.runtime.errors import InputError

# A spreadsheet's error cells, C's conditionals and VHDL's 16#F# have a # too, and are not comments.
_COMMENT = re.compile(
    r"""(?P<kept>\b16\#\w+\#) | /\*.*?\*/ | \\begin\{comment\}.*?\\end\{comment\}
        | (?://|%|(?<!\S)--\s|\#(?!N/A|[A-Z/0]{3,5}[!?]|(?:if|ifn?def|else|elif|endif)\b))[^\n]*""",
    re.DOTALL | re.VERBOSE,
)
_OPERATOR = re.compile(
    r"(?m)(?:[)\]]|\w(?=[ \t]*+(?:%|//)=))[ \t]*+(%|//)(?:=(?!=)| ?(?:\d\w*|[a-z])[ \t;]*$)"
)
_ARGUMENT = r"\{(?:[^{}\n]|\{(?:[^{}\n]|\{[^{}\n]*+\})*+\})*+\}"
_LATEX_LAYOUT = re.compile(
    rf"""\\\\ | \\begin\{{(?:tabular|array|longtable)\}}(?:\[\w\])?{_ARGUMENT}
        | \\begin\{{[\w*]+\}}(?:\[[\w!]+\])? | \\(?:end|caption|label|cline|cmidrule(?:\(\w+\))?){_ARGUMENT}
        | \\(?:sub)*section\*?{_ARGUMENT}
        | \\(?:hline|toprule|midrule|bottomrule|centering|small|footnotesize|scriptsize)\b
        | \\(?:left|right)[][().|] | \\[][]""",
    re.VERBOSE,
)
# A $ that a hex digit follows is a prefix, as in $0c.
_EMPHASIS = re.compile(
    r"""\\(?:text|math)(?:tt|bf|rm|sf|it)?\{([^{}\n]*)\} | \{\\(?:tt|bf)\b([^{}\n]*)\} | (?<=\^)\{(-?\d+)\}
        | (?<![\w)])\*\*([^*\n]+)\*\* | \$([^$\n]*)\$(?![\da-fA-F]) | \$(?![\da-fA-F])""",
    re.VERBOSE,
)
# Large brackets, box drawing, the rules of a table, and the dashes of a list.
_DRAWING = re.compile(
    r"[\u239b-\u23ae\u2500-\u257f]|^[ \t]*-[ \t](?=\w+[ \t]*$)|^\[?[-+=|: \t]*--[-+=|: \t]*+\]?$",
    re.MULTILINE,
)
_DECIMAL_COMMAS = re.compile(r"^(?:\d++,0++[;\t]){2,}+\d++,0++[; \t]*$", re.MULTILINE)
_BYTE_IN_BRACES = re.compile(r"\\?\{([\da-fA-F]{2})\\?\}")
_BARE_LIST = re.compile(r"\[[0-9\[\], \n]*+")
#: Ends a row within a line, as LaTeX's double backslash does.
_ROW_END = "\r"
_ROW = re.compile(rf"(?:&[ \t]*\n|[^\n{_ROW_END}])++")
_ARROW = re.compile(r"\w\s*+(?:[-=]>|[→↦:])(?=\s*\w)")
_CHAIN = re.compile(r"(?:(?:->|[→↦])\s*+\w++\s*+){2}")
_SEPARATOR = re.compile(r"""[\s,;:|&"`]+|[-=]>|[→↦]|(?<!\w)'(?![hbd]\d)|'(?!\w)|=+""")


def without_markup(text: str) -> str:
    """Plain text without its comments, LaTeX and Markdown."""
    if _BARE_LIST.fullmatch(text):
        return text
    if not (text := plain_source(text)).isascii():
        if based := re.search(r"\b\d[\da-fA-F]*[₀-₉]+", text):
            cause = f"'{based[0][:40]}' has a subscript; write a base as a prefix, such as 0x"
            raise InputError(cause, line=line_of(text, based.start()))
        # Normalising alone would turn a square into a last digit.
        text = unicodedata.normalize("NFKC", re.sub("[⁻⁰¹²³⁴-⁹]+", r"^\g<0>", text)).replace("\u2212", "-")
    refuse_disabled_lines(text, r"#[ \t]+endif\b")
    for operator in _OPERATOR.finditer(text) if "=" in text else ():
        before = text[: operator.start() + 1]
        if "=" in before and sum(map(before.count, "([")) == sum(map(before.count, ")]")):
            cause = f"'{operator[1]}' may be an operator here, and code is not run; write out the result"
            raise InputError(cause, line=line_of(text, operator.start()))
    text = _COMMENT.sub(lambda found: found["kept"] or " " + "\n" * found[0].count("\n"), text)
    text = _LATEX_LAYOUT.sub(_ROW_END, text).replace("\\alpha", "\u03b1").replace("\\omega", "\u03c9")
    # One emphasis may hold another, as in $\mathtt{0c}$.
    for _ in range(2):
        text = _EMPHASIS.sub(lambda match: match[match.lastindex] if match.lastindex else "", text)
    if "{" in text and "{" not in _BYTE_IN_BRACES.sub("", text):
        text = _BYTE_IN_BRACES.sub(r" 0x\1 ", text)
    return _DECIMAL_COMMAS.sub(lambda row: re.sub(",0+", "", row[0]), _DRAWING.sub(" ", text))


def cells_of(text: str, line: int) -> list[GridCell]:
    if "+" in text:
        text = "+".join(part.strip(" ") for part in text.split("+"))
    return [GridCell(word, line) for word in _SEPARATOR.split(text) if word]


def _lines(text: str) -> Iterator[tuple[str, list[GridCell]]]:
    """Each row that has cells. A line that ends in ``&`` goes on in the next."""
    line, position = 1, 0
    for row in _ROW.finditer(text):
        line, position = line + text.count("\n", position, row.start()), row.start()
        # A semicolon separates cells in a spreadsheet, but ends a row that has other separators or none.
        ends_rows = ";" in row[0] and re.search(r"(?:^|;)\s*+(?:\d\w*+[ ,]++\w|[01]{4,}+\s*+;)", row[0])
        for part in row[0].split(";") if ends_rows else [row[0]]:
            if cells := cells_of(part, line):
                yield part, cells


@lru_cache(maxsize=1)
def read_grid(text: str, is_entry: Callable[[GridCell], bool]) -> Grid:
    """The rows of a text that has no markup. ``is_entry`` tells titles and labels from entries."""
    lines = list(_lines(text))
    first, headings = len(lines) - 1, list[GridCell]()
    for position, ((title, cells), (_, below)) in enumerate(pairwise(lines)):
        if not is_title(cells, below, is_entry):
            first = position
            break
        require_rising(cells)
        require_rising(headings := headings_of(title, cells))
    for title, cells in lines[:first][-1:]:
        require_closed_title(title, cells[0].line)
    column = [[cell.text for cell in cells] for _, cells in lines[:5]]
    if first == 1 and column[0][0] == "x" and column[1:] == [[str(x)] for x in range(4)]:
        raise InputError("the column x holds the inputs, and there are no outputs beside it", line=1)
    texts, rows = [text for text, _ in lines[first:]], [cells for _, cells in lines[first:]]
    for row_text, cells in lines[first:]:
        if _CHAIN.search(row_text):
            raise InputError("this looks like a cycle of a permutation; list its values", line=cells[0].line)
    lengths = [_label_length(text, cells, is_entry) for text, cells in lines[first:]]
    if len(rows) > 1 and (common := min(lengths)):
        lengths = [common] * len(rows)
    elif rows:
        # A lone label needs a mark or a column of its own, or it could be a first entry with a slip in it.
        rest = [cell.text.lstrip("0") for cell in rows[0][lengths[0] :]]
        is_corner = rest[:3] == ["", "1", "2"] or len(rest) == len(rows[-1]) > 2
        is_marked = len(rows) == 1 or is_corner or re.match(r"[^,;]*[=:)\]]", texts[0])
        lengths = [lengths[0] if is_marked else 0] + [0] * (len(rows) - 1)
    labels = [GridCell(" ".join(cell.text for cell in row[:n]), row[0].line) for row, n in zip(rows, lengths)]
    for label in labels:
        if re.match(r"[~!¬]|\\(?:bar|overline|neg)\b", label.text):
            raise InputError(f"the row '{label.text}' holds complements; give the values", line=label.line)
        if re.fullmatch("(?i)(?:grand )?(?:total|sum)s?", label.text):
            raise InputError(f"the row '{label.text}' is no part of a table; remove it", line=label.line)
    require_rising(labels)
    width = len(rows[-1]) - lengths[-1] if rows else 0
    require_rows_of_outputs(headings, labels, width)
    _refuse_gaps(texts, rows)
    return Grid(
        [row[length:] for row, length in zip(rows, lengths)],
        tuple(label.text for label in labels),
        only_spaces=not any(re.search(r"[,;|&]\W*+\w", text.partition(row[length].text)[2])
                            for text, row, length in zip(texts, rows, lengths)),
        has_keys=all(re.match(r"\s*\d+\s*:", text) for text in texts),
        has_pairs=2 * sum(len(_ARROW.findall(text)) for text in texts) == sum(map(len, rows)) - sum(lengths),
        has_named_columns=names_columns(headings, width),
        open_order=falling_range("\n".join(label.text for label in labels)),
        odd_digits=odd_digits("\n".join(title for title, _ in lines[:first]), headings, labels, width),
    )  # fmt: skip


def is_title(
    cells: Sequence[GridCell], below: Sequence[GridCell], is_entry: Callable[[GridCell], bool]
) -> bool:
    """A title is mostly words, and is not shaped like the row below it with a slip in it."""
    entries = [cell for cell in cells if is_entry(cell)]
    if len(cells) == 1 and not entries:
        return 2 * sum(map(str.isdigit, cells[0].text)) <= len(cells[0].text) or "-" in cells[0].text[1:-1]
    is_dotted = len(cells) == len(below) and all(is_entry(cell) or cell.text in "Oo.·" for cell in cells)
    if is_dotted or any(len(cell.text) >= 8 for cell in entries):
        return False
    return 2 * len(entries) < len(cells) + (len(cells) != len(below))


def _label_length(text: str, cells: list[GridCell], is_entry: Callable[[GridCell], bool]) -> int:
    """A label is the words that open a row, or all that stands between a word and an equals sign or colon."""
    named = re.match(r"\s*+[^\W\d][^=:,;]*+(?:=(?!>)|:)", text)
    before = cells_of(named[0], 0) if named else []
    if before and (named and named[0][-1] == "=" or not all(map(is_entry, before))):  # noqa: RUF021
        return min(len(before), len(cells) - 1)
    words = len(list(takewhile(lambda cell: not is_entry(cell), cells)))
    return words if words < len(cells) else 0


def headings_of(text: str, cells: list[GridCell]) -> list[GridCell]:
    """The names in a title. Between commas, tabs or bars, a name may have several words, as in ``bit 2``."""
    fields = [" ".join(cell.text for cell in cells_of(field, 0)) for field in re.split("[,;|&\t]", text)]
    names = [GridCell(field, cells[0].line) for field in fields if field]
    return names if len(names) > 1 else cells


def _refuse_gaps(texts: Sequence[str], rows: Sequence[Sequence[GridCell]]) -> None:
    """Where a spreadsheet leaves the zeros out, the other entries would close up."""
    cause = "the rows have empty cells in different columns; write each 0"
    ones = [re.sub(r"^[\s|]*[^\W\d]\w*", "", text).rstrip() for text in texts]
    has_only_ones = len(rows) > 1 and all(re.fullmatch(r"(?:[\s,;|&]*+1\b)+[\s,;|&]*", text) for text in ones)
    if has_only_ones and len(set(ones)) > 1 and len(rows[0]) > 1:
        raise InputError(cause, line=rows[1][0].line)
    if not any(re.search(r"(?:^|[,;\t&|]) *+(?:[,;\t&|]|$)", text) for text in texts):
        return
    texts = [re.sub(r"^\s*\|(.*)\|\s*$", r"\1", text) for text in texts]
    for text, row in zip(texts[1:], rows[1:]):
        above, filled = (
            [bool(cell.strip()) for cell in re.split("[,;\t&|]", each)] for each in (texts[0], text)
        )
        # The corner above a column of row numbers is empty.
        start = not above[0] and all(above[1:])
        if len(filled) == len(above) and sum(filled) == len(row) and filled[start:] != above[start:]:
            raise InputError(cause, line=row[0].line)
