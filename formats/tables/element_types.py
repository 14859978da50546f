"""The numbers that an entry's type can hold. An entry that the type would change is refused."""

import re

from gatewright.formats.tables.cells import GridCell
from gatewright.formats.tables.tokens import SourceCode
from gatewright.runtime.errors import InputError

_WIDTHS = {
    1: re.compile(r"\b(?:(?:_B|[bB])ool(?:_|8|ean)?)\b|GF \( 2 \)"),
    8: re.compile(
        r"(?i)\b(?:[su]?byte|u?char|bytes|bytearray|buffer(?= \. from)|u?byteArrayOf)\b|\( ['\"]b['\"] ,"
    ),
    16: re.compile(r"(?i)\b(?:u?short(?:int|ArrayOf)?)\b|\( ['\"]h['\"] ,"),
}
_SIZED = re.compile(
    r"(?i)\b(?:\w*int(?:_least|_fast)?|[ui]|word)(\d+)(?:_t|Array)?\b"
    r"|(?:int|bitset|_bv) < (\d+) >|_BitInt \( (\d+) \)"
)
_SIGNED_BYTE = re.compile(r"\b(?:[Ss]?[Bb]yte|(?<!unsigned )char|[Ii]nt8(?:_t|Array)?|i8|byteArrayOf)\b")
_EXACT_DTYPE = re.compile(r"""["']?(?:u?int(?:\d*|_)|u?byte|u?short|bool_?|object|float(?:64)?)["']?""")


def spelled_out(code: SourceCode, declaration: str) -> str:
    """A declaration with the definitions that the file gives the names of its types."""
    words = list(dict.fromkeys(filter(str.isidentifier, declaration.split())))
    for word in words:
        for place in code.places(word) if len(words) < 100 and not code.is_hdl else ():
            found = re.search(r"\btypedef ([\w :<>]+)$", code.text(place - 10, place))
            meaning = found[1] if found and code[place + 1] in (";", "[") else ""
            if code[place - 1] in ("define", "using", "type", "typealias") and code[place + 1] not in "{(":
                meaning = code.text(place + 1, min(code.line_end(place), place + 10)).partition(";")[0]
            declaration += f"; {meaning}" * bool(meaning)
            words += [each for each in meaning.split() if each.isidentifier() and each not in words]
    return declaration


def type_width(declaration: str) -> int | None:
    """The bits of the narrowest type that is named, if any shows its size."""
    if (dtype := re.search(r"dtype = (?:\w+ \. )?(\S+)", declaration)) and not _EXACT_DTYPE.fullmatch(
        dtype[1]
    ):
        raise InputError(f"the type {dtype[1][:40]} may change the entries; use one such as uint8")
    return min(_widths(declaration), default=None)


def _widths(declaration: str) -> set[int]:
    widths = {width for width, pattern in _WIDTHS.items() if pattern.search(declaration)}
    return widths | {int("".join(found)[:4]) for found in _SIZED.findall(declaration)} - {0}


def in_type(cell: GridCell, declaration: str, width: int | None, code: SourceCode) -> GridCell:
    """The entry as it is stored: a negative byte is its two's complement, and nothing may be cut off."""
    value = cell.value(code.language.base or 10)
    if value is None:
        return cell
    # A wider type around the bytes would get the sign in its upper bits.
    if -128 <= value < 0 and _SIGNED_BYTE.search(declaration) and max(_widths(declaration), default=8) == 8:
        return GridCell(hex(value + 256), cell.line)
    if width and value >= 1 << width:
        raise InputError(f"{cell.text[:40]} does not fit in the {width} bits of an entry", line=cell.line)
    # Other languages keep the bits of a number that is too large for a signed type.
    signed = re.search(r"\bint(8|16|32|64)\b", declaration) if code.language.lexer in ("octave", "") else None
    if signed and (signed[0] + " (") in declaration and value >= 1 << int(signed[1]) - 1:
        raise InputError(f"{cell.text[:40]} does not fit in {signed[0]}, which saturates", line=cell.line)
    return cell
