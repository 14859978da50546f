"""The grammar of a list in code, and of a table that is given one entry at a time.

list  = "[" items "]" | "{" items "}" | "(" items ")"
item  = (key (":" | "=>" | "="))? (list | cast? entry)
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeAlias, cast

from gatewright.formats.tables.cells import POLYNOMIAL, GridCell
from gatewright.formats.tables.element_types import type_width
from gatewright.formats.tables.tokens import CLOSERS, SourceCode
from gatewright.model.algebra.sbox import MAX_INPUTS
from gatewright.runtime.errors import InputError

Nested: TypeAlias = "GridCell | list[Nested]"

_MAX_DEPTH = 8
_TYPE = r"(?:(?:un)?signed )?(?:s?byte|char|short|u?int\d*(?:_t)?|u8|u16)"
_CAST = re.compile(rf"\( {_TYPE} \) (.+ )|(?:(?:np|numpy) \. )?{_TYPE} \( (.+ )\) |(\S+ )\. toByte \( \) ")
_KEY = re.compile(r"\[ (\S+) \] = |(\S+) (?::|=>) ")
_INNER_TYPE = re.compile(r"(?:' |& |vec ! |new (?:\w+ )?(?:\[ \] )+)?")
_DEFAULTS = ("default", "others")
_NUMBER = r"(?:- )?(?:[\d']|[xbo]?\")\S*"
_KEY_OR_DEFAULT = rf"(?P<key>{_NUMBER}|default|others)"
#: An assignment to one element, an item of a case in Verilog, VHDL or C, and a choice of VHDL's select.
_STATEMENTS = [
    re.compile(rf"(?:assign )?(?P<name>\w+) [\[(] (?P<key>{_NUMBER}) [\])] [:<]?= "
               rf"(?P<value>{_NUMBER}) (?:[;,] )?"),
    re.compile(rf"(?:when )?{_KEY_OR_DEFAULT} (?::|=>) (?P<name>\w+) [:<]?= (?P<value>[^;]+) ; "),
    re.compile(rf"(?:case )?{_KEY_OR_DEFAULT} : (?P<name>return) (?P<value>[^;]+) ; "),
    re.compile(rf"(?P<name>)(?P<value>\S+|\( others => \S+ \)) when {_KEY_OR_DEFAULT} [,;] "),
]  # fmt: skip
_BEFORE_CASES = re.compile(
    r"(?:^|case \( ([^\W\d]\w*) \) |case ([^\W\d]\w*) is |switch \( ([^\W\d]\w*) \) \{ "
    r"|with (\w+) select \w+ <= )$"
)


class KeyedList(list[Nested]):
    """A list whose entries named their indices, so that entry 0 is first whichever way its range runs."""


def leaves(nested: Nested) -> list[GridCell]:
    if isinstance(nested, GridCell):
        return [nested]
    if list not in map(type, nested):
        return cast(list[GridCell], nested)
    return [cell for item in nested for cell in ([item] if isinstance(item, GridCell) else leaves(item))]


def number_count(code: SourceCode, start: int) -> int:
    """How many entries the brackets that open here seem to hold; 0 if they hold other things."""
    end = code.partner.get(start, len(code))
    words = [word for word in code.words[start + 1 : min(end, start + 200)] if re.search(r"\w", word)]
    words = [word for word in words if not re.fullmatch(rf"{_TYPE}|np|numpy|new|vec|toByte", word)]
    if "hex2dec" in words:
        return len(words) // 2
    entries = [code.cell(word, 0) for word in words]
    count = sum(
        cell.is_number if not code.language.lexer else cell.text[0] in "0123456789'" and cell.is_number
        for cell in entries
    )
    letters = [cell.text for cell in entries if POLYNOMIAL.fullmatch(cell.text) and cell.text.islower()]
    count += len(letters) if count and len(set(letters)) == 1 and code[start + 1] == "[" else 0
    return len(words) if 2 * count > len(words) else 0


def read_list(code: SourceCode, start: int, depth: int = 0) -> list[Nested]:
    """The items of the list that opens here, in the order of their keys if they have any."""
    if start not in code.partner or depth > _MAX_DEPTH:
        raise InputError("a bracket is not closed, or is nested too deeply", line=code.lines[start])
    end, line = code.partner[start], code.lines[start]
    # Most of a large matrix is lines of digits with commas between them, which need no grammar.
    if code.lines[end] == line and {*code.words[start + 2 : end : 2]} == {","}:
        cells = {word: GridCell(word, line) for word in set(code.words[start + 1 : end : 2])}
        if "".join(cells).isdecimal():
            return [cells[word] for word in code.words[start + 1 : end : 2]]
    rows: list[list[Nested]] = [[]]
    keys: list[GridCell] = []
    for first, end in _item_spans(code, start):
        if code[first] == ";":
            rows.append([])
            continue
        # Sage's big_endian concerns only lists of bits, and leaves the table as it is.
        if code[first] == "big_endian" and re.fullmatch("= (?:True|False) ", code.text(first + 1, end)):
            continue
        is_range = code.language.lexer in ("octave", "julia") and code[first + 1] == ":"
        if end - first > 2 and not is_range and (key := _KEY.match(code.text(first, min(end, first + 4)))):
            keys.append(code.cell(key[1] or key[2], code.lines[first]))
            first += key[0].count(" ")
        rows[-1].append(_item(code, first, end, depth))
    if code.language.lexer in ("octave", "julia") and code[start] == "[":
        _refuse_blocks(code, start, rows)
    items: list[Nested] = [*filter(None, rows)] if len(rows) > 1 else rows[0]
    if keys and len(keys) != len(items):
        raise InputError("some entries name their index and others do not", line=keys[0].line)
    return KeyedList(by_key(keys, items, code.language.base or 10)) if keys else items


def _refuse_blocks(code: SourceCode, start: int, rows: list[list[Nested]]) -> None:
    """MATLAB and Julia join the lists within square brackets, so few of those are the rows that they seem."""
    inside, is_julia = range(start + 1, code.partner[start]), code.language.lexer == "julia"
    is_plain = "; ; " not in code.text(inside.start, inside.stop) or not is_julia
    if any(isinstance(item, list) for row in rows for item in row):
        commas = [each for each in inside if code[each] == ","]
        if all(len(row) <= 1 for row in rows):
            # In Julia, a list with commas is a column.
            is_column = is_julia and any(
                code[each] in ",;" and code.enclosing[each] != start for each in inside
            )
            is_plain &= not is_column
        else:
            own = sum(code.enclosing[each] == start for each in commas)
            is_plain &= is_julia and len([*filter(None, rows)]) == 1 and own >= max(map(len, rows)) - 1
    if not is_plain:
        cause = "these brackets join their parts as columns or blocks; write the rows as in [1 0; 0 1]"
        raise InputError(cause, line=code.lines[start])


def _item_spans(code: SourceCode, start: int) -> Iterator[tuple[int, int]]:
    """Where each item starts and ends. A semicolon, which ends a row in MATLAB, is an item of its own."""
    first = position = start + 1
    end, is_loose, words = code.partner[start], not code.language.needs_commas, code.words
    while position < end:
        word, before = words[position], words[position - 1]
        if word == "," or (is_loose and word == ";") or (word == "|" and not code.language.lexer):
            if first < position:
                yield first, position
            elif word == ",":
                raise InputError("an entry is missing before a comma", line=code.lines[position])
            if word == ";":
                yield position, position + 1
            first = position + 1
        elif is_loose and first < position and _are_two_items(before, word):
            yield first, position
            first = position
        position = code.after(position) if word in CLOSERS else position + 1
    if first < end:
        yield first, end


def _are_two_items(before: str, word: str) -> bool:
    if word in CLOSERS:
        return before == CLOSERS[word]
    return (
        (before[-1].isalnum() or before[-1] in '."')
        and before != "."
        and (word[0].isalnum() or word[0] in '$"')
    )


def _item(code: SourceCode, first: int, end: int, depth: int) -> Nested:
    if first == end:
        raise InputError("an index has no entry", line=code.lines[first])
    if end - first == 1:
        return code.cell(code[first], code.lines[first])
    opening = code.partner.get(end - 1, -1)
    if opening >= first and _INNER_TYPE.fullmatch(code.text(first, opening)):
        return read_list(code, opening, depth + 1)
    text = code.text(first, end)
    if "... " in text:
        raise InputError(
            "'...' stands for entries that were left out; write them all", line=code.lines[first]
        )
    if typed := _CAST.fullmatch(text):
        cell = code.cell(typed[typed.lastindex or 0].replace(" ", ""), code.lines[first])
        # A cast that cuts the number short is code, and code is not run.
        width, value = type_width(text) or 32, cell.value(10) or 0
        # An array that is wider than a signed cast would get the sign in its upper bits.
        is_signed = re.match(r"\( (?:byte|char|short|int\d+_t|signed) ", text) and not _is_as_narrow(
            code, first, width
        )
        if value < 1 << width - bool(is_signed):
            return cell
    # Only a sign and the operators of a polynomial are joined, so that two numbers never become one.
    return code.cell(re.sub(r" ?([-+^]) ", r"\1", text.replace("* * ", "^ ")).strip(), code.lines[first])


def by_key(keys: Sequence[GridCell], values: Sequence[Nested], base: int) -> list[Nested]:
    """The values for the keys 0, 1, 2 and so on. A default serves where the keys' width shows the size."""
    given = [(key, value) for key, value in zip(keys, values) if key.text not in _DEFAULTS]
    defaults = [value for key, value in zip(keys, values) if key.text in _DEFAULTS]
    table = {key.value(base): value for key, value in given}
    widths = {key.width for key, _ in given}
    width = widths.pop() if len(widths) == 1 else None
    if defaults and width and width <= MAX_INPUTS:
        size = 1 << width
    else:
        size = len(given) + (bool(defaults) and len(given).bit_count() > 1)
    is_whole = len(table) == len(given) and table.keys() <= set(range(size))
    if not is_whole or len(defaults) > 1 or not given:
        cause = f"the {len(given)} entries do not give each input from 0 to {size - 1} one value"
        raise InputError(cause, line=keys[0].line)
    return [table[key] if key in table else defaults[0] for key in range(size)]


