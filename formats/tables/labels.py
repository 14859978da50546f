"""What the headings and row labels of a grid say about the order of its entries.

A grid is read row by row, and a matrix has one row for each output. Labels such as ``x2 x1 x0`` or
``S(F)``, ``S(E)`` show that the author meant another order, so they must never be dropped in silence.
"""

import re
from collections.abc import Sequence
from itertools import pairwise

from gatewright.formats.pasted import line_of
from gatewright.formats.tables.cells import GridCell
from gatewright.runtime.errors import InputError

_LETTER = re.compile("[a-wA-W]")
_TRANSPOSED = re.compile(
    r"(?i)\brows?\W+(?:\w+ ){0,3}?(?:low|least|lsb)|\bcolumns?\W+(?:\w+ ){0,3}?(?:high|most|msb)"
)
_HEX_RUN = re.compile(r"[\da-f]+", re.ASCII)
_OUTPUT_WORD = r"y|value|(?:\w*_|[ds])?out\w*|\S+[(\[]x[)\]]"
_TABLE_WORD = r"[sf](?:_?x|\d+)?|\w*box|lut"
_INPUT_WORD = r"x|index|idx|addr(?:ess)?|(?:\w*_|[ds])?in(?:puts?)?(?:_\w*)?"
_INDEX = r"[\W_]*\d+\W*"
# The image of a unit vector, as in L(e0), is a column.
_COLUMN_LABEL = rf"(?:(?:\w+\W+)?e|col(?:umn)?){_INDEX}"
_RANGE = re.compile(r"[\[(] ?(\d{1,9})(?: ?(?:\.[. ]*\.|…|:|downto) ?|[ -])(\d{1,9}) ?[\])]")
# In a plain grid the heading gives the last digits of the input, as x0 does, and the label the first.
_ANY_DIGIT = r"[xy*?_.-]"
_HEADING_OF_FIRST_DIGITS = rf"{_ANY_DIGIT}*[\da-f]+{_ANY_DIGIT}+"
_LABEL_OF_LAST_DIGITS = rf"(?:[01]+{_ANY_DIGIT}+|{_ANY_DIGIT}{{2,}})[01]+"
_OPEN_TITLE = re.compile(
    r"(?:=.*(?:[-+*/@·\u00d7⊕⊗∘]|\\(?:cdot|times|oplus|otimes|circ))"
    r"|\b(?i:(?:inverse|transpose|square|power) of|times|plus|xor)\s*:?"
    r"|\b[A-Z]\S{0,8}\s*=\s*(?:[A-Z](?:[\^_']\S*)?|inv\w*|transp\w*))[\s(\[]*$"
)
# The corner of a grid names its rows and then its columns.
_CORNER = r"(?i)(?:{})\w*(?: \w+)? ?[\\/] ?(?:{}).*"


def require_rising(names: Sequence[GridCell]) -> None:
    """Refuse names that differ only in their numbers, unless those rise."""
    backwards = rf"(?i)(?:{_OUTPUT_WORD}|{_TABLE_WORD})(?:[ (].*)?\n(?:{_INPUT_WORD})(?:[ (].*)?"
    backwards += r"|to\nfrom|after\nbefore|cipher\w*\nplain\w*|image\npreimage|\S+[(\[](\w+)[)\]]\n\1"
    if re.fullmatch(backwards, "\n".join(name.text for name in names)):
        cause = f"'{names[1].text}' follows '{names[0].text}'; put the inputs before the outputs"
        raise InputError(cause, line=names[1].line)
    letters = [name.text for name in names]
    if len(names) == 1 and re.fullmatch(r"([a-zA-Z]_?)\d+(?:\1\d+){2,}", letters[0]):
        require_rising([GridCell(part, names[0].line) for part in re.findall(r"\D+\d+", letters[0])])
    # An x or a y may name the corner, so these letters count only where all fall.
    all_fall = all(len(one) == 1 and one.isalpha() and one > other for one, other in pairwise([*letters, ""]))
    if len(letters) > 2 and (
        all_fall or (all(map(_LETTER.fullmatch, letters)) and letters != sorted(letters))
    ):
        raise InputError(
            "these letters are out of order; put the rows and columns in rising order", line=names[0].line
        )
    numbered = {_stem(name) for name in names if re.search(r"\d", name.text)} - {""}
    for before, name in pairwise(names):
        if _stem(before) == _stem(name) in numbered and _numbers(name) <= _numbers(before):
            cause = f"'{name.text}' follows '{before.text}'; put the rows and columns in rising order"
            raise InputError(cause, line=name.line)


