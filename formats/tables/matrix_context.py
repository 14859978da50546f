"""What the text around a matrix says about it. If that differs from the plain reading, the file is refused.

In ``M = I + \\begin{pmatrix}...``, or in code that sets ``w = 3`` before ``[[1, w], [w, 1]]``, the grid
alone is not the matrix that is meant.
"""

import re

from gatewright.formats.pasted import line_of
from gatewright.formats.tables.cells import POLYNOMIAL, Grid, GridCell
from gatewright.formats.tables.tokens import LANGUAGES, Language, without_comments
from gatewright.model.algebra.field import Field, parse_field
from gatewright.runtime.errors import InputError

_OPENING = re.compile(r"\\begin\{\w*matrix\*?\}|\\begin\{array\}")
_PRIMED = re.compile(r"\\end\{(?:\w*matrix\*?|array)\}\s*(?:\\right\s*.\s*)?'")
# An equals sign or the start of a formula.
_BEFORE_MATRIX = re.compile(
    r"(?:\A|=|\$|\\\[|\\(?:begin|label|caption)\{[^{}]*\})"
    r"\s*(?:\\left\s*.\s*)?\Z"
)
_INLINE = re.compile(r"\$[^$\n]+\$(?!\s*\Z)|\\(?:cite|ref|emph|text\w*)\{[^{}]*\}")
_AFTER_PROSE = re.compile(
    r"(?:\A|\n\s*\n|\\begin\{document\})[^=$\\]*\w[.:,]?[ \t]*\n\s*(?:\\left\s*.\s*)?\Z"
)
_ON_A_ROW = re.compile(
    r"\b[u-z] ?= ?[u-z] ?[*.·]? ?[A-Z]\b|\b[a-z]\w* ?= ?[a-z]\w* ?[*·@\u00d7] ?[A-Z]\w*"
    r"|\b(?:x ?\\ ?y|[Ff]rom ?[\\/] ?[Tt]o)\b"
)
#: What stands for "y =". Before a number, as in p(x) = 0x11B, it names a polynomial.
_OTHER_LEFT_SIDE = re.compile(r"\b\w+\([u-z]\) ?=(?! ?\\?[\d{])|\b[u-z] ?(?:\\mapsto\b|↦)")
#: A vector that is computed with a matrix, up to the end of the formula.
_EQUATION = re.compile(
    r"""\b[a-z](?:\^\S+)? ?=((?:(?!\\[])]|[ .] *\(?(?!xor|plus)[A-Z]?[a-z]{2,}[ )]"""
    r"""|\. |(?<=[u-z)]) \(|\\begin)"""
    r"""[^=,;:$`"'\n])*)"""
)
_TYPESETTING = re.compile(r"\\(?:cdot|times|math\w+|vec|,)|[{}\s*·@\u00d7]")
#: The grid is the linear part of a map that adds a named vector. Without a matrix and a vector it is no map.
_PLAIN_PRODUCT = re.compile(r"[A-Z]\w*(?:(?:\([A-Z]\w*)*\(?[u-z]\)*)?(?:[+⊕][a-t])?[-.]?|[^A-Z]*|[^u-z^]*")
_OTHER_ORDER = re.compile(
    r"(?i)\b(?:(?:left|anti|back)[- ]?circ\w*|columns of [a-z]\b|column[- ]major|(?:by|as) columns"
    r"|MatrixMarket|rows?\W+(?:(?:are|is|the|=) )*inputs?\b|columns?\W+(?:(?:are|is|the|=) )*outputs?\b)"
)
_TITLE_LENGTH = 2000
_STRUCTURE = re.compile(r"(?i)\b(?:circ|hadamard|toeplitz|diag)")
_SAGE_FIELD = re.compile(
    r"""\w+\s*\(\s*(?:2\s*(?:\^|\*\*)\s*(?P<degree>\d{1,4})|(?P<size>\d{1,9}))\s*
        (?:,\s*(?:(?:names?\s*=\s*)?["']\w+["']|modulus\s*=\s*(?P<modulus>[\w\s^*+]+))\s*)*\)""",
    re.VERBOSE,
)
#: By the size of the field, from Lübeck's tables.
_CONWAY = {4: "0x7", 8: "0xb", 16: "0x13", 32: "0x25", 64: "0x5b", 128: "0x83", 256: "0x11d"}
_FIELD_MAKER = re.compile(r"\b(?:(?:GF|FiniteField)\s*\((?!\s*2\s*\))|subfield|extension)")
_ROOT = r"\s*(?:\w+(?:\.<{0}>)?\s*=\s*(?:GF|FiniteField)\b.*|{0}\s*=\s*\w+\.(?:0|gen\(\))\s*)"