class EntryStatements(NamedTuple):
    """Consecutive statements that each give one entry of the same table."""

    name: str
    start: int
    end: int
    keys: list[GridCell]
    values: list[GridCell]
    is_case: bool

    def selector(self, code: SourceCode) -> tuple[str, str]:
        """The name on which a case branches and, if the case returns, the function whose body it opens."""
        before = code.text(self.start - 40, self.start)
        if not self.is_case or not self.start:
            return "", ""
        if not (found := _BEFORE_CASES.search(before)):
            raise InputError("a table must be a whole case on one plain name", line=code.lines[self.start])
        name, before = found[found.lastindex or 0], before[: found.start()]
        if self.name != "return" or not before:
            return name, ""
        opener = "; (?:begin )?" if code.is_hdl else r"(?:[^\s;{}]+ )*\{ "
        header = re.search(rf"(?<!\w)(?!if |while )(\w+) \( [^(),]*\b{name} [^(),]*\) {opener}$", before)
        if not header:
            cause = f"the case must open a function of {name} alone, since code is not run"
            raise InputError(cause, line=code.lines[self.start])
        return name, header[1]

    def entries(self, code: SourceCode) -> list[Nested]:
        ends_well = (
            code[self.end] in ("", "end", "endcase", "}") or code[self.end - 1] == ";" == code[self.end]
        )
        # A case that has its first line but not its last may have lost entries.
        ends_well &= bool(code[self.end]) or not self.start
        is_select = "when" in (code[self.end - 3], code[self.start + 1])
        if (self.is_case and not (code[self.end - 1] == ";" if is_select else ends_well)) or not (
            code[self.end - 1] in ";," or (code.starts_line(self.end) and re.match(r"\w|$|}", code[self.end]))
        ):
            cause = f"'{code.text(self.end - 1, self.end + 2).strip()}' is not an entry of the table"
            raise InputError(cause, line=code.lines[self.end - 1])
        if (
            not self.is_case
            and code[self.start - 1] in (")", "else")
            and code[self.end - 1] == ";"
            and not code.is_hdl
            and code.language.needs_commas
        ):
            raise InputError("the first entry is set only under a condition", line=code.lines[self.start])
        entries = by_key(self.keys, self.values, code.language.base or 10)
        if self.is_case and (width := self.keys[0].width) and len(entries).bit_length() != width + 1:
            raise InputError(f"the case has {len(entries)} entries for {width} bits", line=self.keys[0].line)
        return entries