def require_closed_title(title: str, line: int) -> None:
    """Refuse a last title that is the start of a formula or a phrase, of which the grid is only the rest."""
    if _OPEN_TITLE.search(re.sub(r"^\s*\*(.*)\*\s*$", r"\1", title)[-200:]):
        raise InputError("what follows is only a part of this formula; give the result alone", line=line)


def require_rows_of_outputs(headings: Sequence[GridCell], labels: Sequence[GridCell], width: int) -> None:
    """Refuse a matrix whose names show that it has a row for each input."""
    headings = headings[-width:]
    # A layer that works in place has the same names on both sides.
    are_alike = bool(headings and labels) and _stem(headings[-1]) == _stem(labels[-1])
    has_input_rows = _all_match(f"(?:{_INPUT_WORD}){_INDEX}", labels) and (
        len(headings) == width or _stem(labels[0]) != "x"
    )
    has_input_rows |= _all_match(_COLUMN_LABEL, labels)
    is_transposed = (
        (has_input_rows or _all_match(f"(?:{_OUTPUT_WORD}){_INDEX}", headings)) and not are_alike
    ) or any(re.fullmatch(_CORNER.format("in", "out"), label.text) for label in labels[:1])
    if is_transposed and width > 1:
        cause = "the names show a row for each input; a matrix has a row for each output, so transpose it"
        raise InputError(cause, line=labels[0].line)


def odd_digits(titles: str, headings: Sequence[GridCell], labels: Sequence[GridCell], width: int) -> str:
    """Say so if patterns such as ``xx01`` show that the row does not give the first digits of the input."""
    for pattern, names in (_HEADING_OF_FIRST_DIGITS, headings[-width:]), (_LABEL_OF_LAST_DIGITS, labels):
        if _all_match(pattern, names):
            return f"'{names[-1].text}' shows that the entries are not in the order of their inputs"
    if _all_match(r"\+[\da-fx]+", offsets := headings[-width:]) and _numbers(offsets[1])[-1] != 1:
        return f"'{offsets[1].text}' shows that the entries of a row are not neighbours"
    corner = labels[0].text if len(labels) > 2 else ""
    is_low = re.fullmatch(_CORNER.format("lo|ls|y", "hi|ms|x") + r"|low?(?: \w+)?", corner)
    if found := _TRANSPOSED.search(titles) or is_low:
        return f"'{found[0]}' shows that the rows have the last digits of the input"
    return ""


def names_columns(headings: Sequence[GridCell], width: int) -> bool:
    """Whether a heading such as ``x, S(x), T(x)`` names the input and then several tables."""
    is_input = len(headings) == width > 2 and names_input(headings[0].text)
    return is_input and not _all_match(f"{_ANY_DIGIT}+[\\da-f]+", headings[1:])


def names_input(label: str) -> bool:
    return bool(re.fullmatch(_INPUT_WORD, label, re.IGNORECASE))


def names_several_outputs(labels: Sequence[str]) -> bool:
    """Whether the rows are functions of their own, as ``f(x)`` and ``g(x)`` or ``y0`` and ``y1`` are."""
    pattern = rf"(?i)(?:{_OUTPUT_WORD}|{_TABLE_WORD}|bit)(?:[ _]?\d+)?"
    return len({label for label in labels if re.fullmatch(pattern, label)}) > 1


def refuse_other_base(text: str, cells: Sequence[GridCell]) -> None:
    """Refuse to read entries as decimal if a title or a comment names another base."""
    stated = re.search(r"(?i)\b(?:hex|hexadecimal|octal)\b", text)
    if stated and not re.search(r"(?i)\bdec", text) and any(len(cell.digits or "") > 1 for cell in cells):
        cause = f"this says '{stated[0]}', but the entries look decimal; give them a prefix such as 0x"
        raise InputError(cause, line=line_of(text, stated.start()))


def falling_range(text: str) -> str:
    """Say so if a name has a range such as ``[15:0]``, whose meaning only a language could settle."""
    for found in _RANGE.finditer(text):
        if int(found[1]) > int(found[2]):
            return f"the range from {found[1]} to {found[2]} counts down"
    return ""


def _stem(name: GridCell) -> str:
    """What is left of a name without its numbers, or else the letters that open a name such as ``b7``."""
    text = name.text.lower()
    opening = re.fullmatch(f"([a-f]+){_INDEX}", text)
    return opening[1] if opening else re.sub(r"[\da-f_]|[^\w@]", "", text)


def _numbers(name: GridCell) -> list[int]:
    """Decimal and binary numbers keep their order when they are read as hexadecimal."""
    return [int(digits, 16) for digits in _HEX_RUN.findall(name.text.lower())]


def _all_match(pattern: str, names: Sequence[GridCell]) -> bool:
    return len(names) > 1 and all(re.fullmatch(pattern, name.text, re.IGNORECASE) for name in names)