def require_plain_formula(text: str, suffix: str) -> None:
    """The matrix must act on a column, and in LaTeX it must be the whole right-hand side."""
    titles = "" if suffix.lower() in LANGUAGES else _OTHER_LEFT_SIDE.sub("y =", text[:_TITLE_LENGTH])
    if found := _ON_A_ROW.search(titles):
        cause = f"in '{found[0]}' the matrix has a row for each input; transpose it, and write y = M x"
        raise InputError(cause, line=line_of(titles, found.start()))
    for found in _EQUATION.finditer(titles):
        if not _PLAIN_PRODUCT.fullmatch(_TYPESETTING.sub("", re.sub(r"\b(?:xor|plus)\b", "+", found[1]))):
            cause = f"'{found[0][:60].strip()}' is another map than y = M x; give the matrix of that map"
            raise InputError(cause, line=line_of(titles, found.start()))
    if found := _OTHER_ORDER.search(text[:_TITLE_LENGTH]):
        cause = f"'{found[0]}' shows another order; write out the matrix with a row for each output"
        raise InputError(cause, line=line_of(text, found.start()))
    text = re.sub(r"(?<!\\)%.*", "", text) if "\\begin" in text else ""
    for number, found in enumerate(_OPENING.finditer(text)):
        before = text[: found.start()][-200:]
        if (
            number
            or _PRIMED.search(text)
            or not (
                _BEFORE_MATRIX.search(re.sub(r"\$([^$\n]+)\$", r"\1", before))
                or _AFTER_PROSE.search(_INLINE.sub("x", before))
            )
        ):
            cause = "the matrix is only a part of this formula; give it alone"
            raise InputError(cause, line=line_of(text, found.start()))


def require_whole_rows(text: str, suffix: str, grid: Grid, rows: list[list[GridCell]]) -> None:
    """Refuse a first row that stands for a whole matrix, and lines that the language joins into one row."""
    if len(rows) == 1 and (word := _STRUCTURE.search(text)):
        cause = "one row is given; write circ(...) or had(...) around it, or give every row"
        raise InputError(cause, line=line_of(text, word.start()))
    joins = {".m": r"\.\.\.", ".sage": r"[Mm]atrix\s*\("}.get(suffix.lower())
    if grid.is_flat and len(rows) > 1 and joins and re.search(joins, text):
        raise InputError("the language makes one row of these lines; give the shape", line=rows[0][0].line)


def require_root(text: str, suffix: str, rows: list[list[GridCell]], field: Field) -> None:
    """In code, a letter must be the root of the field's polynomial, and the field must be the one given."""
    is_sage, language = suffix.lower() == ".sage", LANGUAGES.get(suffix.lower(), Language())
    text = without_comments(text, language) if language.lexer else text
    sums = {POLYNOMIAL.fullmatch(cell.text): cell.line for row in rows for cell in row if not cell.is_number}
    if not (letters := {found[1]: line for found, line in sums.items() if found}):
        return
    if language.lexer and not is_sage:
        letter, line = min(letters.items())
        raise InputError(f"{letter} is a variable, and code is not run; write out the entries", line=line)
    own = range(rows[0][0].line, rows[-1][-1].line + 1)
    for number, line_text in enumerate(text.split("\n"), 1):
        for letter in letters if number not in own and "=" in line_text else ():
            if re.search(rf"(?<!\w){letter}\b[^=]*=", line_text) and not re.fullmatch(
                _ROOT.format(letter), line_text
            ):
                raise InputError(f"{letter} is given a value here, and code is not run", line=number)
    if len(_FIELD_MAKER.findall(text)) > 1:
        raise InputError(
            "there are several fields, so the entries' letter may belong to another", line=own[0]
        )
    for found in _FIELD_MAKER.finditer(text):
        if _sage_field(text[found.start() :].partition("\n")[0]) != field:
            cause = "this field differs from the one that was asked for, or does not show its modulus"
            raise InputError(cause, line=line_of(text, found.start()))


def _sage_field(call: str) -> Field | None:
    """With no modulus, Sage takes Conway's polynomial."""
    if not (found := _SAGE_FIELD.match(call)):
        return None
    size = 1 << int(found["degree"]) if found["degree"] else int(found["size"])
    if found["modulus"]:
        stated = parse_field(found["modulus"].replace("**", "^"))
        return stated if stated.size == size else None
    return parse_field(_CONWAY[size]) if size in _CONWAY else None


def require_named_field(text: str, field: Field) -> None:
    """Refuse a field if the titles and comments name polynomials, and none is its own."""
    named = list(re.finditer(r"(?i)(?:poly(?:nomial)?|modulus|GF\(2\^\d+\) ?/)[ :=]*+(0x[\da-f]++)", text))
    # The top term is often left out.
    if named and all(int(each[1], 16) | 1 << field.degree != field.modulus for each in named):
        cause = f"this names the polynomial {named[0][1][:40]}, but the field has {field.modulus:#x}"
        raise InputError(cause, line=line_of(text, named[0].start()))
    degrees = list(re.finditer(r"(?:GF\(|F\}?_\{)2\^\{?(\d{1,4})", text))
    if degrees and all(int(each[1]) != field.degree for each in degrees):
        cause = f"this names GF(2^{degrees[0][1]}), but the polynomial has degree {field.degree}"
        raise InputError(cause, line=line_of(text, degrees[0].start()))