def statement_runs(code: SourceCode) -> Iterator[EntryStatements]:
    text, position, offset = code.whole, 0, 0
    if not any(sign in text for sign in ("] = ", ") = ", "<=", ":", "when")):
        return
    while position < len(code):
        start, found = position, list[tuple[re.Match[str], int]]()
        pattern = next((each for each in _STATEMENTS if each.match(text, offset, offset + 400)), None)
        while pattern and (match := pattern.match(text, offset, offset + 400)):
            if found and match["name"] != found[0][0]["name"]:
                break
            found.append((match, code.lines[position]))
            while offset < match.end():
                position, offset = position + 1, offset + len(code[position]) + 1
        if len(found) > 1:
            keys, values = (
                [code.cell(match[part].replace("- ", "-"), line) for match, line in found]
                for part in ("key", "value")
            )
            name = found[0][0]["name"] or code[start - 2]
            yield EntryStatements(name, start, position, keys, values, pattern is not _STATEMENTS[0])
        if not found:
            position, offset = position + 1, offset + len(code[position]) + 1


def _is_as_narrow(code: SourceCode, position: int, width: int) -> bool:
    """Whether the array around an entry is declared with a type of this width."""
    while code[(opening := code.enclosing[position]) - 1] in ("{", ",") and opening > 0:
        position = opening
    return type_width(code.text(max(0, opening - 8), opening).rpartition("; ")[2]) == width
